cimport cython

from ..._objective.objective cimport DualPoint, Objective, Point
from ..._penalties.penalty cimport Penalty, Slack
from ..._runtime.buffer cimport Indices, Vector
from ..._runtime.kernels cimport size
from ..._runtime.matrix cimport Matrix
from ..curvature.dense cimport DenseHessian
from ..curvature.inverse cimport Inverse
from ..curvature.newton_system cimport NewtonSystem
from ..line_search cimport Direction


@cython.final
cdef class Certificate:
    cdef Objective objective
    cdef Penalty penalty
    cdef DenseHessian dense
    cdef NewtonSystem newton
    cdef DualPoint dual
    cdef bint is_factorised, is_refuted, has_dual
    cdef readonly double gap
    cdef double shortfall, cost
    cdef Indices chosen, free
    cdef Vector rounding
    cdef Matrix magnitudes, end

    cdef void forget(self) noexcept nogil
    cdef bint prepare(self, Point point, double tol, double allowance, bint is_last) except -1 nogil
    cdef bint choose(self, Matrix theta, Indices groups, bint is_factorised) except -1 nogil
    cdef bint prove(
        self, Point point, Inverse inverse, Direction newton_step, double tol, bint needs_bound
    ) except -1 nogil
    cdef int begin(self, Point point, Inverse inverse, Direction newton_step) except -1 nogil
    cdef bint factorise(self, Point point) except -1 nogil
    cdef bint conclude(
        self, Point point, Inverse inverse, double tol, double allowance
    ) except -1 nogil
    cdef double try_step(self, Point point, Direction newton_step, double goal) except? -1 nogil
    cdef double bound(self, Point point) noexcept nogil
    cdef double cost_of_factor(self, size count) noexcept nogil
    cdef double relative_error(self) noexcept nogil


cdef double relative_gap(double gap, double value) noexcept nogil
