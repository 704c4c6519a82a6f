"""The loop that every method runs in. It owns the precision, the line search and the stopping.

Passes start in float32, which halves their cost, and always end in float64. docs/solver.md has the
whole picture.
"""
cimport cython
from libc.math cimport INFINITY, fabs, sqrt

from .line_search cimport noise
from .monitor cimport CONVERGED, DIVERGED, MAX_ITER, SEPARATION, STALLED
from .plan cimport Plan

cdef double FLOAT32_DECREASE = 1e-11  # float32 gradients say nothing of smaller relative decreases
cdef double FLOAT32_PIVOT = 1e-5  # they cannot resolve a pivot below this share of its diagonal
cdef size PATIENCE = 12  # steps with no sign of progress that count as a stall
cdef size SLOW = 40  # steps; few fits that have an optimum take more
cdef double RUNAWAY = 1e6  # an objective this many times its first value is not coming back
cdef double CHEAP = 1e5  # work below 0.1 ms is hidden by the Python call around it


@cython.final
cdef class Driver:
    """`start` it, `run` it, and `conclude`. `separation` is None if an optimum is sure to exist."""

    def __init__(self, Objective objective, Methods methods, Monitor monitor, separation):
        self.objective, self.methods, self.monitor = objective, methods, monitor
        self.budget, self.certificate = Budget(), Certificate(objective)
        self.point, self.direction = Point(objective.pool), Direction(objective.pool)
        self.line_search, self.separation = LineSearch(objective), separation

    cdef int run(self, double tol, bint needs_proof, size max_steps) except -1 nogil:
        """Step until the gap is within `tol`: by proof, or else by the method's own estimate."""
        cdef size last_step = max(self.monitor.steps_left - max_steps, 0)
        self.tol, self.needs_proof = tol, needs_proof
        while True:
            self.find_direction()
            if self.decrease() <= tol and (not needs_proof or self.is_proved()):
                return CONVERGED
            if self.is_separated(False):
                return SEPARATION
            if self.monitor.steps_left <= last_step:
                return MAX_ITER
            if self.has_direction and not self.take_step() and not self.recover():
                return STALLED
            if self.point.value > RUNAWAY * fabs(self.first_value):
                return DIVERGED

    cdef int start(self, Matrix theta, bint is_near, bint is_same, size max_steps) except -1 nogil:
        """From a float64 theta, which `is_near` the optimum or not. If the objective `is_same` as
        the last but for its penalty's strength, a Hessian may be kept."""
        cdef Plan last = self.budget.plan
        cdef bint is_smooth = self.objective.penalty.is_smooth, is_outside = False
        self.objective.is_float32 = False
        if not is_smooth:  # the gradient shows which coefficients can move
            self.point.theta.copy(theta)
            is_outside = self.objective.penalty.clip(theta)
            if not is_outside:
                self.objective.penalty.recentre(self.point.theta)
            self.objective.evaluate(self.point)
        self.budget.start(self.objective.shape, self.count_movable(), is_near, max_steps)
        if is_same and is_near:
            self.budget.keep(last)
        self.objective.is_float32 = self.objective.may_narrow and self.budget.narrows(is_near)
        if is_smooth:
            self.point.theta.convert(theta, self.objective.is_float32)
            self.objective.evaluate(self.point)
        self.methods.restart(is_near)
        self.certificate.forget()
        self.certificate.shortfall = self.n_idle = self.step_of_search = 0
        self.has_direction = self.is_proved_by_step = False
        self.least_decrease = self.value_at_recovery = self.next_look = INFINITY
        self.first_value = self.value_at_test = self.point.value
        # Clipping a start that is out of bounds can saturate the probabilities. So start again from
        # the end of a proximal step, in which other coefficients make up for the clipped ones.
        if is_outside:
            self.find_direction()
            theta.copy(self.direction.end)
            self.objective.penalty.clip(theta)
            return self.start(theta, is_near, False, max_steps)
        return 0

    cdef int conclude(self, int outcome, bint needs_proof) except -1 nogil:
        """Bound the gap of a fit that stopped short, and give the last word on separation."""
        if outcome == CONVERGED and not needs_proof and self.separation is None:
            return outcome
        self.leave_float32()
        if self.direction.is_fixed and not self.point.value <= self.first_value:
            return DIVERGED
        if outcome == STALLED and not needs_proof:
            outcome = CONVERGED if self.decrease() <= noise(self.objective, 1) else STALLED
        cdef double allowance = self.budget.spent + self.budget.for_proof(0)
        allowance = INFINITY if outcome == STALLED else allowance
        if needs_proof and outcome in (STALLED, MAX_ITER):
            if self.certificate.conclude(self.point, self.methods.current, self.tol, allowance):
                outcome = CONVERGED
        return SEPARATION if outcome == SEPARATION or self.is_separated(True) else outcome

    cdef int polish(self) except -1 nogil:
        """Take the Newton step that the proof rested on: it doubles the digits, and makes zeros
        exact. That needs no pass. While no score moves by over a half, the loss's curvature grows
        at most e-fold (Bach, 2010), so the objective falls and the bound still holds."""
        if not (self.is_proved_by_step and self.monitor.steps_left > 0):
            return 0
        self.objective.penalty.add_to(self.direction.step, self.certificate.dual.gradient)
        cdef double bend = self.direction.step.dot(self.certificate.dual.gradient)
        bend -= self.direction.step.dot(self.point.gradient)
        if self.certificate.dual.greatest_change < 0.5 and self.direction.slope < -0.75 * bend:
            self.line_search.place(self.point, self.direction, 1, self.point.theta)
            self.point.gradient.swap(self.certificate.dual.gradient)
            self.point.value += self.direction.slope + bend / 2
            self.monitor.record(self.point.value, self.certificate.gap / self.point.value)
        return 0

    cdef int finish_unproved(self) except -1 nogil:
        """Take the last direction too. It is short, so no pass need check it."""
        if self.has_direction and self.direction.slope < 0:
            self.line_search.place(self.point, self.direction, 1, self.point.theta)
            self.point.value += self.direction.slope / 2
        if self.point.theta.view.is_float32:
            self.line_search.other.theta.convert(self.point.theta, False)
            self.line_search.other.theta.swap(self.point.theta)
        return 0

    cdef double decrease(self) noexcept nogil:
        """What the direction predicts, relative to the objective."""
        return -self.direction.slope / 2 / fabs(self.point.value) if self.direction.slope else 0

    cdef size count_movable(self) except -1 nogil:
        return self.objective.penalty.find_movable(
            self.point.theta, self.point.gradient, self.objective.shape.order, None
        )

    cdef int find_direction(self) except -1 nogil:
        while self.budget.is_due or not self.has_direction:
            if self.budget.is_due or not self.methods.current.covers(self.point):
                while not self.methods.rebuild(self.point, self.budget.plan, self.budget.blend):
                    self.budget.rule_out_products()
                self.budget.age = 0
            self.methods.current.tol = self.tol if self.needs_proof else 0
            self.methods.current.direction(self.point, self.direction)
            self.budget.is_due, self.has_direction = False, True
            if self.objective.is_float32 and self.methods.current.least_pivot() < FLOAT32_PIVOT:
                self.budget.is_due = self.point.theta.view.is_float32
                self.leave_float32()
        return 0

    cdef bint take_step(self) except -1 nogil:
        """Return whether that lowered the objective, as far as can be told."""
        cdef double decrease = self.decrease(), before = self.point.value
        cdef double least = FLOAT32_DECREASE if self.objective.is_float32 else 0
        if not decrease > least or self.n_idle >= PATIENCE:
            return False
        cdef double length = self.line_search.search(self.point, self.direction)
        if not length:
            return False
        cdef bint has_gained = fabs(before - self.point.value) > noise(self.objective, before)
        self.n_idle = 0 if has_gained or decrease < self.least_decrease else self.n_idle + 1
        self.least_decrease, self.has_direction = min(self.least_decrease, decrease), False
        self.methods.current.observe(self.point, self.line_search.other, self.direction, length)
        self.certificate.forget()
        self.budget.n_movable = self.count_movable()
        self.budget.after_step(
            decrease, length, max(decrease / self.tol, self.certificate.shortfall),
            self.methods.current.cost(), self.methods.current.is_stale,
        )
        self.monitor.record(self.point.value, decrease)
        return True

    cdef bint is_proved(self) except -1 nogil:
        """For a point that seems done. A proof rests on the method's Newton step if it has one. If
        not, it takes its own step on a few coefficients, or else asks for the exact Hessian."""
        if self.certificate.has_dual:  # a proof has failed here already
            return False
        cdef double decrease = self.decrease(), allowance = self.budget.for_proof(decrease)
        cdef double exact = INFINITY if self.methods.is_given else self.budget.cost_of_exact()
        if not allowance:
            return False
        if self.methods.current.has_newton_step:
            self.is_proved_by_step = self.certificate.prove(
                self.point, self.methods.current, self.direction, self.tol, False
            )
            return self.is_proved_by_step or self.after_failed_proof(decrease)
        if self.methods.is_matrix_free and not self.objective.penalty.is_smooth:
            return False  # coordinate descent will come to a Newton step by itself
        if exact > CHEAP and self.is_worth_proving(allowance if exact > allowance else 0):
            self.leave_float32()
            if self.certificate.prove(self.point, self.methods.current, None, self.tol, False):
                return True
            return self.after_failed_proof(decrease)
        if exact > max(allowance, CHEAP):
            return False
        if exact > CHEAP and self.objective.is_float32 and decrease > self.tol / 10:
            return False  # a miss would be expensive, and one more step is not
        self.leave_float32()
        self.budget.force_exact()
        self.find_direction()
        if not (self.methods.current.has_newton_step and self.decrease() <= self.tol):
            return False
        return self.is_proved()

    cdef bint after_failed_proof(self, double decrease) noexcept nogil:
        """Return False."""
        self.budget.after_failed_proof(self.certificate.cost, decrease)
        if self.certificate.is_refuted and decrease < self.tol / 10:  # the method was far out
            self.methods.current.note_poor_direction(False)
            if self.budget.age or self.methods.is_matrix_free:
                self.budget.force_rebuild(False, decrease)
            self.has_direction = False
        return False

    cdef bint is_worth_proving(self, double allowance) except -1 nogil:
        """The slacks shrink no faster than the decrease, so after a no there is time to wait."""
        if self.decrease() > self.next_look:
            return False
        if self.certificate.prepare(self.point, self.tol - self.decrease(), allowance, False):
            return True
        self.next_look = self.decrease() / min(sqrt(self.certificate.shortfall), 100)
        return False

    cdef bint is_separated(self, bint is_last) except -1 nogil:
        """The quick test runs whenever the objective has halved. The full one runs at the end,
        and whenever the steps have doubled. It runs early if the last proof's dual point took over
        half of a row's probability for some class, as it does under separation."""
        if self.separation is None:
            return False
        cdef bint has_dual = self.certificate.has_dual
        cdef size n_steps = self.budget.decreases.length
        cdef bint is_suspect = has_dual and self.certificate.dual.loss_share > 0.5
        cdef size wait = 0 if is_suspect else SLOW
        cdef bint is_full = is_last or n_steps > 2 * self.step_of_search + wait
        if not (is_full or self.point.value < self.value_at_test / 2):
            return False
        self.value_at_test = self.point.value
        with gil:
            theta = self.objective.widened(self.point.theta)
            if not is_full:
                return self.separation.is_complete(theta)
            self.step_of_search = n_steps
            step = self.objective.widened(self.certificate.dual.move) if has_dual else None
            return self.separation.is_found(theta, step)

    cdef bint recover(self) except -1 nogil:
        """After a failed step, drop one approximation. Return whether any was left."""
        if self.objective.is_float32:
            self.leave_float32()
            self.budget.force_rebuild(False, 0)
        elif self.value_at_recovery > self.point.value + noise(self.objective, self.point.value):
            self.value_at_recovery = self.point.value
            self.methods.current.note_poor_direction(True)
            self.budget.force_rebuild(True, self.decrease())
        else:
            return False
        self.n_idle = 0
        return True

    cdef int leave_float32(self) except -1 nogil:
        if self.objective.is_float32:
            self.objective.is_float32 = self.has_direction = False
            if self.point.theta.view.is_float32:  # first make room for matrices of twice the size
                self.methods.current.release()
                self.direction.step.discard()
                self.line_search.other.gradient.discard()
                self.line_search.other.theta.convert(self.point.theta, False)
                self.line_search.other.theta.swap(self.point.theta)
            self.objective.evaluate(self.point)
        return 0
