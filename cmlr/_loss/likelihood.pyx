"""The negative log-likelihood and its gradient.

    loss     = sum_i w_i (log sum_k exp(z_ik) - sum_k t_ik z_ik)
    gradient = sum_i w_i [x_i, 1]' (p_i - t_i)

z  scores    p  softmax(z)    w  row weights
t  targets: class codes, or a matrix whose rows each sum to one

Losses are summed in double even for float32: near the optimum, a float sum hides the decrease.
"""
from libc.math cimport INFINITY, fabs

from .._runtime cimport kernels
from .._runtime.kernels cimport size
from .sweep cimport GRADIENT, add_gradient, next_tile, predict, target_of


cdef void add_likelihood(Sweep *sweep, Totals *totals) noexcept nogil:
    """The loss is the `value`, and not finite if the scores overflow. GRADIENT fills the matrix."""
    if sweep.reader.is_float32:
        add_tiles(sweep, totals, <float *>sweep.proba)
    else:
        add_tiles(sweep, totals, <double *>sweep.proba)


cdef inline void add_tiles(Sweep *sweep, Totals *totals, real *residual) noexcept nogil:
    while next_tile(sweep):
        if not predict(sweep, True, residual):
            totals.value = INFINITY
            return
        totals.value += subtract_targets(sweep, residual)
        if sweep.job.kind == GRADIENT:
            add_gradient(sweep, residual, <real *>totals.matrix.data)


cdef double subtract_targets(Sweep *sweep, real *proba) noexcept nogil:
    """Turn weighted probabilities from `predict` into w (p - t), and return the tile's loss."""
    cdef real *rest = <real *>sweep.rest
    if sweep.is_binary:
        kernels.log_one_plus(sweep.reader.target, sweep.reader.n_rows, rest, rest)
        return subtract_binary(sweep, rest, proba)
    cdef real *log_total = <real *>sweep.other
    cdef size first = sweep.reader.first_row
    kernels.log_one_plus(sweep.reader.target, sweep.reader.n_rows, rest, log_total)
    if sweep.rows.codes:
        return kernels.subtract_codes(
            sweep.target, sweep.reader.n_rows, sweep.width, sweep.rows.codes + first,
            sweep.rows.weight + first, <const real *>sweep.scores, rest, log_total, proba,
        )
    return subtract_shares(sweep, log_total, proba)


cdef inline double subtract_binary(Sweep *sweep, const real *log_total, real *proba) noexcept nogil:
    cdef const real *scores = <const real *>sweep.scores
    cdef const real *other = <const real *>sweep.other
    cdef const double *weight = sweep.rows.weight + sweep.reader.first_row
    cdef double loss = 0, first, second, lead
    cdef size i
    for i in range(sweep.reader.n_rows):
        first, second = target_of(sweep, i, 0), target_of(sweep, i, 1)
        lead = (scores[i] + fabs(scores[i])) / 2
        loss += weight[i] * (log_total[i] + (first * lead + second * (lead - scores[i])))
        proba[i] = <real>(weight[i] * (first * proba[i] - second * other[i]))
    return loss


cdef inline double subtract_shares(Sweep *sweep, const real *log_total, real *proba) noexcept nogil:
    cdef size n_classes = sweep.n_vectors, width = sweep.width, likeliest, i, k
    cdef const double *shares = sweep.rows.shares + sweep.reader.first_row * n_classes
    cdef const double *weight = sweep.rows.weight + sweep.reader.first_row
    cdef const real *scores = <const real *>sweep.scores
    cdef double loss = 0, row_loss, others
    for i in range(sweep.reader.n_rows):
        row_loss, likeliest, others = log_total[i], 0, 0
        for k in range(n_classes):
            row_loss -= shares[i * n_classes + k] * scores[i * width + k]
            proba[i * width + k] -= <real>(weight[i] * shares[i * n_classes + k])
            likeliest = k if scores[i * width + k] == 0 else likeliest
        # The residuals sum to zero, and the others' have more digits than the likeliest class's.
        proba[i * width + likeliest] = 0
        for k in range(n_classes):
            others += proba[i * width + k]
        proba[i * width + likeliest] = <real>-others
        loss += weight[i] * row_loss
    return loss
