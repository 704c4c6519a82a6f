"""The solver: preconditioned L-BFGS, or proximal quasi-Newton, until a duality gap proves it done.

Its passes start in float32, which halves their cost, and always end in float64.
"""
cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, sqrt

from .._loss.costs cimport cost_of_prox
from .line_search cimport noise
from .monitor cimport CONVERGED, MAX_ITER, SEPARATION, STALLED
from .schedule cimport COUPLED, DIAGONAL, SKETCH, Plan

cdef double FLOAT32_DECREASE = 1e-11  # float32 gradients say nothing of smaller relative decreases
cdef double FLOAT32_SHARE = 1e-5  # nor of a direction with a smaller share of the curvature
cdef double FLOAT64_SHARE = 1e-13  # the same for a float64 Hessian
cdef double STEEP = 0.5  # a step that leaves this share of its slope was far too short
cdef double CHEAP = 2e5  # nanoseconds that are lost beside the cost of calling a fit from Python
cdef size PATIENCE = 12  # steps with no sign of progress that count as a stall
cdef double PERFECT_FIT = 1e-10  # an unpenalised mean loss this small only shrinks further


@cython.final
cdef class Solver:
    """`start` it, `run` it, and `conclude`. Once it `is_in_valley` that its preconditioner cannot
    see, conjugate gradients finish each direction."""

    def __init__(self, Objective objective, Monitor monitor, double phase):
        self.objective, self.monitor = objective, monitor
        self.point, self.direction = Point(objective.pool), Direction(objective.pool)
        self.schedule = Schedule(objective.penalty, phase)
        self.preconditioner = Preconditioner(objective)
        self.certificate = Certificate(objective, self.preconditioner)
        self.lbfgs, self.line_search = Lbfgs(self.preconditioner), LineSearch(objective)
        self.separation = Separation(objective)

    cdef int run(self, double tol, bint needs_proof, size max_steps) except -1 nogil:
        """Step until the gap is proved within `tol`, or else until it seems to be."""
        cdef size last_step = max(self.monitor.steps_left - max_steps, 0)
        self.tol = tol
        while True:
            self.find_direction()
            if self.decrease() <= tol and (not needs_proof or self.is_proved()):
                return CONVERGED
            if self.point.value < PERFECT_FIT and self.separation.is_possible and not self.n_idle:
                self.leave_float32()
                if self.separation.is_found(self.point):
                    return SEPARATION
            if self.monitor.steps_left <= last_step:
                return MAX_ITER
            if self.has_direction and not self.take_step() and not self.recover():
                return STALLED

    cdef int start(self, Matrix theta, bint is_near, bint is_same, size max_steps) except -1 nogil:
        """From a float64 theta, which `is_near` the optimum or not. If the objective `is_same` as
        the last but for its penalty's strength, a whole Hessian is kept until it misleads."""
        cdef Plan last = self.schedule.plan
        self.objective.is_float32 = False
        if not self.objective.penalty.is_smooth:
            self.point.theta.copy(theta)
            self.objective.penalty.recentre(self.point.theta)
            self.objective.evaluate(self.point)
        cdef size n_movable = self.preconditioner.count_movable(self.point)
        self.schedule.start(self.objective.shape, n_movable, is_near, max_steps)
        cdef Plan plan = self.schedule.plan
        # Next to the optimum, a whole Hessian needs too few steps to repay the change of precision.
        cdef bint is_brief = plan.is_newton or (is_near and plan.form == COUPLED)
        self.objective.is_float32 = not is_brief and self.objective.memory is None
        if self.objective.penalty.is_smooth:
            self.point.theta.convert(theta, self.objective.is_float32)
            self.objective.evaluate(self.point)
        if is_same and is_near:
            self.schedule.keep_if_it_pays(last)
        self.is_in_valley &= is_near and plan.form == COUPLED
        self.preconditioner.sampled_at = INFINITY
        self.lbfgs.forget()
        self.certificate.start()
        self.separation.start()
        self.least_decrease = self.recovered_at = self.next_look = INFINITY
        self.n_idle, self.has_direction, self.preconditioner.is_exact = 0, False, False
        return 0

    cdef int conclude(self, int outcome) except -1 nogil:
        """Bound the gap of a fit that stopped short, and look for separation."""
        self.leave_float32()
        cdef double allowance = INFINITY if outcome == STALLED else self.schedule.spent
        if outcome == STALLED and not self.certificate.is_sought:
            outcome = CONVERGED if self.decrease() <= noise(self.objective, 1) else STALLED
        elif outcome == STALLED or outcome == MAX_ITER:
            if self.certificate.insist(self.point, self.tol, allowance):
                outcome = CONVERGED
        if outcome != SEPARATION and self.separation.is_found(self.point):
            outcome = SEPARATION
        return outcome

    cdef int polish(self) except -1 nogil:
        """Take one more step if it is cheap: it doubles the digits, and makes zeros exact. The
        bound holds for any lower point."""
        cdef bint is_cheap = self.schedule.plan.step < CHEAP
        if not (is_cheap or self.preconditioner.is_exact or not self.objective.penalty.is_smooth):
            return 0
        if is_cheap and self.schedule.plan.build < CHEAP and not self.preconditioner.is_exact:
            self.schedule.demand(False)
        self.find_direction()
        if self.monitor.steps_left > 0 and self.direction.slope < 0:
            if self.line_search.search(self.point, self.direction, False):
                self.monitor.record(self.point.value, self.certificate.gap / self.point.value)
        return 0

    cdef double decrease(self) noexcept nogil:
        """The predicted decrease, relative to the objective, which a memory can make negative."""
        return -self.direction.slope / 2 / fabs(self.point.value) if self.direction.slope else 0

    cdef int find_direction(self) except -1 nogil:
        while not self.has_direction or self.schedule.is_due:
            if self.schedule.is_due:
                if self.schedule.plan.form == SKETCH and not self.preconditioner.sketched.suits():
                    self.schedule.rule_out_sketch()
                if self.schedule.plan.form != DIAGONAL:  # new blocks know better than the history
                    self.lbfgs.forget()
                if self.schedule.plan.form == SKETCH:
                    self.lbfgs.discard()
                self.preconditioner.rebuild(self.point, self.schedule.begin_build())
            self.lbfgs.find_direction(self.point, self.direction)
            self.has_direction = True
            if self.preconditioner.has_sketch:
                self.schedule.add_products(self.preconditioner.sketched.n_iterations)
            if self.objective.is_float32 and self.preconditioner.least_share() < FLOAT32_SHARE:
                self.schedule.is_due = self.point.theta.view.is_float32
                self.leave_float32()
            elif self.is_in_valley and self.is_blind():
                self.certificate.newton.refine(self.point, self.direction)
                if not self.direction.slope < 0:
                    self.lbfgs.find_direction(self.point, self.direction)
        return 0

    cdef bint is_blind(self) noexcept nogil:
        """Whether rounding may hide a valley from the preconditioner."""
        return not self.objective.is_float32 and self.preconditioner.least_share() < FLOAT64_SHARE

    cdef bint is_proved(self) except -1 nogil:
        """For a point that seems done. Where no bound is sought, the gradient must be within tol,
        in the preconditioner's norm."""
        self.separation.note(self.point)
        if not self.certificate.is_sought:
            if self.objective.is_float32 and self.decrease() <= self.tol * self.tol:
                return self.leave_float32()
            return self.decrease() <= self.tol * self.tol
        if self.certificate.debt > 0 or self.decrease() > self.next_look:
            return False
        if not self.certificate.is_due(self.point, self.tol):
            self.next_look = self.decrease() / sqrt(max(self.certificate.shortfall, 1))
            return False
        self.leave_float32()
        if self.certificate.holds(self.point, self.tol):
            return True
        self.is_in_valley |= self.certificate.is_refuted and self.is_blind()
        if self.certificate.is_refuted and self.schedule.age:
            self.schedule.demand(False)
            self.has_direction = False
        return False

    cdef bint take_step(self) except -1 nogil:
        """Return whether that lowered the objective, as far as can be told."""
        cdef double decrease = self.decrease(), before = self.point.value
        cdef double least = FLOAT32_DECREASE if self.objective.is_float32 else 0
        cdef Plan plan = self.schedule.plan
        cdef bint is_newton_step = plan.form == COUPLED and not (self.schedule.age or plan.blend)
        if not decrease > least or self.n_idle >= PATIENCE:
            return False
        cdef double length = self.line_search.search(self.point, self.direction, is_newton_step)
        if not length:
            return False
        cdef bint has_gained = before - self.point.value > noise(self.objective, before)
        self.n_idle = 0 if has_gained or decrease < self.least_decrease else self.n_idle + 1
        self.least_decrease = min(self.least_decrease, decrease)
        self.learn(decrease, length)
        self.monitor.record(self.point.value, decrease)
        return True

    cdef int learn(self, double decrease, double length) except -1 nogil:
        """Tell each part of the step that was just taken."""
        cdef Plan plan = self.schedule.plan
        cdef double cost = plan.step + (0 if self.schedule.age else plan.build), slope_left
        self.has_direction = self.preconditioner.is_exact = False
        if plan.form == COUPLED and self.is_blind() and not self.is_in_valley:
            slope_left = self.line_search.slope_left(self.point, self.direction, length)
            self.is_in_valley = slope_left > STEEP
        if not self.objective.penalty.is_smooth:
            cost += cost_of_prox(self.objective.shape)
            self.schedule.n_movable = self.preconditioner.count_movable(self.point)
        self.certificate.after_step(cost, decrease > DBL_EPSILON)
        self.schedule.after_step(
            length * decrease, length, max(decrease / self.tol, self.certificate.shortfall)
        )
        if not self.schedule.is_due or self.schedule.plan.form == DIAGONAL:
            self.lbfgs.learn(self.point, self.line_search.other, plan.form != COUPLED)
        return 0

    cdef bint recover(self) except -1 nogil:
        """After a failed step, drop one approximation. Return whether any was left."""
        if self.objective.is_float32:
            self.leave_float32()
            self.schedule.demand(False)
        elif self.recovered_at > self.point.value + noise(self.objective, self.point.value):
            self.recovered_at = self.point.value
            self.lbfgs.forget()
            self.schedule.demand(True)
        else:
            return False
        self.n_idle, self.next_look = 0, INFINITY
        return True

    cdef int leave_float32(self) except -1 nogil:
        if self.objective.is_float32:
            self.objective.is_float32 = self.has_direction = False
            if self.point.theta.view.is_float32:
                self.discard_float32()
                self.line_search.other.theta.convert(self.point.theta, False)
                self.line_search.other.theta.swap(self.point.theta)
            self.objective.evaluate(self.point)
        return 0

    cdef void discard_float32(self) noexcept nogil:
        """Make room for the float64 matrices, which are twice as large."""
        self.lbfgs.discard()
        self.lbfgs.modified.discard()
        self.direction.step.discard()
        self.line_search.other.gradient.discard()
        self.preconditioner.diagonal.moments.discard()
        if self.preconditioner.sketched is not None:
            self.preconditioner.sketched.discard()
