cimport cython

from .._runtime.buffer cimport Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .._loss.subset cimport CoefficientSubset
from .objective cimport Objective, Point
from .._penalties.penalty cimport Penalty
from .dense cimport DenseHessian
from .line_search cimport Direction
from .preconditioner cimport Preconditioner


# A member that takes this value after so much `room` along a search direction.
cdef struct Limit:
    size member
    double value, room


@cython.final
cdef class NewtonSystem:
    cdef Objective objective
    cdef Penalty penalty
    cdef DenseHessian dense
    cdef CoefficientSubset subset
    cdef Preconditioner preconditioner
    cdef bint is_factorised
    cdef Vector step, residual, solved, search, product, row
    cdef Matrix spread, spread_out
    cdef size n_products
    cdef double last_square

    cdef int refine(self, Point point, Direction direction) except -1 nogil
    cdef bint refine_on_face(self, Point point, Direction direction) except -1 nogil
    cdef int choose_face(self, Matrix theta) except -1 nogil
    cdef int start(self, Matrix theta, bint is_factorised) except -1 nogil
    cdef int set_residual(self, Matrix face, Matrix gradient) except -1 nogil
    cdef int add_penalty_product(self, Matrix face, Vector x, Vector out) except -1 nogil
    cdef bint advance(self, Matrix theta, bint is_exact, double floor) except -1 nogil
    cdef int iterate(self, Matrix theta, Matrix face, double floor, Limit *met) except -1 nogil
    cdef int multiply(self, Matrix theta, Matrix face) except -1 nogil
    cdef bint has_intercepts_alone(self) noexcept nogil
    cdef Limit nearest_limit(self, Matrix face) noexcept nogil
    cdef int precondition(self, Matrix theta) except -1 nogil
