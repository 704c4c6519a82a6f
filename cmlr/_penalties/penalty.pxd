from libc.math cimport INFINITY

from .._loss.subset cimport CoefficientSubset
from .._runtime.buffer cimport Indices, Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .._runtime.pool cimport ThreadPool


# The rows of theta from `first` up to `stop`. As a vector, a group runs row by row.
cdef struct Group:
    size first, stop


# What some groups add to a duality gap: gap + infeasibility * the objective's value.
cdef struct Slack:
    double gap  # adds up over the groups
    double infeasibility  # takes the greatest


cdef class Penalty:
    cdef ThreadPool pool
    cdef Vector ridge, lasso, given_ridge, given_lasso
    cdef Matrix lows, highs
    cdef Indices starts
    cdef Vector scratch
    cdef readonly bint is_smooth, is_separable
    cdef bint has_bounds
    cdef size n_vectors, n_groups

    # What each kind of penalty supplies
    cdef double value(self, Matrix theta, Group group) noexcept nogil
    cdef void prox(
        self, Group group, size first, Vector metric, Vector linear, Vector x
    ) noexcept nogil
    cdef void violation(self, Matrix theta, Matrix gradient, Group group, Vector out) noexcept nogil
    cdef Slack fenchel_gap(
        self, Matrix theta, Group group, Vector violation, double value
    ) noexcept nogil
    cdef double kkt_ratio(self, Matrix theta, Matrix gradient, Group group) noexcept nogil
    # and what it may refine
    cdef double change(self, Matrix old, Matrix new, Group group) noexcept nogil
    cdef void kkt_ratios(
        self, Matrix theta, Matrix gradient, Group group, Vector out
    ) noexcept nogil
    cdef void find_ratios(
        self, Matrix theta, Matrix gradient, size start, size stop, Vector out
    ) noexcept nogil
    cdef void curvature_times(self, Matrix theta, Group group, Vector x) noexcept nogil
    cdef int recentre(self, Matrix theta) except -1 nogil

    cdef int select(self, Penalty whole, Indices rows) except -1 nogil
    cdef int set_up_groups(self) except -1 nogil
    cdef Group group_of(self, size j) noexcept nogil
    cdef double add_to(self, Matrix theta, Matrix gradient) except? -1 nogil
    cdef double whole_value(self, Matrix theta) noexcept nogil
    cdef double rise(self, Matrix old, Matrix new) noexcept nogil
    cdef void find_violations(self, Matrix theta, Matrix gradient, Matrix out) noexcept nogil
    cdef void add_curvature_times(self, Matrix theta, Matrix step, Matrix out) noexcept nogil
    cdef Slack slack(
        self, Matrix theta, Matrix gradient, Group group, double value, const double *rounding
    ) noexcept nogil
    cdef size find_movable(
        self, Matrix theta, Matrix gradient, size order, CoefficientSubset out
    ) except -1 nogil
    cdef size mark_active(self, Matrix theta, Group group, Vector out) noexcept nogil
    cdef void project(self, Matrix face, Matrix theta) noexcept nogil
    cdef bint is_zero(self, Matrix theta, Group group) noexcept nogil
    cdef bint may_vanish(self, Group group) noexcept nogil
    cdef bint is_smooth_in(self, size j) noexcept nogil
    cdef double radius(self, size j, double value) noexcept nogil
    cdef bint clip(self, Matrix theta) noexcept nogil
    cdef double limit(self, size j, size k, double x, bint is_upward) noexcept nogil
    cdef double within_face(self, size j, size k, double start, double end) noexcept nogil
    cdef void shift_within_bounds(self, Matrix theta, size j, double shift) noexcept nogil

    cdef inline Group group(self, size at) noexcept nogil:
        return Group(self.starts.at[at], self.starts.at[at + 1])

    cdef inline size count_groups(self, size order) noexcept nogil:
        """In the first `order` rows, which are all the rows or all but the intercepts'."""
        return self.n_groups - (self.ridge.length - order)

    cdef inline size count(self, Group group) noexcept nogil:
        return (group.stop - group.first) * self.n_vectors

    cdef inline bint is_free(self, size j) noexcept nogil:
        """Whether a coefficient of this row can grow without end at no cost."""
        return not (self.ridge.at[j] or self.lasso.at[j]) and self.radius(j, 1) == INFINITY

    cdef inline double *low(self, size j) noexcept nogil:
        return self.lows.row(j if self.has_bounds else 0)

    cdef inline double *high(self, size j) noexcept nogil:
        return self.highs.row(j if self.has_bounds else 0)


cdef void take_group(Matrix matrix, Group group, Vector out) noexcept nogil
cdef void put_group(Vector values, Group group, bint adds, Matrix out) noexcept nogil
cdef Slack norm_gap(
    double ridge, double lasso, double norm, double along, double across, double value
) noexcept nogil


cdef inline bint is_likely(double kkt_ratio) noexcept nogil:
    """Whether a coefficient is in play. A zero this near to violating often does so soon after."""
    return kkt_ratio >= 0.9


cdef inline double clip(double value, double low, double high) noexcept nogil:
    return min(max(value, low), high)


cdef inline double shrink(double value, double amount) noexcept nogil:
    """Soft thresholding."""
    return value - clip(value, -amount, amount)


cdef inline double unblocked(double slope, double x, double low, double high) noexcept nogil:
    """The slope, or zero if descending it would lead out of bounds."""
    return 0 if (x <= low if slope > 0 else x >= high) else slope


cdef inline Slack joined(Slack a, Slack b) noexcept nogil:
    return Slack(a.gap + b.gap, max(a.infeasibility, b.infeasibility))


cdef inline double total_of(Slack slack, double value) noexcept nogil:
    return slack.gap + slack.infeasibility * value
