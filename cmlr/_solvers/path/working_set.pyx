"""Under a lasso, the driver sees only the columns that matter.

It fits a working set of columns, and adds those outside it that violate the KKT conditions, until
the duality gap of the whole problem is met (Johnson and Guestrin, 2015).
"""
cimport cython
from libc.math cimport INFINITY

from ..._loss.sweep cimport GRADIENT, Totals
from ..._objective.objective cimport question
from ..certificate.certificate cimport relative_gap
from ..methods.choice cimport Methods
from ..monitor cimport CONVERGED, DIVERGED, MAX_ITER, SEPARATION

cdef size FEW_COLUMNS = 32  # up to here, copying some of them saves nothing
cdef double ROUGH = 1e-3  # the tolerance on a set that is known to be too small
cdef double NEARLY = 1e-5  # by here, the gradient shows nearly all the columns that are missing
cdef size FEW_STEPS = 15  # the most on such a set, and on any other before a first look outside it


@cython.final
cdef class WorkingSet:
    """The driver sees the objective `part`, with the rows of theta that the `selection` has.

    `point` has all the rows. While the set `is_changing`, that is the latest point.
    """

    def __init__(self, Objective objective, monitor, phase, method, separation, needs_proof):
        may_select = objective.shape.n_columns > FEW_COLUMNS and objective.penalty.has_lasso()
        self.whole, self.part = objective, (may_select and objective.twin()) or objective
        self.driver = Driver(self.part, Methods(self.part, phase, method), monitor, separation)
        self.point, self.start = Point(objective.pool), Matrix(objective.pool)
        self.part.whole_gradient = self.point.gradient
        self.selection = Selection(self.whole, self.part, self.point)
        self.monitor, self.needs_proof = monitor, needs_proof

    def latest(self):
        """theta, also while a step is reported or after an interruption."""
        if self.is_changing:
            return self.whole.widened(self.point.theta)
        return self.part.widened(self.driver.point.theta)

    cdef int solve(self, double tol, bint is_near, double ceiling) except -1 nogil:
        """From `point`. If the objective there is above the ceiling, give up as DIVERGED."""
        cdef int outcome
        if self.part is not self.whole:
            outcome = self.solve_in_rounds(tol, is_near, ceiling)
        else:
            self.driver.start(self.point.theta, is_near, True, self.monitor.steps_left)
            if not is_near:  # a lone fit has no more use for it
                self.point.theta.discard()
            if self.driver.point.value > ceiling:
                return DIVERGED
            outcome = self.driver.run(tol, self.needs_proof, self.monitor.steps_left)
            outcome = self.driver.conclude(outcome, self.needs_proof)
            self.gap = relative_gap(self.driver.certificate.gap, self.driver.point.value)
        if outcome == CONVERGED and self.needs_proof:
            self.driver.polish()
        elif outcome == CONVERGED:
            self.driver.finish_unproved()
        return outcome

    cdef int solve_in_rounds(self, double tol, bint is_near, double ceiling) except -1 nogil:
        cdef size steps_left
        cdef bint is_enough, is_same, may_drop = True
        cdef double inside, outside
        cdef int outcome
        if not is_near:  # else the last solution's gradient screens, as in the strong rule
            self.whole.evaluate(self.point)
        while True:
            steps_left = self.monitor.steps_left
            is_enough = self.selection.choose(may_drop, is_near)
            self.is_changing = True
            is_same = self.selection.adopt_choice()
            if is_near and not is_same:
                is_same = self.driver.methods.current.renumber(self.selection.new_rows)
            self.start.take_rows(self.point.theta, self.selection.rows)
            self.driver.start(self.start, is_near, is_same, steps_left if is_enough else FEW_STEPS)
            self.is_changing = False
            if self.driver.point.value > ceiling:
                return DIVERGED
            if is_enough:
                outcome = self.run_finely(tol, is_near)
            else:
                outcome = self.driver.run(max(tol, ROUGH), False, FEW_STEPS)
                outcome, self.driver.tol = outcome if outcome == SEPARATION else MAX_ITER, tol
                self.widen(None)
            # Every round takes a step or makes the set grow, so the loop ends.
            may_drop = outcome == MAX_ITER and self.monitor.steps_left < steps_left
            if outcome == MAX_ITER and self.monitor.steps_left > 0:
                continue
            outcome = self.driver.conclude(outcome, self.needs_proof)
            inside = self.driver.certificate.gap if self.needs_proof else 0
            if 0 < inside < INFINITY:
                self.widen(self.driver.certificate.dual)
            else:
                self.widen(None)
            outside = self.selection.slack_outside(self.driver.point.value)
            self.gap = relative_gap(inside + outside, self.driver.point.value)
            if self.gap <= tol or outcome == SEPARATION or not outside > 0:
                return outcome
            if self.monitor.steps_left <= 0:
                return MAX_ITER

    cdef int run_finely(self, double tol, bint is_near) except -1 nogil:
        """Until the end, or until a column outside the set is seen to be missing. From a far
        start that is likely, so it looks before it pays for a proof."""
        cdef size patience = FEW_STEPS
        cdef int outcome = self.driver.run(
            tol if is_near else max(tol, NEARLY), is_near and self.needs_proof, patience
        )
        if outcome == CONVERGED and not is_near:
            outcome = MAX_ITER
        while outcome == MAX_ITER and self.monitor.steps_left > 0:
            self.widen(None)
            if self.selection.slack_outside(self.driver.point.value) > 0:
                break
            patience = min(2 * patience, self.monitor.steps_left)
            outcome = self.driver.run(tol, self.needs_proof, patience)
        self.driver.tol = tol
        return outcome

    cdef int widen(self, DualPoint dual) except -1 nogil:
        """Make `point` the driver's, on all the columns. Given a dual point, take its gradient."""
        cdef Totals unused
        self.point.theta.put_rows(self.driver.point.theta, self.selection.rows)
        if self.selection.rows.length == self.point.theta.view.n_rows:
            return self.point.gradient.copy(self.driver.point.gradient)
        if dual is None:
            self.part.ask_whole(question(GRADIENT, self.driver.point.theta, None), &unused)
            self.point.gradient.put_rows(self.driver.point.gradient, self.selection.rows)
            return 0
        if not dual.is_whole:
            dual.is_whole = True
            self.part.evaluate_dual(self.driver.point.theta, dual)
        self.point.gradient.put_rows(dual.gradient, self.selection.rows)
        return 0
