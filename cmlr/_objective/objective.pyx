"""What the solvers minimise: the mean loss plus the penalty, in the solver's units."""
import numpy as np

cimport cython
from libc.math cimport INFINITY, isfinite
from libc.string cimport memset

from .._loss.assembly cimport BETWEEN_CLASSES, CLASS_GRAMS, PAIR_GRAMS, assemble, mirror
from .._loss.costs cimport cost_of_pass
from .._loss.sweep cimport (
    CROSS_GRAM,
    DUAL,
    GRADIENT,
    GRAMS,
    MAGNITUDES,
    MARGINS,
    MOMENTS,
    PRODUCT,
    Rows,
    Terms,
)
from .._runtime.kernels cimport size

cdef double EVERY_TERM = 1e250  # a rate at which only terms too small to matter are left to chance


@cython.final
cdef class Point:
    """theta, with the objective's `value` and the `gradient` of the loss and the ridge."""

    def __init__(self, ThreadPool pool, theta=None):
        self.theta, self.gradient = Matrix(pool, theta), Matrix(pool)

    @staticmethod
    def at(Objective objective, theta):
        """Evaluated at a float64 array."""
        cdef Point point = Point(objective.pool, theta)
        objective.is_float32 = False
        with nogil:
            objective.evaluate(point)
        return point

    cdef void swap(self, Point other) noexcept nogil:
        self.theta.swap(other.theta)
        self.gradient.swap(other.gradient)
        self.value, other.value = other.value, self.value


@cython.final
cdef class DualPoint:
    """The probabilities q that a `move` of theta predicts, known by their sums over the rows.

    `gradient` is a point's, with q for p. `divergence` bounds the mean of KL(q | p). `loss_share`
    is the most that a class gives up of its probability, in any row where it has some. No score
    moves by more than `greatest_change`. One that `is_whole` also fills the objective's
    `whole_gradient`.
    """

    def __init__(self, ThreadPool pool, move=None):
        self.move, self.gradient = Matrix(pool, move), Matrix(pool)


@cython.final
cdef class Counters:
    """The work of a fit. `cost` is in the nanoseconds of `_loss/costs.pyx`."""

    def as_dict(self):
        return {name: getattr(self, name) for name in (
            "method", "passes", "hessians", "proofs", "cost"
        )}


