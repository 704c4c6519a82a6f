"""The Newton step on the certificate's members, by preconditioned conjugate gradients.

Every product with the Hessian comes from a dual point, so each iteration is also an attempt at a
proof. With an exact factor the first one is the answer, and more only undo its rounding.
"""
cimport cython

from .._native.kernels cimport size
from .._objective.costs cimport exact_recipe


@cython.final
cdef class DualStep:
    """`decrease` is what the step so far would gain, so the true gap is about that or more."""

    def __init__(self, Objective objective, Preconditioner preconditioner):
        self.objective, self.preconditioner = objective, preconditioner
        self.dense, self.dual = DenseHessian(objective), DualPoint(objective.team)
        self.members = self.dense.members
        self.step, self.residual, self.solved, self.search = Vector(), Vector(), Vector(), Vector()
        self.trial, self.product, self.row = Vector(), Vector(), Vector()
        self.spread, self.spread_solved = Matrix(objective.team), Matrix(objective.team)
        self.row.resize(objective.shape.n_vectors)

    cdef int start(self, Point point, bint is_factorised) except -1 nogil:
        """Precondition with the members' own Hessian if it `is_factorised`, or as the solver does."""
        self.is_factorised = is_factorised
        if is_factorised:
            self.dense.build(
                point.theta, exact_recipe(self.objective.shape, self.members.count, True), None
            )
            self.dense.factorise(point.theta)
        elif not self.objective.penalty.is_smooth:
            self.preconditioner.dense.factorise_face(point.theta)
        self.gather_violation(point.theta, point.gradient, self.residual)
        self.step.fill(self.members.count, 0)
        self.search.fill(self.members.count, 0)
        self.alignment, self.length, self.decrease = 0, 1, 0
        return 0

    cdef int try_next(self, Point point) except -1 nogil:
        """Evaluate the dual point one iteration on, at a guess of the best length."""
        cdef size last = self.objective.shape.n_columns, member
        self.precondition(point)
        cdef double alignment = self.residual.dot(self.solved)
        self.search.scale(alignment / self.alignment if self.alignment else 0)
        self.search.add(-1, self.solved)
        self.alignment = alignment
        self.trial.copy(self.step)
        self.trial.add(self.length, self.search)
        # A move of the intercepts alone spares the pass a product.
        cdef size first = last if not self.members.count or self.members.used_rows.at[0] == last else 0
        self.dual.move.zeros(last + 1 - first, self.row.length, False)
        for member in range(self.members.count):
            self.dual.move.set(
                self.members.rows.at[member] - first, self.members.vectors.at[member],
                self.trial.at[member],
            )
        return self.objective.evaluate_dual(point.theta, self.dual)

    cdef bint learn(self, Point point) except -1 nogil:
        """Finish the iteration from the dual point's gradient. Return whether another can help."""
        cdef size member
        cdef double ridge
        self.spread.copy(self.dual.gradient)
        self.objective.penalty.add_curvature_times(point.theta, self.dual.move, self.spread)
        self.gather_violation(point.theta, self.spread, self.product)
        for member in range(self.members.count):
            ridge = self.objective.penalty.ridge.at[self.members.rows.at[member]]
            self.product.at[member] = self.product.at[member] + ridge * self.trial.at[member]
        self.product.add(-1, self.residual)
        self.product.scale(1 / self.length)
        cdef double curvature = self.search.dot(self.product)
        if not (curvature > 0 and self.alignment > 0):
            return False
        self.length = self.alignment / curvature
        self.step.add(self.length, self.search)
        self.residual.add(self.length, self.product)
        self.decrease += self.length * self.alignment / 2
        return True

    cdef int precondition(self, Point point) except -1 nogil:
        if self.is_factorised:
            self.solved.copy(self.residual)
            return self.dense.factor.solve(self.solved)
        self.spread.zeros_like(point.theta)
        self.members.scatter(self.residual, self.spread)
        self.preconditioner.solve(self.spread, self.spread_solved)
        return self.members.gather(self.spread_solved, self.solved)

    cdef int gather_violation(self, Matrix theta, Matrix gradient, Vector out) except -1 nogil:
        cdef size rank, k
        out.resize(self.members.count)
        for rank in range(self.members.used_rows.length):
            self.objective.penalty.kkt_violation(
                theta, gradient, self.members.used_rows.at[rank], self.row
            )
            for k in range(self.row.length):
                if self.members.find(rank, k) >= 0:
                    out.at[self.members.find(rank, k)] = self.row.at[k]
        return 0
