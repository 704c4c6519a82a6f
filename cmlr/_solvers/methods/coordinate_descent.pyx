"""Proximal Newton steps by cyclic coordinate descent, with no stored Hessian (Yuan, Ho and Lin,
2012). It suits a lasso on sparse columns, which are nearly orthogonal.

Every few sweeps, Anderson's extrapolation takes a long step (Bertrand and Massias, 2021).
"""
cimport cython
from libc.math cimport INFINITY, fabs

from ..._loss.coordinates cimport ColumnHessian
from ..._loss.subset cimport CoefficientSubset
from ..._objective.objective cimport Objective, Point
from ..._penalties.face cimport Face
from ..._runtime cimport blas
from ..._runtime.buffer cimport Vector
from ..._runtime.factor cimport cholesky
from ..._runtime.kernels cimport size
from ..._runtime.pool cimport ThreadPool
from ..line_search cimport Direction
from ..plan cimport Plan
from .method cimport Method

cdef enum:
    CYCLE = 5  # sweeps between extrapolations; only the first looks at coefficients that are zero
    MAX_CYCLES = 4  # for one direction, after which the budget may choose a matrix
cdef double ROUGH = 0.02  # for a mere step, a sweep that adds less than this share is the last
cdef double STIFFEST = 1e12  # stiffness as `preconditioner.pyx` defines it; sweeps stall above this
# Rare columns share their few rows, so they settle slowest, and they cost least. A sweep goes
# ROUNDS times over those that have under 1 / ROUNDS of the mean count of values.
cdef size ROUNDS = 5


