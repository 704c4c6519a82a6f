cimport cython

from .._native.buffer cimport Vector
from .._native.matrix cimport Matrix
from .._objective.members cimport Members
from .._objective.objective cimport DualPoint, Objective, Point
from .dense cimport DenseHessian
from .preconditioner cimport Preconditioner


@cython.final
cdef class DualStep:
    cdef Objective objective
    cdef DenseHessian dense
    cdef Members members
    cdef Preconditioner preconditioner
    cdef bint is_factorised
    cdef DualPoint dual
    cdef Vector step, residual, solved, search, trial, product, row
    cdef Matrix spread, spread_solved
    cdef double alignment, length, decrease

    cdef int start(self, Point point, bint is_factorised) except -1 nogil
    cdef int try_next(self, Point point) except -1 nogil
    cdef bint learn(self, Point point) except -1 nogil
    cdef int precondition(self, Point point) except -1 nogil
    cdef int gather_violation(self, Matrix theta, Matrix gradient, Vector out) except -1 nogil
