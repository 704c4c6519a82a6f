"""The proof that a point is near the optimum: a duality gap (Boyd and Vandenberghe, chapter 5).

Take any table q of probabilities, and let g be the loss's gradient with q in the place of the
model's p. Then the objective is above its minimum by at most

    sum_i w_i KL(q_i | p_i)  +  h(theta) + h*(-g) + g.theta

where h is the penalty and h* its conjugate. The second part is a sum over the penalty's groups,
their slack. With q = p, a group's slack is infinite if it has no penalty, as the intercepts', and
huge if it has little. So q is p as it would be after a Newton step on those groups, which costs the
first part about what the step would gain. The method's own steps reduce the other slacks.

An entry of g within the rounding error of its own sum counts as zero.
"""
cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, sqrt

from ..._loss.costs cimport MAX_ORDER, Recipe, cost_of, cost_of_pass, exact_recipe
from ..._penalties.penalty cimport Group, joined, total_of
from ..._runtime.matrix cimport sum_of

cdef double ITERATIONS = 30  # passes that conjugate gradients usually take without an exact factor
cdef size MAX_ITERATIONS = 300  # and at most, for each attempt
cdef size MAX_ATTEMPTS = 8  # each undoes the rounding and the clipping of the one before
cdef double SHARP = 1e-12  # a factor whose pivots keep this share of the curvature gains 3 digits
cdef double UNSEEN = 1e-80  # the loss of the probabilities that the sums take for zero
cdef double MINOR = 0.25  # of the goal or the gap: a slack below this share is left alone


cdef double relative_gap(double gap, double value) noexcept nogil:
    """objective / optimum - 1, at most."""
    return gap / (value - gap) if gap < value else INFINITY


cdef double goal_for(Point point, double tol) noexcept nogil:
    return tol / (1 + tol) * point.value


