cimport cython

from ..._objective.objective cimport Objective, Point
from ..._runtime.buffer cimport Indices, Vector
from ..._runtime.kernels cimport size


@cython.final
cdef class Selection:
    cdef Objective whole, part
    cdef Point point
    cdef Indices rows, chosen, new_rows
    cdef Vector ratios, ranked

    cdef bint choose(self, bint may_drop, bint is_near) except -1 nogil
    cdef bint adopt_choice(self) except -1 nogil
    cdef double slack_outside(self, double value) except? -1 nogil
    cdef double most_columns(self, bint is_near) noexcept nogil
    cdef size count_likely(self) noexcept nogil
    cdef int find_ratios(self) except -1 nogil
