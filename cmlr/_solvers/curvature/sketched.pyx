"""Newton's equations on a sketch of the Hessian, by conjugate gradients (Nocedal and Wright,
algorithm 7.1), with the centred diagonal of `diagonal.pyx` as their preconditioner.

The matrices here are float32 and transposed, so that each class has a row that stays in cache while
its entries go by. Only the scores of the entries couple the classes.
"""
cimport cython
from libc.float cimport FLT_EPSILON
from libc.math cimport INFINITY

from ..._loss.costs cimport Recipe, cost_of_entry
from ..._loss.sketch cimport Walk, next_rows
from ..._runtime cimport blas, kernels
from ..._runtime.arena cimport take, take_zeros
from ..._runtime.kernels cimport least_curvature
from ..._runtime.matrix cimport address, row_bytes, sum_of
from ..._runtime.pool cimport Piece, count_pieces

cdef size MAX_ITERATIONS = 40  # they cost several new sketches, which would do more
cdef double DAMPING = 0.6  # in entries that were left to chance, each of which weighs 1 / rate
cdef double FORCING = 0.4  # of the mean gain: an iteration that gains less is the last (Nash, 2000)
# A few rows make up the whole diagonal of a rare column, and bend it along themselves alone. So
# only this share of it counts (Hsia, Chiang and Lin, 2018).
cdef double SPARSE_TRUST = 0.02
cdef double STIFFEST = 1e8  # a column's variance over its ridge; above this, float32 is too coarse