@cython.final
cdef class CoordinateDescent(Method):
    """The members of the face move from `start` to `x`. Their quadratic's gradient is `gradient` at
    the first and `slope` at the second."""

    cdef Face face
    cdef CoefficientSubset subset
    cdef ColumnHessian hessian
    cdef Vector start, x, step, gradient, slope, before, moves
    cdef bint is_blended
    cdef double rare

    def __init__(self, Objective objective, double phase):
        Method.__init__(self, objective, phase)
        self.face = Face(objective.penalty)
        self.subset = self.face.subset
        self.hessian = ColumnHessian(objective.reducer, self.subset)
        self.x, self.start, self.step = Vector(), Vector(), Vector()
        self.moves = Vector()
        self.gradient, self.slope, self.before = Vector(), Vector(), Vector()

    @property
    def name(self):
        return "coordinate descent"

    cdef bint rebuild(self, Point point, Plan plan, double blend) except -1 nogil:
        cdef size member, j
        cdef double reach
        if not self.hessian.columns.has_residuals_at(point.theta.view):
            self.objective.evaluate(point)
        self.face.choose_movable(point.theta, point.gradient, self.objective.shape.order)
        self.hessian.n_touched, self.is_blended = 0, blend > 0
        self.hessian.rebuild(blend, self.objective.penalty.ridge)
        self.rare = self.hessian.n_stored / (self.subset.count + 1) / ROUNDS
        for member in range(self.subset.count):
            j = self.subset.rows.at[member]
            reach = self.objective.penalty.radius(j, point.value)
            if j == self.objective.shape.n_columns:
                continue
            if self.hessian.curvature.at[member] * reach * reach > STIFFEST * point.value:
                return False
        return True

    cdef int direction(self, Point point, Direction out) except -1 nogil:
        """Roughly if that is enough for a step, and else to the digits that a proof needs."""
        cdef double goal = self.tol * point.value, total = 0, swept
        cdef size count = self.subset.count, n_sweeps, at, k
        self.subset.gather(point.theta, self.start)
        self.subset.gather(point.gradient, self.gradient)
        self.x.copy(self.start)
        self.moves.fill(CYCLE * count, 0)
        out.end.copy(point.theta)
        self.has_newton_step = False
        for n_sweeps in range(MAX_CYCLES * CYCLE):
            at, swept = n_sweeps % CYCLE, 0
            for k in range(self.subset.n_vectors):
                swept += self.sweep(k, not at, &self.moves.at[at * count])
            self.objective.pool.poll()
            total += swept
            if (total > goal / 2 or self.is_blended) and swept <= ROUGH * total:
                break
            if at == CYCLE - 1 or not swept:
                total = -self.extrapolate(point, out, -total)
                if not self.is_blended and total + self.slack(point.value) < goal:
                    self.has_newton_step = True
                    break
        self.subset.scatter(self.x, out.end)
        return out.aim(point, self.objective.penalty)

    cdef double cost(self) noexcept nogil:
        return self.hessian.n_touched

    cdef double sweep(self, size k, bint tries_zeros, double *moves_out) noexcept nogil:
        """Over one vector. Its intercept follows each move, which centres the columns. Return at
        least the decrease."""
        cdef size last = self.hessian.intercept(k), member, count, round
        cdef bint is_centred = last < self.subset.starts.at[k + 1]
        cdef const double *curvature = self.hessian.curvature.at
        cdef const double *mean = self.hessian.mean.at
        cdef double *x = self.x.at
        cdef double total = curvature[last] if is_centred else 0, shift = self.hessian.open(k)
        shift = -(self.gradient.at[last] + shift) / total if is_centred else 0
        cdef double decrease = total * shift * shift / 2, slope, best, move
        for member in range(self.subset.starts.at[k], last):
            moves_out[member] = 0
        for round in range(ROUNDS):
            for member in range(self.subset.starts.at[k], last):
                count = self.hessian.columns.column(self.subset.rows.at[member]).count
                if not (x[member] or tries_zeros) or (round and count > self.rare):
                    continue
                slope = self.hessian.product(member, x[member] - self.start.at[member])
                slope += self.gradient.at[member]
                best = self.face.best_alone(
                    member, curvature[member], slope + mean[member] * total * shift, x[member]
                )
                move, x[member] = best - x[member], best
                if move:
                    self.hessian.move(member, move)
                    moves_out[member] += move
                    shift -= mean[member] * move
                    decrease += curvature[member] * move * move / 2
        if is_centred:
            x[last], moves_out[last] = x[last] + shift, shift
        self.hessian.close(k, shift)
        return decrease

    cdef double extrapolate(self, Point point, Direction out, double rise) except? -1 nogil:
        """Go to the mix of the cycle's iterates whose moves cancel best, unless that is above a
        `rise` that x is known to be below. Return the rise."""
        cdef size count = self.subset.count, member, a, b
        cdef double[CYCLE * CYCLE] gram
        cdef double[CYCLE] mix
        cdef double total = 0, trial
        for a in range(CYCLE):
            mix[a] = 1
            for b in range(a, CYCLE):
                gram[a * CYCLE + b] = 0
                for member in range(count):
                    trial = self.hessian.curvature.at[member] * self.moves.at[a * count + member]
                    gram[a * CYCLE + b] += trial * self.moves.at[b * count + member]
        if cholesky(<size>CYCLE, &gram[0], <size>CYCLE, <ThreadPool>None):
            blas.solve_triangular(True, <int>CYCLE, &gram[0], <int>CYCLE, &mix[0])
            blas.solve_triangular(False, <int>CYCLE, &gram[0], <int>CYCLE, &mix[0])
            for a in range(CYCLE):  # each move is undone by the weight of the iterates before it
                mix[a], total = total, total + mix[a]
            self.before.copy(self.x)
            for a in range(CYCLE):
                blas.add_multiple(count, -mix[a] / total, &self.moves.at[a * count], self.x.at)
            self.face.keep_within(self.before, self.x)
            trial = self.settle(point, out)
            if trial <= rise:
                return trial
            self.x.copy(self.before)
        return self.settle(point, out)

    cdef double settle(self, Point point, Direction out) except? -1 nogil:
        """Bring `slope` and the direction's end to x. Return the model's rise from the start."""
        self.step.copy(self.x)
        self.step.add(-1, self.start)
        self.hessian.multiply(self.step, self.slope)
        cdef double rise = self.step.dot(self.gradient) + self.step.dot(self.slope) / 2
        self.slope.add(1, self.gradient)
        self.subset.scatter(self.x, out.end)
        return rise + self.objective.penalty.rise(point.theta, out.end)

    cdef double slack(self, double value) noexcept nogil:
        """About what the penalised members would add to a duality gap."""
        cdef double first_order = 0, second_order = 0, curvature, violation, x, radius
        cdef size member, j
        for member in range(self.subset.count):
            j, x = self.subset.rows.at[member], self.x.at[member]
            curvature = self.hessian.curvature.at[member]
            radius = self.objective.penalty.radius(j, value)
            violation = curvature * fabs(
                self.face.best_alone(member, curvature, self.slope.at[member], x) - x
            )
            if violation and radius < INFINITY:
                first_order = max(first_order, violation * radius)
                second_order += violation * violation / (2 * self.hessian.ridge[j])
        return 1.2 * min(first_order, second_order)
