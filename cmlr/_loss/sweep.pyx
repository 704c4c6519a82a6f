"""The walk that every sum shares: tile by tile, from features to scores to probabilities.

Two classes that share one vector of coefficients are `binary`: a row then has a single score, the
second class's, and the first scores zero.
"""
from libc.string cimport memcpy

from .._data.storage cimport advance, all_rows, data_of, open_reader, some_rows, view_of
from .._runtime cimport blas, kernels
from .._runtime.arena cimport take, take_zeros
from .._runtime.kernels cimport item_size, target_for
from .._runtime.matrix cimport address, row_bytes

cdef enum:
    BLAS_HEIGHT = 192  # with fewer rows in a tile, BLAS spends too much of its time on packing
    LEAST_HEIGHT = 48


cdef Rows rows_of(batch, size n_classes) except *:
    """Of a Python `Batch`, which its owner keeps alive."""
    codes, shares = (batch.target, None) if batch.target.ndim == 1 else (None, batch.target)
    cdef Design design = view_of(batch.design)
    cdef View none = View(NULL, 0, 0, 0, False)
    return Rows(
        design, design, n_classes,
        <const int32_t *>data_of(codes, "i4"), <const double *>data_of(shares, "f8"),
        <const double *>data_of(batch.weight, "f8"), <const double *>data_of(batch.offset, "f8"),
        none, none, none,
    )


cdef Rows rows_between(Rows rows, size start, size stop) noexcept nogil:
    rows.design = some_rows(rows.design, start, stop)
    rows.unselected = some_rows(rows.unselected, start, stop)
    rows.weight += start
    if rows.codes:
        rows.codes += start
    else:
        rows.shares += start * rows.n_classes
    if rows.offset:
        rows.offset += start * rows.n_classes
    if rows.residuals.data:
        rows.scores.data = <double *>rows.scores.data + start
        rows.changes.data = <double *>rows.changes.data + start
        rows.residuals.data = address(rows.residuals, start)
    return rows


cdef Sweep open_sweep(Rows rows, const Sum *job, Target *widest, Arena *arena) noexcept nogil:
    cdef Sweep sweep
    cdef View theta = job.theta
    cdef size i
    sweep.rows, sweep.job, sweep.arena = rows, job, arena
    sweep.target = target_for(widest, theta.n_columns, theta.is_float32)
    sweep.n_vectors, sweep.width = theta.n_columns, theta.width
    sweep.is_binary = theta.n_columns < rows.n_classes
    sweep.uses_blas = kernels.cmlr_prefers_blas(theta.width, theta.n_rows * row_bytes(theta))
    sweep.cutoff = max(job.cutoff, kernels.cmlr_sum_cutoff(theta.is_float32))
    sweep.reader = open_reader(
        rows.design, widest, theta.is_float32, arena, theta.width,
        BLAS_HEIGHT if sweep.uses_blas else LEAST_HEIGHT,
    )
    if job.is_unselected:
        sweep.unselected = open_reader(
            rows.unselected, widest, theta.is_float32, arena, theta.width,
            BLAS_HEIGHT if sweep.uses_blas else LEAST_HEIGHT,
        )
    sweep.scores, sweep.proba = per_score(&sweep), per_score(&sweep)
    sweep.weight, sweep.ones = per_row(&sweep), per_row(&sweep)
    sweep.rest, sweep.other = per_row(&sweep), per_row(&sweep)
    if not arena.is_exhausted:
        for i in range(sweep.reader.height):
            if theta.is_float32:
                (<float *>sweep.ones)[i] = 1
            else:
                (<double *>sweep.ones)[i] = 1
    return sweep


cdef void *per_row(Sweep *sweep) noexcept nogil:
    """Scratch with an entry for each row of a tile."""
    return take_zeros(sweep.arena, sweep.reader.height * item_size(sweep.reader.is_float32))


cdef void *per_score(Sweep *sweep) noexcept nogil:
    return take(sweep.arena, sweep.reader.height * row_bytes(sweep.job.theta))


cdef void *per_value(Sweep *sweep) noexcept nogil:
    return take(sweep.arena, sweep.reader.capacity * item_size(sweep.reader.is_float32))


cdef bint next_tile(Sweep *sweep) noexcept nogil:
    """Move on, unless the rows or the memory have run out."""
    return not sweep.arena.is_exhausted and advance(&sweep.reader)


