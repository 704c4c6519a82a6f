"""A way to apply the inverse of a Hessian, roughly or exactly."""


cdef class Inverse:
    """This base is the identity. One that `is_exact` has the true Hessian at the present point."""

    cdef int restrict_to(self, Matrix theta) except -1 nogil:
        """From now on, invert on the coefficients that are active at theta."""
        return 0

    cdef int apply_inverse(self, CoefficientSubset subset, Vector x, Vector out) except -1 nogil:
        """To a vector that is zero outside the subset."""
        return out.copy(x)

    cdef double least_pivot(self) noexcept nogil:
        """Roughly the inverse of the condition number, for columns of unit curvature."""
        return 1
