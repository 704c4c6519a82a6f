"""A quadratic model that stands in for the loss of rows that are gone.

Its Hessian has two parts. One has a block for each vector k: total_k [mean_k, 1]' [mean_k, 1] plus
the columns' scatter. Like the loss, it is flat along a shift that all the vectors share. The other
part, if there is room for it, is `coupled`: a whole matrix over all the vectors.
"""
import numpy as np

cimport cython
from libc.stdint cimport int32_t

from .._data.storage cimport data_of
from .._runtime cimport blas
from .._runtime.pool cimport ThreadPool


@cython.final
cdef class QuadraticSurrogate:
    """About the `anchor`, where it has this `loss` and `gradient`. All arrays are float64."""

    def __init__(
        self, ThreadPool pool, anchor, double loss, gradient, total, mean, scatter, coupled
    ):
        self.loss, self.anchor, self.gradient = loss, Matrix(pool, anchor), Matrix(pool, gradient)
        self.n_columns, self.n_vectors = mean.shape
        self.total = Vector(total)
        self.mean = Matrix(pool, np.vstack([mean, np.ones_like(total)]))
        self.is_diagonal = scatter.ndim == 2
        self.scatter = Vector(scatter.T if self.is_diagonal else scatter)
        self.move, self.centred, self.bend = Matrix(pool), Matrix(pool), Matrix(pool)
        self.line, self.product, self.summed = Vector(), Vector(), Vector()
        self.owner, self.coupled = coupled, <const double *>data_of(coupled, "f8")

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
        if self.coupled:
            self.multiply_coupled()
        return out.set_sum(out, 1, self.bend)

    cdef int multiply_coupled(self) except -1 nogil:
        cdef size order = self.n_columns + 1, count = order * self.n_vectors, i
        self.line.resize(count)
        self.product.fill(count, 0)
        for i in range(count):
            self.line.at[i] = self.centred.row(i % order)[i // order]
        blas.add_vector_product(count, self.coupled, self.line.at, self.product.at)
        for i in range(count):
            self.bend.row(i % order)[i // order] += self.product.at[i]
        return 0

    cdef int multiply(self, size k) except -1 nogil:
        """One vector of the move, times its block."""
        cdef size d = self.n_columns, j
        cdef double along_mean = 0
        self.line.resize(d + 1)
        self.product.fill(d + 1, 0)
        for j in range(d + 1):
            self.line.at[j] = self.centred.row(j)[k]
            along_mean += self.total.at[k] * self.mean.row(j)[k] * self.line.at[j]
        if self.is_diagonal:
            for j in range(d):
                self.product.at[j] = self.scatter.at[k * d + j] * self.line.at[j]
        else:
            blas.add_vector_product(d, &self.scatter.at[k * d * d], self.line.at, self.product.at)
        for j in range(d + 1):
            self.bend.row(j)[k] = self.product.at[j] + along_mean * self.mean.row(j)[k]
        return 0

    cdef void add_moments(self, Matrix moments) noexcept nogil:
        cdef size n_rows = self.n_columns + 1, j, k
        for j in range(n_rows):
            for k in range(self.n_vectors):
                moments.row(j)[k] += self.total.at[k] * self.mean.row(j)[k]
                moments.row(j)[k] += self.coupled_entry(k, j, k, self.n_columns)
                moments.row(n_rows + j)[k] += self.entry(k, j, j) + self.coupled_entry(k, j, k, j)

    cdef int add_hessian(self, Blocks blocks) except -1 nogil:
        """To the upper triangles. Coupled, they get C B C for the blocks B and the centring C."""
        cdef bint is_centred = blocks.is_coupled and self.n_vectors > 1
        cdef size n_used = blocks.subset.used_rows.length, first, second, i, j, a, b, k
        cdef const int32_t *used = blocks.subset.used_rows.at
        cdef const int32_t *ranks = blocks.subset.ranks.at
        cdef double value, share = 1.0 / self.n_vectors
        self.summed.fill(n_used * n_used if is_centred else 0, 0)
        for i in range(self.summed.length):
            for k in range(self.n_vectors):
                value = self.entry(k, used[i // n_used], used[i % n_used])
                self.summed.at[i] = self.summed.at[i] + value
        for first in range(blocks.subset.count):
            i, a = blocks.subset.rows.at[first], blocks.subset.vectors.at[first]
            for second in range(first, blocks.starts.at[blocks.block_of(first) + 1]):
                j, b = blocks.subset.rows.at[second], blocks.subset.vectors.at[second]
                value = self.coupled_entry(a, i, b, j) + (self.entry(a, i, j) if a == b else 0)
                if is_centred:
                    value += share * share * self.summed.at[ranks[first] * n_used + ranks[second]]
                    value -= share * (self.entry(a, i, j) + self.entry(b, i, j))
                blocks.add(first, second, value)
        return 0

    cdef double coupled_entry(self, size a, size i, size b, size j) noexcept nogil:
        cdef size order = self.n_columns + 1
        if not self.coupled:
            return 0
        return self.coupled[((a * order + i) * self.n_vectors + b) * order + j]

    cdef double entry(self, size k, size i, size j) noexcept nogil:
        cdef size d = self.n_columns
        cdef double value = self.total.at[k] * self.mean.row(i)[k] * self.mean.row(j)[k]
        if i == d or j == d:
            return value
        if self.is_diagonal:
            return value + (self.scatter.at[k * d + j] if i == j else 0)
        return value + self.scatter.at[(k * d + i) * d + j]
