"""The proof that a point is near the optimum: a duality gap (Boyd and Vandenberghe, chapter 5).

Take any table q of probabilities, and let g be the loss's gradient with q in the place of the
model's p. Then the objective is above its minimum by at most

    sum_i w_i KL(q_i | p_i)  +  h(theta) + h*(-g) + g.theta

where h is the penalty and h* its conjugate. The second part is a sum over the rows of theta, their
slack. With q = p, a row's slack is infinite if it has no penalty, as the intercept's, and huge if
it has little. So q is p as it would be after a Newton step on those rows, the members, which costs
the first part about what the step would gain. The solver's own steps wear down the other slacks.

An entry of g within the rounding error of its own sum counts as met.
"""
cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, sqrt

from .._loss.costs cimport MAX_ORDER, Recipe, cost_of, cost_of_pass, exact_recipe
from .._penalties.penalty cimport joined, shrink, total_of

cdef double HEADROOM = 0.9  # of tol; the rest is left for rounding the coefficients
cdef double SETTLED = 0.5  # under separation, a Newton step takes all of some class's probability
cdef double CREDIT = 6  # passes that a proof may cost at once: about what the steps instead would
cdef double ITERATIONS = 30  # passes that conjugate gradients take without an exact factor
cdef double IN_FLOAT64 = 3  # more factorisations, for the precision and for memory that is fresh
cdef size MAX_ATTEMPTS = 8  # each undoes the rounding and the clipping of the one before
cdef double SHARP = 1e-12  # a factor whose pivots keep this share of the curvature gains 3 digits
cdef double UNSEEN = 1e-80  # the loss of the probabilities that the sums take for zero
cdef double STUBBORN = 100  # times the goal; a few more steps wear down any smaller slack
cdef double MINOR = 0.25  # of the goal or the gap: a slack below this share is left alone


cdef double relative_gap(double gap, double value) noexcept nogil:
    """objective / optimum - 1, at most."""
    return gap / (value - gap) if gap < value else INFINITY


cdef double goal_for(Point point, double tol) noexcept nogil:
    return HEADROOM * tol / (1 + tol) * point.value


