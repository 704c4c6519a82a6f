"""The group lasso (Yuan and Lin, 2006), with ridge and bounds. A group's value is

    sqrt(sum_j lasso_j^2 |theta_j|^2)

over its rows. Their weights differ only by the columns' units, so `unit` brings each row to those
of the group's first. The ridge must differ between them in the same way.
"""
cimport cython
from libc.math cimport INFINITY, fabs, sqrt

from .._runtime.buffer cimport Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix, sum_of, sum_of_squares
from .penalty cimport Group, Penalty, Slack, clip, norm_gap, unblocked

cdef double SOLVED = 1e-14  # a norm that agrees with itself this well is exact, up to rounding
cdef double FAR = 1e6  # a penalty that no optimum has, since the objective is a mean loss
cdef size MAX_NEWTON_STEPS = 100  # bisection alone would need fewer


@cython.final
cdef class GroupLasso(Penalty):
    cdef inline double unit(self, Group group, size j) noexcept nogil:
        cdef double first = self.lasso.at[group.first]
        return self.lasso.at[j] / first if j > group.first and first else 1

    cdef inline double norm(self, Matrix theta, Group group) noexcept nogil:
        cdef double total = 0
        cdef size j
        for j in range(group.first, group.stop):
            total += self.unit(group, j) ** 2 * sum_of_squares(self.n_vectors, theta.row(j))
        return sqrt(total)

    cdef double value(self, Matrix theta, Group group) noexcept nogil:
        return self.lasso.at[group.first] * self.norm(theta, group)

    cdef double change(self, Matrix old, Matrix new, Group group) noexcept nogil:
        cdef double of_squares = 0, of_row
        cdef const double *before
        cdef const double *after
        cdef size j, k
        for j in range(group.first, group.stop):
            before, after, of_row = old.row(j), new.row(j), 0
            for k in range(self.n_vectors):
                of_row += (after[k] - before[k]) * (after[k] + before[k])
            of_squares += self.unit(group, j) ** 2 * of_row
        if not of_squares:
            return 0
        return self.lasso.at[group.first] * of_squares / (
            self.norm(old, group) + self.norm(new, group)
        )

    cpdef void prox(
        self, Group group, size first, Vector metric, Vector linear, Vector x
    ) noexcept nogil:
        """Given the norm of x, each entry follows on its own. Newton's method, kept inside a
        bracket, finds the norm that agrees with itself."""
        cdef double guess = 0, pull = 0, above = 0, below = 0, unit, ratio, bend
        cdef size at = 0, j, k, _
        for j in range(group.first, group.stop):
            unit = self.unit(group, j)
            for k in range(self.n_vectors):
                guess += (unit * x.at[at]) ** 2
                x.at[at] = clip(linear.at[at] / metric.at[at], self.low(j)[k], self.high(j)[k])
                pull += (linear.at[at] / unit) ** 2 if x.at[at] else 0
                above, at = above + (unit * x.at[at]) ** 2, at + 1
        if not self.lasso.at[group.first]:
            return
        if sqrt(pull) <= self.lasso.at[group.first] and self.may_vanish(group):
            for at in range(x.length):
                x.at[at] = 0
            return
        above = min(sqrt(above), FAR / self.lasso.at[group.first])  # the metric can be all but zero
        cdef double norm = min(sqrt(guess), above) or above
        for _ in range(MAX_NEWTON_STEPS):
            ratio = self.shrink_to(group, norm, metric, linear, x, &bend) / norm
            if fabs(ratio - 1) < SOLVED:
                return
            if ratio > 1:
                below = norm
            else:
                above = norm
            norm *= 1 + (ratio - 1) / bend
            if not below < norm < above:
                norm = (below + above) / 2

    cdef double shrink_to(
        self, Group group, double norm, Vector metric, Vector linear, Vector x, double *bend_out
    ) noexcept nogil:
        """Set x as if its norm were this one, and return the norm that it has then."""
        cdef double squares = 0, bend = 0, weight, reach, unbounded, square
        cdef size at = 0, j, k
        for j in range(group.first, group.stop):
            weight = self.unit(group, j) ** 2
            for k in range(self.n_vectors):
                reach = norm / (metric.at[at] * norm + self.lasso.at[group.first] * weight)
                unbounded = linear.at[at] * reach
                x.at[at] = clip(unbounded, self.low(j)[k], self.high(j)[k])
                square = weight * x.at[at] * x.at[at]
                bend += square * (metric.at[at] * reach if x.at[at] == unbounded else 1)
                squares, at = squares + square, at + 1
        bend_out[0] = bend / squares
        return sqrt(squares)

    cpdef void violation(
        self, Matrix theta, Matrix gradient, Group group, Vector out
    ) noexcept nogil:
        cdef double norm = self.norm(theta, group), bend, kept = 1
        cdef double *slope = out.at
        cdef const double *x
        cdef size j, k
        if not norm:
            kept = max(1 - 1 / self.ratio_at_zero(gradient, group), 0)
        for j in range(group.first, group.stop):
            x, bend = theta.row(j), self.lasso.at[j] * self.unit(group, j) / norm if norm else 0
            for k in range(self.n_vectors):
                slope[k] = kept * (gradient.row(j)[k] + bend * x[k])
            if self.has_bounds:
                for k in range(self.n_vectors):
                    slope[k] = unblocked(slope[k], x[k], self.low(j)[k], self.high(j)[k])
            slope += self.n_vectors

    cpdef Slack fenchel_gap(
        self, Matrix theta, Group group, Vector violation, double value
    ) noexcept nogil:
        cdef double norm = self.norm(theta, group), along = 0, across = 0, unit
        cdef double per_norm = 1 / norm if norm else 0
        cdef size j, k, at
        for j in range(group.first, group.stop):
            for k in range(self.n_vectors):
                along += violation.at[(j - group.first) * self.n_vectors + k] * theta.row(j)[k]
        along *= per_norm
        for j in range(group.first, group.stop):
            unit, at = self.unit(group, j), (j - group.first) * self.n_vectors
            for k in range(self.n_vectors):
                across += (
                    violation.at[at + k] / unit - along * unit * theta.row(j)[k] * per_norm
                ) ** 2
        across = sqrt(across)
        if not norm:
            along, across = -across, 0
        if not (along or across):
            return Slack(0, 0)
        j = group.first
        return norm_gap(self.ridge.at[j], self.lasso.at[j], norm, along, across, value)

    cdef double kkt_ratio(self, Matrix theta, Matrix gradient, Group group) noexcept nogil:
        return self.ratio_at_zero(gradient, group) if self.is_zero(theta, group) else INFINITY

    cdef inline double ratio_at_zero(self, Matrix gradient, Group group) noexcept nogil:
        cdef double total = 0, square
        cdef size j, k
        if not self.may_vanish(group):
            return INFINITY
        for j in range(group.first, group.stop):
            square = 0 if self.has_bounds else sum_of_squares(self.n_vectors, gradient.row(j))
            if self.has_bounds:
                for k in range(self.n_vectors):
                    square += unblocked(gradient.row(j)[k], 0, self.low(j)[k], self.high(j)[k]) ** 2
            total += square / self.unit(group, j) ** 2
        return sqrt(total) / self.lasso.at[group.first]

    cdef void curvature_times(self, Matrix theta, Group group, Vector x) noexcept nogil:
        """The Hessian of a length is (I - u u') / length, where u is its direction."""
        cdef double norm = self.norm(theta, group), along = 0, weight
        cdef size j, k, at
        for j in range(group.first, group.stop):
            weight, at = self.unit(group, j) ** 2 / norm, (j - group.first) * self.n_vectors
            for k in range(self.n_vectors):
                along += weight * theta.row(j)[k] * x.at[at + k] / norm
        for j in range(group.first, group.stop):
            weight = self.unit(group, j) * self.lasso.at[j] / norm
            at = (j - group.first) * self.n_vectors
            for k in range(self.n_vectors):
                x.at[at + k] = weight * (x.at[at + k] - along * theta.row(j)[k])

    cdef int recentre(self, Matrix theta) except -1 nogil:
        cdef size j
        if self.n_vectors > 1:
            for j in range(theta.view.n_rows):
                self.shift_within_bounds(
                    theta, j, -sum_of(self.n_vectors, theta.row(j)) / self.n_vectors
                )
        return 0
