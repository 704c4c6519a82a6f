"""An elastic net whose lasso weighs negative coefficients three times as much. It needs a ridge."""
from libc.math cimport INFINITY

from cmlr._penalties.penalty cimport Group, Penalty, Slack, clip
from cmlr._runtime.buffer cimport Vector
from cmlr._runtime.matrix cimport Matrix, sum_of_squares


cdef class TiltedLasso(Penalty):
    def __cinit__(self):
        self.is_separable = True

    cdef double value(self, Matrix theta, Group group) noexcept nogil:
        cdef double total = 0
        for k in range(self.n_vectors):
            total += max(theta.row(group.first)[k], -3 * theta.row(group.first)[k])
        return self.lasso.at[group.first] * total

    cdef void prox(
        self, Group group, Py_ssize_t first, Vector metric, Vector linear, Vector x
    ) noexcept nogil:
        cdef double lasso = self.lasso.at[group.first]
        for k in range(x.length):
            x.at[k] = (linear.at[k] - clip(linear.at[k], -3 * lasso, lasso)) / metric.at[k]

    cdef void violation(self, Matrix theta, Matrix slope, Group group, Vector out) noexcept nogil:
        cdef double lasso = self.lasso.at[group.first], x, g
        for k in range(self.n_vectors):
            x, g = theta.row(group.first)[k], slope.row(group.first)[k]
            out.at[k] = g + clip(-g, lasso * (1 if x > 0 else -3), lasso * (-3 if x < 0 else 1))

    cdef Slack fenchel_gap(
        self, Matrix theta, Group group, Vector violation, double value
    ) noexcept nogil:
        """By strong convexity."""
        cdef double square = sum_of_squares(self.n_vectors, violation.at)
        return Slack(square / (2 * self.ridge.at[group.first]) if square else 0, 0)

    cdef double kkt_ratio(self, Matrix theta, Matrix slope, Group group) noexcept nogil:
        cdef double pull = 0
        if not (self.lasso.at[group.first] and self.is_zero(theta, group)):
            return INFINITY
        for k in range(self.n_vectors):
            pull = max(pull, -slope.row(group.first)[k], slope.row(group.first)[k] / 3)
        return pull / self.lasso.at[group.first]
