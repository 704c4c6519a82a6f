"""The way in to the solver. Under a lasso it fits only the columns that matter.

It fits a working set of columns, and adds those outside it that violate the KKT conditions, until
the duality gap of the whole problem is met (Johnson and Guestrin, 2015).
"""
import numpy as np

cimport cython
from libc.math cimport INFINITY, NAN

from .._runtime.buffer cimport Indices
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .objective cimport DualPoint, Objective, Point
from .certificate cimport relative_gap
from .forecast cimport Forecast
from .monitor cimport CONVERGED, DIVERGED, MAX_ITER, SEPARATION, Monitor
from .selection cimport Selection
from .solver cimport Solver

cdef size FEW_COLUMNS = 32  # up to here, copying some of them saves nothing
cdef double ROUGH = 1e-3  # the tolerance on a set that is known to be too small
cdef size ROUGH_STEPS = 15  # and the most steps on it
cdef size FIRST_STEPS = 20  # on a set that may be enough, before a look outside it
cdef size ALL_STEPS = 1 << 30


@cython.final
cdef class WorkingSet:
    """The solver sees the objective `part`, with the rows of theta that the `selection` has."""

    cdef Objective whole, part
    cdef Monitor monitor
    cdef Solver solver
    cdef Forecast forecast
    cdef Point point
    cdef Selection selection
    cdef Matrix start
    cdef double gap, ceiling
    cdef size patience  # steps until the next look outside the set
    cdef bint is_changing  # the solver's point belongs to another set, and `point` is the latest

    def __init__(self, Objective objective, Monitor monitor, double phase):
        may_select = objective.shape.n_columns > FEW_COLUMNS and objective.penalty.has_lasso()
        may_select &= objective.memory is None
        self.whole, self.part = objective, objective.twin() if may_select else objective
        self.monitor, self.solver = monitor, Solver(self.part, monitor, phase)
        self.point, self.start = Point(objective.pool), Matrix(objective.pool)
        self.selection = Selection(self.whole, self.part, self.point)
        self.forecast = Forecast(objective.penalty)

    def solve(self, start, double tol):
        """Minimise from the array `start`."""
        cdef int outcome
        self.point.theta.assign(start)
        with nogil:
            outcome = self.solve_from_point(tol, False, INFINITY)
        return outcome

    def follow(self, double last_position, double position, double tol):
        """Minimise again, now that the penalty has been weakened. A position is log C."""
        cdef int outcome = DIVERGED
        cdef Indices rows = self.selection.rows
        with nogil:
            if self.part is self.whole:
                self.point.theta.copy(self.solver.point.theta)
            else:
                self.point.theta.put_rows(self.solver.point.theta, rows)
            self.forecast.note(self.point.theta, rows, last_position)
            # A forecast can upset two large coefficients that cancel, and be far worse than none.
            if self.forecast.extend(self.point.theta, rows, position):
                outcome = self.solve_from_point(tol, True, self.solver.point.value * (1 + tol))
            if outcome == DIVERGED:
                self.forecast.withdraw(self.point.theta, rows)
                outcome = self.solve_from_point(tol, self.forecast.is_near(position), INFINITY)
        return outcome

    def in_use(self):
        """The columns in the set or None for all, and their rows of theta with the intercept's."""
        columns = None if self.part is self.whole else np.delete(self.selection.rows.to_array(), -1)
        return columns, self.solver.point.theta.to_array()

    @property
    def theta(self):
        """The latest point, also while `solve` reports a step or after it was interrupted."""
        if self.is_changing:
            return self.point.theta.to_array()
        return self.widened(self.solver.point.theta)

    @property
    def value(self):
        return self.solver.point.value

    @property
    def gradient(self):
        """Of the loss and the ridge, at the solution or within its gap."""
        return (self.solver.point if self.part is self.whole else self.point).gradient.to_array()

    @property
    def relative_gap(self):
        return self.gap if self.solver.certificate.is_sought else NAN

    @property
    def separating_direction(self):
        return self.widened(self.solver.separation.direction)

    def widened(self, Matrix some):
        if self.part is self.whole:
            return some.to_array().astype(np.float64, copy=False)
        whole = np.zeros((self.whole.shape.n_columns + 1, self.whole.shape.n_vectors))
        whole[self.selection.rows.to_array()] = some
        return whole

    cdef int solve_from_point(self, double tol, bint is_near, double ceiling) except -1 nogil:
        """If the objective there is above the `ceiling`, it gives up at once, as DIVERGED."""
        self.ceiling = ceiling
        if self.part is self.whole:
            return self.solve_whole(tol, is_near)
        return self.solve_in_rounds(tol, is_near)

    cdef int solve_whole(self, double tol, bint is_near) except -1 nogil:
        self.solver.start(self.point.theta, is_near, True, ALL_STEPS)
        if not is_near:  # a lone fit has no more use for it
            self.point.theta.discard()
        if self.solver.point.value > self.ceiling:
            return DIVERGED
        cdef int outcome = self.solver.conclude(self.solver.run(tol, True, ALL_STEPS))
        self.gap = relative_gap(self.solver.certificate.gap, self.solver.point.value)
        if outcome == CONVERGED:
            self.solver.polish()
        return outcome

    cdef int solve_in_rounds(self, double tol, bint is_near) except -1 nogil:
        cdef size steps_left
        cdef bint is_enough, is_same, may_drop = True
        cdef int outcome
        self.patience = FIRST_STEPS
        if not is_near:  # else the last solution's gradient screens, as in the strong rule
            self.whole.evaluate(self.point)
        while True:
            steps_left = self.monitor.steps_left
            is_enough = self.selection.choose(may_drop, is_near)
            self.is_changing = True
            is_same = self.selection.adopt_choice()
            self.start.take_rows(self.point.theta, self.selection.rows)
            self.solver.start(self.start, is_near, is_same, ALL_STEPS if is_enough else ROUGH_STEPS)
            self.is_changing = False
            if self.solver.point.value > self.ceiling:
                return DIVERGED
            outcome = self.run_finely(tol) if is_enough else self.run_roughly(tol)
            if self.monitor.steps_left <= 0 or outcome != MAX_ITER:
                outcome = self.solver.conclude(outcome)
                if self.check_outside(outcome) or self.monitor.steps_left <= 0:
                    break
                may_drop = False
            else:  # every round takes a step or makes the set grow, so the loop ends
                may_drop = self.monitor.steps_left < steps_left
        if outcome == CONVERGED and self.gap > tol:
            return MAX_ITER
        if outcome == CONVERGED:
            self.solver.polish()
        return outcome

    cdef int run_roughly(self, double tol) except -1 nogil:
        self.solver.run(max(tol, ROUGH), False, ROUGH_STEPS)
        self.widen(None)
        return MAX_ITER

    cdef int run_finely(self, double tol) except -1 nogil:
        """Until the end, or until a column outside the set is seen to be missing."""
        cdef int outcome = self.solver.run(tol, True, self.patience)
        while outcome == MAX_ITER and self.monitor.steps_left > 0:
            self.patience = min(2 * self.patience, ALL_STEPS)
            self.widen(None)
            if self.selection.slack_outside(self.solver.point.value) > 0:
                break
            outcome = self.solver.run(tol, True, self.patience)
        return outcome

    cdef int widen(self, DualPoint dual) except -1 nogil:
        """Make `point` the solver's, on all the columns. Given a dual point, take its gradient."""
        self.point.theta.put_rows(self.solver.point.theta, self.selection.rows)
        if self.selection.rows.length == self.point.theta.view.n_rows:
            return self.point.gradient.copy(self.solver.point.gradient)
        if dual is None:
            self.part.unselected_gradient(self.solver.point.theta, None, self.point.gradient)
            self.point.gradient.put_rows(self.solver.point.gradient, self.selection.rows)
        else:
            self.part.unselected_gradient(self.solver.point.theta, dual.move, self.point.gradient)
            self.point.gradient.put_rows(dual.gradient, self.selection.rows)
        return 0

    cdef bint check_outside(self, int outcome) except -1 nogil:
        """Extend the set's bound to all the columns. Return whether more of them could not help."""
        cdef double value = self.solver.point.value, inside = self.solver.certificate.gap
        if inside < INFINITY:
            self.widen(self.solver.certificate.dual)
        else:
            self.widen(None)
        cdef double outside = self.selection.slack_outside(value)
        inside = inside if self.solver.certificate.is_sought else 0
        self.gap = relative_gap(inside + outside, value)
        return self.gap <= self.solver.tol or outcome == SEPARATION or not outside > 0
