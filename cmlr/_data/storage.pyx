"""Feature storage, read as cache-sized tiles that are standardised on the way."""
import numpy as np

from libc.math cimport NAN
from libc.stdint cimport uintptr_t

from .._runtime.address cimport address_of
from .._runtime.arena cimport take
from .._runtime.kernels cimport (
    MISSING_CODE,
    cmlr_is_single,
    cmlr_type,
    item_size,
    real_type,
)
from .types cimport type_of

cdef enum:
    TILE_BYTES = 96 * 1024  # features and scores of a tile stay in the level 2 cache
    PATCH_ROWS = 24  # a multiple of every product patch's height

cdef dict DTYPES = {name: np.dtype(name) for name in ("f4", "f8", "i4", "i8")}


cdef class Storage:
    """A matrix, held in place. `parts` are the arguments that made it.

    It `is_float32` if its numbers are floats of no more than that precision.
    """

    cdef Tile read(self, Reader *reader, size count) noexcept nogil:
        """Between one and `count` rows, from the reader's `first_row`."""

    cdef bint is_ready(self, const Design *design, bint is_float32) noexcept nogil:
        """Whether the kernels can read this design where it lies."""
        return False

    cdef size count_stored(self, const Design *design) noexcept nogil:
        """At least the number of values that the design stores."""
        return design.n_rows * min(self.longest_row, design.n_columns)

    def __sizeof__(self):
        """Dask decides by this whether to move rows."""
        return sum([getattr(part, "nbytes", 0) for part in self.parts])

    def __reduce__(self):
        return type(self), self.parts


cdef class Dense(Storage):
    """An array of floats or narrow numbers, with any strides. A tile is widened as it is read."""

    def __init__(self, array):
        self.parts = (array,)
        self.n_rows, self.n_columns = array.shape
        self.n_stored = array.size
        self.longest_row = self.n_columns
        self.matrix.data, self.matrix.type = address_of(array), <cmlr_type>type_of(array)
        self.is_float32 = cmlr_is_single(self.matrix.type)
        self.matrix.n_columns = self.n_columns
        self.matrix.row_step, self.matrix.column_step = array.strides

    cdef bint is_ready(self, const Design *design, bint is_float32) noexcept nogil:
        cdef size item = item_size(is_float32)
        return (
            is_as_stored(design) and self.matrix.type == real_type(is_float32)
            and self.matrix.column_step == item and self.matrix.row_step == item * self.n_columns
            and <uintptr_t>self.matrix.data % item == 0
        )

    cdef Tile read(self, Reader *reader, size count) noexcept nogil:
        cdef Design *design = &reader.design
        cdef cmlr_strided x = self.matrix
        cdef size d = design.n_columns
        cdef Tile tile = Tile(cmlr_pattern(count, NULL, NULL), d, count * d, reader.values)
        cdef Target *on = reader.target
        x.n_rows = count
        if design.rows:
            x.rows = design.rows + reader.first_row
        else:
            x.data += (design.first_row + reader.first_row) * x.row_step
        if self.is_ready(design, reader.is_float32):
            tile.values = x.data
        elif design.columns and reader.is_float32:
            on.f32.standardise_some(x, d, design.columns, design.shift, design.scale, reader.values)
        elif design.columns:
            on.f64.standardise_some(x, d, design.columns, design.shift, design.scale, reader.values)
        elif reader.is_float32:
            on.f32.standardise(x, design.shift, design.scale, reader.values)
        else:
            on.f64.standardise(x, design.shift, design.scale, reader.values)
        return tile


