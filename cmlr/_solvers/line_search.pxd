cimport cython

from .._objective.objective cimport Objective, Point
from .._penalties.penalty cimport Penalty
from .._runtime.matrix cimport Matrix


@cython.final
cdef class Direction:
    cdef readonly Matrix step, end
    cdef public double slope
    cdef bint is_fixed

    cdef int aim(self, Point point, Penalty penalty) except -1 nogil


cdef struct Trial:
    double length, rise, slope


@cython.final
cdef class LineSearch:
    cdef Objective objective
    cdef readonly Point other

    cpdef double search(self, Point point, Direction direction) except? -1 nogil
    cdef double backtrack(self, Point point, Direction direction, Trial high) except? -1 nogil
    cdef int place(
        self, Point point, Direction direction, double length, Matrix out
    ) except -1 nogil
    cdef int move(self, Point point, Direction direction, double length) except -1 nogil
    cdef int measure(self, Point point, Direction direction, Trial *trial) except -1 nogil


cdef double noise(Objective objective, double value) noexcept nogil
