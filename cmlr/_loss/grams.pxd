from libc.stdint cimport int32_t

from .._data.storage cimport Tile
from .._runtime.arena cimport Arena
from .._runtime.kernels cimport Target, real, size


# The upper triangle of a sum of rank-one terms over some columns of [x, 1].
cdef struct Gram:
    size order
    const int32_t *columns  # rising; the intercept's is the tile's count of columns
    const int32_t *positions  # of every column among those, or negative; for sparse rows
    void *total  # (order, order)
    Target *target  # of the micro-kernel, or NULL for BLAS
    size width, depth, n_staged
    void *stage  # (depth, width): dense terms that await their product
    void *scratch  # (order, width), for the micro-kernel


cdef Gram *open_grams(
    size n_grams, size n_lists, const int32_t *starts, const int32_t *columns, size n_columns,
    bint is_sparse, char *totals, bint is_float32, Target *widest, Arena *arena,
) noexcept nogil
cdef void add_term(Gram *gram, const Tile *tile, size row, real weight) noexcept nogil
cdef void flush(Gram *gram, real *total) noexcept nogil


cdef inline real *next_term(Gram *gram, real *total) noexcept nogil:
    """Room for the root of one more term."""
    if gram.n_staged == gram.depth:
        flush(gram, total)
    gram.n_staged += 1
    return <real *>gram.stage + (gram.n_staged - 1) * gram.width


cdef inline void gather(
    size count, const int32_t *columns, const real *x, size n_columns, real factor, real *out
) noexcept nogil:
    """out = factor * [x, 1][columns]"""
    cdef size j
    if count and columns[count - 1] == n_columns:
        count -= 1
        out[count] = factor
    if count == n_columns:
        for j in range(count):
            out[j] = factor * x[j]
    else:
        for j in range(count):
            out[j] = factor * x[columns[j]]
