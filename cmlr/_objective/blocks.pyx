"""A symmetric matrix over some coefficients: a dense block for each vector, or one for all.

The `set_` methods take the sums of `_native/hessian.pyx`, and write upper triangles.
"""
import numpy as np

cimport cython

from .._native cimport blas

cdef enum:
    TILE = 16  # rows and columns that are mirrored together, to stay in cache


@cython.final
cdef class Blocks:
    def __init__(self, Members members=None):
        self.members = Members() if members is None else members
        self.starts, self.offsets, self.values = Indices(), Indices(), Vector()

    def to_array(self):
        """The whole matrix, with zeros between the blocks."""
        values, whole = self.values.to_array(), np.zeros((self.members.count,) * 2)
        for block in range(self.count):
            own, order = slice(self.starts.at[block], self.starts.at[block + 1]), self.order(block)
            whole[own, own] = values[self.offsets.at[block]:][:order * order].reshape(order, order)
        return whole

    cdef int lay_out(self, bint is_coupled) except -1 nogil:
        """Make room for the present members, filled with zeros."""
        cdef size block
        self.is_coupled = is_coupled
        self.count = 1 if is_coupled else self.members.n_vectors
        self.starts.copy(self.members.starts)
        self.starts.at[self.count] = self.members.count
        self.offsets.fill(self.count + 1, 0)
        for block in range(self.count):
            self.offsets.at[block + 1] = self.offsets.at[block] + self.order(block) * self.order(block)
        return self.values.fill(self.offsets.at[self.count], 0)

    cdef void set_class_grams(self, Matrix grams) noexcept nogil:
        cdef size offset = 0, vector, first, order, i, j
        cdef double *row
        for vector in range(self.members.n_vectors):
            first = self.members.starts.at[vector]
            order = self.members.starts.at[vector + 1] - first
            for i in range(order):
                row = self.row(first + i)
                for j in range(i, order):
                    row[first + j] = grams.get(offset + i * order + j, 0)
            offset += order * order

    cdef void set_pair_grams(self, Matrix grams) noexcept nogil:
        cdef size order = self.members.used_rows.length, offset = 0, a, b
        for b in range(self.members.n_vectors):
            for a in range(b):
                add_pair(self, grams, offset, a, a, 1)
                add_pair(self, grams, offset, a, b, -1)
                add_pair(self, grams, offset, b, b, 1)
                offset += order * order

    cdef void set_cross_gram(self, Matrix gram) noexcept nogil:
        """The blocks between different vectors."""
        cdef size order = self.members.count, i, j
        cdef double *row
        for i in range(order):
            row = self.row(i)
            for j in range(self.members.starts.at[self.members.vectors.at[i] + 1], order):
                row[j] = -gram.get(i * order + j, 0)

    cdef void set_diagonal_blocks_from_the_others(self) noexcept nogil:
        """For uniform members. A shift that all vectors share changes nothing, so each row of
        blocks sums to zero."""
        cdef size order = self.members.used_rows.length, a, b, i, j
        cdef double *upper
        cdef double *lower
        for b in range(self.members.n_vectors):
            for a in range(b):
                for i in range(order):
                    upper, lower = self.row(a * order + i), self.row(b * order + i)
                    for j in range(i, order):
                        upper[a * order + j] -= upper[b * order + j]
                        lower[b * order + j] -= upper[b * order + j]

    cdef void mirror(self) noexcept nogil:
        """Copy the upper triangles to the lower ones."""
        cdef size block, order, band, i, j
        cdef double *matrix
        for block in range(self.count):
            order, matrix = self.order(block), &self.values.at[self.offsets.at[block]]
            for band in range((order + TILE - 1) // TILE):
                for i in range(band * TILE, order):
                    for j in range(band * TILE, min((band + 1) * TILE, i)):
                        matrix[i * order + j] = matrix[j * order + i]

    cdef void add_column(self, size member, double factor, Vector out) noexcept nogil:
        cdef size block = self.block_of(member), first = self.starts.at[block]
        blas.add_multiple(self.order(block), factor, &self.row(member)[first], &out.at[first])

    cdef int multiply(self, Vector x, Vector out) except -1 nogil:
        cdef size member
        out.fill(x.length, 0)
        for member in range(x.length):
            if x.at[member]:
                self.add_column(member, x.at[member], out)
        return 0


cdef void add_pair(
    Blocks blocks, Matrix grams, size offset, size a, size b, double sign
) noexcept nogil:
    """Add a Gram matrix of the used rows to the block between two vectors."""
    cdef size order = blocks.members.used_rows.length, i, j, first, second
    cdef double *row
    for i in range(blocks.members.starts.at[a], blocks.members.starts.at[a + 1]):
        row, first = blocks.row(i), blocks.members.ranks.at[i]
        for j in range(max(i, blocks.members.starts.at[b]), blocks.members.starts.at[b + 1]):
            second = blocks.members.ranks.at[j]
            row[j] += sign * grams.get(offset + min(first, second) * order + max(first, second), 0)
