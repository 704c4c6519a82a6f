"""Sums over sparse rows in memory, from a copy that is ordered by columns.

A selection of columns then costs no copy, and a coefficient at zero costs nothing in the scores.
Coordinate descent needs this order too.
"""
import numpy as np

cimport cython
from libc.string cimport memcmp, memcpy, memset

from .._data.storage cimport Reader, advance, open_reader, row_start, view_of
from .._runtime cimport kernels
from .._runtime.kernels cimport cmlr_pattern, cmlr_rows, target_for
from .._runtime.matrix cimport address, row_bytes
from .._runtime.pool cimport Piece, count_pieces
from .sums cimport add_up, pass_cost
from .sweep cimport DUAL, GRADIENT, Sum, Totals, rows_of

from .._data.design import Design as Features
from .._data.storage import Dense


@cython.final
cdef class ByColumns(Reducer):
    """It answers float64 gradients and dual points, and leaves the other sums to `by_rows`.

    It keeps the `scores` of the last `theta`, and the `residuals` w (p - t) of the last gradient.
    """

    def __init__(self, Reducer by_rows, batch):
        Reducer.__init__(
            self, by_rows.pool, by_rows.n_rows, by_rows.n_columns, by_rows.n_classes,
            by_rows.row_length, True,
        )
        self.by_rows, self.lends_columns = by_rows, True
        self.batch = batch._replace(design=Features.of(Dense(np.empty((self.n_rows, 0)))))
        self.rows = rows_of(self.batch, self.n_classes)
        self.starts, self.indices, self.values = Buffer(), Indices(), Vector()
        self.theta, self.scores, self.changes = [Matrix(self.pool) for _ in range(3)]
        self.residuals, self.spare = Matrix(self.pool), Matrix(self.pool)
        cdef Design design = view_of(batch.design)
        with nogil:
            self.transpose(design)

    cdef int transpose(self, Design design) except -1 nogil:
        """A counting sort, in which `starts` runs one place ahead until the second pass."""
        cdef size j
        self.starts.reserve((self.n_columns + 2) * sizeof(int64_t), 0)
        cdef int64_t *starts = <int64_t *>self.starts.memory.data
        memset(starts, 0, (self.n_columns + 2) * sizeof(int64_t))
        cdef Sorting job = Sorting(design, self.pool.target, starts + 2, NULL, NULL)
        self.pool.run(sort_piece, &job, 1, 1)
        for j in range(self.n_columns):
            starts[j + 2] += starts[j + 1]
        self.indices.fill(starts[self.n_columns + 1], 0)
        self.values.resize(self.indices.length)
        job = Sorting(design, self.pool.target, starts + 1, self.indices.at, self.values.at)
        self.pool.run(sort_piece, &job, 1, 1)
        return 0

    cdef int select(self, Indices columns) except -1 nogil:
        cdef size n_stored = 0, j
        Reducer.select(self, columns)
        for j in range(columns.length):
            n_stored += self.column(j).count
        self.row_length = <double>n_stored / self.n_rows
        self.has_selected_rows = self.theta.view.n_rows = 0
        return 0

    cdef bint is_at(self, View theta) noexcept nogil:
        return self.theta.view.n_rows == theta.n_rows and not memcmp(
            self.theta.view.data, theta.data, theta.n_rows * row_bytes(theta)
        )

    cdef bint has_residuals_at(self, View theta) noexcept nogil:
        return self.residuals.view.n_rows and self.is_at(theta)

    cdef int reduce(self, const Sum *job, Totals *totals) except -1 nogil:
        if job.kind != GRADIENT and job.kind != DUAL:
            if not self.has_selected_rows:
                self.by_rows.select(self.columns)
                self.has_selected_rows = True
            return self.by_rows.reduce(job, totals)
        cdef size n_vectors = job.theta.n_columns
        if not self.is_at(job.theta):
            self.multiply(job.theta, self.scores)
            self.theta.resize(job.theta.n_rows, n_vectors, False)
            memcpy(self.theta.view.data, job.theta.data, job.theta.n_rows * row_bytes(job.theta))
            self.residuals.view.n_rows = 0
        self.rows.scores = self.rows.changes = self.scores.view
        if job.kind == DUAL:
            self.multiply(job.move, self.changes)
            self.spare.resize(self.n_rows, n_vectors, False)
            self.rows.changes, self.rows.residuals = self.changes.view, self.spare.view
        else:
            self.residuals.resize(self.n_rows, n_vectors, False)
            self.rows.residuals = self.residuals.view
        cdef Sum of_rows = job[0]
        self.product, self.is_whole, of_rows.is_unselected = totals.matrix, job.is_unselected, False
        totals.matrix.data, totals.matrix.n_rows = address(self.product, self.product.n_rows - 1), 1
        add_up(&of_rows, self.rows, self.pool, totals)
        totals.matrix = self.product
        cdef double length = self.row_length
        if self.is_whole:
            length = <double>self.values.length / self.n_rows
        cdef double work = pass_cost(self.n_rows, length, True, n_vectors)
        cdef size count = self.product.n_rows - 1
        self.pool.run(gradient_piece, <void *>self, count, count_pieces(count, work, 0))
        return 0

    cdef int multiply(self, View theta, Matrix out) except -1 nogil:
        """out (n_vectors, n_rows) = ([x, 1] theta)'. A lone row of theta is the intercepts'."""
        out.resize(theta.n_columns, self.n_rows, False)
        self.factor, self.product = theta, out.view
        cdef double work = self.n_rows * (theta.n_columns + self.row_length)
        self.pool.run(
            scores_piece, <void *>self, theta.n_columns, count_pieces(theta.n_columns, work, 0)
        )
        return 0


