"""Copies of a design that the kernels can read in place: standardised, packed or compacted."""
from scipy.sparse import csr_array

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from .._runtime.arena cimport take
from .._runtime.kernels cimport cmlr_strided, item_size, real, real_type
from .._runtime.pool cimport Piece, count_pieces
from .storage cimport (
    Dense,
    Reader,
    Sparse,
    advance,
    data_of,
    open_reader,
    row_start,
    some_rows,
    view_of,
)

cdef double PER_VALUE = 3  # nanoseconds, mostly for fresh memory


def compacted(design, ThreadPool pool, columns=None, positions=None):
    """The non-zeros of a design, as sparse storage. See `Design` for a choice of its columns."""
    cdef Copy copy = Copy(pool, True, design.storage.is_float32)
    cdef Design source = view_of(design)
    if columns is not None:
        source.n_columns, source.columns = len(columns), <const int32_t *>data_of(columns, "i4")
        source.positions = <const int32_t *>data_of(positions, "i4")
    with nogil:
        copy.fill(source)
    return copy.storage


def to_csr(design, ThreadPool pool):
    """Any design, as a sparse array of SciPy."""
    rows = compacted(design, pool)
    return csr_array(rows.arrays(), (rows.n_rows, rows.n_columns))


@cython.final
cdef class Copy:
    """Storage that can be filled again and again."""

    def __init__(self, ThreadPool pool, bint is_sparse, bint is_float32):
        self.pool = pool
        self.values, self.indices, self.indptr = Buffer(), Buffer(), Buffer()
        self.storage = Sparse.__new__(Sparse) if is_sparse else Dense.__new__(Dense)
        self.storage.parts = self.values, self.indices, self.indptr
        self.storage.is_sparse, self.storage.is_float32 = is_sparse, is_float32

    cdef int fill(self, Design source) except -1 nogil:
        cdef size n_pieces = count_pieces(
            source.n_rows, PER_VALUE * (<Storage>source.storage).count_stored(&source), 0
        )
        self.source = source
        self.storage.n_rows, self.storage.n_columns = source.n_rows, source.n_columns
        return self.fill_sparse(n_pieces) if self.storage.is_sparse else self.fill_dense(n_pieces)

    cdef Design design(self) noexcept nogil:
        return Design(
            <void *>self.storage, 0, self.storage.n_rows, self.storage.n_columns,
            NULL, NULL, NULL, NULL, NULL,
        )

    cdef int fill_dense(self, size n_pieces) except -1 nogil:
        cdef size n = self.source.n_rows, d = self.source.n_columns
        cdef size item = item_size(self.storage.is_float32)
        self.values.reserve(n * d * item, 0)
        self.storage.n_stored, self.storage.longest_row = n * d, d
        (<Dense>self.storage).matrix = cmlr_strided(
            self.values.memory.data, real_type(self.storage.is_float32), n, d, d * item, item, NULL
        )
        self.pool.run(dense_piece, <void *>self, n, n_pieces)
        return 0

    cdef int fill_sparse(self, size n_pieces) except -1 nogil:
        """There is room for all that the source stores, but only what is used gets touched."""
        cdef size n = self.source.n_rows
        cdef size most = (<Storage>self.source.storage).count_stored(&self.source)
        self.values.reserve(most * item_size(self.storage.is_float32), 0)
        self.indices.reserve(most * sizeof(int32_t), 0)
        self.indptr.reserve((n + 1) * sizeof(int64_t), 0)
        (<Sparse>self.storage).values = self.values.memory.data
        (<Sparse>self.storage).indices = <int32_t *>self.indices.memory.data
        (<Sparse>self.storage).indptr = <int64_t *>self.indptr.memory.data
        (<int64_t *>self.indptr.memory.data)[0] = 0
        self.storage.n_stored = self.storage.longest_row = 0
        self.pool.run(sparse_piece, <void *>self, n, n_pieces)
        return 0


cdef inline Reader open_piece(Copy copy, Piece piece) noexcept nogil:
    return open_reader(
        some_rows(copy.source, piece.start, piece.stop), copy.pool.target,
        copy.storage.is_float32, piece.arena, 0, 1,
    )


cdef double dense_piece(void *context, Piece piece) noexcept nogil:
    cdef Reader reader = open_piece(<Copy>context, piece)
    cdef size row_bytes = reader.design.n_columns * item_size(reader.is_float32)
    cdef char *out = (<Copy>context).values.memory.data + piece.start * row_bytes
    reader.values = out
    while advance(&reader):
        if reader.tile.values != out:
            memcpy(out, reader.tile.values, reader.n_rows * row_bytes)
        reader.values = out = out + reader.n_rows * row_bytes
    return 0


cdef double sparse_piece(void *context, Piece piece) noexcept nogil:
    if (<Copy>context).storage.is_float32:
        append_rows(<Copy>context, piece, <float *>(<Copy>context).values.memory.data)
    else:
        append_rows(<Copy>context, piece, <double *>(<Copy>context).values.memory.data)
    return 0


cdef inline void append_rows(Copy copy, Piece piece, real *values_out) noexcept nogil:
    """By way of scratch, since where they go is known only once the earlier pieces are counted."""
    cdef Reader reader = open_piece(copy, piece)
    cdef size most = (<Storage>reader.design.storage).count_stored(&reader.design), first, i
    cdef real *values = <real *>take(piece.arena, most * sizeof(real))
    cdef int32_t *indices = <int32_t *>take(piece.arena, most * sizeof(int32_t))
    cdef int64_t *ends = <int64_t *>copy.indptr.memory.data + 1 + piece.start
    cdef size count = 0, longest = 0
    if not piece.arena.is_exhausted:
        count = write_non_zeros(&reader, values, indices, ends, &longest)
    copy.pool.await_turn(piece)
    first = copy.storage.n_stored
    copy.storage.n_stored += count
    copy.storage.longest_row = max(copy.storage.longest_row, longest)
    copy.pool.end_turn()
    for i in range(reader.design.n_rows):
        ends[i] += first
    if count:
        memcpy(&values_out[first], values, count * sizeof(real))
        memcpy(<int32_t *>copy.indices.memory.data + first, indices, count * sizeof(int32_t))


cdef inline size write_non_zeros(
    Reader *reader, real *values_out, int32_t *indices_out, int64_t *ends_out, size *longest
) noexcept nogil:
    cdef size count = 0, before, first, i, s
    cdef const real *values
    cdef const int32_t *indices
    while advance(reader):
        values, indices = <const real *>reader.tile.values, reader.tile.pattern.indices
        for i in range(reader.n_rows):
            before, first = count, row_start(&reader.tile, i)
            for s in range(first, row_start(&reader.tile, i + 1)):
                values_out[count] = values[s]
                indices_out[count] = indices[s] if indices else <int32_t>(s - first)
                count += values[s] != 0
            ends_out[reader.first_row + i], longest[0] = count, max(longest[0], count - before)
    return count
