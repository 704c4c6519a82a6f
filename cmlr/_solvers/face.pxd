cimport cython

from .._native.buffer cimport Vector
from .._native.kernels cimport size
from .._native.matrix cimport Matrix
from .._objective.members cimport Members
from .._penalties.penalty cimport Penalty
from .dense cimport DenseHessian


@cython.final
cdef class Face:
    cdef DenseHessian dense
    cdef Penalty penalty
    cdef Members members
    cdef Vector x, slope
    cdef double stretch
    cdef bint is_solved
    cdef Vector violation, newton, low, high, trial, move, bend
    cdef Matrix moved

    cdef double step(self, Matrix theta, double stretch) except? -1 nogil
    cdef int find_violation(self, Matrix theta) except -1 nogil
    cdef double walk(self, Matrix theta) except? -1 nogil
    cdef bint walk_block(self, size block) except -1 nogil
    cdef double search(self, Matrix theta) except? -1 nogil
    cdef double way_to_zero(self, Matrix theta, size rank) noexcept nogil
    cdef double try_trial(self, Matrix theta) except? -1 nogil
