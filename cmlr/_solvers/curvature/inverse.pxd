from ..._loss.subset cimport CoefficientSubset
from ..._runtime.buffer cimport Vector
from ..._runtime.matrix cimport Matrix


cdef class Inverse:
    cdef bint is_exact

    cdef int restrict_to(self, Matrix theta) except -1 nogil
    cdef int apply_inverse(self, CoefficientSubset subset, Vector x, Vector out) except -1 nogil
    cdef double least_pivot(self) noexcept nogil
