"""The float64 sums that prove an optimum, or that there is none. See `certificate.pyx`."""
from libc.math cimport INFINITY, exp, fabs

from .._runtime cimport blas
from .._runtime.kernels cimport size
from .likelihood cimport subtract_targets
from .sweep cimport (
    add_gradient,
    add_transposed,
    multiply_tile,
    next_tile,
    per_score,
    per_value,
    predict,
    target_of,
)


cdef void add_dual(Sweep *sweep, Totals *totals) noexcept nogil:
    """For the dual point q, which is p as it would be after the `move`, to first order.

    The matrix gets the gradient with q for p. Unless q had to be clipped, that is the gradient
    plus the Hessian times the move. `value` bounds the sum of w KL(q | p), and `decrease` is
    the greatest share of its probability that a class loses, unless it is DEEP. `increase` is the
    greatest change of a score.
    """
    cdef double *residual = <double *>sweep.proba
    cdef double *change = <double *>per_score(sweep)
    while next_tile(sweep):
        predict(sweep, True, residual)
        multiply_tile(sweep, <const double *>sweep.reader.tile.values, sweep.job.move, change)
        totals.increase = max(
            totals.increase, greatest_size(sweep.reader.n_rows * sweep.width, change)
        )
        if sweep.is_binary:
            totals.value += tilt_binary(sweep, change, &totals.decrease)
        else:
            totals.value += sweep.target.f64.tilt(
                sweep.reader.n_rows, sweep.width, residual, sweep.weight, -1, exp(DEEP), change,
                &totals.decrease,
            )
        subtract_targets(sweep, residual)
        blas.add_multiple(sweep.reader.n_rows * sweep.width, 1.0, change, residual)
        add_gradient(sweep, residual, <double *>totals.matrix.data)


cdef inline double greatest_size(int count, const double *x) noexcept nogil:
    return fabs(x[blas.position_of_largest(count, x)])


cdef double tilt_binary(Sweep *sweep, double *change, double *decrease) noexcept nogil:
    """As the kernel `tilt`, for the second of two classes."""
    cdef const double *second = <const double *>sweep.proba
    cdef const double *first = <const double *>sweep.other
    cdef const double *weight = <const double *>sweep.weight
    cdef double divergence = 0, least = exp(DEEP), giver, taker, lost, moved
    cdef size i
    for i in range(sweep.reader.n_rows):
        giver = first[i] if change[i] > 0 else second[i]
        taker = second[i] if change[i] > 0 else first[i]
        lost = min(fabs(change[i]) * taker, 1)
        moved = weight[i] * giver * lost
        divergence += moved * (lost * (1 + lost) + fabs(change[i]) * giver) / 2
        decrease[0] = max(decrease[0], lost if giver > least else 0)
        change[i] = moved if change[i] > 0 else -moved
    return divergence


cdef void add_magnitudes(Sweep *sweep, Totals *totals) noexcept nogil:
    """The gradient with every term taken as positive, which sets the size of its rounding error."""
    cdef double *residual = <double *>sweep.proba
    cdef double *sizes = <double *>per_value(sweep)
    cdef size i
    while next_tile(sweep):
        predict(sweep, True, residual)
        subtract_targets(sweep, residual)
        for i in range(sweep.reader.n_rows * sweep.width):
            residual[i] = fabs(residual[i])
        for i in range(sweep.reader.tile.n_values):
            sizes[i] = fabs((<const double *>sweep.reader.tile.values)[i])
        add_transposed(sweep, sizes, residual, <double *>totals.matrix.data)


cdef void add_margins(Sweep *sweep, Totals *totals) noexcept nogil:
    """The greatest `decrease` and `increase` that the `move` brings to any margin.

    A margin is the score of a class that a row has, less that of another class. `value` counts the
    rows in which the move fails to increase some margin.
    """
    cdef double *changes = <double *>per_score(sweep)
    cdef double low, high, own_low, own_high, change
    cdef size n_ahead, i, k
    while next_tile(sweep):
        multiply_tile(sweep, <const double *>sweep.reader.tile.values, sweep.job.move, changes)
        for i in range(sweep.reader.n_rows):
            low = own_low = INFINITY
            high = own_high = -INFINITY
            n_ahead = 0
            for k in range(sweep.rows.n_classes):
                change = k * changes[i] if sweep.is_binary else changes[i * sweep.width + k]
                n_ahead = 1 if change > high else n_ahead + (change == high)
                low, high = min(low, change), max(high, change)
                if target_of(sweep, i, k) > 0:
                    own_low, own_high = min(own_low, change), max(own_high, change)
            totals.value += own_low < high or n_ahead > 1
            totals.decrease = max(totals.decrease, high - own_low)
            totals.increase = max(totals.increase, own_high - low)
