"""Which class carries out a plan."""
cimport cython

from ..plan cimport MATRIX_FREE

from .coordinate_descent import CoordinateDescent
from .newton_cg import NewtonCG
from .proximal_newton import ProximalNewton
from .quasi_newton import QuasiNewton


@cython.final
cdef class Methods:
    """The `current` method follows the plans, unless one `is_given`. Each is made on first use."""

    def __init__(self, Objective objective, double phase, Method given=None):
        self.objective, self.phase, self.made = objective, phase, {}
        self.current, self.is_given = given, given is not None

    cdef void restart(self, bint is_near) noexcept nogil:
        self.is_near = is_near
        if self.current is not None:
            self.current.restart(is_near)

    cdef bint rebuild(self, Point point, Plan plan, double blend) except -1 nogil:
        """Return False if the plan's method does not suit the problem."""
        cdef bint is_other = self.is_matrix_free != (plan.form == MATRIX_FREE)
        if self.current is None or (is_other and not self.is_given):
            self.switch(plan)
        return self.current.rebuild(point, plan, blend)

    cdef int switch(self, Plan plan) except -1 with gil:
        self.is_matrix_free = plan.form == MATRIX_FREE
        kind = QuasiNewton if self.objective.penalty.is_smooth else ProximalNewton
        if self.is_matrix_free:
            kind = NewtonCG if self.objective.penalty.is_smooth else CoordinateDescent
        if kind not in self.made:
            self.made[kind] = kind(self.objective, self.phase)
        if self.current is not None:
            self.current.release()
        self.current = self.made[kind]
        self.current.restart(self.is_near)
        return 0