@cython.final
cdef class Certificate:
    """`gap` is the last bound. It `is_refuted` if its Newton step showed that the goal is not met.

    Like a preconditioner, a dear proof must wait until the steps have cost as much (`allowance`).
    The cost of one that failed is a `debt`, which steps pay off before the next.
    """

    def __init__(self, Objective objective, Preconditioner preconditioner):
        self.objective, self.penalty = objective, objective.penalty
        self.preconditioner, self.dual = preconditioner, DualPoint(objective.pool)
        self.newton = NewtonSystem(objective, preconditioner)
        self.rows, self.violation, self.marks = Indices(), Vector(), Vector()
        self.magnitudes = Matrix(objective.pool)
        self.violation.resize(objective.shape.n_vectors)
        self.marks.resize(objective.shape.n_vectors)

    cdef void start(self) noexcept nogil:
        cdef size n_free = self.penalty.count_free()
        self.is_sought = n_free <= MAX_ORDER and self.objective.memory is None
        self.has_free_columns, self.is_refuted = n_free > 0, False
        self.gap, self.shortfall, self.debt = INFINITY, 0, 0
        self.allowance = CREDIT * cost_of_pass(self.objective.shape)

    cdef void after_step(self, double cost, bint has_gained) noexcept nogil:
        self.gap, self.is_refuted = INFINITY, False
        self.debt = self.debt - cost if has_gained else 0
        self.allowance += cost if self.shortfall else 0

    cdef bint is_due(self, Point point, double tol) except -1 nogil:
        """Whether to call `holds` now, for a point that seems to be within tol."""
        return self.plan(point, goal_for(point, tol), self.allowance)

    cdef bint holds(self, Point point, double tol) except -1 nogil:
        """Whether a float64 point is within tol, and as far on as `separation.pyx` needs."""
        return self.prove(point, goal_for(point, tol), False) and not (
            self.has_free_columns and self.dual.loss_share > SETTLED
        )

    cdef bint insist(self, Point point, double tol, double more_allowance) except -1 nogil:
        """For the last point of a fit: find some bound, and return whether it is within tol."""
        cdef double goal = goal_for(point, tol)
        self.is_refuted = True
        if not self.is_sought:
            return False
        if not self.plan(point, goal, self.allowance + more_allowance):
            # Any finite bound is better than none, so settle for the rows without a penalty.
            if not self.plan(point, INFINITY, self.allowance + more_allowance):
                return False
        self.prove(point, goal, True)
        return relative_gap(self.gap, point.value) <= tol

    cdef bint has_exact_preconditioner(self) noexcept nogil:
        return self.preconditioner is not None and self.preconditioner.is_exact

    cdef bint plan(self, Point point, double goal, double allowance) except -1 nogil:
        """Whether a proof is worth trying, at up to this cost. If so, choose its members."""
        cdef size n_members = 0, n_face = 0, n_active, j
        cdef Slack rest = Slack(0, 0), penalised = Slack(0, 0), slack
        cdef double worst = 0  # of the members that have a penalty
        cdef bint is_free
        if self.has_exact_preconditioner() and self.penalty.group_size == 1 and not self.is_refuted:
            return self.choose(point, True, False)
        self.rows.length = 0
        for j in range(self.objective.shape.order):
            slack = self.slack_of(point, point.gradient, j, 0)
            n_active = self.count_active(point.theta, j)
            n_face += n_active
            is_free = self.is_free(j)
            penalised = penalised if is_free else joined(penalised, slack)
            if n_active and (is_free or total_of(slack, point.value) > MINOR * goal):
                self.rows.append(j)
                n_members += n_active
                worst = max(worst, 0 if is_free else total_of(slack, point.value))
            else:
                rest = joined(rest, slack)
        if worst and total_of(penalised, point.value) < (1 - MINOR) * goal:
            n_members, worst = self.keep_free_rows(point.theta), 0
        self.shortfall = max(1, total_of(rest, point.value) / goal)
        cdef bint is_enough = self.shortfall == 1
        if is_enough and not worst:  # waiting would not make this any cheaper
            allowance = max(allowance, ITERATIONS * cost_of_pass(self.objective.shape))
            return self.choose(point, False, self.cost_of_factor(n_members) < allowance)
        if self.cost_of_factor(n_face) < allowance:
            return self.choose(point, True, True)
        is_enough &= worst > STUBBORN * goal
        if (is_enough or allowance == INFINITY) and self.cost_of_factor(n_members) < allowance:
            return self.choose(point, False, True)
        return allowance == INFINITY and self.choose(point, False, False)

    cdef bint is_free(self, size j) noexcept nogil:
        return j == self.objective.shape.n_columns or self.penalty.is_free(j)

    cdef size keep_free_rows(self, Matrix theta) noexcept nogil:
        """Of the `rows`. Return their count of members."""
        cdef size n_rows = self.rows.length, n_members = 0, rank
        self.rows.length = 0
        for rank in range(n_rows):
            if self.is_free(self.rows.at[rank]):
                n_members += self.count_active(theta, self.rows.at[rank])
                self.rows.at[self.rows.length] = self.rows.at[rank]
                self.rows.length += 1
        return n_members

    cdef bint choose(self, Point point, bint is_whole_face, bint is_factorised) except -1 nogil:
        cdef size j
        self.is_factorised = is_factorised
        if is_whole_face:
            self.newton.choose_face(point.theta)
        else:
            self.newton.subset.clear(self.marks.length)
            for j in range(self.rows.length):
                self.newton.dense.add_active(point.theta, self.rows.at[j])
            self.newton.subset.finish()
        return is_factorised or self.preconditioner is not None

    cdef bint prove(self, Point point, double goal, bint needs_bound) except -1 nogil:
        """Try to bound the gap of a float64 point by the goal, or failing that by anything."""
        cdef double of_members = 0
        cdef size attempt = 0
        self.has_magnitudes = False
        self.newton.start(point.theta, self.is_factorised)
        self.newton.set_residual(point.theta, point.gradient)
        cdef bint is_exact = self.is_factorised or self.has_exact_preconditioner()
        cdef bint is_sharp = is_exact and SHARP < (
            self.newton.dense.factor.least_pivot() if self.is_factorised
            else self.preconditioner.least_share()
        )
        cdef double floor = point.value * self.rounding() * self.rounding() / 100
        self.newton.advance(point.theta, is_exact, floor)
        for attempt in range(1, MAX_ATTEMPTS + 1):
            of_members = self.try_step(point, goal)
            self.is_refuted = not (
                self.dual.divergence < goal and of_members < max(goal, MINOR * self.gap)
            )
            if self.gap <= goal or of_members < MINOR * self.gap or attempt == MAX_ATTEMPTS:
                break
            if self.dual.divergence > goal and (self.gap < INFINITY or not needs_bound):
                break
            self.newton.set_residual(point.theta, self.dual.gradient)
            self.newton.add_penalty_product(point.theta, self.newton.step, self.newton.residual)
            if not self.newton.advance(point.theta, is_sharp, floor):
                break
        self.debt = 2 * (attempt + self.newton.n_products) * cost_of_pass(self.objective.shape)
        self.debt += self.cost_of_factor(self.newton.subset.count) if self.is_factorised else 0
        self.shortfall = max(self.shortfall, 1)
        return self.gap <= goal

    cdef double try_step(self, Point point, double goal) except? -1 nogil:
        """Set the gap from the dual point of the Newton step. Return the members' part of it."""
        cdef size last = self.objective.shape.n_columns, count = self.newton.subset.count, member
        cdef double of_members
        # A move of the intercepts alone spares the pass a product.
        cdef size first = 0 if count and self.newton.subset.used_rows.at[0] < last else last
        self.dual.move.zeros(last + 1 - first, self.marks.length, False)
        for member in range(count):
            self.dual.move.set(
                self.newton.subset.rows.at[member] - first, self.newton.subset.vectors.at[member],
                self.newton.step.at[member],
            )
        self.objective.evaluate_dual(point.theta, self.dual)
        self.gap = self.bound(point, &of_members)
        if self.gap > goal and first < last and not self.has_magnitudes:
            self.objective.magnitudes(point.theta, self.magnitudes)
            self.has_magnitudes = True
            self.gap = self.bound(point, &of_members)
        return of_members

    cdef double cost_of_factor(self, size n_members) noexcept nogil:
        if n_members > MAX_ORDER:
            return INFINITY
        cdef Recipe recipe = exact_recipe(self.objective.shape, n_members, True)
        return cost_of(self.objective.shape, recipe) + IN_FLOAT64 * recipe.algebra

    cdef size count_active(self, Matrix theta, size j) noexcept nogil:
        cdef size count = 0, k
        if self.penalty.is_smooth:
            return self.marks.length
        self.penalty.mark_active(theta, j, self.marks)
        for k in range(self.marks.length):
            count += self.marks.at[k] != 0
        return count

    cdef double bound(self, Point point, double *of_members) noexcept nogil:
        """The gap that the dual point shows, and the part that is the slack of the members."""
        cdef size n_columns = self.objective.shape.n_columns, rank = 0, j, k
        cdef size n_used = self.newton.subset.used_rows.length
        cdef Slack subset = Slack(0, 0), rest = Slack(0, 0), slack
        cdef double error = self.rounding(), magnitude
        for j in range(self.objective.shape.order):
            # The sizes of a row's residuals add up to at most twice its loss.
            magnitude = 2 * min(point.value, 1) if j == n_columns else 0
            if self.has_magnitudes and j < n_columns:
                for k in range(self.marks.length):
                    magnitude += self.magnitudes.row(j)[k]
            slack = self.slack_of(point, self.dual.gradient, j, error * magnitude)
            if rank < n_used and self.newton.subset.used_rows.at[rank] == j:
                subset, rank = joined(subset, slack), rank + 1
            else:
                rest = joined(rest, slack)
        of_members[0] = total_of(subset, point.value)
        cdef double gap = self.dual.divergence + total_of(joined(subset, rest), point.value)
        return gap + UNSEEN if gap >= 0 else INFINITY  # NaN, after an overflow

    cdef double rounding(self) noexcept nogil:
        """Of a sum over the rows, as a share of its terms' sizes. It grows as a random walk does
        (Higham, Accuracy and Stability of Numerical Algorithms, section 2.8)."""
        return (4 + sqrt(self.objective.shape.n_rows) / 4) * DBL_EPSILON

    cdef Slack slack_of(self, Point point, Matrix gradient, size j, double rounding) noexcept nogil:
        cdef size k
        self.penalty.kkt_violation(point.theta, gradient, j, self.violation)
        if rounding:
            for k in range(self.violation.length):
                self.violation.at[k] = shrink(self.violation.at[k], rounding)
        return self.penalty.fenchel_gap(point.theta, j, self.violation, point.value)
