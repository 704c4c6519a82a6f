cimport cython

from .._objective.objective cimport Objective, Point
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .budget cimport Budget
from .certificate.certificate cimport Certificate
from .line_search cimport Direction, LineSearch
from .methods.choice cimport Methods
from .monitor cimport Monitor


@cython.final
cdef class Driver:
    cdef Objective objective
    cdef Monitor monitor
    cdef Methods methods
    cdef Budget budget
    cdef Certificate certificate
    cdef LineSearch line_search
    cdef object separation
    cdef Point point
    cdef Direction direction
    cdef double tol, first_value, least_decrease, value_at_recovery, next_look, value_at_test
    cdef size n_idle, step_of_search
    cdef bint needs_proof, has_direction, is_proved_by_step

    cdef int start(self, Matrix theta, bint is_near, bint is_same, size max_steps) except -1 nogil
    cdef int run(self, double tol, bint needs_proof, size max_steps) except -1 nogil
    cdef int conclude(self, int outcome, bint needs_proof) except -1 nogil
    cdef int polish(self) except -1 nogil
    cdef int finish_unproved(self) except -1 nogil
    cdef double decrease(self) noexcept nogil
    cdef size count_movable(self) except -1 nogil
    cdef int find_direction(self) except -1 nogil
    cdef bint take_step(self) except -1 nogil
    cdef bint is_proved(self) except -1 nogil
    cdef bint after_failed_proof(self, double decrease) noexcept nogil
    cdef bint is_worth_proving(self, double allowance) except -1 nogil
    cdef bint is_separated(self, bint is_last) except -1 nogil
    cdef bint recover(self) except -1 nogil
    cdef int leave_float32(self) except -1 nogil
