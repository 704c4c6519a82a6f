cimport cython

from .._runtime.buffer cimport Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .._loss.blocks cimport Blocks
from .._loss.subset cimport CoefficientSubset
from .._penalties.penalty cimport Penalty
from .face cimport Face
from .preconditioner cimport Preconditioner


@cython.final
cdef class Proximal:
    cdef Preconditioner preconditioner
    cdef Penalty penalty
    cdef CoefficientSubset subset
    cdef Blocks blocks
    cdef Face face
    cdef double stretch
    cdef bint has_grown, is_settled
    cdef Vector x, slope, metric, group_metric, group_linear, group_x, moved

    cpdef int solve(
        self, Matrix theta, Matrix gradient, double stretch, double much, Matrix out
    ) except -1 nogil
    cdef int solve_diagonal(self, Matrix gradient, Matrix theta) except -1 nogil
    cdef int solve_dense(self, double much, Matrix theta) except -1 nogil
    cdef int set_metric(self) except -1 nogil
    cdef double sweep(self) except? -1 nogil
    cdef int resize_group(self, size length) except -1 nogil
