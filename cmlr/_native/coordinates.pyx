"""Coordinate descent on a quadratic plus the penalty's kinks and bounds. It reads no data."""
import numpy as np

from libc.math cimport fabs, sqrt

from . cimport blas
from .kernels cimport size


def descend(problem, double[::1] x, double[::1] slope, double[::1] pulled, size most, double share):
    """Sweep until one gains less than `share` of all, `most` times at most. Return whether one
    did, and the whole gain. `_solvers/subproblem.py` describes the arrays, which are updated.
    """
    cdef const double[:, :, ::1] blocks = problem.blocks
    cdef const double[:, ::1] updates = problem.updates
    cdef const double[::1] signs = problem.signs, metric = problem.metric, lasso = problem.lasso
    cdef const double[::1] low = problem.low, high = problem.high
    cdef const size[::1] members = problem.members
    cdef double stretch = problem.stretch, total = problem.gain, gain = 0, move, force
    cdef size width = problem.width, n = blocks.shape[1], rank = signs.shape[0]
    cdef double[::1] pull = np.empty(width), new = np.empty(width)
    cdef size _sweep, group, first, k, a, at, r
    with nogil:
        for _sweep in range(most):
            gain = 0
            for group in range(lasso.shape[0]):
                first = group * width
                for k in range(width):
                    a = first + k
                    force = slope[members[a]] + dot(rank, &updates[a, 0], &pulled[0])
                    pull[k] = metric[a] * x[a] - force
                if width == 1:
                    new[0] = clip(shrink(pull[0], lasso[group]) / metric[a], low[a], high[a])
                else:
                    shrink_group(width, &pull[0], &metric[first], lasso[group], &low[first],
                                 &high[first], &x[first], &new[0])
                for k in range(width):
                    a = first + k
                    move, at = new[k] - x[a], members[a]
                    if move == 0:
                        continue
                    x[a] = new[k]
                    gain += metric[a] * move * move / 2
                    if n == 1:
                        slope[at] += stretch * move * blocks[at, 0, 0]
                    else:
                        blas.add_multiple(
                            n, stretch * move, &blocks[at // n, at % n, 0], &slope[at - at % n]
                        )
                    for r in range(rank):
                        pulled[r] += move * signs[r] * updates[a, r]
            total += gain
            if gain <= share * total:
                break
    return gain <= share * total, total


cdef inline double dot(size count, const double *a, const double *b) noexcept nogil:
    """Of an even count, in two independent sums."""
    cdef double even = 0, odd = 0
    cdef size r
    for r in range(count // 2):
        even += a[2 * r] * b[2 * r]
        odd += a[2 * r + 1] * b[2 * r + 1]
    return even + odd


cdef inline double clip(double value, double low, double high) noexcept nogil:
    return min(max(value, low), high)


cdef inline double shrink(double value, double amount) noexcept nogil:
    return value - clip(value, -amount, amount)


cdef void shrink_group(
    size width, const double *pull, const double *metric, double lasso, const double *low,
    const double *high, const double *old, double *new,
) noexcept nogil:
    """Minimise sum(metric x^2 / 2 - pull x) + lasso |x| within the bounds.

    Given the norm of x, each entry follows on its own. Newton's method, kept inside a bracket,
    finds the norm that agrees with itself.
    """
    cdef double strength = 0, norm = 0, below = 0, above = 0, squares, bend, ratio, free, reach
    cdef bint may_vanish = True
    cdef size k, _step
    for k in range(width):
        new[k] = clip(pull[k] / metric[k], low[k], high[k])
        may_vanish &= low[k] <= 0 <= high[k]
        strength += pull[k] * pull[k] * (new[k] != 0)
        above += new[k] * new[k]
        norm += old[k] * old[k]
    if lasso == 0:
        return
    if may_vanish and strength <= lasso * lasso:
        for k in range(width):
            new[k] = 0
        return
    above = sqrt(above)
    norm = min(sqrt(norm), above) or above
    for _step in range(100):
        squares = bend = 0
        for k in range(width):
            reach = norm / (metric[k] * norm + lasso)
            free = pull[k] * reach
            new[k] = clip(free, low[k], high[k])
            squares += new[k] * new[k]
            bend += new[k] * new[k] * (metric[k] * reach if new[k] == free else 1)
        ratio = sqrt(squares) / norm
        if fabs(ratio - 1) < 1e-12:
            return
        below, above = (norm, above) if ratio > 1 else (below, norm)
        norm *= 1 + (ratio - 1) * squares / bend
        if not below < norm < above:
            norm = (below + above) / 2
