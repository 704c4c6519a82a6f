from ..._objective.objective cimport Objective, Point
from ..._runtime.buffer cimport Indices
from ..curvature.inverse cimport Inverse
from ..line_search cimport Direction
from ..plan cimport Plan


cdef class Method(Inverse):
    cdef Objective objective
    cdef Plan plan
    cdef double phase, tol
    cdef bint is_stale, has_newton_step

    cdef void restart(self, bint is_near) noexcept nogil
    cdef bint renumber(self, Indices new_rows) except -1 nogil
    cdef bint covers(self, Point point) except -1 nogil
    cdef bint rebuild(self, Point point, Plan plan, double blend) except -1 nogil
    cdef int direction(self, Point point, Direction out) except -1 nogil
    cdef int observe(self, Point new, Point old, Direction direction, double length) except -1 nogil
    cdef double cost(self) noexcept nogil
    cdef void note_poor_direction(self, bint has_failed) noexcept nogil
    cdef void release(self) noexcept nogil
    cdef double next_phase(self) noexcept nogil
