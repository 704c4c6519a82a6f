"""An estimate M of the Hessian that is cheap to invert: dense on a subset, and diagonal elsewhere.

A column is stiff if the loss bends along it far more than the penalty does. Only such columns can
hide a narrow valley from a diagonal, as a start and an end time do, so they always get a block.
"""
cimport cython
from libc.math cimport sqrt

from ..._loss.costs cimport Recipe, cheapest_recipe, exact_recipe
from ..plan cimport DIAGONAL, WHOLE

cdef double STIFF = 1e4  # L-BFGS soon learns a valley whose condition number is less
cdef size MOST_STIFF = 512  # columns; a larger block would cost many steps to factorise


@cython.final
cdef class Preconditioner:
    def __init__(self, Objective objective):
        self.objective, self.penalty = objective, objective.penalty
        self.diagonal, self.dense = Diagonal(objective), DenseHessian(objective)
        self.stiffness, self.ranked, self.moved = Vector(), Vector(), Vector()
        self.values, self.product = Vector(), Vector()

    cpdef bint rebuild(
        self, Point point, Plan plan, double blend, double phase, double oversampling
    ) except -1 nogil:
        """Return whether M is the true Hessian of all the coefficients that can move."""
        cdef size n_vectors = self.objective.shape.n_vectors, order = self.objective.shape.order
        self.dense.subset.clear(n_vectors)
        if plan.form == DIAGONAL:
            self.diagonal.rebuild(point.theta, blend)
            self.add_stiffest(point, min(MOST_STIFF, <size>sqrt(plan.step / n_vectors)))
        else:
            self.penalty.find_movable(point.theta, point.gradient, order, self.dense.subset)
        self.dense.subset.finish()
        if not self.penalty.is_smooth:
            self.dense.face.finish()
        cdef size count = self.dense.subset.count
        # An outlier stiffens only the difference between its classes, which takes one block to see.
        cdef bint is_coupled = plan.form == WHOLE or (
            plan.form == DIAGONAL and count <= min(MOST_STIFF, sqrt(plan.step))
        )
        cdef Recipe recipe = cheapest_recipe(self.objective.shape, count, is_coupled)
        if plan.is_exact:
            recipe = exact_recipe(self.objective.shape, count, True)
        recipe.blend, recipe.phase, recipe.rate = blend, phase, recipe.rate * oversampling
        self.is_sampled = recipe.rate > 0
        # An exact Hessian is soon built again, so the zeros that it leaves out can wait.
        self.has_diagonal = count < order * n_vectors and not plan.is_exact
        if plan.form != DIAGONAL and (self.has_diagonal or recipe.rate):
            self.diagonal.rebuild(point.theta, blend)
        if self.has_diagonal:
            self.diagonal.leave_out(self.dense.subset)
        self.dense.build(point.theta, recipe, self.diagonal.moments)
        if self.penalty.is_smooth:
            self.dense.factorise(point.theta)
        return plan.form == WHOLE and not (recipe.rate or blend or point.theta.view.is_float32)

    cpdef int solve(self, Matrix x, Matrix out) except -1 nogil:
        """out = M^-1 x. Under a non-smooth penalty, that is on the face last factorised."""
        cdef size last = x.view.n_rows - 1, k
        self.dense.subset.gather(x, self.values)
        self.dense.factor.solve(self.values)
        if self.has_diagonal:
            self.diagonal.solve(x, out, self.moved)
        else:
            out.zeros_like(x)
        self.dense.subset.scatter(self.values, out)
        if self.has_diagonal:
            for k in range(x.view.n_columns):
                out.set(last, k, out.get(last, k) - self.moved.at[k])
        return 0

    cdef double stretch(self, Matrix step, Matrix change) except? -1 nogil:
        """y' M^-1 y on the active set, for the change y in the gradient along a step."""
        cdef double total = self.diagonal.inverse_square(change, step) if self.has_diagonal else 0
        self.dense.subset.gather(change, self.values)
        self.product.copy(self.values)
        self.dense.factor.solve(self.product)
        return total + self.product.dot(self.values)

    cdef double square(self, Matrix x) except? -1 nogil:
        """About x' M x, under a non-smooth penalty."""
        cdef double total = 0
        cdef size j, k
        if self.has_diagonal:
            for j in range(x.view.n_rows):
                for k in range(x.view.n_columns):
                    if x.row(j)[k] and self.diagonal.inverse.row(j)[k]:
                        total += x.row(j)[k] * x.row(j)[k] / self.diagonal.inverse.row(j)[k]
        self.dense.subset.gather(x, self.values)
        self.dense.blocks.multiply(self.values, self.product)
        return total + self.values.dot(self.product)

    cdef double least_pivot(self) noexcept nogil:
        return min(self.dense.least_pivot(), self.diagonal.least_share if self.has_diagonal else 1)

    cdef int add_stiffest(self, Point point, size most) except -1 nogil:
        """Up to `most` columns, in whole groups, and then the intercepts."""
        cdef size order = self.objective.shape.order, n_groups = self.penalty.n_groups - 1, at, j
        cdef size n_movable = self.penalty.find_movable(point.theta, point.gradient, order, None)
        cdef Group group
        self.stiffness.resize(n_groups)
        self.ranked.length = 0
        for at in range(n_groups):
            self.stiffness.at[at] = self.stiffness_of(
                self.penalty.group(at), point.value / max(n_movable, 1)
            )
            if self.stiffness.at[at] >= STIFF:
                self.ranked.append(self.stiffness.at[at])
        cdef double least = STIFF
        if self.ranked.length > most > 0:
            least = self.ranked.nth_greatest(most)
        cdef size room = most
        for at in range(self.ranked.length):
            room -= self.ranked.at[at] > least  # those must not lose their place to ties
        for at in range(n_groups):
            group = self.penalty.group(at)
            room += self.stiffness.at[at] > least
            if self.stiffness.at[at] >= least and group.stop - group.first <= room:
                room -= group.stop - group.first
                for j in range(group.first, group.stop):
                    self.dense.subset.add_row(j)
        if self.dense.subset.count and order > self.objective.shape.n_columns:
            self.dense.subset.add_row(order - 1)
        return 0

    cdef double stiffness_of(self, Group group, double share) noexcept nogil:
        """The loss's curvature over the range that the penalty allows a coefficient, for its even
        `share` of the objective. The levels of a column share no rows, so they rank last."""
        cdef double greatest = 0, curvature, stiffness
        cdef bint is_level
        cdef size j, k
        for j in range(group.first, group.stop):
            curvature, is_level = 0, True
            for k in range(self.penalty.n_vectors):
                curvature = max(curvature, self.diagonal.of_loss(j, k))
                is_level &= self.diagonal.of_loss(j, k) == self.diagonal.moments.get(j, k)
            stiffness = curvature * self.penalty.radius(j, share) ** 2 / share if curvature else 0
            greatest = max(
                greatest, min(stiffness, STIFF * (1 + curvature)) if is_level else stiffness
            )
        return greatest
