cimport cython

from .._runtime.buffer cimport Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .._loss.subset cimport CoefficientSubset
from .._penalties.penalty cimport Penalty
from .dense cimport DenseHessian


@cython.final
cdef class Face:
    cdef DenseHessian dense
    cdef Penalty penalty
    cdef CoefficientSubset subset
    cdef Vector x, slope
    cdef double stretch
    cdef bint is_solved
    cdef Vector violation, newton, low, high, trial, move, bend
    cdef Matrix moved

    cdef double step(self, Matrix theta, double stretch) except? -1 nogil
    cdef int find_violation(self, Matrix theta) except -1 nogil
    cdef int walk(self) except -1 nogil
    cdef bint walk_block(self, size block) noexcept nogil
    cdef double backtrack(self, Matrix theta) except? -1 nogil
    cdef double way_to_zero(self, Matrix theta, size rank) noexcept nogil
    cdef double try_trial(self, Matrix theta) except? -1 nogil

    cdef inline bint is_outside(self, size member) noexcept nogil:
        """Whether the last step left it out."""
        return self.dense.factor.position.at[member] < 0
