"""The interface of all penalties, in the solver's units. For the rows theta_j of theta,

    h(theta) = sum_j ridge_j |theta_j|^2 / 2 + lasso_j norm(theta_j),    low <= theta <= high

The ridge counts as part of the smooth objective, so every `gradient` here includes it. The norm and
the bounds are the non-smooth part, and need a float64 theta. The intercept's row has no penalty.
"""
from libc.math cimport INFINITY, fabs, hypot, sqrt

from .._runtime.kernels cimport real
from .._runtime.matrix cimport View, sum_of_squares
from .._runtime.pool cimport Piece


cdef struct Ridging:
    View theta, gradient
    const double *ridge


cdef class Penalty:
    """`bounds` is None, or the arrays low and high in the shape of theta."""

    def __init__(self, ThreadPool pool, size n_vectors, ridge, lasso, bounds=None):
        self.pool, self.n_vectors, self.group_size = pool, n_vectors, 1
        self.has_bounds = bounds is not None
        low, high = bounds or (None, None)
        self.lows, self.highs = Matrix(pool, low), Matrix(pool, high)
        if not self.has_bounds:  # one row serves them all
            self.lows.zeros(1, n_vectors, False)
            self.highs.zeros(1, n_vectors, False)
            for k in range(n_vectors):
                self.lows.row(0)[k], self.highs.row(0)[k] = -INFINITY, INFINITY
        self.ridge, self.lasso = Vector(ridge), Vector(lasso)

    def weaken(self, double factor):
        """Take this multiple of the weights that were given, one for each row of theta."""
        if self.given_ridge is None:
            self.given_ridge, self.given_lasso = self.ridge, self.lasso
            self.ridge, self.lasso = Vector(), Vector()
        self.ridge.copy(self.given_ridge)
        self.lasso.copy(self.given_lasso)
        self.ridge.scale(factor)
        self.lasso.scale(factor)

    def twin(self):
        """Another penalty of this kind, which can `select` some of this one's rows."""
        return type(self)(self.pool, self.n_vectors, None, None)

    def admit(self, theta):
        """An array theta within bounds, at the best of the shifts that leave the loss as it is."""
        cdef Matrix admitted = Matrix(self.pool, theta)
        self.clip(admitted)
        self.recentre(admitted)
        return admitted.to_array()

    def remove_from(self, theta, gradient):
        """The penalty at an array theta, and the gradient without the ridge's."""
        cdef Matrix opposite = Matrix(self.pool, theta), of_loss = Matrix(self.pool, gradient)
        opposite.scale(-1)
        return self.add_to(opposite, of_loss), of_loss.to_array()

    def has_lasso(self):
        return self.lasso.greatest() > 0

    cdef int select(self, Penalty whole, Indices rows) except -1 nogil:
        cdef size j
        self.ridge.resize(rows.length)
        self.lasso.resize(rows.length)
        for j in range(rows.length):
            self.ridge.at[j] = whole.ridge.at[rows.at[j]]
            self.lasso.at[j] = whole.lasso.at[rows.at[j]]
        self.has_bounds = whole.has_bounds
        if self.has_bounds:
            self.lows.take_rows(whole.lows, rows)
            self.highs.take_rows(whole.highs, rows)
        return 0

    cdef double add_to(self, Matrix theta, Matrix gradient) except? -1 nogil:
        """Add the ridge's gradient, and return the whole penalty."""
        cdef Ridging job = Ridging(theta.view, gradient.view, self.ridge.at)
        cdef double value = theta.by_rows(ridge_piece, &job)
        cdef size j
        if not self.is_smooth:
            for j in range(theta.view.n_rows):
                value += self.lasso.at[j] * self.norm(theta, j)
        return value

    cdef double rise(self, Matrix old, Matrix new) noexcept nogil:
        """Of the non-smooth part, between two points within bounds."""
        cdef double rise = 0
        cdef size j
        if not self.is_smooth:
            for j in range(old.view.n_rows):
                rise += self.lasso.at[j] * self.norm_change(old, new, j)
        return rise

    cdef bint is_free(self, size j) noexcept nogil:
        """Whether a coefficient of this row can grow without end at no cost."""
        return self.radius(j, 1) == INFINITY

    cdef bint is_open(self, size j, size k, bint is_upward) noexcept nogil:
        """Whether this coefficient can, in this direction."""
        cdef double end = self.high(j)[k] if is_upward else -self.low(j)[k]
        return end == INFINITY and not (self.ridge.at[j] or self.lasso.at[j])

    cdef size count_free(self) noexcept nogil:
        """The coefficients in such rows, besides the intercepts."""
        cdef size count = 0, j
        for j in range(self.ridge.length - 1):
            count += not (self.ridge.at[j] or self.lasso.at[j]) and self.is_free(j)
        return count * self.n_vectors

    cdef bint is_smooth_in(self, size j) noexcept nogil:
        """Whether this row has neither a lasso nor a bound."""
        cdef size k
        if self.has_bounds:
            for k in range(self.n_vectors):
                if self.low(j)[k] > -INFINITY or self.high(j)[k] < INFINITY:
                    return False
        return not self.lasso.at[j]

    cdef double radius(self, size j, double value) noexcept nogil:
        """How large a coefficient of this row can be while the objective is below `value`."""
        cdef double radius = 0 if self.has_bounds else INFINITY
        cdef size k
        if self.has_bounds:
            for k in range(self.n_vectors):
                radius = max(radius, -self.low(j)[k], self.high(j)[k])
        if self.ridge.at[j]:
            radius = min(radius, sqrt(2 * value) / sqrt(self.ridge.at[j]))
        return min(radius, value / self.lasso.at[j]) if self.lasso.at[j] else radius

    cdef void clip(self, Matrix theta) noexcept nogil:
        cdef size j, k
        if self.has_bounds:
            for j in range(theta.view.n_rows):
                for k in range(self.n_vectors):
                    theta.row(j)[k] = clip(theta.row(j)[k], self.low(j)[k], self.high(j)[k])

    cdef double limit(self, size j, size k, double x, bint is_upward) noexcept nogil:
        """Where a coefficient that moves from x first meets a bound, or zero under a lasso."""
        cdef double end = self.high(j)[k] if is_upward else self.low(j)[k]
        return 0 if self.lasso.at[j] and (x < 0 < end if is_upward else end < 0 < x) else end

    cdef Slack within_bounds(
        self, Matrix theta, size j, Vector violation, Slack slack, double value
    ) noexcept nogil:
        """The lesser of a row's slack and what it could gain by going all the way to its bounds."""
        cdef double gain = 0, end
        cdef size k
        if not self.has_bounds:
            return slack
        for k in range(self.n_vectors):
            end = self.low(j)[k] if violation.at[k] > 0 else self.high(j)[k]
            gain += violation.at[k] * (theta.row(j)[k] - end) if violation.at[k] else 0
        return Slack(gain, 0) if gain < total_of(slack, value) else slack

    cdef void shift_within_bounds(self, Matrix theta, size j, double shift) noexcept nogil:
        """Add as much of a shift to a whole row as its bounds allow."""
        cdef double *row = theta.row(j)
        cdef size k
        if self.has_bounds:
            for k in range(self.n_vectors):
                shift = clip(shift, self.low(j)[k] - row[k], self.high(j)[k] - row[k])
        for k in range(self.n_vectors):
            row[k] = clip(row[k] + shift, self.low(j)[k], self.high(j)[k])

    # Each kind of penalty supplies the rest, for one row j at a time. A smooth one needs only
    # `kkt_violation`, `fenchel_gap`, `mark_active` and `recentre`.

    cdef double norm(self, Matrix theta, size j) noexcept nogil:
        return 0

    cdef double norm_change(self, Matrix old, Matrix new, size j) noexcept nogil:
        """Without the rounding of a difference between two norms."""
        return 0

    cdef void prox(self, size j, size first, Vector metric, Vector linear, Vector x) noexcept nogil:
        """Minimise sum(metric x^2 / 2 - linear x) plus the non-smooth part, from a guess x.

        x holds whole groups of `group_size` coefficients, from the vector `first` on.
        """

    cdef void kkt_violation(self, Matrix theta, Matrix gradient, size j, Vector out) noexcept nogil:
        """The shortest subgradient of the objective, which is zero at the optimum."""

    cdef Slack fenchel_gap(
        self, Matrix theta, size j, Vector violation, double value
    ) noexcept nogil:
        """At least h(theta) + h*(v) - v.theta, where h* is the conjugate of the penalty and -v is
        the loss's gradient. That is given by the KKT violation that it causes."""
        return Slack(INFINITY, 0)

    cdef void kkt_ratios(self, Matrix theta, Matrix gradient, size j, Vector out) noexcept nogil:
        """For each zero, the gradient's size over the lasso's weight. Above one it violates KKT.

        It is infinite where the lasso holds nothing at zero.
        """

    cdef double kkt_ratio(self, Matrix theta, Matrix gradient, size j) noexcept nogil:
        """The greatest of those ratios. Any thread may ask."""
        return INFINITY

    cdef void mark_active(self, Matrix theta, size j, Vector out) noexcept nogil:
        """One for the active set, where the penalty is smooth, and zero for the rest."""

    cdef void project(self, Matrix face, Matrix theta, size j) noexcept nogil:
        """Move theta to the face: the same active set, with the same signs, or its edge."""

    cdef double curvature(self, Matrix theta, size j) noexcept nogil:
        """The c for which the Hessian of the norm's term is c (I - u u'), with u along the row."""
        return 0

    cdef void add_curvature_times(self, Matrix theta, Matrix step, Matrix out) noexcept nogil:
        """Add that Hessian times a step, for all the rows."""

    cdef int recentre(self, Matrix theta) except -1 nogil:
        """Shift each row of several vectors, which the loss cannot feel, to the least penalty."""
        return 0


