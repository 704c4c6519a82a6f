from libc.stdint cimport int32_t

from .kernels cimport Target, real, size
from .storage cimport Reader, Tile


cdef class Weights:
    cdef readonly size n_columns, n_classes, width
    cdef readonly bint is_float32
    cdef object packed
    cdef Target *target
    cdef void *data


cdef class Sweep:
    cdef Weights weights
    cdef Reader reader
    cdef Target *target
    cdef const double[::1] row_weight
    cdef const double[:, ::1] offset
    cdef const int32_t[::1] codes
    cdef const double[:, ::1] shares
    cdef bint has_offset, has_codes, uses_blas
    cdef size n_classes, width, first_row, n_rows
    cdef Tile tile
    cdef void *ones

    cdef void *per_row(self) except NULL
    cdef void *per_score(self) except NULL
    cdef bint advance(self) noexcept nogil


cdef void multiply_tile(Sweep sweep, const real *values, const real *b, real *out) noexcept nogil
cdef void add_transposed(Sweep sweep, const real *values, const real *b, real *c) noexcept nogil
cdef bint shifted_scores(Sweep sweep, real *scores_out) noexcept nogil
