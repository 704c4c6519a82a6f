"""The way in to the solver. Under a lasso it fits only the columns that matter.

It fits a working set of columns, and adds those outside it that violate the KKT conditions, until
the duality gap of the whole problem is met (Johnson and Guestrin, 2015).
"""
import numpy as np

cimport cython
from libc.math cimport INFINITY, NAN

from .._native.buffer cimport Indices, Vector
from .._native.kernels cimport size
from .._native.matrix cimport Matrix
from .._native.team cimport Piece
from .._objective.costs cimport Shape, cost_of_pass, cost_of_prox
from .._objective.objective cimport DualPoint, Objective, Point
from .._penalties.penalty cimport Slack, joined, total_of
from .certificate cimport relative_gap
from .forecast cimport Forecast
from .monitor cimport CONVERGED, DIVERGED, MAX_ITER, SEPARATION, Monitor
from .solver cimport Solver

cdef size FEW_COLUMNS = 32  # up to here, copying some of them saves nothing
cdef double MOST = 0.9  # nor does it for more than this share of them
cdef double NEAR_PASSES = 7, SET_PASSES = 2  # for a point of a path, and for a set's upkeep
cdef size GROWTH = 3, LEAST_NEWCOMERS = 50  # in a round: for each column in use, and in all
cdef double LIKELY = 0.95  # a column under this share of the lasso's hold often enters later
cdef double SPARE = 0.25  # more columns, so that a set and its Hessian last for several points
cdef double POSSIBLE = 0.6  # the least share of the lasso's hold for one of those
cdef double ROUGH = 1e-3  # the tolerance on a set that is known to be too small
cdef size ROUGH_STEPS = 15  # and the most steps on it
cdef size FIRST_STEPS = 20  # on a set that may be enough, before a look outside it
cdef size ALL_STEPS = 1 << 30


