"""When to build a new preconditioner, and of which form.

How many steps a richer one would save is unknown. So, as in the ski rental problem, it is built
once the steps have cost about as much as it does, which is never far from the best choice.
"""
cimport cython
from libc.math cimport INFINITY, fmod, log, sqrt

from .._loss.costs cimport (
    Recipe,
    cheapest_recipe,
    cost_of,
    cost_of_entry,
    cost_of_pass,
    fits_in_memory,
)

cdef double CREDIT = 40  # steps' worth of work that a first preconditioner may cost: a short fit
cdef double NEWTON_PASSES = 3, NEWTON_COST = 5e4  # an exact Hessian within either pays at each step
cdef double PER_COEFFICIENT = 4  # nanoseconds of a step's vector arithmetic
cdef double PER_ENTRY = 0.4  # nanoseconds to apply a factor, for each entry of its matrix
cdef double PROXIMAL_SOLVES = 5  # a proximal step costs as much as this many of those
cdef double PROXIMAL_FACTORS = 4  # and its factor as this many: it is float64, and follows the face
cdef double AGEING = 0.3  # a preconditioner's least life, as a share of the steps before it
cdef size NEAR_STEPS = 100  # a start near the optimum counts as this many: its Hessian will last
cdef double SLOW = 0.8  # a decrease above this share of the last one shows a stale Hessian
cdef double NEAR_SLOW = 0.1  # the same near the optimum, where a fresh one gains two digits a step
cdef double LIFE = 4  # times its cost: the steps for which a Hessian serves along a path
cdef double QUADRATIC = 1e-4  # below this relative decrease, the objective is nearly quadratic
cdef double ROUGH = 3e-3  # above it, a Hessian that has misled once is out of date after any step
cdef double MAX_BLEND = 0.4  # see hessian.pyx; more would turn Newton's method into a crawl
cdef double SLIVER = 0.05  # a step cut below this shows that the sample missed a crucial term
cdef double MORE_TERMS = 4, MOST_TERMS = 1e12  # the factor on a sample for each sliver, and in all
cdef double SKETCH_SHARE = 0.5  # of a step, for a product with a sketch
cdef double LEAST_ENTRIES = 1.5, MOST_ENTRIES = 8  # of a sketch, for each row
cdef double CONFUSED = 0.005  # or this share of the classes, if that is more
cdef double GOLDEN = 0.6180339887498949  # steps of this size spread the samples' phases evenly


