cimport cython

from ..._penalties.face cimport Face
from ..._runtime.buffer cimport Vector
from ..._runtime.kernels cimport size
from ..._runtime.matrix cimport Matrix
from ..curvature.dense cimport DenseHessian


@cython.final
cdef class ActiveSet:
    cdef DenseHessian dense
    cdef Face face
    cdef Vector x, slope, residual, newton, trial, first_leg, move, bend
    cdef Matrix moved
    cdef double stretch, work
    cdef bint is_solved

    cdef double step(self, Matrix theta, double stretch) except? -1 nogil
    cdef double rise_to(self, Matrix theta, Vector end) except? -1 nogil
    cdef int walk(self) except -1 nogil
    cdef void solve_block(self, size block) noexcept nogil
