"""What the driver asks of a method. Only `direction` must be supplied."""
from libc.math cimport fmod, sqrt


cdef class Method(Inverse):
    """It also lends the certificate the `apply_inverse` of its Hessian, if it has one.

    `phase`, from 0 to 1, varies its samples of the rows. It `has_newton_step` if its last direction
    minimises the true quadratic model, well enough to prove a gap of `tol`.
    """

    def __init__(self, Objective objective, double phase=0):
        self.objective, self.phase = objective, phase

    cdef void restart(self, bint is_near) noexcept nogil:
        """At a new point, or on a changed objective. The point `is_near` the optimum or not."""

    cdef bint renumber(self, Indices new_rows) except -1 nogil:
        """Rows of theta have moved, or are gone if negative. Return whether the Hessian holds."""
        return False

    cdef bint covers(self, Point point) except -1 nogil:
        """Whether the Hessian has every coefficient that needs to move."""
        return True

    cdef bint rebuild(self, Point point, Plan plan, double blend) except -1 nogil:
        """Estimate the Hessian here, or return False if this method does not suit the problem."""
        return True

    cdef int direction(self, Point point, Direction out) except -1 nogil:
        raise NotImplementedError

    cdef int observe(
        self, Point new, Point old, Direction direction, double length
    ) except -1 nogil:
        """Learn from a step, and note whether the Hessian `is_stale`. `old` may be overwritten."""
        return 0

    cdef double cost(self) noexcept nogil:
        """Of the last direction, beyond what the plan foresaw."""
        return 0

    cdef void note_poor_direction(self, bint has_failed) noexcept nogil:
        """A proof showed that the last direction fell short, or else no step along it helped."""

    cdef void release(self) noexcept nogil:
        """Free the scratch memory, since the precision or the method changes."""

    cdef double next_phase(self) noexcept nogil:
        """Steps of the golden ratio spread the phases evenly."""
        self.phase = fmod(self.phase + (sqrt(5) - 1) / 2, 1)
        return self.phase
