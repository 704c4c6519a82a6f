cimport cython

from .._native.buffer cimport Indices
from .._native.copies cimport Copy
from .._native.kernels cimport size
from .._native.storage cimport Design
from .._native.sweep cimport Rows, Sum, Totals
from .._native.team cimport Team


cdef class Reducer:
    cdef readonly Team team
    cdef readonly size n_rows, n_columns, n_classes
    cdef readonly double row_length
    cdef readonly bint is_sparse, lends_rows
    cdef Indices columns, positions

    cdef int reduce(self, const Sum *job, Totals *totals) except -1 nogil
    cdef int lend_rows(self, Rows *out) except -1 nogil
    cdef int select(self, Indices columns) except -1 nogil
    cdef Design selected(self, Design design) noexcept nogil


@cython.final
cdef class Resident(Reducer):
    cdef object batch
    cdef Rows rows
    cdef bint may_copy_all, may_copy_some
    cdef Copy wide, narrow
    cdef bint has_wide, has_narrow

    cdef bint has_room(self, size n_floats) noexcept nogil
