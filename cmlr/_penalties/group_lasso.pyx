"""The group lasso (Yuan and Lin, 2006), whose norm is each row's length, with ridge and bounds."""
cimport cython
from libc.math cimport INFINITY, fabs, sqrt

from .._runtime.buffer cimport Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix, sum_of_squares
from .penalty cimport Penalty, Slack, clip, norm_gap, unblocked

cdef double SOLVED = 1e-14  # a norm that agrees with itself this well is exact, up to rounding
cdef size MAX_NEWTON_STEPS = 100  # bisection alone would need fewer


@cython.final
cdef class GroupLasso(Penalty):
    def __init__(self, *arguments):
        Penalty.__init__(self, *arguments)
        self.group_size = self.n_vectors

    cdef double norm(self, Matrix theta, size j) noexcept nogil:
        return sqrt(sum_of_squares(self.n_vectors, theta.row(j)))

    cdef double norm_change(self, Matrix old, Matrix new, size j) noexcept nogil:
        cdef double change_of_squares = 0
        cdef size k
        for k in range(self.n_vectors):
            change_of_squares += (new.row(j)[k] - old.row(j)[k]) * (new.row(j)[k] + old.row(j)[k])
        return change_of_squares and change_of_squares / (self.norm(old, j) + self.norm(new, j))

    cpdef void prox(
        self, size j, size first, Vector metric, Vector linear, Vector x
    ) noexcept nogil:
        cdef double lasso = self.lasso.at[j], guess = sqrt(sum_of_squares(x.length, x.at))
        cdef double strength = 0
        cdef bint may_vanish = True
        cdef size k
        for k in range(x.length):
            x.at[k] = clip(linear.at[k] / metric.at[k], self.low(j)[k], self.high(j)[k])
            may_vanish &= self.low(j)[k] <= 0 <= self.high(j)[k]
            strength += linear.at[k] * linear.at[k] if x.at[k] else 0
        if may_vanish and sqrt(strength) <= lasso:
            for k in range(x.length):
                x.at[k] = 0
        elif lasso:
            self.shrink_group(j, metric, linear, guess, x)

    cdef void shrink_group(
        self, size j, Vector metric, Vector linear, double guess, Vector x
    ) noexcept nogil:
        """Given the norm of x, each entry follows on its own. Newton's method, kept inside a
        bracket, finds the norm that agrees with itself. On entry, x is the answer with no lasso."""
        cdef double below = 0, above = sqrt(sum_of_squares(x.length, x.at))
        cdef double norm = min(guess, above) or above, squares, bend, ratio, reach, unbounded
        cdef size k, _step
        for _step in range(MAX_NEWTON_STEPS):
            squares = bend = 0
            for k in range(x.length):
                reach = norm / (metric.at[k] * norm + self.lasso.at[j])
                unbounded = linear.at[k] * reach
                x.at[k] = clip(unbounded, self.low(j)[k], self.high(j)[k])
                squares += x.at[k] * x.at[k]
                bend += x.at[k] * x.at[k] * (metric.at[k] * reach if x.at[k] == unbounded else 1)
            ratio = sqrt(squares) / norm
            if fabs(ratio - 1) < SOLVED:
                return
            below, above = (norm, above) if ratio > 1 else (below, norm)
            norm *= 1 + (ratio - 1) * squares / bend
            if not below < norm < above:
                norm = (below + above) / 2

    cpdef void kkt_violation(
        self, Matrix theta, Matrix gradient, size j, Vector out
    ) noexcept nogil:
        cdef const double *x = theta.row(j)
        cdef double lasso = self.lasso.at[j], bend = self.curvature(theta, j), length
        cdef size k
        for k in range(self.n_vectors):
            out.at[k] = unblocked(
                gradient.row(j)[k] + bend * x[k], x[k], self.low(j)[k], self.high(j)[k]
            )
        if lasso and not bend:
            length = sqrt(sum_of_squares(self.n_vectors, out.at))
            out.scale(1 - lasso / length if length > lasso else 0)

    cpdef Slack fenchel_gap(
        self, Matrix theta, size j, Vector violation, double value
    ) noexcept nogil:
        cdef const double *x = theta.row(j)
        cdef double norm = self.norm(theta, j), along = 0, across = 0, part
        cdef size k
        if norm:
            for k in range(self.n_vectors):
                along += violation.at[k] * (x[k] / norm)
            for k in range(self.n_vectors):
                part = violation.at[k] - along * (x[k] / norm)
                across += part * part
        else:
            along = -sqrt(sum_of_squares(self.n_vectors, violation.at))
        if not (along or across):
            return Slack(0, 0)
        cdef Slack slack = norm_gap(
            self.ridge.at[j], self.lasso.at[j], norm, along, sqrt(across), value
        )
        return self.within_bounds(theta, j, violation, slack, value)

    cdef void kkt_ratios(self, Matrix theta, Matrix gradient, size j, Vector out) noexcept nogil:
        cdef double share = self.kkt_ratio(theta, gradient, j)
        cdef size k
        for k in range(self.n_vectors):
            out.at[k] = share

    cdef double kkt_ratio(self, Matrix theta, Matrix gradient, size j) noexcept nogil:
        cdef double square = 0
        cdef size k
        if not self.holds_at_zero(theta, j):
            return INFINITY
        if not self.has_bounds:
            return sqrt(sum_of_squares(self.n_vectors, gradient.row(j))) / self.lasso.at[j]
        for k in range(self.n_vectors):
            square += unblocked(gradient.row(j)[k], 0, self.low(j)[k], self.high(j)[k]) ** 2
        return sqrt(square) / self.lasso.at[j]

    cdef void mark_active(self, Matrix theta, size j, Vector out) noexcept nogil:
        cdef bint is_held = self.holds_at_zero(theta, j)
        cdef size k
        for k in range(self.n_vectors):
            out.at[k] = not is_held and self.low(j)[k] < theta.row(j)[k] < self.high(j)[k]

    cdef void project(self, Matrix face, Matrix theta, size j) noexcept nogil:
        cdef bint is_held = self.holds_at_zero(face, j)
        cdef double low, high, fixed
        cdef size k
        for k in range(self.n_vectors):
            low, high, fixed = self.low(j)[k], self.high(j)[k], face.row(j)[k]
            theta.row(j)[k] = (
                clip(theta.row(j)[k], low, high) if low < fixed < high and not is_held else fixed
            )

    cdef double curvature(self, Matrix theta, size j) noexcept nogil:
        cdef double norm = self.norm(theta, j)
        return self.lasso.at[j] / norm if norm else 0

    cdef void add_curvature_times(self, Matrix theta, Matrix step, Matrix out) noexcept nogil:
        cdef double curvature, along
        cdef size j, k
        for j in range(step.view.n_rows - 1):
            curvature, along = self.curvature(theta, j), 0
            if not curvature:
                continue
            for k in range(self.n_vectors):
                along += theta.row(j)[k] * step.row(j)[k]
            along /= sum_of_squares(self.n_vectors, theta.row(j))
            for k in range(self.n_vectors):
                out.row(j)[k] += curvature * (step.row(j)[k] - along * theta.row(j)[k])

    cdef int recentre(self, Matrix theta) except -1 nogil:
        cdef double total
        cdef size j, k
        for j in range(theta.view.n_rows):
            total = 0
            for k in range(self.n_vectors):
                total += theta.row(j)[k]
            self.shift_within_bounds(theta, j, -total / self.n_vectors)
        return 0

    cdef bint holds_at_zero(self, Matrix theta, size j) noexcept nogil:
        return self.lasso.at[j] and not sum_of_squares(self.n_vectors, theta.row(j))
