from ..._loss.subset cimport CoefficientSubset
from ..._objective.objective cimport Point
from ..._penalties.penalty cimport Penalty
from ..._runtime.buffer cimport Vector
from ..._runtime.kernels cimport size
from ..._runtime.matrix cimport Matrix
from ..curvature.newton_system cimport NewtonSystem
from ..curvature.preconditioner cimport Preconditioner
from ..line_search cimport Direction
from .history cimport History
from .method cimport Method


cdef class QuasiNewton(Method):
    cdef Penalty penalty
    cdef Preconditioner preconditioner
    cdef History history
    cdef NewtonSystem newton
    cdef Matrix modified, solved
    cdef double stretch, oversampling, last_decrease
    cdef size age
    cdef bint is_near, is_rough, is_in_valley

    cdef void forget(self) noexcept nogil
    cdef int propose(self, Point point, Direction out) except -1 nogil
    cdef bint is_singular(self) noexcept nogil
    cdef bint refine(self, Point point, Direction direction) except -1 nogil
