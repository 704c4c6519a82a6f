cimport cython

from .._runtime.buffer cimport Indices, Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .objective cimport DualPoint, Objective, Point
from .._penalties.penalty cimport Penalty, Slack
from .newton cimport NewtonSystem
from .preconditioner cimport Preconditioner


@cython.final
cdef class Certificate:
    cdef Objective objective
    cdef Penalty penalty
    cdef Preconditioner preconditioner
    cdef NewtonSystem newton
    cdef DualPoint dual
    cdef bint is_sought, has_free_columns, is_factorised, has_magnitudes, is_refuted
    cdef readonly double gap
    cdef double shortfall, allowance, debt
    cdef Indices rows
    cdef Vector violation, marks
    cdef Matrix magnitudes

    cdef void start(self) noexcept nogil
    cdef void after_step(self, double cost, bint has_gained) noexcept nogil
    cdef bint is_due(self, Point point, double tol) except -1 nogil
    cdef bint holds(self, Point point, double tol) except -1 nogil
    cdef bint insist(self, Point point, double tol, double more_allowance) except -1 nogil
    cdef bint plan(self, Point point, double goal, double allowance) except -1 nogil
    cdef bint prove(self, Point point, double goal, bint needs_bound) except -1 nogil
    cdef double try_step(self, Point point, double goal) except? -1 nogil
    cdef bint has_exact_preconditioner(self) noexcept nogil
    cdef bint is_free(self, size j) noexcept nogil
    cdef size keep_free_rows(self, Matrix theta) noexcept nogil
    cdef bint choose(self, Point point, bint is_whole_face, bint is_factorised) except -1 nogil
    cdef double cost_of_factor(self, size n_members) noexcept nogil
    cdef size count_active(self, Matrix theta, size j) noexcept nogil
    cdef double bound(self, Point point, double *of_members) noexcept nogil
    cdef double rounding(self) noexcept nogil
    cdef Slack slack_of(self, Point point, Matrix gradient, size j, double rounding) noexcept nogil


cdef double relative_gap(double gap, double value) noexcept nogil