@cython.final
cdef class SketchedSystem(ConjugateGradients):
    """Its `ridges` are the penalty's, plus damping for the entries that the sample left out."""

    def __init__(self, Objective objective):
        pool = objective.pool
        self.objective, self.sketch = objective, Sketch(pool)
        self.solution, self.residual, self.search = Matrix(pool), Matrix(pool), Matrix(pool)
        self.inverse, self.mean, self.ridges = Matrix(pool), Matrix(pool), Matrix(pool)
        self.scores, self.group_means = Vector(), Vector()

    cpdef bint suits(self) except -1 nogil:
        """Ask before each `rebuild`. Stiff columns are better served by a block, unless most are
        so and the rows are few: then the classes are nearly separable, and few terms matter."""
        cdef size d = self.objective.shape.n_columns, n_stiff = 0, j
        self.objective.measure(self.sketch)
        for j in range(d):
            n_stiff += self.sketch.variances.at[j] > STIFFEST * self.objective.penalty.ridge.at[j]
        cdef bint has_few_rows = self.objective.shape.n_rows < d * self.objective.shape.n_vectors
        return not n_stiff or (has_few_rows and n_stiff > d // 4)

    cpdef int rebuild(self, Matrix theta, size count, double blend, double phase) except -1 nogil:
        """From about `count` entries."""
        self.objective.sketch(
            theta, Recipe(True, False, count, phase, blend, 0, 0, 0, 0), self.sketch
        )
        cdef double damping = DAMPING / self.sketch.rate, ridge
        cdef size j
        self.ridges.zeros(1, theta.view.n_rows, True)
        for j in range(self.objective.shape.n_columns):
            ridge = self.sketch.positive_ridge(j, self.objective.penalty.ridge)
            self.ridges.set(0, j, ridge + damping * self.sketch.units.at[j])
        self.inverse.zeros(theta.view.n_columns, theta.view.n_rows, True)
        self.mean.zeros_like(self.inverse)
        self.scores.resize(self.sketch.count)
        self.by_classes(invert_piece)
        return 0

    cpdef int solve(self, Matrix x, Matrix out) except -1 nogil:
        """Roughly, so the result is not linear in x."""
        self.residual.transpose(x, True)
        self.solution.zeros_like(self.residual)
        self.search.zeros_like(self.residual)
        self.iterate(MAX_ITERATIONS, 0)
        return out.transpose(self.solution, x.view.is_float32)

    cdef double advance(self, double length) except? -1 nogil:
        self.length = length
        return self.by_classes(advance_piece)

    cdef double aim(self, double turn) except? -1 nogil:
        self.turn = turn
        return self.by_classes(aim_piece) + self.couple()

    cdef bint finishes(self, double length, double gain) except -1 nogil:
        if length < INFINITY and self.n_iterations * gain <= FORCING * self.gain:
            self.solution.set_sum(self.solution, length, self.search)
            return True
        return length == INFINITY

    cdef double intercept_inverse(self, size k) noexcept nogil:
        """Of its curvature, with the slopes held."""
        return row(self.inverse, k)[self.objective.shape.n_columns]

    cdef void discard(self) noexcept nogil:
        """Free the memory of all that `solve` makes."""
        self.solution.discard()
        self.residual.discard()
        self.search.discard()

    cdef double couple(self) except? -1 nogil:
        """Turn the entries' scores into their residuals. Return the curvature that they add."""
        cdef double *scores = self.scores.at
        cdef double curvature = 0, apart
        cdef size e
        self.group_means.fill(self.sketch.n_groups, 0)
        cdef double *means = self.group_means.at
        for e in range(self.sketch.count):
            means[self.sketch.groups.at[e]] += self.sketch.shares.at[e] * scores[e]
        for e in range(self.sketch.count):
            apart = scores[e] - means[self.sketch.groups.at[e]]
            scores[e] = self.sketch.weights.at[e] * apart
            curvature += scores[e] * apart
        return curvature

    cdef double by_classes(self, Task task) except? -1 nogil:
        cdef size n = self.inverse.view.n_rows
        cdef double work = self.sketch.count * cost_of_entry(self.objective.shape)
        work += n * self.objective.shape.n_columns
        return self.objective.pool.run(task, <void *>self, n, count_pieces(n, work, 0))

    cdef void invert_diagonal(self, size k, Arena *arena) noexcept nogil:
        cdef size d = self.objective.shape.n_columns, j
        cdef float *mean = row(self.mean, k)
        cdef float *inverse = row(self.inverse, k)
        cdef const float *ridge = row(self.ridges, 0)
        cdef float total = self.sketch.add_moments(k, mean, inverse, arena), centred
        total = max(total, self.sketch.totals.at[k]) + least_curvature(True)
        cdef float trust = SPARSE_TRUST if self.objective.shape.is_sparse else 1
        cdef float per_total = (self.objective.shape.order > d) / total
        for j in range(d):
            centred = max(inverse[j] - mean[j] * mean[j] * per_total, FLT_EPSILON * inverse[j])
            inverse[j] = 1 / (trust * centred + ridge[j])
            mean[j] *= per_total
        inverse[d] = per_total

    cdef double precondition(self, size k, float *out) noexcept nogil:
        """A class's residual. Return its product with the result."""
        cdef size d = self.objective.shape.n_columns, j
        cdef const float *residual = row(self.residual, k)
        cdef const float *inverse = row(self.inverse, k)
        cdef const float *mean = row(self.mean, k)
        cdef float by_intercept = residual[d]
        for j in range(d + 1):
            out[j] = inverse[j] * (residual[j] - mean[j] * by_intercept)
        out[d] -= <float>blas.dot(d, mean, out)
        return blas.dot(d + 1, residual, out)

    cdef double aim_class(self, size k, Arena *arena) noexcept nogil:
        """Turn a class's search direction, and score its entries. Return the ridges' curvature."""
        cdef size d = self.objective.shape.n_columns, first = self.sketch.starts.at[k], j
        cdef size count = self.sketch.starts.at[k + 1] - first
        cdef float *scratch = <float *>take(arena, row_bytes(self.search.view))
        cdef float *scores = <float *>take_zeros(arena, count * sizeof(float))
        cdef float *search = row(self.search, k)
        cdef float turn = self.turn
        if arena.is_exhausted:
            return 0
        self.precondition(k, scratch)
        for j in range(d + 1):
            search[j] = scratch[j] + turn * search[j]
        cdef Walk walk = self.sketch.walk(k, arena)
        while next_rows(&walk):
            kernels.add_row_dots(
                self.objective.pool.target, walk.rows, walk.values, search, scores + walk.first
            )
        for j in range(count):
            self.scores.at[first + j] = <double>scores[j] + search[d]
        self.regularise(k, search, scratch)
        return blas.dot(d + 1, search, scratch)

    cdef double advance_class(self, size k, Arena *arena) noexcept nogil:
        """Move a class by `length`. Return its residual's square in the preconditioner's norm."""
        cdef size d = self.objective.shape.n_columns, first = self.sketch.starts.at[k], e
        cdef size count = self.sketch.starts.at[k + 1] - first
        cdef float *product = <float *>take(arena, row_bytes(self.search.view))
        cdef float *residuals = <float *>take(arena, count * sizeof(float))
        cdef Walk walk
        if arena.is_exhausted:
            return 0
        if self.length:
            for e in range(count):
                residuals[e] = <float>self.scores.at[first + e]
            self.regularise(k, row(self.search, k), product)
            walk = self.sketch.walk(k, arena)
            while next_rows(&walk):
                kernels.add_row_multiples(
                    self.objective.pool.target, walk.rows, walk.values, residuals + walk.first,
                    product,
                )
            product[d] += sum_of(count, residuals)
            blas.add_multiple(d + 1, <float>self.length, row(self.search, k), row(self.solution, k))
            blas.add_multiple(d + 1, <float>-self.length, product, row(self.residual, k))
        return self.precondition(k, product)

    cdef void regularise(self, size k, const float *x, float *out) noexcept nogil:
        """A class's part of the product that is not in the entries."""
        cdef size d = self.objective.shape.n_columns, j
        cdef const float *ridge = row(self.ridges, 0)
        for j in range(d):
            out[j] = ridge[j] * x[j]
        out[d] = <float>self.sketch.shortfalls.at[k] * x[d]


cdef inline float *row(Matrix matrix, size k) noexcept nogil:
    return <float *>address(matrix.view, k)


cdef double invert_piece(void *context, Piece piece) noexcept nogil:
    cdef size k
    for k in range(piece.start, piece.stop):
        piece.arena.n_taken = 0
        (<SketchedSystem>context).invert_diagonal(k, piece.arena)
    return 0


cdef double aim_piece(void *context, Piece piece) noexcept nogil:
    cdef double total = 0
    cdef size k
    for k in range(piece.start, piece.stop):
        piece.arena.n_taken = 0
        total += (<SketchedSystem>context).aim_class(k, piece.arena)
    return total


cdef double advance_piece(void *context, Piece piece) noexcept nogil:
    cdef double total = 0
    cdef size k
    for k in range(piece.start, piece.stop):
        piece.arena.n_taken = 0
        total += (<SketchedSystem>context).advance_class(k, piece.arena)
    return total
