cimport cython

from ..._loss.blocks cimport Blocks
from ..._loss.subset cimport CoefficientSubset
from ..._penalties.face cimport Face
from ..._penalties.penalty cimport Penalty
from ..._runtime.buffer cimport Vector
from ..._runtime.kernels cimport size
from ..._runtime.matrix cimport Matrix
from ..curvature.preconditioner cimport Preconditioner
from .active_set cimport ActiveSet


@cython.final
cdef class Subproblem:
    cdef Preconditioner preconditioner
    cdef Penalty penalty
    cdef Face face
    cdef CoefficientSubset subset
    cdef Blocks blocks
    cdef ActiveSet active_set
    cdef double stretch
    cdef bint has_grown, is_settled
    cdef Vector x, slope, metric, unit_metric, unit_linear, unit_x, moved

    cpdef int solve(
        self, Matrix theta, Matrix gradient, double stretch, double value, Matrix out
    ) except -1 nogil
    cdef int solve_diagonal(self, Matrix gradient, Matrix theta) except -1 nogil
    cdef int solve_dense(self, double value, Matrix theta) except -1 nogil
    cdef int set_metric(self) except -1 nogil
    cdef double sweep(self) except? -1 nogil
    cdef int resize_unit(self, size length) except -1 nogil
