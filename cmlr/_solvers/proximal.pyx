"""The proximal Newton step (Lee, Sun and Saunders, 2014), which reads no data:

    minimise over d    gradient' d + stretch * d' M d / 2 + the non-smooth part at theta + d

Coordinate descent finds which coefficients are zero or at a bound, but crawls along narrow valleys.
A Newton step on the others, the active set, crosses those at once. The two take turns.
"""
cimport cython
from libc.math cimport fabs

from .._runtime.kernels cimport least_curvature

cdef size LEAST_SWEEPS = 3  # enough to find most of the active set
cdef size SWEEPS_PER_FACTOR = 8  # a block's order over this many sweeps cost one factorisation
cdef size MAX_TURNS = 40, MAX_ROUGH_TURNS = 2  # for a whole Hessian, and for a block per class
cdef double SOLVED = 1e-4  # the share of the decrease that a last sweep may bring
cdef double ROUGHLY = 0.1  # the same for a turn, while the step is far from the last one


@cython.final
cdef class Proximal:
    """At the members' values `x`, the quadratic's gradient is `slope`. The active set
    `is_settled` if the last Newton step on it left the sweeps nothing to gain."""

    def __init__(self, Preconditioner preconditioner):
        self.preconditioner, self.penalty = preconditioner, preconditioner.penalty
        self.subset, self.blocks = preconditioner.dense.subset, preconditioner.dense.blocks
        self.x, self.slope, self.metric, self.moved = Vector(), Vector(), Vector(), Vector()
        self.group_metric, self.group_linear, self.group_x = Vector(), Vector(), Vector()
        self.face = Face(preconditioner.dense, self.x, self.slope)

    cpdef int solve(
        self, Matrix theta, Matrix gradient, double stretch, double much, Matrix out
    ) except -1 nogil:
        """Write theta + d. A step that gains `much` need not be exact."""
        cdef size k
        self.stretch = stretch
        self.moved.fill(self.penalty.n_vectors, 0)
        out.copy(theta)
        if self.preconditioner.has_diagonal:
            self.solve_diagonal(gradient, out)
        if self.subset.count:
            self.subset.gather(theta, self.x)
            self.subset.gather(gradient, self.slope)
            self.solve_dense(much, out)
            self.subset.scatter(self.x, out)
        for k in range(self.moved.length):
            out.row(out.view.n_rows - 1)[k] -= self.moved.at[k]
        return 0

    cdef int solve_diagonal(self, Matrix gradient, Matrix theta) except -1 nogil:
        """Each row on its own, in the centred variables. Members get values that are not used."""
        cdef size n_vectors = self.penalty.n_vectors, j, k
        cdef const double *by_intercept = gradient.row(theta.view.n_rows - 1)
        cdef const double *inverse
        cdef const double *mean
        cdef double *moved = self.moved.at
        cdef double *x
        cdef double slope
        self.resize_group(n_vectors)
        for j in range(self.preconditioner.objective.shape.order):
            inverse, x = self.preconditioner.diagonal.inverse.row(j), theta.row(j)
            mean = self.preconditioner.diagonal.mean.row(j)
            for k in range(n_vectors):
                self.group_metric.at[k], self.group_x.at[k] = self.stretch / (inverse[k] or 1), x[k]
                slope = gradient.row(j)[k] - mean[k] * by_intercept[k]
                self.group_linear.at[k] = self.group_metric.at[k] * x[k] - slope
            self.penalty.prox(j, 0, self.group_metric, self.group_linear, self.group_x)
            for k in range(n_vectors):
                moved[k] += mean[k] * (self.group_x.at[k] - x[k])
                x[k] = self.group_x.at[k]
        return 0

    cdef int solve_dense(self, double much, Matrix theta) except -1 nogil:
        cdef bint is_whole = self.blocks.is_coupled
        cdef size n_sweeps = LEAST_SWEEPS, _
        cdef double total = 0, swept = 0, stepped
        if not is_whole:
            n_sweeps += self.subset.count // self.blocks.count // SWEEPS_PER_FACTOR
        self.set_metric()
        if not self.is_settled:
            for _ in range(n_sweeps):
                swept = self.sweep()
                total += swept
                if swept <= SOLVED * total:
                    break
        # Sweeps also slow down in a valley, so there is always a Newton step.
        for _ in range(MAX_TURNS if is_whole else MAX_ROUGH_TURNS):
            self.subset.scatter(self.x, theta)
            stepped = self.face.step(theta, self.stretch)
            swept = self.sweep()
            total += stepped + swept
            self.is_settled = not self.has_grown and swept <= SOLVED * total
            if self.face.is_solved and swept + self.has_grown * stepped <= SOLVED * total:
                break
            if total > much and stepped + swept < ROUGHLY * total:
                break
        return 0

    cdef int set_metric(self) except -1 nogil:
        """A diagonal that is no flatter than the quadratic within any group, by Gershgorin."""
        cdef bint is_joint = self.blocks.is_coupled and self.penalty.group_size > 1
        cdef size member, k
        cdef double total
        self.metric.resize(self.subset.count)
        for member in range(self.subset.count):
            total = 0 if is_joint else self.blocks.get(member, member)
            if is_joint:
                for k in range(self.penalty.group_size):
                    total += fabs(
                        self.blocks.get(member, self.subset.find(self.subset.ranks.at[member], k))
                    )
            self.metric.at[member] = self.stretch * total + least_curvature(False)
        return 0

    cdef double sweep(self) except? -1 nogil:
        """Minimise over each group in turn. Return at least the decrease, and note whether the
        active set `has_grown`: in a valley, a newcomer gains far more than a sweep shows."""
        cdef size width = self.penalty.group_size, n_groups = self.subset.count // width
        cdef size group, member, k
        cdef double decrease = 0, move
        self.resize_group(width)
        self.has_grown = False
        for group in range(n_groups):
            for k in range(width):
                member = group + k * n_groups
                self.group_metric.at[k] = self.metric.at[member]
                self.group_x.at[k] = self.x.at[member]
                self.group_linear.at[k] = (
                    self.metric.at[member] * self.x.at[member] - self.slope.at[member]
                )
            self.penalty.prox(
                self.subset.rows.at[group], self.subset.vectors.at[group], self.group_metric,
                self.group_linear, self.group_x,
            )
            for k in range(width):
                member = group + k * n_groups
                move = self.group_x.at[k] - self.x.at[member]
                if move:
                    self.has_grown |= self.face.is_outside(member)
                    self.x.at[member] = self.group_x.at[k]
                    self.blocks.add_column(member, self.stretch * move, self.slope)
                    decrease += self.metric.at[member] * move * move / 2
        self.penalty.pool.poll()
        return decrease

    cdef int resize_group(self, size length) except -1 nogil:
        self.group_metric.resize(length)
        self.group_linear.resize(length)
        return self.group_x.resize(length)
