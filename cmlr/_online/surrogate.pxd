cimport cython

from .._loss.blocks cimport Blocks
from .._runtime.buffer cimport Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix


@cython.final
cdef class QuadraticSurrogate:
    cdef double loss
    cdef Matrix anchor, gradient, mean, move, centred, bend
    cdef Vector total, scatter, line, product, summed
    cdef object owner
    cdef const double *coupled
    cdef bint is_diagonal
    cdef size n_columns, n_vectors

    cdef double add_to(self, Matrix theta, Matrix gradient) except? -1 nogil
    cdef int add_product(self, Matrix move, Matrix out) except -1 nogil
    cdef void add_moments(self, Matrix moments) noexcept nogil
    cdef int add_hessian(self, Blocks blocks) except -1 nogil
    cdef int multiply(self, size k) except -1 nogil
    cdef double entry(self, size k, size i, size j) noexcept nogil
    cdef int multiply_coupled(self) except -1 nogil
    cdef double coupled_entry(self, size a, size i, size b, size j) noexcept nogil
