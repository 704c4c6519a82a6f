"""The quasi-Newton method for a penalty that is not smooth (Lee, Sun and Saunders, 2014).

A proximal step takes the place of the solve between the two loops of L-BFGS. It finds the active
set. Once that has settled, the method is plain L-BFGS on it.
"""
from ..._objective.objective cimport Objective, Point
from ..._runtime.buffer cimport Indices
from ..._runtime.matrix cimport Matrix
from ..line_search cimport Direction
from .quasi_newton cimport QuasiNewton
from .subproblem cimport Subproblem


cdef class ProximalNewton(QuasiNewton):
    cdef Subproblem subproblem

    def __init__(self, Objective objective, double phase):
        QuasiNewton.__init__(self, objective, phase)
        self.subproblem = Subproblem(self.preconditioner)

    cdef void forget(self) noexcept nogil:
        QuasiNewton.forget(self)
        self.subproblem.is_settled = False

    cdef bint renumber(self, Indices new_rows) except -1 nogil:
        if self.preconditioner.has_diagonal or not self.subproblem.subset.renumber(new_rows):
            return False
        self.subproblem.face.finish()
        return True

    cdef bint covers(self, Point point) except -1 nogil:
        if self.preconditioner.has_diagonal:
            return True
        self.solved.zeros_like(point.theta)
        self.penalty.find_violations(point.theta, point.gradient, self.solved)
        self.preconditioner.values.fill(self.subproblem.subset.count, 0)
        self.subproblem.subset.scatter(self.preconditioner.values, self.solved)
        return not self.solved.dot(self.solved)

    cdef int propose(self, Point point, Direction out) except -1 nogil:
        if not self.history.slots.length:
            self.subproblem.solve(point.theta, point.gradient, self.stretch, point.value, out.end)
            return out.aim(point, self.penalty)
        self.solved.zeros_like(point.theta)
        self.penalty.find_violations(point.theta, point.gradient, self.solved)
        self.history.first_loop(self.solved, point.gradient, 1, self.modified)
        self.subproblem.solve(point.theta, self.modified, self.stretch, point.value, self.solved)
        out.step.set_sum(self.solved, -1, point.theta)
        self.history.second_loop(out.step)
        out.step.set_sum(point.theta, 1, out.step)
        out.end.copy(out.step)
        self.penalty.project(self.solved, out.end)
        self.modified.set_sum(out.end, -1, out.step)
        out.aim(point, self.penalty)
        # If the projection undid much of the step, the history belongs to another active set.
        if not self.stretch * self.preconditioner.square(self.modified) < -out.slope:
            self.history.slots.length = 0
            return self.propose(point, out)
        return 0

    cdef double cost(self) noexcept nogil:
        return self.subproblem.active_set.work

    cdef int restrict_to(self, Matrix theta) except -1 nogil:
        return self.preconditioner.dense.restrict_to(theta)
