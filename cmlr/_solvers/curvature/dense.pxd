cimport cython

from ..._loss.blocks cimport Blocks
from ..._loss.costs cimport Recipe
from ..._loss.subset cimport CoefficientSubset
from ..._objective.objective cimport Objective
from ..._penalties.face cimport Face
from ..._runtime.buffer cimport Vector
from ..._runtime.kernels cimport size
from ..._runtime.matrix cimport Matrix
from .cholesky cimport Cholesky
from .inverse cimport Inverse


@cython.final
cdef class DenseHessian(Inverse):
    cdef Objective objective
    cdef Face face
    cdef readonly CoefficientSubset subset
    cdef readonly Blocks blocks
    cdef Blocks bent
    cdef readonly Cholesky factor
    cdef Matrix importance
    cdef Vector scratch
    cdef double epsilon

    cdef int build(self, Matrix theta, Recipe recipe, Matrix moments) except -1 nogil
    cdef int factorise(self, Matrix theta) except -1 nogil
    cdef int bend(self, Matrix theta) except -1 nogil
    cdef int hold_shift(self, Blocks blocks, size rank) except -1 nogil
