"""The elastic net (Zou and Hastie, 2005), whose norm sums the coefficients' sizes, with bounds."""
cimport cython
from libc.math cimport INFINITY, copysign, fabs

from .._runtime.buffer cimport Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .penalty cimport Group, Penalty, Slack, clip, joined, norm_gap, shrink, unblocked


@cython.final
cdef class Lasso(Penalty):
    """Each of its groups is one row."""

    cdef Vector breakpoints

    def __cinit__(self):
        self.is_separable, self.breakpoints = True, Vector()

    cdef double value(self, Matrix theta, Group group) noexcept nogil:
        cdef double total = 0
        cdef size k
        for k in range(self.n_vectors):
            total += fabs(theta.row(group.first)[k])
        return self.lasso.at[group.first] * total

    cdef double change(self, Matrix old, Matrix new, Group group) noexcept nogil:
        cdef double change = 0
        cdef size k
        for k in range(self.n_vectors):
            change += fabs(new.row(group.first)[k]) - fabs(old.row(group.first)[k])
        return self.lasso.at[group.first] * change

    cpdef void prox(
        self, Group group, size first, Vector metric, Vector linear, Vector x
    ) noexcept nogil:
        cdef double lasso = self.lasso.at[group.first]
        cdef const double *low = &self.low(group.first)[first]
        cdef const double *high = &self.high(group.first)[first]
        cdef size k
        for k in range(x.length):
            x.at[k] = clip(shrink(linear.at[k], lasso) / metric.at[k], low[k], high[k])

    cpdef void violation(
        self, Matrix theta, Matrix gradient, Group group, Vector out
    ) noexcept nogil:
        cdef size j = group.first, k
        cdef const double *x = theta.row(j)
        cdef const double *slope = gradient.row(j)
        cdef double lasso = self.lasso.at[j]
        for k in range(self.n_vectors):
            out.at[k] = slope[k] + copysign(lasso, x[k]) if x[k] else shrink(slope[k], lasso)
        if self.has_bounds:
            for k in range(self.n_vectors):
                out.at[k] = unblocked(out.at[k], x[k], self.low(j)[k], self.high(j)[k])

    cpdef Slack fenchel_gap(
        self, Matrix theta, Group group, Vector violation, double value
    ) noexcept nogil:
        cdef Slack slack = Slack(0, 0)
        cdef double x, along
        cdef size j = group.first, k
        for k in range(self.n_vectors):
            if violation.at[k]:
                x = theta.row(j)[k]
                along = copysign(1, x) * violation.at[k] if x else -fabs(violation.at[k])
                slack = joined(
                    slack, norm_gap(self.ridge.at[j], self.lasso.at[j], fabs(x), along, 0, value)
                )
        return slack

    cdef double kkt_ratio(self, Matrix theta, Matrix gradient, Group group) noexcept nogil:
        cdef double greatest = 0
        cdef size k
        for k in range(self.n_vectors):
            greatest = max(greatest, self.pull(theta, gradient, group.first, k))
        return greatest / self.lasso.at[group.first] if self.lasso.at[group.first] else INFINITY

    cdef void kkt_ratios(
        self, Matrix theta, Matrix gradient, Group group, Vector out
    ) noexcept nogil:
        cdef double per_lasso = 1 / self.lasso.at[group.first]
        cdef size k
        for k in range(self.n_vectors):
            out.at[k] = self.pull(theta, gradient, group.first, k) * per_lasso
            out.at[k] = out.at[k] if per_lasso < INFINITY else INFINITY

    cdef void find_ratios(
        self, Matrix theta, Matrix gradient, size start, size stop, Vector out
    ) noexcept nogil:
        """The usual case as a plain loop, since a path asks this of every column."""
        if self.has_bounds:
            Penalty.find_ratios(self, theta, gradient, start, stop, out)
            return
        cdef const double *x = theta.row(0)
        cdef const double *slope = gradient.row(0)
        cdef size width = theta.view.width, j, at
        cdef double used, greatest
        for j in range(start, stop):
            used = greatest = 0
            for at in range(j * width, j * width + self.n_vectors):
                used, greatest = used + fabs(x[at]), max(greatest, fabs(slope[at]))
            out.at[j] = INFINITY if used or not self.lasso.at[j] else greatest / self.lasso.at[j]

    cdef inline double pull(self, Matrix theta, Matrix gradient, size j, size k) noexcept nogil:
        """The size of the gradient that the lasso must hold, to keep a coefficient at zero."""
        if theta.row(j)[k]:
            return INFINITY
        if not self.has_bounds:
            return fabs(gradient.row(j)[k])
        if not self.low(j)[k] <= 0 <= self.high(j)[k]:
            return INFINITY
        return fabs(unblocked(gradient.row(j)[k], 0, self.low(j)[k], self.high(j)[k]))

    cdef int recentre(self, Matrix theta) except -1 nogil:
        cdef double shift
        cdef size j
        self.breakpoints.resize(self.n_vectors)
        if self.n_vectors > 1:
            for j in range(theta.view.n_rows):
                shift = self.best_shift(theta.row(j), self.ridge.at[j], self.lasso.at[j])
                if shift:
                    self.shift_within_bounds(theta, j, shift)
        return 0

    cdef double best_shift(self, const double *x, double ridge, double lasso) noexcept nogil:
        """The c that minimises ridge |x + c|^2 / 2 + lasso |x + c|_1. For a lasso it is a median
        (Friedman, Hastie and Tibshirani, 2010, section 4.1)."""
        cdef size m = self.n_vectors, signs = 0, n_zeros = 0, n_passed = 0, k
        cdef double total = 0
        for k in range(m):
            total += x[k]
            signs += (x[k] > 0) - (x[k] < 0)
            n_zeros += x[k] == 0
        if not lasso:
            return -total / m
        if fabs(ridge * total + lasso * signs) <= lasso * n_zeros:
            return 0
        for k in range(m):
            self.breakpoints.at[k] = -x[k]
        self.breakpoints.sort()
        cdef const double *at = self.breakpoints.at
        while n_passed < m - 1 and (
            ridge * (total + m * at[n_passed]) + lasso * (2 * n_passed + 2 - m) < 0
        ):
            n_passed += 1
        if not ridge:
            return at[n_passed]
        return min(at[n_passed], (lasso * (m - 2 * n_passed) / ridge - total) / m)
