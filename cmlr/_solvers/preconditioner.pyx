"""An estimate M of the Hessian that is cheap to invert: dense on some members, diagonal elsewhere.

A column is stiff if the loss bends along it far more than the penalty does. Only such columns can
hide a narrow valley from a diagonal, as a start and an end time do, so they always get a block.
"""
cimport cython
from libc.math cimport INFINITY, sqrt

from .._loss.costs cimport Recipe, cheapest_recipe
from .schedule cimport COUPLED, DIAGONAL, SKETCH

cdef double STIFF = 1e4  # L-BFGS soon learns a valley whose condition number is less
cdef size MOST_STIFF = 512  # columns; a larger block would cost many steps to factorise
cdef double RECENT = 1.1  # until the objective falls by this factor, one sample can guide the next
cdef double NEARLY = 0.95  # a zero with a KKT ratio above this may be freed by the step
cdef double SOON = 0.8  # or by one of the next steps, or at the next point of a path


@cython.final
cdef class Preconditioner:
    """It `is_exact` while it is the true Hessian at the point, of all the movable coefficients."""

    def __init__(self, Objective objective):
        self.objective, self.penalty = objective, objective.penalty
        self.diagonal, self.dense = Diagonal(objective), DenseHessian(objective)
        self.sketched = SketchedNewton(objective) if objective.shape.may_sketch else None
        self.shares, self.stiffness, self.ranked = Vector(), Vector(), Vector()
        self.moved, self.values = Vector(), Vector()
        self.product, self.sampled_at = Vector(), INFINITY
        self.shares.fill(objective.shape.n_vectors, 1)

    cpdef int rebuild(self, Point point, Plan plan) except -1 nogil:
        cdef size n_vectors = self.objective.shape.n_vectors, order = self.objective.shape.order, j
        self.dense.subset.clear(n_vectors)
        self.has_sketch = plan.form == SKETCH
        if self.has_sketch:
            self.has_diagonal = self.is_exact = False
            self.diagonal.discard()
            return self.sketched.rebuild(point.theta, plan.n_entries, plan.blend, plan.phase)
        if plan.form == DIAGONAL:
            self.diagonal.rebuild(point.theta, plan.blend)
            self.add_stiffest(point, min(MOST_STIFF, <size>sqrt(plan.step / n_vectors)))
        else:
            for j in range(order):
                self.add_movable(point, j, NEARLY if plan.is_newton else SOON)
        self.dense.subset.finish()
        cdef size count = self.dense.subset.count
        # An outlier stiffens only the difference between its classes, which takes one block to see.
        cdef bint is_coupled = plan.form == COUPLED or (
            plan.form == DIAGONAL and count <= min(MOST_STIFF, sqrt(plan.step))
        )
        cdef Recipe recipe = cheapest_recipe(self.objective.shape, count, is_coupled)
        recipe.blend, recipe.phase = plan.blend, plan.phase
        recipe.rate *= plan.oversampling
        # Newton's method chooses anew at each step, so the zeros that it leaves out can wait.
        self.has_diagonal = count < order * n_vectors and not plan.is_newton
        cdef bint is_whole = plan.form != DIAGONAL and not self.has_diagonal
        cdef bint is_guided = (
            is_whole and self.sampled_at < RECENT * point.value
            and self.dense.importance.is_like(point.theta)
        )
        if plan.form != DIAGONAL and (self.has_diagonal or recipe.rate) and not is_guided:
            self.diagonal.rebuild(point.theta, plan.blend)
        if self.has_diagonal:
            self.diagonal.leave_out(self.dense.subset)
        if is_guided:
            self.dense.build(point.theta, recipe, None)
        else:
            self.dense.build(point.theta, recipe, self.diagonal.moments)
        # Without a penalty, a diagonal can fade away while the objective stands still.
        cdef bint may_guide = is_whole and recipe.rate > 0 and not self.penalty.count_free()
        self.sampled_at = point.value if may_guide else INFINITY
        if self.penalty.is_smooth:
            self.dense.factorise(point.theta)
        self.is_exact = plan.form == COUPLED and not (
            recipe.rate or plan.blend or point.theta.view.is_float32
        )
        return 0

    cpdef int solve(self, Matrix x, Matrix out) except -1 nogil:
        """out = M^-1 x. Under a non-smooth penalty, that is on the face last factorised."""
        cdef size last = x.view.n_rows - 1, k
        if self.has_sketch:
            return self.sketched.solve(x, out)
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

    cdef double least_share(self) noexcept nogil:
        """Roughly the inverse of the condition number, for columns of unit curvature."""
        if self.has_sketch:
            return 1
        cdef double of_diagonal = self.diagonal.least_share if self.has_diagonal else 1
        return min(self.dense.factor.least_pivot(), of_diagonal)

    cdef size count_movable(self, Point point) noexcept nogil:
        cdef size count = 0, j, k
        if self.penalty.is_smooth:
            return self.objective.shape.order * self.shares.length
        for j in range(self.objective.shape.order):
            self.penalty.kkt_ratios(point.theta, point.gradient, j, self.shares)
            for k in range(self.shares.length):
                count += self.shares.at[k] >= NEARLY
        return count

    cdef int add_movable(self, Point point, size j, double least) except -1 nogil:
        cdef size k
        if not self.penalty.is_smooth:
            self.penalty.kkt_ratios(point.theta, point.gradient, j, self.shares)
        for k in range(self.shares.length):
            if self.shares.at[k] >= least:
                self.dense.subset.add(j, k)
        return 0

    cdef int add_stiffest(self, Point point, size most) except -1 nogil:
        """Stiffness is the loss's curvature over the range that the penalty allows a coefficient,
        for its even `share` of the objective."""
        cdef size n_columns = self.objective.shape.n_columns, j, k
        cdef double curvature, radius, least = STIFF
        cdef double share = point.value / max(self.count_movable(point), 1)
        self.stiffness.resize(n_columns)
        self.ranked.length = 0
        for j in range(n_columns):
            curvature, radius = 0, self.penalty.radius(j, share)
            for k in range(self.shares.length):
                curvature = max(curvature, self.diagonal.of_loss(j, k))
            self.stiffness.at[j] = curvature * radius * radius / share if curvature else 0
            if self.stiffness.at[j] >= STIFF:
                self.ranked.append(self.stiffness.at[j])
        if not (self.ranked.length and most):
            return 0
        if self.ranked.length > most:
            least = self.ranked.nth_greatest(most)
        for j in range(n_columns):
            if self.stiffness.at[j] >= least and self.dense.subset.used_rows.length < most:
                self.dense.subset.add_row(j)
        if self.objective.shape.order > n_columns:
            self.dense.subset.add_row(n_columns)
        return 0
