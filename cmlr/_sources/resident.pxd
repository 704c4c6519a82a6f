cimport cython

from .._data.copies cimport Copy
from .._loss.reducer cimport Reducer
from .._loss.sweep cimport Rows, Sum, Totals
from .._runtime.buffer cimport Indices
from .._runtime.kernels cimport size


@cython.final
cdef class Resident(Reducer):
    cdef object batch
    cdef Rows rows
    cdef size item_size
    cdef bint may_copy_all, may_copy_some
    cdef Copy wide, narrow
    cdef bint has_wide, has_narrow

    cdef bint has_room(self, size n_floats) noexcept nogil