cdef struct Sorting:
    Design design
    kernels.Target *target
    int64_t *ends
    int32_t *rows_out  # or NULL, to count
    double *values_out


cdef double sort_piece(void *context, Piece piece) noexcept nogil:
    cdef Sorting *job = <Sorting *>context
    cdef Reader reader = open_reader(job.design, job.target, False, piece.arena, 0, 1)
    cdef int64_t *end
    cdef size i, s
    while advance(&reader):
        for i in range(reader.n_rows):
            for s in range(row_start(&reader.tile, i), row_start(&reader.tile, i + 1)):
                end = &job.ends[reader.tile.pattern.indices[s]]
                if job.rows_out:
                    job.rows_out[end[0]] = <int32_t>(reader.first_row + i)
                    job.values_out[end[0]] = (<const double *>reader.tile.values)[s]
                end[0] += 1
    return 0


cdef double scores_piece(void *context, Piece piece) noexcept nogil:
    cdef View theta = (<ByColumns>context).factor, product = (<ByColumns>context).product
    cdef double *out
    cdef double coefficient
    cdef size i, j, k
    for k in range(piece.start, piece.stop):
        out = <double *>address(product, k)
        coefficient = (<double *>address(theta, theta.n_rows - 1))[k]
        for i in range(product.width):
            out[i] = coefficient
        for j in range(theta.n_rows - 1):
            coefficient = (<double *>address(theta, j))[k]
            if coefficient:
                add_column((<ByColumns>context).column(j), coefficient, out, 1)
    return 0


cdef double gradient_piece(void *context, Piece piece) noexcept nogil:
    add_gradients(<ByColumns>context, piece.start, piece.stop)
    return 0


cdef inline void add_gradients(ByColumns own, size start, size stop) noexcept nogil:
    cdef const int64_t *starts = <int64_t *>own.starts.memory.data
    cdef const double *residuals = <double *>own.rows.residuals.data
    cdef kernels.Target *target = target_for(own.pool.target, own.product.n_columns, False)
    cdef size count = stop - start if own.is_whole else 1, j
    cdef const int64_t *ends
    cdef cmlr_pattern pattern
    cdef double *out
    j = start
    while j < stop:
        ends = &starts[j if own.is_whole else own.columns.at[j]]
        out = <double *>address(own.product, j)
        pattern = cmlr_pattern(count, ends, own.indices.at + ends[0])
        if own.product.width == 1:
            kernels.add_row_dots(
                own.pool.target, cmlr_rows(pattern, own.n_rows, NULL), own.values.at + ends[0],
                residuals, out,
            )
        else:
            kernels.add_sparse_product(
                target, pattern, own.values.at + ends[0], own.product.width, residuals, out
            )
        j += count