cdef class Sparse(Storage):
    """Valid, contiguous CSR arrays with rising columns. Only stored values are shifted."""

    def __init__(self, values, indices, indptr, size n_columns):
        values, indices, indptr = [np.require(a, None, "A") for a in (values, indices, indptr)]
        self.parts = values, indices, indptr, n_columns
        self.is_sparse = True
        self.is_float32 = values.itemsize == 4
        self.values = <const char *>data_of(values, "f4" if self.is_float32 else "f8")
        self.indices = <const int32_t *>data_of(indices, "i4")
        self.indptr = <const int64_t *>data_of(indptr, "i8")
        self.n_rows, self.n_columns = len(indptr) - 1, n_columns
        self.n_stored = self.indptr[self.n_rows]
        cdef size i
        for i in range(self.n_rows):
            self.longest_row = max(self.longest_row, self.indptr[i + 1] - self.indptr[i])

    def arrays(self):
        """The values, indices and indptr. Those of a `Copy` lie in buffers, and are copied out."""
        if isinstance(self.parts[0], np.ndarray):
            return self.parts[:3]
        cdef size n = self.n_rows, count = self.indptr[n]
        values = self.values[:count * item_size(self.is_float32)]
        return (
            np.frombuffer(values, np.float32 if self.is_float32 else np.float64),
            np.frombuffer((<char *>self.indices)[:count * sizeof(int32_t)], np.int32),
            np.frombuffer((<char *>self.indptr)[:(n + 1) * sizeof(int64_t)], np.int64),
        )

    def __sizeof__(self):
        return self.n_stored * (item_size(self.is_float32) + sizeof(int32_t)) + 8 * self.n_rows

    def __reduce__(self):
        return Sparse, (*self.arrays(), self.n_columns)

    cdef bint is_ready(self, const Design *design, bint is_float32) noexcept nogil:
        return is_as_stored(design) and is_float32 == self.is_float32

    cdef size count_stored(self, const Design *design) noexcept nogil:
        cdef size count = 0, i, row
        for i in range(design.n_rows):
            row = stored_row(design, i)
            count += min(self.indptr[row + 1] - self.indptr[row], design.n_columns)
        return count

    cdef Tile read(self, Reader *reader, size count) noexcept nogil:
        cdef Tile tile
        cdef size i, row, s
        if self.is_ready(&reader.design, reader.is_float32):
            row = stored_row(&reader.design, reader.first_row)
            while self.indptr[row + count] - self.indptr[row] > reader.capacity:
                count //= 2
            s = self.indptr[row]
            return Tile(
                cmlr_pattern(count, self.indptr + row, self.indices + s), self.n_columns,
                self.indptr[row + count] - s, self.values + s * item_size(self.is_float32),
            )
        tile = empty_sparse_tile(reader)
        cdef Reader local = reader[0]  # so that the compiler knows that writing values spares it
        for i in range(reader.first_row, reader.first_row + count):
            row = stored_row(&local.design, i)
            if tile.n_values + self.indptr[row + 1] - self.indptr[row] > local.capacity:
                break
            if self.is_float32:
                for s in range(self.indptr[row], self.indptr[row + 1]):
                    append(&local, &tile, self.indices[s], (<const float *>self.values)[s])
            else:
                for s in range(self.indptr[row], self.indptr[row + 1]):
                    append(&local, &tile, self.indices[s], (<const double *>self.values)[s])
            end_row(&local, &tile)
        return tile


cdef class Coded(Storage):
    """Numbers and category codes, read as if each level had a feature of its own.

    `n_levels` has an entry per column, zero for numbers. A negative code stands for no level,
    and the code of a missing value is read as NaN in the column's first feature.
    """

    cdef const double[:, :] numbers
    cdef const int32_t[:, :] codes
    cdef const int32_t[::1] n_levels

    def __init__(self, numbers, codes, n_levels):
        self.parts = numbers, codes, n_levels
        self.numbers, self.codes, self.n_levels = numbers.astype("f8", copy=False), codes, n_levels
        self.is_sparse = True
        self.n_rows, self.n_columns = len(codes), n_levels.clip(1).sum()
        self.longest_row = len(n_levels)
        self.n_stored = self.n_rows * self.longest_row

    cdef Tile read(self, Reader *reader, size count) noexcept nogil:
        cdef Tile tile = empty_sparse_tile(reader)
        cdef Reader local = reader[0]
        cdef size i, j, row, n_coded
        cdef int32_t column, code
        for i in range(local.first_row, local.first_row + count):
            row, n_coded, column = stored_row(&local.design, i), 0, 0
            for j in range(self.longest_row):
                if not self.n_levels[j]:
                    append(&local, &tile, column, self.numbers[row, j - n_coded])
                    column += 1
                    continue
                code = self.codes[row, n_coded]
                if code >= 0:
                    append(&local, &tile, column + code, 1)
                elif code == MISSING_CODE:
                    append(&local, &tile, column, NAN)
                column += self.n_levels[j]
                n_coded += 1
            end_row(&local, &tile)
        return tile