cdef Slack norm_gap(
    double ridge, double lasso, double norm, double along, double across, double value
) noexcept nogil:
    """`fenchel_gap` for ridge |x|^2 / 2 + lasso |x|, with the conjugate max(|v| - lasso, 0)^2 /
    (2 ridge). The violation has a part `along` x, and a part `across` it.

    With little or no ridge, it is better to shrink the dual point by the share that |v| is too
    large. That costs at most the same share of the objective (Fercoq, Gramfort and Salmon, 2015).
    """
    cdef double radial = ridge * norm + lasso - along, length = fabs(radial)
    cdef double turn = length - radial
    if across:
        length = hypot(radial, across)
        turn = across * (across / (length + radial)) if radial > 0 else length - radial
    cdef double excess = turn - along  # of |v| over what it is at the optimum
    if excess + ridge * norm <= 0:
        return Slack((along - ridge * norm / 2) * norm, 0)
    if lasso and excess * lasso > 2 * ridge * value:
        return Slack(max(along, 0) * norm, excess / lasso)
    return Slack(turn * norm + excess / (2 * ridge) * excess, 0)


cdef double ridge_piece(void *context, Piece piece) noexcept nogil:
    cdef Ridging *job = <Ridging *>context
    if job.theta.is_float32:
        return add_ridge(job, piece, <float *>job.theta.data, <float *>job.gradient.data)
    return add_ridge(job, piece, <double *>job.theta.data, <double *>job.gradient.data)


cdef inline double add_ridge(
    Ridging *job, Piece piece, const real *theta, real *gradient
) noexcept nogil:
    cdef size width = job.theta.width, j, k
    cdef double value = 0
    cdef real ridge
    for j in range(piece.start, piece.stop):
        ridge = <real>job.ridge[j]
        if ridge:
            for k in range(j * width, (j + 1) * width):
                gradient[k] += ridge * theta[k]
            value += job.ridge[j] * sum_of_squares(width, &theta[j * width])
    return value / 2
