from libc.stdint cimport int32_t, int64_t

from .._runtime.arena cimport Arena
from .._runtime.kernels cimport Target, cmlr_pattern, cmlr_rows, cmlr_strided, size


# Some rows and columns of a stored matrix x, read as (x - shift) * scale. Its owner keeps it alive.
cdef struct Design:
    void *storage
    size first_row, n_rows, n_columns
    const int64_t *rows  # or NULL for those from first_row on
    const int32_t *columns  # rising, or NULL for all
    const int32_t *positions  # of each stored column among those, negative if it is left out
    const double *shift  # for each stored column, or NULL to read x as it is
    const double *scale


# Some rows of a design, ready for the kernels: packed row by row, or CSR.
cdef struct Tile:
    cmlr_pattern pattern  # n_rows is always set; indptr is NULL for dense rows
    size n_columns, n_values
    const void *values


# One thread's walk over a design. The current tile holds `n_rows` rows from `first_row`.
cdef struct Reader:
    Design design
    Target *target
    bint is_float32
    size height, capacity  # the most rows and values of a tile
    void *values
    int32_t *indices
    int64_t *indptr
    size first_row, n_rows
    Tile tile


cdef class Storage:
    cdef readonly size n_rows, n_columns, n_stored, longest_row
    cdef readonly bint is_sparse, is_float32
    cdef readonly tuple parts

    cdef Tile read(self, Reader *reader, size count) noexcept nogil
    cdef bint is_ready(self, const Design *design, bint is_float32) noexcept nogil
    cdef size count_stored(self, const Design *design) noexcept nogil


cdef class Dense(Storage):
    cdef cmlr_strided matrix


cdef class Sparse(Storage):
    cdef const char *values
    cdef const int32_t *indices
    cdef const int64_t *indptr


cdef const void *data_of(array, dtype) except? NULL
cdef Design view_of(design) except *
cdef Design some_rows(Design design, size start, size stop) noexcept nogil
cdef Tile whole_tile(Design design) noexcept nogil
cdef Reader open_reader(
    Design design, Target *target, bint is_float32, Arena *arena, size width, size least_height
) noexcept nogil


cdef inline bint advance(Reader *reader) noexcept nogil:
    """Move to the next tile, if there is one."""
    reader.first_row += reader.n_rows
    cdef size count = min(reader.height, reader.design.n_rows - reader.first_row)
    if count > 0:
        reader.tile = (<Storage>reader.design.storage).read(reader, count)
        reader.n_rows = reader.tile.pattern.n_rows
    return count > 0


cdef inline cmlr_rows all_rows(Tile tile) noexcept nogil:
    return cmlr_rows(tile.pattern, tile.n_columns, NULL)


cdef inline size row_start(const Tile *tile, size row) noexcept nogil:
    """Where a row's values begin, and those of the row before it end."""
    if tile.pattern.indptr:
        return tile.pattern.indptr[row] - tile.pattern.indptr[0]
    return row * tile.n_columns