@cython.final
cdef class WorkingSet:
    """The solver sees the objective `part`, with the `rows` of theta that are in the set."""

    cdef Objective whole, part
    cdef Monitor monitor
    cdef Solver solver
    cdef Forecast forecast
    cdef Point point
    cdef DualPoint dual
    cdef Matrix start
    cdef Indices rows, chosen
    cdef Vector row, pulls, ranked
    cdef double gap, ceiling
    cdef size patience  # steps until the next look outside the set
    cdef bint is_changing  # the solver's point belongs to another set, and `point` is the latest

    def __init__(self, Objective objective, Monitor monitor, double phase):
        may_select = objective.shape.n_columns > FEW_COLUMNS and objective.penalty.has_lasso()
        may_select &= objective.memory is None
        self.whole, self.part = objective, objective.twin() if may_select else objective
        self.monitor, self.solver = monitor, Solver(self.part, monitor, phase)
        self.point, self.dual = Point(objective.team), DualPoint(objective.team)
        self.rows, self.chosen, self.start = Indices(), Indices(), Matrix(objective.team)
        self.row, self.pulls, self.ranked = Vector(), Vector(), Vector()
        self.row.resize(objective.shape.n_vectors)
        self.forecast = Forecast(objective.penalty)
        for j in range(0 if may_select else objective.shape.n_columns + 1):
            self.rows.append(j)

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
        with nogil:
            if self.part is self.whole:
                self.point.theta.copy(self.solver.point.theta)
            else:
                self.point.theta.put_rows(self.solver.point.theta, self.rows)
            self.forecast.note(self.point.theta, self.rows, last_position)
            # A forecast can upset two large coefficients that cancel, and be far worse than none.
            if self.forecast.extend(self.point.theta, self.rows, position):
                outcome = self.solve_from_point(tol, True, self.solver.point.value * (1 + tol))
            if outcome == DIVERGED:
                self.forecast.withdraw(self.point.theta, self.rows)
                outcome = self.solve_from_point(tol, self.forecast.is_near(position), INFINITY)
        return outcome

    def in_use(self):
        """The columns in the set or None for all, and their rows of theta with the intercept's."""
        columns = None if self.part is self.whole else self.rows.to_array()[:self.rows.length - 1]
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
        whole[self.rows.to_array()] = some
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
            is_enough, steps_left = self.choose(may_drop, is_near), self.monitor.steps_left
            self.is_changing = True
            is_same = self.adopt_choice()
            self.start.take_rows(self.point.theta, self.rows)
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
        self.evaluate_whole()
        return MAX_ITER

    cdef int run_finely(self, double tol) except -1 nogil:
        """Until the end, or until a column outside the set is seen to be missing."""
        cdef int outcome = self.solver.run(tol, True, self.patience)
        while outcome == MAX_ITER and self.monitor.steps_left > 0:
            self.patience = min(2 * self.patience, ALL_STEPS)
            if self.look_outside():
                break
            outcome = self.solver.run(tol, True, self.patience)
        return outcome

    cdef int evaluate_whole(self) except -1 nogil:
        """At the solver's point."""
        self.point.theta.put_rows(self.solver.point.theta, self.rows)
        return self.whole.evaluate(self.point)

    cdef bint look_outside(self) except -1 nogil:
        """Return whether a column outside the set violates the KKT conditions."""
        self.evaluate_whole()
        self.find_outside_pulls()
        return self.pulls.greatest() > 1

    cdef bint choose(self, bint may_drop, bint is_near) except -1 nogil:
        """Choose the columns in use and the likeliest others. Return whether no violator waits."""
        cdef size n_columns = self.whole.shape.n_columns, n_kept = 0, n_likely = 0, j
        cdef double least = POSSIBLE if is_near else LIKELY
        self.find_pulls()
        for j in range(0 if may_drop else self.rows.length - 1):
            self.pulls.at[self.rows.at[j]] = INFINITY
        self.ranked.length = self.chosen.length = 0
        for j in range(n_columns):
            n_kept += self.pulls.at[j] == INFINITY
            n_likely += self.pulls.at[j] >= LIKELY
            if least <= self.pulls.at[j] < INFINITY:
                self.ranked.append(self.pulls.at[j])
        if is_near and self.rows.length and self.count_likely() == n_likely:
            self.chosen.copy(self.rows)
            return True
        cdef size room = max(LEAST_NEWCOMERS, GROWTH * n_kept)
        if is_near:
            room = min(room, n_likely - n_kept + <size>(SPARE * n_likely) + 2)
        if self.ranked.length > room:
            least = self.ranked.nth_greatest(room)
        if n_kept + min(room, self.ranked.length) > self.most_columns(is_near):
            least = 0
        for j in range(n_columns):
            if self.pulls.at[j] >= least:
                self.chosen.append(j)
        self.chosen.append(n_columns)
        return least <= 1

    cdef double most_columns(self, bint is_near) noexcept nogil:
        """For a set that saves more than its upkeep."""
        cdef Shape shape = self.whole.shape
        cdef double upkeep = SET_PASSES * cost_of_pass(shape) if is_near else 0
        cdef double steps = NEAR_PASSES * (cost_of_pass(shape) + cost_of_prox(shape))
        return min(MOST, 1 - upkeep / steps) * shape.n_columns

    cdef size count_likely(self) noexcept nogil:
        """Among the columns in the set."""
        cdef size count = 0, rank
        for rank in range(self.rows.length - 1):
            count += self.pulls.at[self.rows.at[rank]] >= LIKELY
        return count

    cdef int find_pulls(self) except -1 nogil:
        self.pulls.resize(self.point.theta.view.n_rows)
        self.point.theta.by_rows(pull_piece, <void *>self)
        return 0

    cdef int find_outside_pulls(self) except -1 nogil:
        cdef size rank
        self.find_pulls()
        for rank in range(self.rows.length):
            self.pulls.at[self.rows.at[rank]] = 0
        return 0

    cdef bint adopt_choice(self) except -1 nogil:
        """Return whether the set stays the same."""
        cdef bint is_same = self.chosen.length == self.rows.length
        cdef size j
        for j in range(self.rows.length if is_same else 0):
            is_same &= self.chosen.at[j] == self.rows.at[j]
        if is_same:
            self.part.penalty.select(self.whole.penalty, self.rows)
        else:
            self.rows.copy(self.chosen)
            self.part.select(self.whole, self.rows)
        return is_same

    cdef bint check_outside(self, int outcome) except -1 nogil:
        """Extend the set's bound to all the columns. Return whether more of them could not help."""
        cdef double value = self.solver.point.value, inside = self.solver.certificate.gap
        cdef Slack slack = Slack(0, 0), of_row
        cdef size j
        self.point.theta.put_rows(self.solver.point.theta, self.rows)
        if self.rows.length == self.point.theta.view.n_rows:
            self.point.gradient.copy(self.solver.point.gradient)
        elif inside < INFINITY:
            self.evaluate_dual()
        else:
            self.whole.evaluate(self.point)
        self.find_outside_pulls()
        for j in range(self.whole.shape.n_columns):
            if not self.pulls.at[j] <= 1:
                self.whole.penalty.kkt_violation(self.point.theta, self.point.gradient, j, self.row)
                of_row = self.whole.penalty.fenchel_gap(self.point.theta, j, self.row, value)
                slack = joined(slack, of_row)
        cdef double outside = total_of(slack, value)
        inside = inside if self.solver.certificate.is_sought else 0
        self.gap = relative_gap(inside + outside, value)
        return self.gap <= self.solver.tol or outcome == SEPARATION or not outside > 0

    cdef int evaluate_dual(self) except -1 nogil:
        """Make the point's gradient that of the certificate's dual point."""
        if self.solver.certificate.dual.move.view.n_rows == 1:
            self.dual.move.copy(self.solver.certificate.dual.move)
        else:
            self.dual.move.zeros_like(self.point.theta)
            self.dual.move.put_rows(self.solver.certificate.dual.move, self.rows)
        self.whole.evaluate_dual(self.point.theta, self.dual)
        self.point.gradient.swap(self.dual.gradient)
        return 0


cdef double pull_piece(void *context, Piece piece) noexcept nogil:
    cdef size j
    for j in range(piece.start, piece.stop):
        (<WorkingSet>context).pulls.at[j] = (<WorkingSet>context).whole.penalty.greatest_pull(
            (<WorkingSet>context).point.theta, (<WorkingSet>context).point.gradient, j
        )
    return 0
