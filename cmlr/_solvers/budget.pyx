"""The one account of a fit's work, which says when a Hessian or a proof may be paid for.

Its clock is `spent`, the cost of the steps so far. No real clock is read, so a fit is repeatable.
"""
cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, log, sqrt

from .._loss.costs cimport cost_of_pass, cost_of_prox
from .plan cimport MATRIX_FREE, WHOLE, choose_method, exact_plan, plan_for

cdef double FREE_STEPS = 40  # a first Hessian may cost as much as a short fit without one
# A proof may cost so many passes, which is about what the steps in its place would. Without an
# exact Hessian, a lasso's proof needs twice the digits.
cdef double SMOOTH_PROOF = 6, PROXIMAL_PROOF = 18
cdef double AGEING = 0.3  # a Hessian is kept for at least this share of the steps before it
cdef size NEAR_STEPS = 100  # a start near the optimum counts as this many, since its Hessian lasts
cdef double LIFE = 4  # along a path, a Hessian is kept until its steps have cost this many builds
cdef double QUADRATIC = 1e-4  # below this relative decrease, the objective is nearly quadratic
cdef double MAX_BLEND = 0.4  # see `_loss/hessian.pyx`; more would turn Newton's method into a crawl


@cython.final
cdef class Budget:
    """If a build `is_due`, it is to follow the `plan`, with the `blend`. `age` counts the steps
    since the last one. `all_spent` adds the builds and the proximal work to `spent`."""

    def __init__(self):
        self.decreases = Vector()

    cdef void start(self, Shape shape, size n_movable, bint is_near, size max_steps) noexcept nogil:
        self.shape, self.n_movable, self.n_steps_free = shape, n_movable, min(FREE_STEPS, max_steps)
        self.spent = self.spent_on_products = self.all_spent = self.retry_at = 0
        self.decreases.length = 0
        self.proof_wanted_at = INFINITY
        self.n_steps = NEAR_STEPS if is_near else 0
        self.blend = 0 if is_near else MAX_BLEND
        self.plan, self.is_due = self.chosen(0), True

    cdef void keep(self, Plan last) noexcept nogil:
        """The last fit's Hessian on the same columns, if it is of the same form and not old."""
        if last.form == self.plan.form > MATRIX_FREE:
            self.is_due = self.age * self.plan.step > LIFE * self.plan.build
            self.age = max(self.age, 1)

    cdef bint narrows(self, bint is_near) noexcept nogil:
        """Whether passes in float32 would save more than the change of precision costs."""
        if self.plan.is_newton or (is_near and self.plan.form == WHOLE):  # there will be few steps
            return False
        return self.shape.is_smooth or cost_of_pass(self.shape) > cost_of_prox(self.shape)

    cdef int after_step(
        self, double predicted, double length, double shortfall, double products, bint is_stale
    ) except -1 nogil:
        """The whole step `predicted` a relative decrease. `shortfall` is the gap over its goal.

        `products` is what the method spent beyond the plan. It says if its Hessian `is_stale`.
        """
        cdef double decrease = length * predicted
        self.decreases.append(decrease)
        self.last_step = self.plan.step + products
        self.spent += self.last_step
        self.spent_on_products += products
        self.all_spent += self.last_step + (0 if self.age else self.plan.build)
        self.all_spent += 0 if self.shape.is_smooth else cost_of_prox(self.shape)
        self.n_steps, self.age = self.n_steps + 1, self.age + 1
        cdef Plan richest = self.chosen(self.spent)
        cdef Plan plan = plan_for(self.shape, self.n_movable, self.plan.form)
        cdef bint is_old = (
            self.age >= AGEING * (self.n_steps - self.age) and self.age * plan.step >= plan.build
        )
        # Near the optimum L-BFGS may correct a stale Hessian, so it gets the time of half a build.
        is_stale &= decrease > QUADRATIC or self.age * plan.step >= plan.build / 2
        self.is_due = plan.is_newton or plan.form == MATRIX_FREE or (is_stale and shortfall > 1)
        self.is_due |= is_old and self.saves_time(plan, shortfall)
        if plan.build == INFINITY:  # too many coefficients have come into play
            plan = richest
        elif richest.form > plan.form and self.saves_time(richest, shortfall):
            plan, self.is_due = richest, True
        if self.is_due:
            self.plan, self.blend = plan, self.blend_for(predicted)
        return 0

    cdef void force_rebuild(self, bint is_richest, double predicted) noexcept nogil:
        """A build before the next step, whatever it costs."""
        self.shape.has_products &= not is_richest
        self.plan = plan_for(self.shape, self.n_movable, self.plan.form)
        if is_richest or self.plan.build == INFINITY:
            self.plan = self.chosen(INFINITY)
        self.is_due, self.blend = True, self.blend_for(predicted)

    cdef double cost_of_exact(self) noexcept nogil:
        return exact_plan(self.shape, self.n_movable).build

    cdef void force_exact(self) noexcept nogil:
        self.plan, self.is_due, self.blend = exact_plan(self.shape, self.n_movable), True, 0

    cdef void rule_out_products(self) noexcept nogil:
        self.shape.has_products = False
        self.plan = self.chosen(self.spent)

    cdef double for_proof(self, double decrease) noexcept nogil:
        """What a proof may cost: like a Hessian, as much as the work since it was first wanted.

        After a failure that is nothing, until the steps have paid for it or have gained two digits.
        """
        cdef double n_passes = SMOOTH_PROOF if self.shape.is_smooth else PROXIMAL_PROOF
        self.proof_wanted_at = min(self.proof_wanted_at, self.all_spent)
        if self.all_spent < self.retry_at and decrease > max(self.failed_at / 100, DBL_EPSILON):
            return 0
        return n_passes * cost_of_pass(self.shape) + self.all_spent - self.proof_wanted_at

    cdef void after_failed_proof(self, double cost, double decrease) noexcept nogil:
        self.retry_at, self.failed_at = self.all_spent + 2 * cost, decrease

    cdef Plan chosen(self, double spent) noexcept nogil:
        return choose_method(
            self.shape, self.n_movable, self.n_steps_free, spent, self.spent_on_products
        )

    cdef double blend_for(self, double predicted) noexcept nogil:
        """A small gain alone does not show that the optimum is near. The step may have been cut to
        a sliver, since a badly fitted row had no curvature."""
        return 0 if fabs(predicted) <= QUADRATIC else min(MAX_BLEND, sqrt(self.latest(0, 2)) / 2)

    cdef bint saves_time(self, Plan plan, double shortfall) noexcept nogil:
        """Whether half of the steps that are left, at the latest rate, cost more than a build."""
        cdef size span = min(self.decreases.length // 2, max(3, self.decreases.length // 6))
        cdef double newer = self.latest(0, span), older = self.latest(span, 2 * span)
        if span < 2 or not 0 < newer < older:
            return True
        return span * log(max(shortfall, 1)) / log(older / newer) * self.last_step > 2 * plan.build

    cdef double latest(self, size start, size stop) noexcept nogil:
        """The sum of some decreases, counting back from the last."""
        cdef double total = 0
        cdef size back
        for back in range(start, min(stop, self.decreases.length)):
            total += self.decreases.at[self.decreases.length - 1 - back]
        return total
