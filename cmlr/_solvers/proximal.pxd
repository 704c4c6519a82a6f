cimport cython

from .._native.buffer cimport Vector
from .._native.kernels cimport size
from .._native.matrix cimport Matrix
from .._objective.blocks cimport Blocks
from .._objective.members cimport Members
from .._penalties.penalty cimport Penalty
from .face cimport Face
from .preconditioner cimport Preconditioner


@cython.final
cdef class Proximal:
    cdef Preconditioner preconditioner
    cdef Penalty penalty
    cdef Members members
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
