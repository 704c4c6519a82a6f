"""The objective of an online update: a batch's loss, the penalty, and a surrogate for the past."""
from .._loss.blocks cimport Blocks
from .._objective.objective cimport Objective
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .surrogate cimport QuadraticSurrogate


cdef class OnlineObjective(Objective):
    cdef QuadraticSurrogate past
    cdef Matrix whole_move

    def __init__(self, reducer, penalty, n_vectors, fit_intercept, QuadraticSurrogate past):
        Objective.__init__(self, reducer, penalty, n_vectors, fit_intercept)
        self.past, self.may_narrow = past, False  # the surrogate is float64
        self.whole_move = Matrix(self.pool)

    def twin(self):
        """The surrogate couples all the columns, so there is no working set."""

    cdef int add_to_gradient(self, Matrix theta, Matrix gradient, double *value) except -1 nogil:
        value[0] += self.past.add_to(theta, gradient)
        return Objective.add_to_gradient(self, theta, gradient, value)

    cdef int add_to_moments(self, Matrix moments) except -1 nogil:
        self.past.add_moments(moments)
        return 0

    cdef int add_to_hessian(self, Blocks blocks) except -1 nogil:
        return self.past.add_hessian(blocks)

    cdef int add_to_product(self, Matrix move, Matrix out) except -1 nogil:
        cdef size last = self.shape.n_columns, k
        if move.view.n_rows > 1:
            return self.past.add_product(move, out)
        self.whole_move.zeros(last + 1, self.shape.n_vectors, False)  # the intercepts alone move
        self.sums.zeros_like(self.whole_move)
        for k in range(self.shape.n_vectors):
            self.whole_move.row(last)[k] = move.row(0)[k]
        self.past.add_product(self.whole_move, self.sums)
        for k in range(self.shape.n_vectors):
            out.row(0)[k] += self.sums.row(last)[k]
        return 0
