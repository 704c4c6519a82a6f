"""Preconditioned conjugate gradients (Nocedal and Wright, algorithm 5.3), on any vectors."""
from libc.math cimport INFINITY

cdef double REDUCTION = 1e-16  # of the squared residual; beyond that its recurrence is all rounding


cdef class ConjugateGradients:
    """A subclass holds the vectors. `gain` is twice the decrease of the quadratic so far."""

    cdef int iterate(self, size max_iterations, double floor) except -1 nogil:
        """Until the residual's square, in the preconditioner's norm, is below the floor."""
        cdef double square = self.advance(0), last_square = INFINITY, curvature, length
        self.n_iterations, self.gain, floor = 0, 0, max(floor, REDUCTION * square)
        while square > floor and self.n_iterations < max_iterations:
            self.n_iterations += 1
            curvature = self.aim(square / last_square)
            length = square / curvature if curvature > 0 else INFINITY
            self.gain += length * square
            if self.finishes(length, length * square):
                break
            last_square, square = square, self.advance(length)
        return 0

    cdef double advance(self, double length) except? -1 nogil:
        """Move this far along the search direction. Return the square of the new residual."""
        raise NotImplementedError

    cdef double aim(self, double turn) except? -1 nogil:
        """Search along the preconditioned residual plus `turn` times the last direction. Return
        the curvature there."""
        raise NotImplementedError

    cdef bint finishes(self, double length, double gain) except -1 nogil:
        """Whether to stop at this iteration, in which case it must make any last move itself."""
        raise NotImplementedError
