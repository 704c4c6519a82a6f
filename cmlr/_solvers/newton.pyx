"""Newton's equations on some members, by preconditioned conjugate gradients (Nocedal and Wright,
algorithm 7.1). The products with the Hessian come from the rows, one pass each.

A stored Hessian squares the condition number of the columns, so it loses those that agree to eight
digits. A product does not. The certificate needs the solution to the last digit, and the solver
needs it in such a valley.
"""
cimport cython
from libc.math cimport INFINITY

from .._loss.costs cimport exact_recipe
from .._penalties.penalty cimport clip

cdef size MAX_ITERATIONS = 40  # a sampled Hessian gains a digit in about two
cdef double REDUCTION = 1e-16  # of the squared residual; the caller goes on from a fresh one
cdef double ROUNDING = 1e-15  # of the objective: the decrease that noise predicts for each member


@cython.final
cdef class NewtonSystem:
    """At the members' `step`, the gradient of the objective's quadratic model is the `residual`."""

    def __init__(self, Objective objective, Preconditioner preconditioner):
        self.objective, self.penalty = objective, objective.penalty
        self.preconditioner, self.dense = preconditioner, DenseHessian(objective)
        self.subset = self.dense.subset
        self.step, self.residual, self.solved = Vector(), Vector(), Vector()
        self.search, self.product, self.row = Vector(), Vector(), Vector()
        self.spread, self.spread_out = Matrix(objective.pool), Matrix(objective.pool)
        self.row.resize(objective.shape.n_vectors)

    cdef int refine(self, Point point, Direction direction) except -1 nogil:
        """Carry a direction on towards Newton's, on the face at its end. A member that meets its
        limit stays there, as in the active-set method (Nocedal and Wright, section 16.5)."""
        if self.penalty.is_smooth:
            direction.end.set_sum(point.theta, 1, direction.step)
        while self.refine_on_face(point, direction):
            direction.step.set_sum(direction.end, -1, point.theta)
        return direction.aim(point, self.penalty)

    cdef bint refine_on_face(self, Point point, Direction direction) except -1 nogil:
        """Return whether a member met its limit, which leaves a smaller face."""
        cdef size member, j, k
        cdef Limit met = Limit(-1, 0, INFINITY)
        cdef double x
        self.choose_face(direction.end)
        self.start(direction.end, False)
        self.objective.hessian_product(point.theta, direction.step, self.spread_out)
        self.penalty.add_to(direction.step, self.spread_out)
        self.spread_out.set_sum(self.spread_out, 1, point.gradient)
        self.set_residual(direction.end, self.spread_out)
        self.precondition(point.theta)
        self.iterate(point.theta, direction.end, ROUNDING * self.subset.count * point.value, &met)
        for member in range(self.subset.count):
            j, k = self.subset.rows.at[member], self.subset.vectors.at[member]
            x = direction.end.row(j)[k] + self.step.at[member]
            x = clip(x, self.penalty.low(j)[k], self.penalty.high(j)[k])
            direction.end.row(j)[k] = met.value if member == met.member else x
        return met.member >= 0

    cdef int choose_face(self, Matrix theta) except -1 nogil:
        cdef size j
        self.subset.clear(self.row.length)
        for j in range(self.objective.shape.order):
            self.dense.add_active(theta, j)
        return self.subset.finish()

    cdef int start(self, Matrix theta, bint is_factorised) except -1 nogil:
        """Precondition with the members' own Hessian if it `is_factorised`, else as the solver."""
        self.is_factorised, self.n_products, self.last_square = is_factorised, 0, INFINITY
        if is_factorised:
            self.dense.build(
                theta, exact_recipe(self.objective.shape, self.subset.count, True), None
            )
            self.dense.factorise(theta)
        elif not self.penalty.is_smooth:
            self.preconditioner.dense.factorise_face(theta)
        return self.step.fill(self.subset.count, 0)

    cdef int set_residual(self, Matrix face, Matrix gradient) except -1 nogil:
        """To the members' KKT violation."""
        cdef size rank, k
        self.residual.resize(self.subset.count)
        for rank in range(self.subset.used_rows.length):
            self.penalty.kkt_violation(face, gradient, self.subset.used_rows.at[rank], self.row)
            for k in range(self.row.length):
                if self.subset.find(rank, k) >= 0:
                    self.residual.at[self.subset.find(rank, k)] = self.row.at[k]
        return 0

    cdef int add_penalty_product(self, Matrix face, Vector x, Vector out) except -1 nogil:
        """Add the penalty's Hessian on the face, times x."""
        self.spread.zeros_like(face)
        self.spread_out.zeros_like(face)
        self.subset.scatter(x, self.spread)
        self.penalty.add_to(self.spread, self.spread_out)
        self.penalty.add_curvature_times(face, self.spread, self.spread_out)
        self.subset.gather(self.spread_out, self.solved)
        out.add(1, self.solved)
        return 0

    cdef bint advance(self, Matrix theta, bint is_exact, double floor) except -1 nogil:
        """Add the solution for the residual to the step. An exact factor reads no rows for that.

        Return False if the residual has not shrunk since the last call, so more are in vain.
        """
        cdef double before = self.last_square
        self.precondition(theta)
        self.last_square = self.residual.dot(self.solved)
        if is_exact or self.last_square <= floor:
            self.step.add(-1, self.solved)
        else:
            self.iterate(theta, theta, floor, NULL)
        return self.last_square < before / 2

    cdef int iterate(self, Matrix theta, Matrix face, double floor, Limit *met) except -1 nogil:
        """From a preconditioned residual until its square is below the floor, with the loss's
        Hessian at theta. Given a place to note the limit that it `met`, it keeps to the face.
        """
        cdef double square, last_square = INFINITY, curvature, length
        cdef Limit nearest = Limit(-1, 0, INFINITY)
        cdef size _
        self.search.fill(self.subset.count, 0)
        for _ in range(MAX_ITERATIONS):
            square = self.residual.dot(self.solved)
            if not square > floor:
                break
            floor = max(floor, REDUCTION * square)
            self.search.scale(square / last_square)
            self.search.add(-1, self.solved)
            self.multiply(theta, face)
            self.n_products += 1
            curvature, last_square = self.search.dot(self.product), square
            if met:
                nearest = self.nearest_limit(face)
            length = min(square / curvature if curvature > 0 else INFINITY, nearest.room)
            if length == INFINITY:
                break
            self.step.add(length, self.search)
            self.residual.add(length, self.product)
            if length == nearest.room:
                met[0] = nearest
                break
            self.precondition(theta)
        return 0

    cdef int multiply(self, Matrix theta, Matrix face) except -1 nogil:
        """The `product` of the Hessian and the search direction."""
        cdef size k
        if not self.has_intercepts_alone():
            self.spread.zeros_like(theta)
            self.subset.scatter(self.search, self.spread)
            self.objective.hessian_product(theta, self.spread, self.spread_out)
            self.subset.gather(self.spread_out, self.product)
            return self.add_penalty_product(face, self.search, self.product)
        self.spread.zeros(1, self.search.length, False)
        self.product.resize(self.search.length)
        for k in range(self.search.length):
            self.spread.row(0)[k] = self.search.at[k]
        self.objective.hessian_product(theta, self.spread, self.spread_out)
        for k in range(self.search.length):
            self.product.at[k] = self.spread_out.row(0)[k]
        return 0

    cdef bint has_intercepts_alone(self) noexcept nogil:
        return (
            self.subset.used_rows.length == 1 and self.objective.memory is None
            and self.subset.used_rows.at[0] == self.objective.shape.n_columns
        )

    cdef Limit nearest_limit(self, Matrix face) noexcept nogil:
        """Along the search direction. Groups pass zero smoothly."""
        cdef Limit nearest = Limit(-1, 0, INFINITY)
        cdef double x, speed, end
        cdef size member, j, k
        if not self.penalty.is_smooth:
            for member in range(self.subset.count):
                j, k = self.subset.rows.at[member], self.subset.vectors.at[member]
                x, speed = face.row(j)[k], self.search.at[member]
                end = self.penalty.limit(j, k, x if self.penalty.group_size == 1 else 0, speed > 0)
                if speed and (end - x - self.step.at[member]) / speed < nearest.room:
                    nearest = Limit(member, end, max((end - x - self.step.at[member]) / speed, 0))
        return nearest

    cdef int precondition(self, Matrix theta) except -1 nogil:
        if self.is_factorised:
            self.solved.copy(self.residual)
            return self.dense.factor.solve(self.solved)
        if self.has_intercepts_alone() and self.preconditioner.has_sketch:
            return self.preconditioner.sketched.solve_intercepts(self.residual, self.solved)
        self.spread.zeros_like(theta)
        self.subset.scatter(self.residual, self.spread)
        self.preconditioner.solve(self.spread, self.spread_out)
        return self.subset.gather(self.spread_out, self.solved)
