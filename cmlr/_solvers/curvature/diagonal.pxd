cimport cython

from ..._loss.subset cimport CoefficientSubset
from ..._objective.objective cimport Objective
from ..._runtime.buffer cimport Vector
from ..._runtime.kernels cimport size
from ..._runtime.matrix cimport Matrix


@cython.final
cdef class Diagonal:
    cdef Objective objective
    cdef readonly Matrix moments, inverse, mean
    cdef Matrix spare
    cdef Vector partial_sums
    cdef double least_share

    cpdef int rebuild(self, Matrix theta, double blend) except -1 nogil
    cdef void leave_out(self, CoefficientSubset subset) noexcept nogil
    cdef int match(self, Matrix x) except -1 nogil
    cpdef int solve(self, Matrix x, Matrix out, Vector moved_out) except -1 nogil
    cdef double inverse_square(self, Matrix x, Matrix step) except? -1 nogil

    cdef inline double of_loss(self, size j, size k) noexcept nogil:
        """The diagonal of the loss's Hessian, for uncentred columns."""
        return self.moments.get(self.mean.view.n_rows + j, k)
