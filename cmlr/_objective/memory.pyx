"""A quadratic model that stands in for the loss of rows that are gone.

Its Hessian has a block for each vector k: total_k [mean_k, 1]' [mean_k, 1] plus the columns'
scatter. Like the loss, it is blind to a shift that several vectors all share.
"""
import numpy as np

cimport cython

from .._native cimport blas
from .._native.team cimport Team


@cython.final
cdef class Memory:
    """About the `anchor`, where it has this `loss` and `gradient`. All arrays are float64."""

    def __init__(self, Team team, anchor, double loss, gradient, total, mean, scatter):
        self.loss, self.anchor, self.gradient = loss, Matrix(team, anchor), Matrix(team, gradient)
        self.n_columns, self.n_vectors = mean.shape
        self.total = Vector(total)
        self.mean = Matrix(team, np.vstack([mean, np.ones_like(total)]))
        self.is_diagonal = scatter.ndim == 2
        self.scatter = Vector(scatter.T if self.is_diagonal else scatter)
        self.move, self.centred, self.bend = Matrix(team), Matrix(team), Matrix(team)
        self.line, self.product = Vector(), Vector()

    cdef double add_to(self, Matrix theta, Matrix gradient) except? -1 nogil:
        """Add the model's gradient, and return its value."""
        self.move.set_sum(theta, -1, self.anchor)
        self.add_product(self.move, gradient)
        gradient.set_sum(gradient, 1, self.gradient)
        return self.loss + self.gradient.dot(self.centred) + self.bend.dot(self.centred) / 2

    cdef int add_product(self, Matrix move, Matrix out) except -1 nogil:
        """Add the Hessian times a move."""
        cdef size k
        self.centred.copy(move)
        if self.n_vectors > 1:
            self.centred.centre_rows()
        self.bend.zeros_like(move)
        for k in range(self.n_vectors):
            self.multiply(k)
        if self.n_vectors > 1:
            self.bend.centre_rows()
        return out.set_sum(out, 1, self.bend)

    cdef int multiply(self, size k) except -1 nogil:
        """One vector of the move, times its block."""
        cdef size d = self.n_columns, j
        cdef double pull = 0
        self.line.resize(d + 1)
        self.product.fill(d + 1, 0)
        for j in range(d + 1):
            self.line.at[j] = self.centred.row(j)[k]
            pull += self.total.at[k] * self.mean.row(j)[k] * self.line.at[j]
        if self.is_diagonal:
            for j in range(d):
                self.product.at[j] = self.scatter.at[k * d + j] * self.line.at[j]
        else:
            blas.add_vector_product(
                False, d, d, &self.scatter.at[k * d * d], d, self.line.at, self.product.at
            )
        for j in range(d + 1):
            self.bend.row(j)[k] = self.product.at[j] + pull * self.mean.row(j)[k]
        return 0

    cdef void add_moments(self, Matrix moments) noexcept nogil:
        cdef size n_rows = self.n_columns + 1, j, k
        for j in range(n_rows):
            for k in range(self.n_vectors):
                moments.row(j)[k] += self.total.at[k] * self.mean.row(j)[k]
                moments.row(n_rows + j)[k] += self.entry(k, j, j)

    cdef void add_hessian(self, Blocks blocks) noexcept nogil:
        """To the upper triangles. Coupled, they get C B C for the blocks B and the centring C."""
        cdef bint is_centred = blocks.is_coupled and self.n_vectors > 1
        cdef size first, second, i, j, a, b, k
        cdef double value, share = 1.0 / self.n_vectors
        for first in range(blocks.members.count):
            i, a = blocks.members.rows.at[first], blocks.members.vectors.at[first]
            for second in range(first, blocks.starts.at[blocks.block_of(first) + 1]):
                j, b = blocks.members.rows.at[second], blocks.members.vectors.at[second]
                value = 0 if is_centred else self.entry(a, i, j)
                for k in range(self.n_vectors if is_centred else 0):
                    value += ((a == k) - share) * ((b == k) - share) * self.entry(k, i, j)
                blocks.add(first, second, value)

    cdef double entry(self, size k, size i, size j) noexcept nogil:
        cdef size d = self.n_columns
        cdef double value = self.total.at[k] * self.mean.row(i)[k] * self.mean.row(j)[k]
        if i == d or j == d:
            return value
        if self.is_diagonal:
            return value + (self.scatter.at[k * d + j] if i == j else 0)
        return value + self.scatter.at[(k * d + i) * d + j]