@cython.final
cdef class Schedule:
    """`phase`, from 0 to 1, varies the samples. `n_movable` coefficients are in play."""

    def __init__(self, Penalty penalty, double phase):
        self.penalty, self.phase, self.decreases, self.oversampling = penalty, phase, Vector(), 1

    cdef int start(self, Shape shape, size n_movable, bint is_near, size max_steps) except -1 nogil:
        self.credit = min(CREDIT, max_steps)
        self.shape, self.n_movable, self.is_near = shape, n_movable, is_near
        self.decreases.length, self.is_rough = 0, False
        self.spent = self.spent_on_products = 0
        self.oversampling = self.oversampling if is_near else 1
        self.n_steps = NEAR_STEPS if is_near else 0
        self.plan, self.is_due = self.richest_within(0), True
        self.plan.blend = 0 if is_near else MAX_BLEND
        return 0

    cdef void keep_if_it_pays(self, Plan last) noexcept nogil:
        """The last point's preconditioner, on the same columns."""
        if last.form == self.plan.form >= BY_CLASS and not (last.is_newton or self.plan.is_newton):
            self.is_due = self.age * self.plan.step > LIFE * self.plan.build
            self.age = max(self.age, 1)

    cdef int after_step(self, double decrease, double length, double shortfall) except -1 nogil:
        """`decrease` is relative to the objective, and `shortfall` is the gap over its goal."""
        if length < SLIVER and (not self.age or self.plan.form == BY_CLASS):
            self.oversampling = min(self.oversampling * MORE_TERMS, MOST_TERMS)
        self.decreases.append(decrease)
        self.n_steps += 1
        self.age += 1
        self.spent += self.plan.step
        cdef Plan plan = self.richest_within(self.spent)
        cdef bint keeps_sketch = self.plan.form == SKETCH and not self.is_repaid(plan, shortfall)
        if plan.form < self.plan.form or keeps_sketch:
            plan = self.plan_for(self.plan.form)
        cdef bint is_old = (
            self.age >= AGEING * (self.n_steps - self.age) and self.age * plan.step >= plan.build
        )
        self.is_due = (
            plan.is_newton
            or plan.form == SKETCH
            or (self.plan.form == BY_CLASS and length < SLIVER)
            or (self.plan.form == COUPLED and self.is_misleading(length))
            or ((is_old or plan.form > self.plan.form) and self.is_repaid(plan, shortfall))
        )
        if self.is_due:
            self.plan = plan
            if decrease > QUADRATIC:
                self.plan.blend = min(MAX_BLEND, sqrt(self.latest(0, 2)) / 2)
        return 0

    cdef void add_products(self, size count) noexcept nogil:
        """To the cost of a step on a sketch, which is known only once it has been solved."""
        cdef double cost = count * self.plan.n_entries * cost_of_entry(self.shape)
        self.plan.step += cost
        self.spent_on_products += cost

    cdef void demand(self, bint is_richest) noexcept nogil:
        """Build anew before the next step, with no blend."""
        self.shape.may_sketch &= not is_richest
        self.plan = self.richest_within(INFINITY) if is_richest else self.plan_for(self.plan.form)
        self.is_due = True

    cdef void rule_out_sketch(self) noexcept nogil:
        self.shape.may_sketch = False
        self.plan = self.richest_within(self.spent)
        self.plan.blend = 0 if self.n_steps else MAX_BLEND

    cdef Plan begin_build(self) noexcept nogil:
        self.is_due, self.age, self.phase = False, 0, fmod(self.phase + GOLDEN, 1)
        self.plan.oversampling, self.plan.phase = self.oversampling, self.phase
        return self.plan

    cdef bint is_misleading(self, double length) noexcept nogil:
        """A whole Hessian whose step had the wrong length, or that slows down, has changed."""
        self.is_rough |= length < 1
        cdef double slow = (NEAR_SLOW if self.is_near else SLOW) * self.latest(1, 2)
        cdef bint is_slow = min(self.age, self.decreases.length) > 1 and self.latest(0, 1) > slow
        return length != 1 or is_slow or (self.is_rough and self.latest(0, 1) > ROUGH)

    cdef bint is_repaid(self, Plan plan, double shortfall) noexcept nogil:
        """Whether the steps that are left would cost far more than building this."""
        return self.steps_left(shortfall) * self.plan.step > 2 * plan.build

    cdef double steps_left(self, double shortfall) noexcept nogil:
        """A forecast from the rate at which the latest decreases have shrunk."""
        cdef size span = min(self.decreases.length // 2, max(3, self.decreases.length // 6))
        cdef double newer = self.latest(0, span), older = self.latest(span, 2 * span)
        if span < 2 or not 0 < newer < older:
            return INFINITY
        return span * log(max(shortfall, 1)) / log(older / newer)

    cdef double latest(self, size start, size stop) noexcept nogil:
        """The sum of some decreases, counting back from the last."""
        cdef double total = 0
        cdef size back
        for back in range(start, min(stop, self.decreases.length)):
            total += self.decreases.at[self.decreases.length - 1 - back]
        return total

    cdef Plan richest_within(self, double spent) noexcept nogil:
        cdef Plan plan = self.plan_for(DIAGONAL), richer
        cdef double allowance = spent + self.credit * plan.step
        # With fewer rows than coefficients, a sketch lacks little. Blocks save only its products.
        cdef bint is_sketch_enough = self.shape.may_sketch and self.shape.n_rows < self.n_movable
        cdef size form
        for form in range(SKETCH if self.shape.n_vectors > 1 else COUPLED, COUPLED + 1):
            richer = self.plan_for(<Form>form)
            if richer.is_newton or richer.build < allowance:
                plan = richer
            if form == SKETCH and is_sketch_enough:
                allowance = self.spent_on_products
        return plan

    cdef Plan plan_for(self, Form form) noexcept nogil:
        cdef double one_pass = cost_of_pass(self.shape), n = self.n_movable
        cdef double step = one_pass + PER_COEFFICIENT * self.shape.order * self.shape.n_vectors
        if form == DIAGONAL:
            return Plan(form, 4 * step, step, False, 0, 0, 1, 0)
        if form == SKETCH:
            return self.plan_sketch(step)
        if not fits_in_memory(self.shape, self.n_movable, form == COUPLED):
            return Plan(form, INFINITY, step, False, 0, 0, 1, 0)
        cdef Recipe recipe = cheapest_recipe(self.shape, self.n_movable, form == COUPLED)
        cdef double build = cost_of(self.shape, recipe)
        cdef double solve = PER_ENTRY * n * (n if form == COUPLED else n / self.shape.n_vectors)
        if not self.penalty.is_smooth:  # the norms of groups change the factor at every step
            solve = PROXIMAL_SOLVES * solve + recipe.algebra * (self.penalty.group_size > 1)
            build += (PROXIMAL_FACTORS - 1) * recipe.algebra
        cdef bint is_newton = (
            form == COUPLED and not recipe.rate
            and build <= max(NEWTON_COST, NEWTON_PASSES * one_pass)
        )
        return Plan(form, build + 3 * solve, step + solve, is_newton, 0, 0, 1, 0)

    cdef Plan plan_sketch(self, double step) noexcept nogil:
        cdef double least = LEAST_ENTRIES * min(self.shape.n_rows, self.n_movable)
        cdef double most = max(MOST_ENTRIES, CONFUSED * self.shape.n_vectors) * self.shape.n_rows
        cdef double count = min(max(SKETCH_SHARE * step / cost_of_entry(self.shape), least), most)
        cdef double build = step if self.shape.may_sketch else INFINITY
        return Plan(SKETCH, build, step, False, <size>count, 0, 1, 0)
