from libc.stdint cimport int32_t, int64_t

from .kernels cimport Target, cmlr_pattern, size


# Some rows of a design, ready for the kernels: packed row by row, or CSR.
cdef struct Tile:
    cmlr_pattern pattern  # n_rows is always set; indptr is NULL for dense rows
    size n_columns, n_values
    const void *values


cdef Target *target_for(size n_classes, bint is_float32) except NULL


cdef class Buffer:
    cdef void *block
    cdef void *data


cdef class Reader


cdef class Storage:
    cdef readonly size n_rows, n_columns, n_stored, longest_row
    cdef readonly bint is_sparse, is_float32
    cdef readonly tuple parts

    cdef Tile read(self, Reader reader, size start, size count) noexcept nogil


cdef class Reader:
    cdef Storage storage
    cdef Target *target
    cdef bint is_float32
    cdef size first_row, n_rows, height, capacity
    cdef const int64_t *rows
    cdef const double *shift
    cdef const double *scale
    cdef void *values
    cdef int32_t *indices
    cdef int64_t *indptr
    cdef list owned

    cdef void *allocate(self, size count, size item) except NULL
    cdef Tile read(self, size start) noexcept nogil
    cdef Tile start_sparse(self) noexcept nogil


cdef inline size stored_row(Reader reader, size row) noexcept nogil:
    return reader.rows[row] if reader.rows else reader.first_row + row
