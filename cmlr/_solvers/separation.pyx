"""Separation: a direction of unpenalised coefficients that helps some rows and harms none.

The objective then falls for ever (Albert and Anderson, 1984). The solver goes on until every class
of every row is either ruled out, or keeps most of its probability at the dual point. A separating
direction cannot touch the second kind, so it lies in the null space of their Hessian. The
coefficients have grown along it, so their projection on that space is tried on the rows.
"""
cimport cython
from libc.math cimport INFINITY

from .._loss.duality cimport DEEP
from .._runtime.kernels cimport size
from .._loss.costs cimport MAX_ORDER, cheapest_recipe, exact_recipe

cdef double FLAT = 1e-12  # a direction with less than this share of its columns' curvature has none
cdef size PROJECTIONS = 4  # each shrinks the other directions by FLAT over their share
cdef double LEAST_GAIN = 0.1  # in a margin; a direction that moves none so far is only noise
cdef double CLEAN = 1e-5  # the harm to a margin that rounding explains, as a share of the gain
cdef double ROUGHLY_CLEAN = 0.1  # the same for a move that is not projected

cdef enum Verdict:
    NONE, UNCLEAR, FOUND


@cython.final
cdef class Separation:
    """The `anchor` is where the fit first seemed done. The moves since then are suspect too."""

    def __init__(self, Objective objective):
        self.objective, self.dense = objective, DenseHessian(objective)
        self.anchor, self.direction = Matrix(objective.pool), Matrix(objective.pool)
        self.origin, self.moments = Matrix(objective.pool), Matrix(objective.pool)
        self.values, self.product = Vector(), Vector()

    cdef void start(self) noexcept nogil:
        self.is_possible = self.objective.memory is None and self.objective.penalty.count_free()
        self.has_anchor = False

    cdef int note(self, Point point) except -1 nogil:
        if self.is_possible and not self.has_anchor:
            self.anchor.convert(point.theta, False)
            self.has_anchor = True
        return 0

    cdef bint is_found(self, Point point) except -1 nogil:
        """At a float64 point. If so, `direction` separates."""
        cdef Margins margins
        cdef size j
        if not self.is_possible:
            return False
        self.note(point)
        self.origin.zeros_like(point.theta)
        self.direction.copy(point.theta)
        self.measure(self.origin, -INFINITY, &margins)
        if margins.gain > LEAST_GAIN and not margins.harm:
            return True
        self.dense.subset.clear(point.theta.view.n_columns)
        for j in range(self.objective.shape.order):
            if self.objective.penalty.is_free(j):
                self.dense.add_active(point.theta, j)
        self.dense.subset.finish()
        cdef size count = self.dense.subset.count
        if count > MAX_ORDER:
            self.direction.set_sum(point.theta, -1, self.anchor)
            self.measure(self.anchor, 2 * DEEP, &margins)
            return margins.gain > 1 and margins.harm < ROUGHLY_CLEAN * margins.gain
        # A sample's null space holds the true one, so most often a sample settles the question.
        cdef Recipe recipe = cheapest_recipe(self.objective.shape, count, True)
        cdef int verdict = self.search_null_space(point, recipe)
        if verdict == UNCLEAR and recipe.rate:
            verdict = self.search_null_space(point, exact_recipe(self.objective.shape, count, True))
        return verdict == FOUND

    cdef int search_null_space(self, Point point, Recipe recipe) except -1 nogil:
        cdef Margins margins
        cdef int verdict = NONE, from_anchor
        recipe.cutoff = DEEP
        if recipe.rate:
            self.objective.moments(point.theta, 0, self.moments)
        self.dense.build(point.theta, recipe, self.moments)
        self.dense.damp_for(FLAT)
        self.dense.factorise_face(point.theta)
        for from_anchor in range(2):
            self.direction.set_sum(point.theta, -from_anchor, self.anchor)
            self.project()
            self.measure(self.origin, -INFINITY, &margins)
            if margins.gain > LEAST_GAIN and margins.harm < CLEAN * max(margins.gain, -DEEP):
                return FOUND
            if max(margins.gain, margins.harm) < LEAST_GAIN:
                break
            verdict = UNCLEAR
        return verdict

    cdef int project(self) except -1 nogil:
        """Take from the direction all that the damped Hessian can see."""
        cdef size _
        self.dense.subset.gather(self.direction, self.values)
        for _ in range(PROJECTIONS):
            self.dense.blocks.multiply(self.values, self.product)
            self.dense.factor.solve(self.product)
            self.values.add(-1, self.product)
        self.direction.zeros_like(self.origin)
        self.dense.subset.scatter(self.values, self.direction)
        return 0

    cdef int measure(self, Matrix start, double cutoff, Margins *out) except -1 nogil:
        """Keep what of the direction can go on for ever at no cost, and find how margins change."""
        cdef size j, k
        for j in range(self.direction.view.n_rows):
            for k in range(self.direction.view.n_columns):
                if not self.objective.penalty.is_open(j, k, self.direction.row(j)[k] > 0):
                    self.direction.row(j)[k] = 0
        return self.objective.margins(start, self.direction, cutoff, out)
