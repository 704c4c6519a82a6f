"""The subproblem of a proximal Newton step, which reads no data:

    minimise over d    gradient' d + stretch * d' M d / 2 + the non-smooth part at theta + d

Coordinate descent finds which coefficients are zero or at a bound, but crawls along narrow valleys.
A Newton step on the others, the active set, crosses those at once. The two take turns.
"""
cimport cython
from libc.math cimport fabs

from ..._penalties.penalty cimport Group
from ..._runtime.kernels cimport least_curvature

cdef size LEAST_SWEEPS = 3  # enough to find most of the active set
cdef size SWEEPS_PER_FACTOR = 8  # a block's order over this many sweeps cost one factorisation
cdef size MAX_TURNS = 40, MAX_ROUGH_TURNS = 2  # for a whole Hessian, and for rough blocks
cdef double SOLVED = 1e-4  # the share of the decrease that a last sweep may bring
cdef double ROUGHLY = 0.1  # the same for a turn, if the step gains over SOLVED of the objective


@cython.final
cdef class Subproblem:
    """At the subset's values `x`, the quadratic's gradient is `slope`. The active set `is_settled`
    if the last Newton step on it left the sweeps nothing to gain."""

    def __init__(self, Preconditioner preconditioner):
        self.preconditioner, self.penalty = preconditioner, preconditioner.penalty
        self.face, self.blocks = preconditioner.dense.face, preconditioner.dense.blocks
        self.x, self.slope, self.metric, self.moved = Vector(), Vector(), Vector(), Vector()
        self.unit_metric, self.unit_linear, self.unit_x = Vector(), Vector(), Vector()
        self.subset = self.face.subset
        self.active_set = ActiveSet(preconditioner.dense, self.x, self.slope)

    cpdef int solve(
        self, Matrix theta, Matrix gradient, double stretch, double value, Matrix out
    ) except -1 nogil:
        """Write theta + d. A decrease is large or small beside the objective's `value`."""
        cdef size k
        self.stretch, self.active_set.work = stretch, 0
        self.moved.fill(self.penalty.n_vectors, 0)
        out.copy(theta)
        if self.preconditioner.has_diagonal:
            self.solve_diagonal(gradient, out)
        if self.subset.count:
            self.subset.gather(theta, self.x)
            self.subset.gather(gradient, self.slope)
            self.solve_dense(fabs(value), out)
            self.subset.scatter(self.x, out)
        for k in range(self.moved.length):
            out.row(out.view.n_rows - 1)[k] -= self.moved.at[k]
        return 0

    cdef int solve_diagonal(self, Matrix gradient, Matrix theta) except -1 nogil:
        """Each group on its own, in the centred variables. The subset's values are not used."""
        cdef size n_vectors = self.penalty.n_vectors, number, at, j, k
        cdef const double *by_intercept = gradient.row(theta.view.n_rows - 1)
        cdef const double *inverse
        cdef const double *mean
        cdef double *x
        cdef double *moved = self.moved.at
        cdef Group group
        for number in range(self.penalty.n_groups):
            group = self.penalty.group(number)
            if group.first == self.preconditioner.objective.shape.order:
                break
            self.resize_unit(self.penalty.count(group))
            for j in range(group.first, group.stop):
                inverse, x = self.preconditioner.diagonal.inverse.row(j), theta.row(j)
                mean, at = self.preconditioner.diagonal.mean.row(j), (j - group.first) * n_vectors
                for k in range(n_vectors):
                    self.unit_metric.at[at + k] = self.stretch / (inverse[k] or 1)
                    self.unit_x.at[at + k] = x[k]
                    self.unit_linear.at[at + k] = self.unit_metric.at[at + k] * x[k] - (
                        gradient.row(j)[k] - mean[k] * by_intercept[k]
                    )
            self.penalty.prox(group, 0, self.unit_metric, self.unit_linear, self.unit_x)
            for j in range(group.first, group.stop):
                mean, x = self.preconditioner.diagonal.mean.row(j), theta.row(j)
                for k in range(n_vectors):
                    at = (j - group.first) * n_vectors + k
                    moved[k] += mean[k] * (self.unit_x.at[at] - x[k])
                    x[k] = self.unit_x.at[at]
        return 0

    cdef int solve_dense(self, double value, Matrix theta) except -1 nogil:
        cdef size n_sweeps = LEAST_SWEEPS, _
        cdef double total = 0, swept = 0, stepped
        if not self.blocks.is_coupled:
            n_sweeps += self.subset.count // self.blocks.count // SWEEPS_PER_FACTOR
        self.set_metric()
        if not self.is_settled:
            for _ in range(n_sweeps):
                swept = self.sweep()
                total += swept
                if swept <= SOLVED * total:
                    break
        # Sweeps also slow down in a valley, so there is always a Newton step.
        for _ in range(MAX_TURNS if self.blocks.is_coupled else MAX_ROUGH_TURNS):
            self.subset.scatter(self.x, theta)
            stepped = self.active_set.step(theta, self.stretch)
            swept = self.sweep()
            total = min(total + stepped + swept, value)  # more only undoes a start out of bounds
            self.is_settled = not self.has_grown and swept <= SOLVED * total
            if self.active_set.is_solved and swept + self.has_grown * stepped <= SOLVED * total:
                break
            if total > SOLVED * value and stepped + swept < ROUGHLY * total:
                break
        return 0

    cdef int set_metric(self) except -1 nogil:
        """A diagonal that is no flatter than the quadratic within any unit, by Gershgorin."""
        cdef size unit, s, t, a, b
        self.metric.fill(self.subset.count, least_curvature(False))
        cdef double *metric = self.metric.at
        for unit in range(self.face.n_units):
            for s in range(self.face.unit_starts.at[unit], self.face.unit_starts.at[unit + 1]):
                for t in range(self.face.unit_starts.at[unit], self.face.unit_starts.at[unit + 1]):
                    a, b = self.face.unit_members.at[s], self.face.unit_members.at[t]
                    if self.blocks.block_of(a) == self.blocks.block_of(b):
                        metric[a] += self.stretch * fabs(self.blocks.get(a, b))
        return 0

    cdef double sweep(self) except? -1 nogil:
        """Minimise over each unit in turn. Return at least the decrease, and note whether the
        active set `has_grown`: in a valley, a newcomer gains far more than a sweep shows."""
        cdef size unit, first, member, s
        cdef double decrease = 0, metric, move
        self.has_grown = False
        for unit in range(self.face.n_units):
            first = self.face.unit_starts.at[unit]
            self.resize_unit(self.face.unit_starts.at[unit + 1] - first)
            for s in range(self.unit_x.length):
                member = self.face.unit_members.at[first + s]
                self.unit_metric.at[s] = metric = self.metric.at[member]
                self.unit_x.at[s] = self.x.at[member]
                self.unit_linear.at[s] = metric * self.x.at[member] - self.slope.at[member]
            self.face.prox(unit, self.unit_metric, self.unit_linear, self.unit_x)
            for s in range(self.unit_x.length):
                member = self.face.unit_members.at[first + s]
                move = self.unit_x.at[s] - self.x.at[member]
                if move:
                    self.has_grown |= not self.preconditioner.dense.factor.has(member)
                    self.x.at[member] = self.unit_x.at[s]
                    self.blocks.add_column(member, self.stretch * move, self.slope)
                    self.active_set.work += self.blocks.order(self.blocks.block_of(member)) / 4
                    decrease += self.metric.at[member] * move * move / 2
        self.penalty.pool.poll()
        return decrease

    cdef int resize_unit(self, size length) except -1 nogil:
        if length != self.unit_x.length:
            self.unit_metric.resize(length)
            self.unit_linear.resize(length)
            self.unit_x.resize(length)
        return 0
