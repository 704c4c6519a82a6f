"""Newton's equations on a subset of the coefficients, with Hessian products from the rows.

A stored Hessian squares the condition number of the columns, so it loses those that agree to eight
digits. A product does not, though each takes a pass. The certificate needs the solution to the last
digit, and a method needs it in such a valley.
"""
cimport cython
from libc.math cimport INFINITY

from ..._runtime.kernels cimport size


@cython.final
cdef class NewtonSystem(ConjugateGradients):
    """At the subset's `step`, the gradient of the objective's quadratic model is the `residual`.

    Iterations stop once their gain passes the `ceiling`. If it `keeps_to_face`, the step counts
    from zero and not from `end`, and they also stop at an `edge` of the face.
    """

    def __init__(self, Objective objective, Face face):
        self.objective, self.face, self.subset = objective, face, face.subset
        self.step, self.residual, self.solved = Vector(), Vector(), Vector()
        self.search, self.product = Vector(), Vector()
        self.theta, self.end = Matrix(objective.pool), Matrix(objective.pool)
        self.spread, self.spread_out = Matrix(objective.pool), Matrix(objective.pool)

    cdef int start(
        self, Inverse inverse, Matrix theta, Matrix end, Matrix gradient
    ) except -1 nogil:
        """With the loss's Hessian at theta, and the penalty's at `end`, where the model has this
        gradient. All of these are only borrowed."""
        self.inverse, self.theta.view, self.end.view = <void *>inverse, theta.view, end.view
        self.ceiling, self.keeps_to_face, self.edge.room = INFINITY, False, INFINITY
        self.face.find_violations(end, gradient, self.residual)
        self.search.fill(self.subset.count, 0)
        return self.step.fill(self.subset.count, 0)

    cdef int correct(self, Matrix gradient, Matrix move) except -1 nogil:
        """Take the residual from the gradient of a move's dual point. The step is part of it."""
        self.face.find_violations(self.end, gradient, self.residual)
        self.subset.gather(move, self.product)
        return self.add_penalty_product(self.product, self.step, self.residual)

    cdef int add_penalty_product(self, Vector of_ridge, Vector x, Vector out) except -1 nogil:
        """The ridge's Hessian times one vector, and the rest's times x."""
        cdef const double *ridge = self.objective.penalty.ridge.at
        cdef size member
        for member in range(x.length):
            out.at[member] += ridge[self.subset.rows.at[member]] * of_ridge.at[member]
        if self.objective.penalty.is_separable:
            return 0
        self.spread.zeros_like(self.end)
        self.spread_out.zeros_like(self.end)
        self.subset.scatter(x, self.spread)
        self.objective.penalty.add_curvature_times(self.end, self.spread, self.spread_out)
        self.subset.gather(self.spread_out, self.solved)
        out.add(1, self.solved)
        return 0

    cdef double advance(self, double length) except? -1 nogil:
        if length:
            self.step.add(length, self.search)
            self.residual.add(length, self.product)
        (<Inverse>self.inverse).apply_inverse(self.subset, self.residual, self.solved)
        return self.residual.dot(self.solved)

    cdef double aim(self, double turn) except? -1 nogil:
        self.search.scale(turn)
        self.search.add(-1, self.solved)
        self.subset.spread(self.search, self.theta, self.spread)
        self.objective.hessian_product(self.theta, self.spread, self.spread_out, -INFINITY)
        self.subset.gather(self.spread_out, self.product)
        self.add_penalty_product(self.search, self.search, self.product)
        return self.search.dot(self.product)

    cdef bint finishes(self, double length, double gain) except -1 nogil:
        cdef Edge edge
        if self.keeps_to_face:
            edge = self.face.nearest_edge(self.step, self.search)
            if edge.room < length:
                self.edge, length = edge, edge.room
        if length < INFINITY and (self.edge.room < INFINITY or self.gain > self.ceiling):
            self.step.add(length, self.search)
            return True
        return length == INFINITY
