cimport cython

from .._runtime.buffer cimport Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .._loss.blocks cimport Blocks
from .._loss.costs cimport Recipe
from .._loss.subset cimport CoefficientSubset
from .objective cimport Objective
from .._penalties.penalty cimport Penalty
from .cholesky cimport Cholesky


@cython.final
cdef class DenseHessian:
    cdef Objective objective
    cdef Penalty penalty
    cdef readonly CoefficientSubset subset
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
