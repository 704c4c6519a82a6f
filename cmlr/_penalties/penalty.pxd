from .._runtime.buffer cimport Indices, Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .._runtime.pool cimport ThreadPool


# What some rows of theta add to a duality gap: gap + infeasibility * the objective's value.
cdef struct Slack:
    double gap  # adds up over the rows
    double infeasibility  # takes the greatest


cdef class Penalty:
    cdef ThreadPool pool
    cdef Vector ridge, lasso, given_ridge, given_lasso
    cdef Matrix lows, highs
    cdef readonly bint is_smooth
    cdef bint has_bounds
    cdef size n_vectors, group_size

    cdef int select(self, Penalty whole, Indices rows) except -1 nogil
    cdef double add_to(self, Matrix theta, Matrix gradient) except? -1 nogil
    cdef double rise(self, Matrix old, Matrix new) noexcept nogil
    cdef bint is_free(self, size j) noexcept nogil
    cdef bint is_open(self, size j, size k, bint is_upward) noexcept nogil
    cdef size count_free(self) noexcept nogil
    cdef bint is_smooth_in(self, size j) noexcept nogil
    cdef double radius(self, size j, double value) noexcept nogil
    cdef void clip(self, Matrix theta) noexcept nogil
    cdef double limit(self, size j, size k, double x, bint is_upward) noexcept nogil
    cdef Slack within_bounds(
        self, Matrix theta, size j, Vector violation, Slack slack, double value
    ) noexcept nogil
    cdef void shift_within_bounds(self, Matrix theta, size j, double shift) noexcept nogil

    cdef double norm(self, Matrix theta, size j) noexcept nogil
    cdef double norm_change(self, Matrix old, Matrix new, size j) noexcept nogil
    cdef void prox(self, size j, size first, Vector metric, Vector linear, Vector x) noexcept nogil
    cdef void kkt_violation(self, Matrix theta, Matrix gradient, size j, Vector out) noexcept nogil
    cdef Slack fenchel_gap(
        self, Matrix theta, size j, Vector violation, double value
    ) noexcept nogil
    cdef void kkt_ratios(self, Matrix theta, Matrix gradient, size j, Vector out) noexcept nogil
    cdef double kkt_ratio(self, Matrix theta, Matrix gradient, size j) noexcept nogil
    cdef void mark_active(self, Matrix theta, size j, Vector out) noexcept nogil
    cdef void project(self, Matrix face, Matrix theta, size j) noexcept nogil
    cdef double curvature(self, Matrix theta, size j) noexcept nogil
    cdef void add_curvature_times(self, Matrix theta, Matrix step, Matrix out) noexcept nogil
    cdef int recentre(self, Matrix theta) except -1 nogil

    cdef inline double *low(self, size j) noexcept nogil:
        return self.lows.row(j if self.has_bounds else 0)

    cdef inline double *high(self, size j) noexcept nogil:
        return self.highs.row(j if self.has_bounds else 0)


cdef Slack norm_gap(
    double ridge, double lasso, double norm, double along, double across, double value
) noexcept nogil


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