cdef inline bint is_as_stored(const Design *design) noexcept nogil:
    return not (design.rows or design.columns or design.shift)


cdef inline size stored_row(const Design *design, size row) noexcept nogil:
    return design.rows[row] if design.rows else design.first_row + row


cdef inline Tile empty_sparse_tile(Reader *reader) noexcept nogil:
    reader.indptr[0] = 0
    return Tile(
        cmlr_pattern(0, reader.indptr, reader.indices), reader.design.n_columns, 0, reader.values
    )


cdef inline void append(Reader *reader, Tile *tile, int32_t column, double value) noexcept nogil:
    """A value that is left out is written too, and then overwritten: a branch would be slower."""
    if reader.design.shift:
        value = (value - reader.design.shift[column]) * reader.design.scale[column]
    if reader.design.columns:
        column = reader.design.positions[column]
    if reader.is_float32:
        (<float *>reader.values)[tile.n_values] = <float>value
    else:
        (<double *>reader.values)[tile.n_values] = value
    reader.indices[tile.n_values] = column
    tile.n_values += column >= 0


cdef inline void end_row(Reader *reader, Tile *tile) noexcept nogil:
    tile.pattern.n_rows += 1
    reader.indptr[tile.pattern.n_rows] = tile.n_values


cdef const void *data_of(array, dtype) except? NULL:
    """Where a contiguous NumPy array of this type begins, or NULL for None."""
    if array is None:
        return NULL
    flags = array.flags
    if array.dtype != DTYPES[dtype] or not (flags.c_contiguous and flags.aligned):
        raise TypeError(f"The kernels need a contiguous array of {dtype}, not {array!r}.")
    return address_of(array)


cdef Design view_of(design) except *:
    """Of a Python `Design`, with all its columns."""
    cdef Storage storage = design.storage
    is_range = isinstance(design.rows, range)
    rows = None if is_range else design.rows
    return Design(
        <void *>storage, design.rows.start if is_range else 0, len(design.rows), storage.n_columns,
        <const int64_t *>data_of(rows, "i8"), NULL, NULL,
        <const double *>data_of(design.shift, "f8"), <const double *>data_of(design.scale, "f8"),
    )


cdef Design some_rows(Design design, size start, size stop) noexcept nogil:
    design.first_row += start
    design.n_rows = stop - start
    if design.rows:
        design.rows += start
    return design


cdef Tile whole_tile(Design design) noexcept nogil:
    """All the rows of a design that is ready in float32, where they lie."""
    cdef Reader reader
    reader.design, reader.is_float32 = design, True
    reader.first_row, reader.capacity = 0, (<Storage>design.storage).n_stored
    return (<Storage>design.storage).read(&reader, design.n_rows)


cdef Reader open_reader(
    Design design, Target *target, bint is_float32, Arena *arena, size width, size least_height
) noexcept nogil:
    """For tiles that have `width` scores a row. If memory runs out, it finds no rows."""
    cdef Reader reader
    cdef bint is_sparse = (<Storage>design.storage).is_sparse
    cdef size item = item_size(is_float32), longest = design.n_columns, usual = design.n_columns + 1
    if is_sparse:
        longest = (<Storage>design.storage).longest_row
        usual = (<Storage>design.storage).n_stored // max((<Storage>design.storage).n_rows, 1) + 1
    reader.design, reader.target, reader.is_float32 = design, target, is_float32
    reader.first_row = reader.n_rows = 0
    reader.height = TILE_BYTES // (item * (usual + 4 * width)) // PATCH_ROWS * PATCH_ROWS
    reader.height = max(1, min(max(reader.height, least_height), design.n_rows))
    reader.capacity = max(reader.height * usual, longest)
    reader.values = take(arena, reader.capacity * item)
    reader.indices = <int32_t *>take(arena, is_sparse * reader.capacity * sizeof(int32_t))
    reader.indptr = <int64_t *>take(arena, is_sparse * (reader.height + 1) * sizeof(int64_t))
    if arena.is_exhausted:
        reader.design.n_rows = 0
    return reader
