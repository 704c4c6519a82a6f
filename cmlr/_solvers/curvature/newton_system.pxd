cimport cython

from ..._loss.subset cimport CoefficientSubset
from ..._objective.objective cimport Objective
from ..._penalties.face cimport Edge, Face
from ..._runtime.buffer cimport Vector
from ..._runtime.matrix cimport Matrix
from .conjugate cimport ConjugateGradients
from .inverse cimport Inverse


@cython.final
cdef class NewtonSystem(ConjugateGradients):
    cdef Objective objective
    cdef Face face
    cdef CoefficientSubset subset
    cdef Matrix theta, end, spread, spread_out
    cdef Vector step, residual, solved, search, product
    cdef void *inverse
    cdef double ceiling
    cdef bint keeps_to_face
    cdef Edge edge

    cdef int start(self, Inverse inverse, Matrix theta, Matrix end, Matrix gradient) except -1 nogil
    cdef int correct(self, Matrix gradient, Matrix move) except -1 nogil
    cdef int add_penalty_product(self, Vector of_ridge, Vector x, Vector out) except -1 nogil
