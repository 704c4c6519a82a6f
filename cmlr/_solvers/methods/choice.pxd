cimport cython

from ..._objective.objective cimport Objective, Point
from ..plan cimport Plan
from .method cimport Method


@cython.final
cdef class Methods:
    cdef Objective objective
    cdef Method current
    cdef dict made
    cdef double phase
    cdef bint is_given, is_near, is_matrix_free

    cdef void restart(self, bint is_near) noexcept nogil
    cdef bint rebuild(self, Point point, Plan plan, double blend) except -1 nogil
    cdef int switch(self, Plan plan) except -1 with gil
