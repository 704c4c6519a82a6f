"""The negative log-likelihood and its gradient.

    loss     = sum_i w_i (log sum_k exp(z_ik) - sum_k t_ik z_ik)
    gradient = sum_i w_i [x_i, 1]' (p_i - t_i)

z  scores    p  softmax(z)    w  row weights
t  targets: class codes, or a matrix whose rows each sum to one
"""
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from . cimport kernels
from .kernels cimport real, size
from .sweep cimport Sweep, Weights, add_transposed, multiply_tile, shifted_scores


def loss_and_gradient(batch, Weights weights, gradient_out):
    """Return the loss, infinite if the scores overflow, and add the gradient to `gradient_out`.

    That is None or comes from `weights.zeros()`.
    """
    sweep = Sweep(batch, weights)
    if weights.is_float32:
        return sum_tiles[float](sweep, gradient_out)
    return sum_tiles[double](sweep, gradient_out)


cdef double sum_tiles(Sweep sweep, real[:, ::1] gradient_out) except? -1:
    cdef real *scores = <real *>sweep.per_score()
    cdef real *residual = <real *>sweep.per_score()
    cdef real *weight = <real *>sweep.per_row()
    cdef real *rest = <real *>sweep.per_row()
    cdef real *log_total = <real *>sweep.per_row()
    cdef real *gradient = NULL if gradient_out is None else &gradient_out[0, 0]
    # Double even for float32: near the optimum, a float sum rounds away the decrease.
    cdef double loss = 0
    cdef size i
    with nogil:
        while sweep.advance():
            if not shifted_scores(sweep, scores):
                return INFINITY
            for i in range(sweep.n_rows):
                weight[i] = <real>sweep.row_weight[sweep.first_row + i]
            kernels.softmax(sweep.target, sweep.n_rows, sweep.width, scores, weight, residual, rest)
            kernels.log_one_plus(sweep.target, sweep.n_rows, rest, log_total)
            if sweep.has_codes:
                loss += subtract_codes(
                    sweep, &sweep.codes[sweep.first_row], scores, rest, log_total, residual
                )
            else:
                loss += subtract_shares(
                    sweep, &sweep.shares[sweep.first_row, 0], scores, log_total, residual
                )
            if gradient:
                add_transposed(sweep, <const real *>sweep.tile.values, residual, gradient)
    return loss


cdef inline double subtract_codes(
    Sweep sweep,
    const int32_t *codes,  # (n_rows,)
    const real *scores,  # (n_rows, width), less each row's greatest
    const real *rest,  # (n_rows,), sum(exp(scores)) - 1
    const real *log_total,  # (n_rows,), log(1 + rest)
    real *residual,  # (n_rows, width), w p on entry and w (p - t) on return
) noexcept nogil:
    cdef const double *weight = &sweep.row_weight[sweep.first_row]
    cdef double loss = 0
    cdef size i, at, width = sweep.width
    cdef real[2] choices
    for i in range(sweep.n_rows):
        at = i * width + codes[i]
        loss += weight[i] * (log_total[i] - scores[at])
        # For the likeliest class, 1 - p = p * rest keeps the digits that a subtraction loses.
        # Indexing picks without a branch, which would be mispredicted on every wrong label.
        choices[0] = residual[at] - <real>weight[i]
        choices[1] = -residual[at] * rest[i]
        residual[at] = choices[scores[at] == 0]
    return loss


cdef inline double subtract_shares(
    Sweep sweep, const double *shares, const real *scores, const real *log_total, real *residual
) noexcept nogil:
    cdef double loss = 0, row_loss, weight, share
    cdef size i, k
    for i in range(sweep.n_rows):
        weight, row_loss = sweep.row_weight[sweep.first_row + i], log_total[i]
        for k in range(sweep.n_classes):
            share = shares[i * sweep.n_classes + k]
            row_loss -= share * scores[i * sweep.width + k]
            residual[i * sweep.width + k] -= <real>(weight * share)
        loss += weight * row_loss
    return loss


def margin_range(batch, Weights weights, Weights move):
    """The least and greatest change that a float64 `move` makes to any row's margins.

    A margin is the score of a class that the row has, less the score of another class. Growth
    counts only against classes that still have some probability under `weights`: the margins of a
    well-fitted outlier grow with any move, and mean nothing.
    """
    cdef Sweep sweep = Sweep(batch, weights)
    cdef double *before = <double *>sweep.per_score()
    cdef double *scores = <double *>sweep.per_score()
    cdef double least = 0, greatest = 0, low, high, own_low, own_high, score
    cdef size i, k, row
    with nogil:
        while sweep.advance():
            shifted_scores(sweep, before)
            multiply_tile(sweep, <const double *>sweep.tile.values, <double *>move.data, scores)
            for i in range(sweep.n_rows):
                row = sweep.first_row + i
                low = own_low = INFINITY
                high = own_high = -INFINITY
                for k in range(sweep.n_classes):
                    score = scores[i * sweep.width + k]
                    high = max(high, score)
                    if before[i * sweep.width + k] > -40:
                        low = min(low, score)
                    if sweep.codes[row] == k if sweep.has_codes else sweep.shares[row, k] > 0:
                        own_low, own_high = min(own_low, score), max(own_high, score)
                least, greatest = min(least, own_low - high), max(greatest, own_high - low)
    return least, greatest
