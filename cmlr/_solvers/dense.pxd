cimport cython

from .._native.buffer cimport Vector
from .._native.kernels cimport size
from .._native.matrix cimport Matrix
from .._objective.blocks cimport Blocks
from .._objective.costs cimport Recipe
from .._objective.members cimport Members
from .._objective.objective cimport Objective
from .._penalties.penalty cimport Penalty
from .cholesky cimport Cholesky


@cython.final
cdef class DenseHessian:
    cdef Objective objective
    cdef Penalty penalty
    cdef readonly Members members
    cdef readonly Blocks blocks
    cdef Blocks bent
    cdef readonly Cholesky factor
    cdef Matrix importance
    cdef Vector marks, is_active
    cdef double epsilon

    cdef int add_active(self, Matrix theta, size j) except -1 nogil
    cdef int build(self, Matrix theta, Recipe recipe, Matrix moments) except -1 nogil
    cdef void set_importance(self, size member, double diagonal) noexcept nogil
    cdef int damp_for(self, double epsilon) except -1 nogil
    cdef int factorise(self, Matrix theta) except -1 nogil
    cdef int factorise_face(self, Matrix theta) except -1 nogil
    cdef int add_norm_curvature(self, Matrix theta) except -1 nogil
    cdef void hold_shift(self, Blocks blocks, size rank) noexcept nogil
