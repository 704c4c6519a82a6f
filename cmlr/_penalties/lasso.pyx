"""The elastic net (Zou and Hastie, 2005), whose norm sums the coefficients' sizes, with bounds."""
cimport cython
from libc.math cimport INFINITY, copysign, fabs

from .._runtime.buffer cimport Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .penalty cimport Penalty, Slack, clip, joined, norm_gap, shrink, unblocked


@cython.final
cdef class Lasso(Penalty):
    cdef Vector breakpoints

    def __cinit__(self):
        self.breakpoints = Vector()

    cdef double norm(self, Matrix theta, size j) noexcept nogil:
        cdef double total = 0
        cdef size k
        for k in range(self.n_vectors):
            total += fabs(theta.row(j)[k])
        return total

    cdef double norm_change(self, Matrix old, Matrix new, size j) noexcept nogil:
        cdef double change = 0
        cdef size k
        for k in range(self.n_vectors):
            change += fabs(new.row(j)[k]) - fabs(old.row(j)[k])
        return change

    cpdef void prox(
        self, size j, size first, Vector metric, Vector linear, Vector x
    ) noexcept nogil:
        cdef double lasso = self.lasso.at[j]
        cdef const double *low = &self.low(j)[first]
        cdef const double *high = &self.high(j)[first]
        cdef size k
        for k in range(x.length):
            x.at[k] = clip(shrink(linear.at[k], lasso) / metric.at[k], low[k], high[k])

    cpdef void kkt_violation(
        self, Matrix theta, Matrix gradient, size j, Vector out
    ) noexcept nogil:
        cdef const double *x = theta.row(j)
        cdef const double *slope = gradient.row(j)
        cdef double lasso = self.lasso.at[j]
        cdef size k
        for k in range(self.n_vectors):
            out.at[k] = slope[k] + copysign(lasso, x[k]) if x[k] else shrink(slope[k], lasso)
        if self.has_bounds:
            for k in range(self.n_vectors):
                out.at[k] = unblocked(out.at[k], x[k], self.low(j)[k], self.high(j)[k])

    cpdef Slack fenchel_gap(
        self, Matrix theta, size j, Vector violation, double value
    ) noexcept nogil:
        cdef Slack slack = Slack(0, 0)
        cdef double x, along
        cdef size k
        for k in range(self.n_vectors):
            if violation.at[k]:
                x = theta.row(j)[k]
                along = copysign(1, x) * violation.at[k] if x else -fabs(violation.at[k])
                slack = joined(
                    slack, norm_gap(self.ridge.at[j], self.lasso.at[j], fabs(x), along, 0, value)
                )
        return self.within_bounds(theta, j, violation, slack, value)

    cdef void kkt_ratios(self, Matrix theta, Matrix gradient, size j, Vector out) noexcept nogil:
        cdef const double *x = theta.row(j)
        cdef double per_lasso = 1 / self.lasso.at[j], slope
        cdef size k
        for k in range(self.n_vectors):
            slope = gradient.row(j)[k]
            if self.has_bounds:
                slope = unblocked(slope, 0, self.low(j)[k], self.high(j)[k])
            out.at[k] = INFINITY if x[k] or per_lasso == INFINITY else fabs(slope) * per_lasso

    cdef double kkt_ratio(self, Matrix theta, Matrix gradient, size j) noexcept nogil:
        cdef const double *slope = gradient.row(j)
        cdef double greatest = 0, entry
        cdef size k
        if not self.lasso.at[j] or self.norm(theta, j):
            return INFINITY
        for k in range(self.n_vectors):
            entry = slope[k]
            if self.has_bounds:
                entry = unblocked(entry, 0, self.low(j)[k], self.high(j)[k])
            greatest = max(greatest, fabs(entry))
        return greatest / self.lasso.at[j]

    cdef void mark_active(self, Matrix theta, size j, Vector out) noexcept nogil:
        cdef const double *x = theta.row(j)
        cdef size k
        for k in range(self.n_vectors):
            out.at[k] = (x[k] or not self.lasso.at[j]) and self.low(j)[k] < x[k] < self.high(j)[k]

    cdef void project(self, Matrix face, Matrix theta, size j) noexcept nogil:
        cdef const double *fixed = face.row(j)
        cdef double *x = theta.row(j)
        cdef double low, high
        cdef size k
        for k in range(self.n_vectors):
            low, high = self.low(j)[k], self.high(j)[k]
            if self.lasso.at[j]:
                low = max(low, 0) if fixed[k] >= 0 else low
                high = min(high, 0) if fixed[k] <= 0 else high
            x[k] = clip(x[k], low, high) if low < fixed[k] < high else fixed[k]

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
