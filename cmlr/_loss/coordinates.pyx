"""The Hessian H of the loss and the ridge on some coefficients, read from sparse columns.

For a step d, let z = [x, 1] d be the change of the scores. The loss's entry of H d for column j and
class k is then

    sum_i x_ij v_ik e_ik,    v_ik = w_i p_ik (1 - p_ik)

where e_ik is z_ik less the mean of the other classes' z, weighted by their probabilities. So within
one class, reading or changing a coefficient touches only the values that its column stores.
"""
cimport cython
from libc.float cimport DBL_EPSILON
from libc.string cimport memset

from .._runtime.arena cimport take
from .._runtime.kernels cimport least_curvature
from .._runtime.matrix cimport sum_of
from .._runtime.pool cimport Piece, count_pieces
from .by_columns cimport Column, add_column, dot_column

cdef double LEAST_REST = 1e-10  # of a row's probability; with less, v is too small to matter


@cython.final
cdef class ColumnHessian:
    """Each member has its column's `mean` under the weights v, and its `curvature` once centred.

    `proba` and `change`, which is z, have a row for each vector. `n_touched` counts the work.
    """

    def __init__(self, ByColumns columns, CoefficientSubset subset):
        self.columns, self.subset = columns, subset
        self.proba, self.change = Matrix(columns.pool), Matrix(columns.pool)
        self.mean, self.curvature, self.mean_change = Vector(), Vector(), Vector()
        self.pairs, self.others = Vector(), Vector()

    cdef int rebuild(self, double blend, Vector ridge) except -1 nogil:
        """At the reducer's last gradient, with d at zero. See `hessian.pyx` for the `blend`."""
        cdef size n = self.columns.n_rows, n_classes = self.columns.n_classes, member, i, k
        cdef size skipped = n_classes - self.subset.n_vectors
        cdef const double *weight = self.columns.rows.weight
        cdef double *p
        self.proba.transpose(self.columns.residuals, False)
        for k in range(skipped, n_classes):
            p = self.proba.row(k - skipped)
            for i in range(n):
                p[i] *= (1 - blend) / weight[i]
            if self.columns.rows.codes:
                for i in range(n):
                    p[i] += self.columns.rows.codes[i] == k
            else:
                for i in range(n):
                    p[i] += self.columns.rows.shares[i * n_classes + k]
        self.n_stored, self.ridge = 0, ridge.at
        for member in range(self.subset.count):
            if self.subset.rows.at[member] < self.columns.columns.length:
                self.n_stored += self.columns.column(self.subset.rows.at[member]).count
        self.change.zeros(self.subset.n_vectors, n, False)
        self.mean_change.fill(n, 0)
        self.pairs.resize(2 * n)
        self.others.fill(n, 0)
        self.mean.fill(self.subset.count, 0)
        self.curvature.resize(self.subset.count)
        return self.by_vectors(measure_piece)

    cdef int multiply(self, Vector x, Vector out) except -1 nogil:
        """Make x the step d. Write H d."""
        cdef size n = self.columns.n_rows, i, k
        cdef double *mean = self.mean_change.at
        cdef const double *p
        cdef const double *z
        out.fill(x.length, 0)
        self.factor, self.out = x.at, out.at
        self.by_vectors(scatter_piece)
        memset(mean, 0, n * sizeof(double))
        for k in range(self.subset.n_vectors):
            p, z = self.proba.row(k), self.change.row(k)
            for i in range(n):
                mean[i] += p[i] * z[i]
        return self.by_vectors(gather_piece)

    cdef double open(self, size k) noexcept nogil:
        """Fill `pairs` with a vector's v and e, to move it a member at a time. Return the sum of
        v e, which is its intercept's entry of H d."""
        cdef const double *weight = self.columns.rows.weight
        cdef const double *p = self.proba.row(k)
        cdef const double *z = self.change.row(k)
        cdef const double *mean = self.mean_change.at
        cdef double *others = self.others.at
        cdef double *pairs = self.pairs.at
        cdef double pull = 0
        cdef size i
        if self.subset.n_vectors > 1:
            for i in range(self.columns.n_rows):
                others[i] = (mean[i] - p[i] * z[i]) / max(1 - p[i], LEAST_REST)
        for i in range(self.columns.n_rows):
            pairs[2 * i], pairs[2 * i + 1] = weight[i] * p[i] * (1 - p[i]), z[i] - others[i]
            pull += pairs[2 * i] * pairs[2 * i + 1]
        self.n_touched += 2 * self.columns.n_rows
        return pull

    cdef double product(self, size member, double moved) noexcept nogil:
        """The entry of H d for a member of the open vector, whose own entry of d is `moved`."""
        cdef Column column = self.columns.column(self.subset.rows.at[member])
        cdef const double *pair
        cdef double[4] sums = [0, 0, 0, 0]  # apart, to hide the latency of an addition
        cdef size s, lane
        for s in range(column.count // 4):
            for lane in range(4):
                pair = self.pairs.at + 2 * column.rows[4 * s + lane]
                sums[lane] += column.values[4 * s + lane] * pair[0] * pair[1]
        for s in range(column.count - column.count % 4, column.count):
            pair = self.pairs.at + 2 * column.rows[s]
            sums[0] += column.values[s] * pair[0] * pair[1]
        self.n_touched += 2 * column.count
        sums[0] += self.ridge[self.subset.rows.at[member]] * moved
        return (sums[0] + sums[1]) + (sums[2] + sums[3])

    cdef void move(self, size member, double amount) noexcept nogil:
        add_column(self.columns.column(self.subset.rows.at[member]), amount, self.pairs.at + 1, 2)

    cdef void close(self, size k, double shift) noexcept nogil:
        """With a last `shift` of the vector's intercept."""
        cdef const double *p = self.proba.row(k)
        cdef const double *pairs = self.pairs.at
        cdef const double *others = self.others.at
        cdef double *z = self.change.row(k)
        cdef double *mean = self.mean_change.at
        cdef double moved
        cdef size i
        for i in range(self.columns.n_rows):
            moved = pairs[2 * i + 1] + others[i] + shift - z[i]
            z[i], mean[i] = z[i] + moved, mean[i] + p[i] * moved

    cdef int by_vectors(self, Task task) except -1 nogil:
        cdef size count = self.subset.n_vectors
        cdef double work = self.n_stored + count * self.columns.n_rows
        self.columns.pool.run(task, <void *>self, count, count_pieces(count, work, 0))
        self.n_touched += work
        return self.columns.pool.poll()

    cdef void measure(self, size k, double *v) noexcept nogil:
        cdef const double *weight = self.columns.rows.weight
        cdef const double *p = self.proba.row(k)
        cdef size last = self.intercept(k), member, i
        cdef double first, second, term
        cdef Column column
        for i in range(self.columns.n_rows):
            v[i] = weight[i] * p[i] * (1 - p[i])
        cdef double total = sum_of(self.columns.n_rows, v) + least_curvature(False)
        cdef bint is_centred = last < self.subset.starts.at[k + 1]
        if is_centred:
            self.curvature.at[last] = total
        for member in range(self.subset.starts.at[k], last):
            column, first, second = self.columns.column(self.subset.rows.at[member]), 0, 0
            for i in range(column.count):
                term = column.values[i] * v[column.rows[i]]
                first, second = first + term, second + term * column.values[i]
            self.mean.at[member] = is_centred * first / total
            second = max(second - first * self.mean.at[member], 100 * DBL_EPSILON * second)
            second += self.ridge[self.subset.rows.at[member]]
            self.curvature.at[member] = second + least_curvature(False)

    cdef void scatter(self, size k) noexcept nogil:
        cdef size last = self.intercept(k), member, i
        cdef double shift = self.factor[last] if last < self.subset.starts.at[k + 1] else 0
        cdef double *z = self.change.row(k)
        for i in range(self.columns.n_rows):
            z[i] = shift
        for member in range(self.subset.starts.at[k], last):
            if self.factor[member]:
                add_column(
                    self.columns.column(self.subset.rows.at[member]), self.factor[member], z, 1
                )

    cdef void gather(self, size k, double *u) noexcept nogil:
        cdef const double *weight = self.columns.rows.weight
        cdef const double *p = self.proba.row(k)
        cdef const double *z = self.change.row(k)
        cdef const double *mean = self.mean_change.at
        cdef size last = self.intercept(k), member, i, j
        for i in range(self.columns.n_rows):
            u[i] = weight[i] * p[i] * (z[i] - mean[i])
        if last < self.subset.starts.at[k + 1]:
            self.out[last] = sum_of(self.columns.n_rows, u)
        for member in range(self.subset.starts.at[k], last):
            j = self.subset.rows.at[member]
            self.out[member] = dot_column(self.columns.column(j), u)
            self.out[member] += self.ridge[j] * self.factor[member]


cdef inline double *per_row(void *hessian, Piece piece) noexcept nogil:
    return <double *>take(piece.arena, (<ColumnHessian>hessian).columns.n_rows * sizeof(double))


cdef double measure_piece(void *context, Piece piece) noexcept nogil:
    cdef double *scratch = per_row(context, piece)
    cdef size k
    if scratch:
        for k in range(piece.start, piece.stop):
            (<ColumnHessian>context).measure(k, scratch)
    return 0


cdef double scatter_piece(void *context, Piece piece) noexcept nogil:
    cdef size k
    for k in range(piece.start, piece.stop):
        (<ColumnHessian>context).scatter(k)
    return 0


cdef double gather_piece(void *context, Piece piece) noexcept nogil:
    cdef double *scratch = per_row(context, piece)
    cdef size k
    if scratch:
        for k in range(piece.start, piece.stop):
            (<ColumnHessian>context).gather(k, scratch)
    return 0