cdef void multiply_tile(Sweep *sweep, const real *values, View b, real *out) noexcept nogil:
    """out (n_rows, width) = [x, 1] b, where x is the tile with these values.

    A lone row of b is the intercept's.
    """
    cdef size n = sweep.reader.n_rows, d = b.n_rows - 1, width = b.width
    cdef const real *slopes = <const real *>b.data
    cdef bint is_theta
    kernels.repeat_row(sweep.target, n, width, <const real *>address(b, d), out)
    if sweep.rows.residuals.data:
        is_theta = b.data == sweep.job.theta.data
        take_given(sweep, sweep.rows.scores if is_theta else sweep.rows.changes, out)
    elif not d:
        return
    elif width == 1:
        kernels.add_row_dots(sweep.reader.target, all_rows(sweep.reader.tile), values, slopes, out)
    elif sweep.reader.tile.pattern.indptr:
        kernels.add_sparse_product(
            sweep.target, sweep.reader.tile.pattern, values, width, slopes, out
        )
    elif sweep.uses_blas:
        blas.add_matrix_product(False, n, d, width, values, slopes, out)
    else:
        kernels.add_product(sweep.target, n, d, width, values, d, 1, slopes, out)


cdef inline void take_given(Sweep *sweep, View given, real *out) noexcept nogil:
    cdef const double *line
    cdef size i, k
    for k in range(sweep.n_vectors):
        line = <const double *>address(given, k) + sweep.reader.first_row
        for i in range(sweep.reader.n_rows):
            out[i * sweep.width + k] = <real>line[i]


cdef void add_column_sums(Sweep *sweep, const real *b, real *c) noexcept nogil:
    """c (width) += 1' b, over the rows of the tile."""
    kernels.add_product(
        sweep.target, 1, sweep.reader.n_rows, sweep.width, <const real *>sweep.ones, 0, 1, b, c
    )


cdef void add_transposed(Sweep *sweep, const real *values, const real *b, real *c) noexcept nogil:
    """c (n_columns + 1, width) += [x, 1]' b, where x is the tile with these values."""
    cdef size n = sweep.reader.n_rows, d = sweep.reader.tile.n_columns, width = sweep.width
    add_column_sums(sweep, b, c + d * width)
    if sweep.rows.residuals.data:
        memcpy(address(sweep.rows.residuals, sweep.reader.first_row), b, n * width * sizeof(real))
    if not d:
        return
    if width == 1:
        kernels.add_row_multiples(sweep.reader.target, all_rows(sweep.reader.tile), values, b, c)
    elif sweep.reader.tile.pattern.indptr:
        kernels.add_sparse_transposed(sweep.target, sweep.reader.tile.pattern, values, width, b, c)
    elif sweep.uses_blas:
        blas.add_matrix_product(True, d, n, width, values, b, c)
    else:
        kernels.add_product(sweep.target, d, n, width, values, 1, d, b, c)


cdef void add_gradient(Sweep *sweep, const real *residual, real *c) noexcept nogil:
    """c += [x, 1]' residual, for the tile's rows and the columns that the job asks for."""
    if not sweep.job.is_unselected:
        add_transposed(sweep, <const real *>sweep.reader.tile.values, residual, c)
        return
    cdef size first = sweep.reader.first_row
    cdef Sweep wide = sweep[0]
    wide.reader = sweep.unselected
    wide.reader.design = some_rows(wide.reader.design, first, first + sweep.reader.n_rows)
    while advance(&wide.reader):
        add_transposed(
            &wide, <const real *>wide.reader.tile.values,
            residual + wide.reader.first_row * wide.width, c,
        )


cdef bint predict(Sweep *sweep, bint is_weighted, real *proba_out) noexcept nogil:
    """Fill in the tile's scores, weights and probabilities. Return False if the scores overflow.

    Scores are less their row's greatest. If binary, they are plain, and nothing `is_weighted`.
    """
    cdef size n = sweep.reader.n_rows, i
    cdef real *scores = <real *>sweep.scores
    cdef real *weight = <real *>sweep.weight
    cdef const double *given = sweep.rows.weight + sweep.reader.first_row
    for i in range(n):
        weight[i] = <real>given[i]
    multiply_tile(sweep, <const real *>sweep.reader.tile.values, sweep.job.theta, scores)
    if sweep.rows.offset:
        add_offsets(sweep, scores)
    if sweep.is_binary:
        kernels.logistic(
            sweep.reader.target, n, scores, sweep.cutoff, proba_out, <real *>sweep.other,
            <real *>sweep.rest,
        )
        return True
    cdef bint is_finite = kernels.subtract_max(
        sweep.target, n, sweep.n_vectors, sweep.width, scores
    )
    kernels.softmax(
        sweep.target, n, sweep.width, scores, weight if is_weighted else <real *>NULL,
        sweep.cutoff, proba_out, <real *>sweep.rest,
    )
    return is_finite


cdef inline void add_offsets(Sweep *sweep, real *scores) noexcept nogil:
    cdef size n_classes = sweep.rows.n_classes, i, k
    cdef const double *offset = sweep.rows.offset + sweep.reader.first_row * n_classes
    for i in range(sweep.reader.n_rows):
        if sweep.is_binary:
            scores[i] += <real>(offset[2 * i + 1] - offset[2 * i])
            continue
        for k in range(n_classes):
            scores[i * sweep.width + k] += <real>offset[i * n_classes + k]