@cython.final
cdef class Certificate:
    """First `prepare` a proof, and then `prove`. Both borrow the method's inverse of the Hessian.

    `gap` is the last bound, and `cost` its work. It `is_refuted` if the Newton step showed that the
    goal is not met. `shortfall` is the slack that the step leaves, over the goal.
    """

    def __init__(self, Objective objective):
        self.objective, self.penalty = objective, objective.penalty
        self.dense, self.dual = DenseHessian(objective), DualPoint(objective.pool)
        self.newton = NewtonSystem(objective, self.dense.face)
        self.chosen, self.free, self.rounding = Indices(), Indices(), Vector()
        self.magnitudes, self.end = Matrix(objective.pool), Matrix(objective.pool)

    cdef void forget(self) noexcept nogil:
        """The point has moved."""
        self.gap, self.is_refuted, self.has_dual = INFINITY, False, False

    cdef bint prepare(
        self, Point point, double tol, double allowance, bint is_last
    ) except -1 nogil:
        """Whether a proof is worth trying, at up to this cost. If so, choose its groups."""
        cdef double goal = goal_for(point, tol) if tol < INFINITY else INFINITY
        cdef size n_free = 0, n_chosen = 0, n_face = 0, n_active, at
        cdef Slack rest = Slack(0, 0), penalised = Slack(0, 0), slack
        cdef Group group
        cdef bint is_free
        self.chosen.length = self.free.length = 0
        for at in range(self.penalty.count_groups(self.objective.shape.order)):
            group = self.penalty.group(at)
            slack = self.penalty.slack(point.theta, point.gradient, group, point.value, NULL)
            n_active = self.penalty.mark_active(point.theta, group, self.penalty.scratch)
            n_face, is_free = n_face + n_active, self.penalty.is_free(group.first)
            if is_free:
                self.free.append(at)
                n_free += n_active
            else:
                penalised = joined(penalised, slack)
            if n_active and (is_free or total_of(slack, point.value) > MINOR * goal):
                self.chosen.append(at)
                n_chosen += n_active
            else:
                rest = joined(rest, slack)
        self.shortfall = max(1, total_of(penalised, point.value) / ((1 - MINOR) * goal))
        cdef bint is_enough = total_of(rest, point.value) <= goal
        if is_enough and (n_chosen == n_free or self.shortfall == 1):
            # The free groups suffice, and waiting would not make their step any cheaper.
            allowance = max(allowance, ITERATIONS * cost_of_pass(self.objective.shape))
            return self.choose(point.theta, self.free, self.cost_of_factor(n_free) < allowance)
        if is_last and self.cost_of_factor(n_face) < allowance:
            return self.choose(point.theta, None, True)
        # A step on many groups would upset the slacks of the rest.
        is_enough &= is_last or n_chosen < MINOR * n_face
        if is_enough and not is_last:
            self.shortfall = 1
        if (is_enough or allowance == INFINITY) and self.cost_of_factor(n_chosen) < allowance:
            return self.choose(point.theta, self.chosen, True)
        return allowance == INFINITY and self.choose(point.theta, self.chosen, False)

    cdef bint choose(self, Matrix theta, Indices groups, bint is_factorised) except -1 nogil:
        """The active coefficients of these groups or of all. Their Hessian may get a factor."""
        cdef size at
        self.is_factorised = is_factorised
        if groups is None:
            self.dense.face.choose_active(theta, self.objective.shape.order)
            return True
        self.dense.subset.clear(self.penalty.n_vectors)
        for at in range(groups.length):
            self.dense.face.add_active(theta, self.penalty.group(groups.at[at]))
        self.dense.subset.finish()
        self.dense.face.finish()
        return True

    cdef bint conclude(
        self, Point point, Inverse inverse, double tol, double allowance
    ) except -1 nogil:
        """For the last point of a fit: find some bound, and return whether it is within tol."""
        if not self.prepare(point, tol, allowance, True):
            self.prepare(point, INFINITY, allowance, True)  # any bound is better than none
        return self.prove(point, inverse, None, tol, True)

    cdef bint prove(
        self, Point point, Inverse inverse, Direction newton_step, double tol, bint needs_bound
    ) except -1 nogil:
        """Try to bound the gap of a float64 point by tol, or if it `needs_bound`, by anything.

        A method's `newton_step` is a first attempt, and needs no `prepare`.
        """
        cdef double goal = goal_for(point, tol), of_subset, square = INFINITY, last_square
        cdef double floor = point.value * self.relative_error() ** 2 / 100
        cdef double before = self.objective.counters.cost
        cdef bint is_exact = True
        cdef size attempt
        self.begin(point, inverse, newton_step)
        self.newton.ceiling = INFINITY if needs_bound else 4 * goal
        for attempt in range(MAX_ATTEMPTS):
            if attempt or newton_step is None:
                if square == INFINITY:
                    is_exact = self.factorise(point)
                last_square, square = square, self.newton.advance(0)
                if not square < last_square / 2:
                    break
                if is_exact or square <= floor:
                    self.newton.step.add(-1, self.newton.solved)
                else:
                    self.newton.iterate(MAX_ITERATIONS, floor)
                is_exact &= (<Inverse>self.newton.inverse).least_pivot() > SHARP
            # Without a factor, a method seldom gets several classes' intercepts to the last digit.
            self.dual.is_whole = square < INFINITY or inverse.is_exact
            self.dual.is_whole |= self.penalty.n_vectors == 1
            of_subset = self.try_step(point, newton_step, goal)
            self.is_refuted = not (
                self.dual.divergence < goal and of_subset < max(goal, MINOR * self.gap)
            )
            if self.gap <= goal or of_subset < MINOR * self.gap:
                break
            if self.dual.divergence > goal and (self.gap < INFINITY or not needs_bound):
                break
            self.newton.correct(self.dual.gradient, self.dual.move)
        self.cost, self.has_dual = self.objective.counters.cost - before, True
        return self.gap <= goal

    cdef int begin(self, Point point, Inverse inverse, Direction newton_step) except -1 nogil:
        """Newton's equations are for the face of `end`, where any first step leads."""
        cdef size at
        self.objective.counters.proofs += 1
        self.rounding.length, self.end.view = 0, point.theta.view
        if newton_step is not None:
            if not self.penalty.is_smooth:
                self.end.view = newton_step.end.view
            if inverse.is_exact:
                self.choose(self.end, None, False)
            else:
                self.free.length = 0
                for at in range(self.penalty.count_groups(self.objective.shape.order)):
                    if self.penalty.is_free(self.penalty.group(at).first):
                        self.free.append(at)
                self.choose(
                    self.end, self.free, self.free.length * self.penalty.n_vectors <= MAX_ORDER
                )
        if self.is_factorised:
            return self.newton.start(self.dense, point.theta, self.end, point.gradient)
        return self.newton.start(inverse, point.theta, self.end, point.gradient)

    cdef bint factorise(self, Point point) except -1 nogil:
        """Make the inverse ready, and return whether it is exact."""
        cdef Recipe recipe = exact_recipe(self.objective.shape, self.dense.subset.count, True)
        if self.is_factorised:
            self.dense.build(point.theta, recipe, None)
            self.dense.factorise(self.end)
        else:
            (<Inverse>self.newton.inverse).restrict_to(self.end)
        return (<Inverse>self.newton.inverse).is_exact

    cdef double try_step(self, Point point, Direction newton_step, double goal) except? -1 nogil:
        """Set the gap from the dual point of the Newton step. Return the subset's part of it."""
        cdef size last = self.objective.shape.n_columns, width = self.penalty.n_vectors, j
        if newton_step is None:
            self.dense.subset.spread(self.newton.step, point.theta, self.dual.move)
        else:
            self.dual.move.zeros_like(point.theta)
            self.dense.subset.scatter(self.newton.step, self.dual.move)
            self.dual.move.set_sum(self.dual.move, 1, newton_step.step)
        self.objective.evaluate_dual(point.theta, self.dual)
        if not self.rounding.length:
            self.rounding.fill(last + 1, 0)
            # The sizes of a row's residuals add up to at most twice its loss.
            self.rounding.at[last] = self.relative_error() * 2 * min(point.value, 1)
            self.magnitudes.view.n_rows = 0
        cdef double of_subset = self.bound(point)
        cdef bint has_columns = self.dense.subset.count and self.dense.subset.used_rows.at[0] < last
        if self.gap <= goal or not has_columns or self.magnitudes.view.n_rows:
            return of_subset
        self.objective.magnitudes(point.theta, self.magnitudes)
        for j in range(last):
            self.rounding.at[j] = sum_of(width, self.magnitudes.row(j)) * self.relative_error()
        return self.bound(point)

    cdef double bound(self, Point point) noexcept nogil:
        """Set the gap that the dual point shows. Return the part that is the subset's slack."""
        cdef Slack of_subset = Slack(0, 0), rest = Slack(0, 0), slack
        cdef size rank = 0, n_in_subset = self.dense.face.groups.length, at
        cdef Group group
        for at in range(self.penalty.n_groups):
            group = self.penalty.group(at)
            slack = self.penalty.slack(
                point.theta, self.dual.gradient, group, point.value, self.rounding.at
            )
            if rank < n_in_subset and self.dense.face.groups.at[rank] == group.first:
                of_subset, rank = joined(of_subset, slack), rank + 1
            else:
                rest = joined(rest, slack)
        cdef double gap = self.dual.divergence + total_of(joined(of_subset, rest), point.value)
        self.gap = gap + UNSEEN if gap >= 0 else INFINITY  # NaN, after an overflow
        return total_of(of_subset, point.value)

    cdef double cost_of_factor(self, size count) noexcept nogil:
        """It is float64 and its memory is fresh, so its algebra takes four times as long."""
        if count > MAX_ORDER:
            return INFINITY
        cdef Recipe recipe = exact_recipe(self.objective.shape, count, True)
        return cost_of(self.objective.shape, recipe) + 3 * recipe.algebra

    cdef double relative_error(self) noexcept nogil:
        """Of a sum over the rows, as a share of its terms' sizes. It grows as a random walk does
        (Higham, Accuracy and Stability of Numerical Algorithms, section 2.8)."""
        return (4 + sqrt(self.objective.shape.n_rows) / 4) * DBL_EPSILON