cdef class Objective:
    """Sums run in the precision of theta. While `is_float32`, so do gradients at a float64 one.

    A subclass can add a smooth term, by the four methods whose names start with `add_to`.
    """

    def __init__(self, Reducer reducer, Penalty penalty, size n_vectors, bint fit_intercept):
        self.reducer, self.penalty, self.pool = reducer, penalty, reducer.pool
        self.shape = Shape(
            reducer.n_rows, reducer.n_columns, n_vectors, reducer.n_columns + fit_intercept,
            reducer.row_length, reducer.is_sparse,
            reducer.lends_rows and n_vectors > 1 if penalty.is_smooth else reducer.lends_columns,
            penalty.is_smooth, penalty.is_separable,
        )
        self.counters, self.may_narrow = Counters(), not reducer.lends_columns
        self.narrow_theta, self.sums = Matrix(self.pool), Matrix(self.pool)
        self.list_starts, self.columns, self.rows = Indices(), Indices(), Indices()

    def twin(self):
        """Another objective, which can `select` some of this one's columns, or else None."""
        cdef Objective twin = Objective(
            self.reducer.twin(self.shape.n_vectors * self.penalty.is_separable),
            self.penalty.twin(), self.shape.n_vectors, self.shape.order > self.shape.n_columns,
        )
        twin.counters = self.counters
        return twin

    def widened(self, Matrix theta):
        """As a float64 array, with a row for each column that this objective was selected from. A
        matrix of one row has the intercepts alone."""
        some = theta.to_array()
        cdef size last = len(some) - 1
        if last == self.reducer.n_columns:
            return some.astype(np.float64, copy=False)
        whole = np.zeros((self.reducer.n_columns + 1, self.shape.n_vectors))
        whole[self.columns.to_array()[:last]] = some[:last]
        whole[self.reducer.n_columns] = some[last]
        return whole

    cdef int select(self, Objective whole, Indices rows) except -1 nogil:
        """Become `whole` with only these rows of theta, of which the last is the intercept's."""
        self.rows.copy(rows)
        self.columns.copy(rows)
        self.columns.length = rows.length - 1
        self.reducer.select(self.columns)
        self.penalty.select(whole.penalty, rows)
        self.shape.order += self.columns.length - self.shape.n_columns
        self.shape.n_columns = self.columns.length
        self.shape.row_length = min(self.reducer.row_length, self.columns.length)
        return 0

    cdef int evaluate(self, Point point) except -1 nogil:
        """Fill in the value, infinite if it overflows, and the gradient."""
        cdef Totals totals
        if self.is_float32 and not point.theta.view.is_float32:
            self.narrow_theta.convert(point.theta, True)
            self.sums.zeros_like(self.narrow_theta)
            self.ask(question(GRADIENT, self.narrow_theta, None), self.sums, &totals)
            point.gradient.convert(self.sums, False)
        else:
            point.gradient.zeros_like(point.theta)
            self.ask(question(GRADIENT, point.theta, None), point.gradient, &totals)
        self.add_to_gradient(point.theta, point.gradient, &totals.value)
        point.value = totals.value if isfinite(totals.value) else INFINITY
        return 0

    cdef int evaluate_dual(self, Matrix theta, DualPoint dual) except -1 nogil:
        """For a float64 theta. A move of one row is the intercept's."""
        cdef Totals totals
        if dual.is_whole and self.reducer.positions.length:
            self.ask_whole(question(DUAL, theta, dual.move), &totals)
            dual.gradient.take_rows(self.whole_gradient, self.rows)
        else:
            dual.gradient.zeros_like(theta)
            self.ask(question(DUAL, theta, dual.move), dual.gradient, &totals)
        dual.divergence, dual.loss_share = totals.value, totals.decrease
        dual.greatest_change = totals.increase
        return self.add_to_gradient(theta, dual.gradient, &totals.value)

    cdef int ask_whole(self, Sum job, Totals *totals_out) except -1 nogil:
        """Sum into `whole_gradient`, for every column that this objective was selected from."""
        job.is_unselected = True
        self.whole_gradient.zeros(self.reducer.n_columns + 1, self.shape.n_vectors, False)
        return self.ask(job, self.whole_gradient, totals_out)

    cdef int add_to_gradient(self, Matrix theta, Matrix gradient, double *value) except -1 nogil:
        cdef size k
        value[0] += self.penalty.add_to(theta, gradient)
        if self.shape.order == self.shape.n_columns:  # the intercept stays at zero
            for k in range(self.shape.n_vectors):
                gradient.set(self.shape.n_columns, k, 0)
        return 0

    cdef int moments(self, Matrix theta, double blend, Matrix out) except -1 nogil:
        """The sums of v x, and below them those of v x^2, which are the loss's diagonal."""
        cdef Sum job = question(MOMENTS, theta, None)
        cdef Totals totals
        job.blend = blend
        out.zeros(2 * theta.view.n_rows, theta.view.n_columns, theta.view.is_float32)
        self.ask(job, out, &totals)
        return self.add_to_moments(out)

    cdef int hessian(
        self, Matrix theta, Recipe recipe, Matrix importance, Blocks out
    ) except -1 nogil:
        """The loss's Hessian on the members of `out`. A sample needs each one's `importance`."""
        cdef Sum job = question(GRAMS, theta, importance)
        job.blend, job.cutoff = recipe.blend, recipe.cutoff
        if not recipe.rate:
            job.move.n_rows = 0
        job.terms = Terms(
            self.shape.n_vectors, out.subset.starts.at, out.subset.rows.at, recipe.by_pair,
            recipe.rate or EVERY_TERM, recipe.phase, recipe.terms / self.shape.n_rows,
        )
        out.lay_out(recipe.is_coupled, theta.view.is_float32)
        if not out.subset.count:
            return 0
        self.counters.hessians += 1
        self.counters.cost += recipe.terms + recipe.algebra
        cdef bint is_crossed = out.is_coupled and self.shape.n_vectors > 1 and not recipe.by_pair
        if is_crossed:
            self.add_cross_gram(job, out)
        if not (is_crossed and out.subset.is_uniform()):
            self.add_grams(job, out)
        self.add_to_hessian(out)
        return mirror(out)

    cdef int add_grams(self, Sum job, Blocks out) except -1 nogil:
        cdef size n_vectors = self.shape.n_vectors, n_values = 0, order, k
        cdef Totals totals
        for k in range(n_vectors):
            order = job.terms.starts[k + 1] - job.terms.starts[k]
            n_values += order * order
        if job.terms.by_pair or out.subset.is_uniform():
            order = out.subset.used_rows.length
            self.list_starts.fill(2, 0)
            self.list_starts.at[1] = order
            job.terms.n_lists, job.terms.starts = 1, self.list_starts.at
            job.terms.columns = out.subset.used_rows.at
        if out.count == n_vectors:  # the sums are the blocks
            return self.ask(job, out.values, &totals)
        if job.terms.by_pair:
            n_values = n_vectors * (n_vectors - 1) // 2 * order * order
        self.sums.zeros(n_values, 1, job.theta.is_float32)
        self.ask(job, self.sums, &totals)
        return assemble(out, self.sums, PAIR_GRAMS if job.terms.by_pair else CLASS_GRAMS)

    cdef int add_cross_gram(self, Sum job, Blocks out) except -1 nogil:
        cdef Totals totals
        job.kind = CROSS_GRAM
        self.sums.zeros_like(out.values)
        self.ask(job, self.sums, &totals)
        return assemble(out, self.sums, BETWEEN_CLASSES)

    cdef int measure(self, Sketch sketch) except -1 nogil:
        """Prepare a sketch for these rows, unless that has been done."""
        cdef Rows rows
        self.reducer.lend_rows(&rows)
        return 0 if sketch.lengths.length else sketch.measure(rows, self.penalty.ridge)

    cdef int sketch(self, Matrix theta, Recipe recipe, Sketch out) except -1 nogil:
        """The loss's Hessian as a sample of about `recipe.rate` entries."""
        cdef Rows rows
        cdef Sum job = question(GRAMS, theta, None)
        if not theta.view.is_float32:
            self.narrow_theta.convert(theta, True)
            job.theta = self.narrow_theta.view
        job.blend, job.terms.phase = recipe.blend, recipe.phase
        self.counters.hessians += 1
        self.counters.cost += cost_of_pass(self.shape)
        self.reducer.lend_rows(&rows)
        return out.draw(&job, rows, <size>recipe.rate)

    cdef int hessian_product(
        self, Matrix theta, Matrix move, Matrix out, double cutoff
    ) except -1 nogil:
        """The loss's Hessian at a float64 theta, times a move. A move of one row asks for the
        intercepts alone."""
        cdef Sum job = question(PRODUCT, theta, move)
        cdef Totals totals
        job.cutoff = cutoff
        out.zeros_like(move)
        self.ask(job, out, &totals)
        return self.add_to_product(move, out)

    cdef int magnitudes(self, Matrix theta, Matrix out) except -1 nogil:
        """The sums of the sizes of the terms in the loss's gradient, for a float64 theta."""
        cdef Totals totals
        out.zeros_like(theta)
        return self.ask(question(MAGNITUDES, theta, None), out, &totals)

    cdef int margins(self, Matrix move, Margins *out) except -1 nogil:
        """What a move does to the margins of the rows."""
        cdef Totals totals
        self.sums.zeros(0, 1, False)
        self.ask(question(MARGINS, move, move), self.sums, &totals)
        out[0] = Margins(totals.value, totals.decrease, totals.increase)
        return 0

    cdef int ask(self, Sum job, Matrix zeros, Totals *totals_out) except -1 nogil:
        self.counters.passes += 1
        self.counters.cost += cost_of_pass(self.shape)
        totals_out[0] = Totals(zeros.view, 0, 0, 0)
        return self.reducer.reduce(&job, totals_out)

    cdef int add_to_moments(self, Matrix moments) except -1 nogil:
        return 0

    cdef int add_to_hessian(self, Blocks blocks) except -1 nogil:
        return 0

    cdef int add_to_product(self, Matrix move, Matrix out) except -1 nogil:
        return 0


cdef Sum question(Kind kind, Matrix theta, Matrix move) noexcept nogil:
    cdef Sum job
    memset(&job, 0, sizeof(Sum))
    job.kind, job.theta, job.cutoff = kind, theta.view, -INFINITY
    if move is not None:
        job.move = move.view
    return job
