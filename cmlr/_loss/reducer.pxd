from .._data.storage cimport Design
from .._runtime.buffer cimport Indices
from .._runtime.kernels cimport size
from .._runtime.pool cimport ThreadPool
from .sweep cimport Rows, Sum, Totals


cdef class Reducer:
    cdef readonly ThreadPool pool
    cdef readonly size n_rows, n_columns, n_classes
    cdef readonly double row_length
    cdef readonly bint is_sparse, lends_rows, lends_columns
    cdef Indices columns, positions

    cdef int reduce(self, const Sum *job, Totals *totals) except -1 nogil
    cdef int lend_rows(self, Rows *out) except -1 nogil
    cdef int select(self, Indices columns) except -1 nogil
    cdef Design selected(self, Design design) noexcept nogil
