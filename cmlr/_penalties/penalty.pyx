"""The base of all penalties, in the solver's units. For the rows theta_j of theta and its groups g,

    h(theta) = sum_j ridge_j |theta_j|^2 / 2 + sum_g value(theta_g),    low <= theta <= high

The ridge counts as part of the smooth objective, so every `gradient` here includes it. The rest is
the non-smooth part, and needs a float64 theta. A group is one row of theta or several in a run. Its
convex `value` grows with its rows' `lasso` weights, and is smooth except where the group is zero.
A penalty that `is_separable` has such a corner for each coefficient by itself.

A new kind of penalty overrides the five methods at the top of the class. All that the solver asks
of a penalty follows from those.
"""
import numpy as np

from libc.math cimport INFINITY, fabs, hypot, sqrt

from .._runtime.kernels cimport real
from .._runtime.matrix cimport View, sum_of, sum_of_squares
from .._runtime.pool cimport Piece


cdef struct Ridging:
    View theta, gradient
    const double *ridge


cdef class Penalty:
    """`ridge` and `lasso` have a weight for each row of theta, which is zero for the intercepts.

    `bounds` is None, or the arrays low and high in the shape of theta. `starts` has the first row
    of each group; by default each row is one.
    """

    def __init__(self, ThreadPool pool, size n_vectors, ridge, lasso, bounds=None, starts=None):
        self.pool, self.n_vectors, self.has_bounds = pool, n_vectors, bounds is not None
        low, high = bounds or (None, None)
        self.lows, self.highs = Matrix(pool, low), Matrix(pool, high)
        if not self.has_bounds:  # one row serves them all
            self.lows.zeros(1, n_vectors, False)
            self.highs.zeros(1, n_vectors, False)
            for k in range(n_vectors):
                self.lows.row(0)[k], self.highs.row(0)[k] = -INFINITY, INFINITY
        self.ridge, self.lasso = Vector(ridge), Vector(lasso)
        self.scratch = Vector()
        self.starts = Indices(np.arange(self.ridge.length) if starts is None else starts)
        self.set_up_groups()

    cdef double value(self, Matrix theta, Group group) noexcept nogil:
        return 0

    cdef void prox(
        self, Group group, size first, Vector metric, Vector linear, Vector x
    ) noexcept nogil:
        """Minimise sum(metric x^2 / 2 - linear x) plus the non-smooth part, from a guess x.

        x is the whole group. If the penalty is separable, it may be a part, from `first` on.
        """

    cdef void violation(
        self, Matrix theta, Matrix gradient, Group group, Vector out
    ) noexcept nogil:
        """The shortest subgradient of the objective, which is zero at the optimum."""

    cdef Slack fenchel_gap(
        self, Matrix theta, Group group, Vector violation, double value
    ) noexcept nogil:
        """At least h(theta) + h*(v) - v.theta, where h* is the conjugate of the penalty and -v is
        the loss's gradient, known by the violation that it causes. Bounds may be ignored."""
        return Slack(INFINITY, 0)

    cdef double kkt_ratio(self, Matrix theta, Matrix gradient, Group group) noexcept nogil:
        """For a group at zero, the gradient's size over the most that the penalty can hold there.

        Above one, the KKT conditions are violated. It is infinite for any other group, and any
        thread may ask for it.
        """
        return INFINITY

    cdef double change(self, Matrix old, Matrix new, Group group) noexcept nogil:
        """Of the value. A subclass can avoid the rounding of this difference."""
        return self.value(new, group) - self.value(old, group)

    cdef void kkt_ratios(
        self, Matrix theta, Matrix gradient, Group group, Vector out
    ) noexcept nogil:
        """For each coefficient. A separable penalty can tell them apart."""
        cdef double ratio = self.kkt_ratio(theta, gradient, group)
        cdef size at
        for at in range(self.count(group)):
            out.at[at] = ratio

    cdef void find_ratios(
        self, Matrix theta, Matrix gradient, size start, size stop, Vector out
    ) noexcept nogil:
        """For some rows. Those of a group all get its ratio, so a working set has all or none."""
        cdef Group group = Group(0, 0)
        cdef double ratio = 0
        cdef size j
        for j in range(start, stop):
            if j >= group.stop:
                group = self.group_of(j)
                ratio = self.kkt_ratio(theta, gradient, group)
            out.at[j] = ratio

    cdef void curvature_times(self, Matrix theta, Group group, Vector x) noexcept nogil:
        """Multiply x by the value's Hessian, for a group that is not zero. Only a penalty that is
        not separable is asked."""
        x.scale(0)

    cdef int recentre(self, Matrix theta) except -1 nogil:
        """Shift each row of several vectors, which the loss cannot feel, to the least penalty."""
        return 0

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
        return type(self)(self.pool, self.n_vectors, [0], [0])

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

    def open_sides(self):
        """Whether each coefficient can fall without end at no cost, and whether it can rise so."""
        is_unweighted = (self.ridge.to_array() + self.lasso.to_array() == 0)[:, None]
        ends = self.lows.to_array(), self.highs.to_array()
        return tuple([is_unweighted & np.isinf(end) for end in ends])

    def has_lasso(self):
        return self.lasso.greatest() > 0

    def has_free_columns(self):
        cdef size j
        for j in range(self.ridge.length - 1):
            if self.is_free(j):
                return True
        return False

    cdef int select(self, Penalty whole, Indices rows) except -1 nogil:
        """Become `whole` on these rows, which must be whole groups."""
        cdef size j
        self.ridge.resize(rows.length)
        self.lasso.resize(rows.length)
        self.starts.length = 0
        for j in range(rows.length):
            self.ridge.at[j] = whole.ridge.at[rows.at[j]]
            self.lasso.at[j] = whole.lasso.at[rows.at[j]]
            if whole.group_of(rows.at[j]).first == rows.at[j]:
                self.starts.append(j)
        self.has_bounds = whole.has_bounds
        if self.has_bounds:
            self.lows.take_rows(whole.lows, rows)
            self.highs.take_rows(whole.highs, rows)
        return self.set_up_groups()

    cdef int set_up_groups(self) except -1 nogil:
        cdef size largest = 0, at
        self.n_groups = self.starts.length
        self.starts.append(self.ridge.length)
        for at in range(self.n_groups):
            largest = max(largest, self.count(self.group(at)))
        return self.scratch.resize(largest)

    cdef Group group_of(self, size j) noexcept nogil:
        cdef size low = max(j - (self.ridge.length - self.n_groups), 0), middle
        cdef size high = min(j, self.n_groups - 1)
        while low < high:
            middle = (low + high + 1) // 2
            if self.starts.at[middle] <= j:
                low = middle
            else:
                high = middle - 1
        return self.group(low)

    cdef double add_to(self, Matrix theta, Matrix gradient) except? -1 nogil:
        """Add the ridge's gradient, and return the whole penalty."""
        cdef Ridging job = Ridging(theta.view, gradient.view, self.ridge.at)
        cdef double value = theta.by_rows(ridge_piece, &job)
        cdef size at
        if not self.is_smooth:
            for at in range(self.n_groups):
                value += self.value(theta, self.group(at))
        return value

    cdef double whole_value(self, Matrix theta) noexcept nogil:
        """For a float64 theta."""
        cdef double value = 0
        cdef size at
        for at in range(self.ridge.length):
            value += self.ridge.at[at] * sum_of_squares(self.n_vectors, theta.row(at)) / 2
        for at in range(self.n_groups):
            value += self.value(theta, self.group(at))
        return value

    cdef double rise(self, Matrix old, Matrix new) noexcept nogil:
        """Of the non-smooth part, between two points within bounds."""
        cdef double rise = 0
        cdef size at
        if not self.is_smooth:
            for at in range(self.n_groups):
                rise += self.change(old, new, self.group(at))
        return rise

    cdef void find_violations(self, Matrix theta, Matrix gradient, Matrix out) noexcept nogil:
        """Of all the groups."""
        cdef size at
        for at in range(self.n_groups):
            self.violation(theta, gradient, self.group(at), self.scratch)
            put_group(self.scratch, self.group(at), False, out)

    cdef void add_curvature_times(self, Matrix theta, Matrix step, Matrix out) noexcept nogil:
        """Add the Hessian of the non-smooth part at theta, times a step."""
        cdef size at
        if self.is_separable:
            return
        for at in range(self.n_groups):
            if not self.is_zero(theta, self.group(at)):
                take_group(step, self.group(at), self.scratch)
                self.curvature_times(theta, self.group(at), self.scratch)
                put_group(self.scratch, self.group(at), True, out)

    cdef Slack slack(
        self, Matrix theta, Matrix gradient, Group group, double value, const double *rounding
    ) noexcept nogil:
        """A group's part of the duality gap. An entry of the gradient counts as zero within any
        `rounding` error of its row."""
        cdef double *violation = self.scratch.at
        cdef double gain = 0, end
        cdef size at, j, k
        self.violation(theta, gradient, group, self.scratch)
        if rounding:
            for at in range(self.count(group)):
                violation[at] = shrink(violation[at], rounding[group.first + at // self.n_vectors])
        cdef Slack slack = self.fenchel_gap(theta, group, self.scratch, value)
        if not self.has_bounds:
            return slack
        # The group cannot gain more than by going all the way to its bounds.
        for at in range(self.count(group)):
            j, k = group.first + at // self.n_vectors, at % self.n_vectors
            end = self.low(j)[k] if violation[at] > 0 else self.high(j)[k]
            gain += violation[at] * (theta.row(j)[k] - end) if violation[at] else 0
        return Slack(gain, 0) if gain < total_of(slack, value) else slack

    cdef size find_movable(
        self, Matrix theta, Matrix gradient, size order, CoefficientSubset out
    ) except -1 nogil:
        """Count the coefficients in play in the first `order` rows, and add them to any subset."""
        cdef size count = 0, at, place
        cdef Group group
        if self.is_smooth and out is None:
            return order * self.n_vectors
        for at in range(self.count_groups(order)):
            group = self.group(at)
            self.kkt_ratios(theta, gradient, group, self.scratch)
            for place in range(self.count(group)):
                count += is_likely(self.scratch.at[place])
                if out is not None and is_likely(self.scratch.at[place]):
                    out.add(group.first + place // self.n_vectors, place % self.n_vectors)
        return count

    cdef size mark_active(self, Matrix theta, Group group, Vector out) noexcept nogil:
        """One for the coefficients at which the penalty is smooth, and zero for the rest. Return
        their count."""
        cdef bint is_held = not self.is_separable and self.is_zero(theta, group)
        cdef bint has_corners = self.is_separable and self.lasso.at[group.first]
        cdef double *is_active = out.at
        cdef size j, k
        is_held &= self.lasso.at[group.first] > 0
        for j in range(group.first, group.stop):
            for k in range(self.n_vectors):
                is_active[k] = theta.row(j)[k] != 0 if has_corners else not is_held
            if self.has_bounds:
                for k in range(self.n_vectors):
                    is_active[k] *= self.low(j)[k] < theta.row(j)[k] < self.high(j)[k]
            is_active += self.n_vectors
        return <size>sum_of(self.count(group), out.at)

    cdef void project(self, Matrix face, Matrix theta) noexcept nogil:
        """Move theta to the face or its edge: the same active coefficients, with the same signs."""
        cdef const double *is_active
        cdef bint has_limits = self.has_bounds or self.is_separable
        cdef Group group
        cdef size at, j, k
        cdef double fixed, x
        for at in range(self.n_groups):
            group, is_active = self.group(at), self.scratch.at
            if self.mark_active(face, group, self.scratch) and not has_limits:
                continue
            for j in range(group.first, group.stop):
                for k in range(self.n_vectors):
                    fixed = face.row(j)[k]
                    x = self.within_face(j, k, fixed, theta.row(j)[k]) if is_active[k] else fixed
                    theta.row(j)[k] = x
                is_active += self.n_vectors

    cdef bint is_zero(self, Matrix theta, Group group) noexcept nogil:
        cdef size j, k
        for j in range(group.first, group.stop):
            for k in range(self.n_vectors):
                if theta.row(j)[k]:
                    return False
        return True

    cdef bint may_vanish(self, Group group) noexcept nogil:
        """Whether it has a corner at zero, and its bounds let it go there."""
        cdef size j, k
        if self.has_bounds:
            for j in range(group.first, group.stop):
                for k in range(self.n_vectors):
                    if not self.low(j)[k] <= 0 <= self.high(j)[k]:
                        return False
        return self.lasso.at[group.first] > 0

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

    cdef bint clip(self, Matrix theta) noexcept nogil:
        """Return whether any coefficient was out of bounds."""
        cdef bint has_moved = False
        cdef double x
        cdef size j, k
        if self.has_bounds:
            for j in range(theta.view.n_rows):
                for k in range(self.n_vectors):
                    x = theta.row(j)[k]
                    has_moved |= x < self.low(j)[k] or x > self.high(j)[k]
                    theta.row(j)[k] = clip(x, self.low(j)[k], self.high(j)[k])
        return has_moved

    cdef double limit(self, size j, size k, double x, bint is_upward) noexcept nogil:
        """Where a coefficient that moves from x first meets a bound, or a corner of its own."""
        cdef double end = self.high(j)[k] if is_upward else self.low(j)[k]
        cdef bint passes_zero = x < 0 < end if is_upward else end < 0 < x
        return 0 if passes_zero and self.is_separable and self.lasso.at[j] else end

    cdef double within_face(self, size j, size k, double start, double end) noexcept nogil:
        """How far a coefficient gets from start to end."""
        return clip(end, self.limit(j, k, start, False), self.limit(j, k, start, True))

    cdef void shift_within_bounds(self, Matrix theta, size j, double shift) noexcept nogil:
        """Add as much of a shift to a whole row as its bounds allow."""
        cdef double *row = theta.row(j)
        cdef size k
        if self.has_bounds:
            for k in range(self.n_vectors):
                shift = clip(shift, self.low(j)[k] - row[k], self.high(j)[k] - row[k])
        for k in range(self.n_vectors):
            row[k] = clip(row[k] + shift, self.low(j)[k], self.high(j)[k])


cdef void take_group(Matrix matrix, Group group, Vector out) noexcept nogil:
    cdef size width = matrix.view.n_columns, j, k
    for j in range(group.first, group.stop):
        for k in range(width):
            out.at[(j - group.first) * width + k] = matrix.get(j, k)


cdef void put_group(Vector values, Group group, bint adds, Matrix out) noexcept nogil:
    cdef size width = out.view.n_columns, j, k
    cdef double old
    for j in range(group.first, group.stop):
        for k in range(width):
            old = out.row(j)[k] if adds else 0
            out.row(j)[k] = old + values.at[(j - group.first) * width + k]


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
