cimport cython

from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .objective cimport Objective, Point
from .certificate cimport Certificate
from .lbfgs cimport Lbfgs
from .line_search cimport Direction, LineSearch
from .monitor cimport Monitor
from .preconditioner cimport Preconditioner
from .schedule cimport Schedule
from .separation cimport Separation


@cython.final
cdef class Solver:
    cdef Objective objective
    cdef Monitor monitor
    cdef Point point
    cdef Direction direction
    cdef Certificate certificate
    cdef Schedule schedule
    cdef Preconditioner preconditioner
    cdef Lbfgs lbfgs
    cdef LineSearch line_search
    cdef Separation separation
    cdef double tol, least_decrease, recovered_at, next_look
    cdef size n_idle
    cdef bint has_direction, is_in_valley

    cdef int start(self, Matrix theta, bint is_near, bint is_same, size max_steps) except -1 nogil
    cdef int run(self, double tol, bint needs_proof, size max_steps) except -1 nogil
    cdef int conclude(self, int outcome) except -1 nogil
    cdef int polish(self) except -1 nogil
    cdef double decrease(self) noexcept nogil
    cdef int find_direction(self) except -1 nogil
    cdef bint is_blind(self) noexcept nogil
    cdef bint is_proved(self) except -1 nogil
    cdef bint take_step(self) except -1 nogil
    cdef int learn(self, double decrease, double length) except -1 nogil
    cdef bint recover(self) except -1 nogil
    cdef int leave_float32(self) except -1 nogil
    cdef void discard_float32(self) noexcept nogil
