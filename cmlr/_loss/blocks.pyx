"""A symmetric matrix over some coefficients: a dense block for each vector, or one for all."""
import numpy as np

cimport cython

from .._runtime cimport blas
from .._runtime.pool cimport ThreadPool


@cython.final
cdef class Blocks:
    def __init__(self, ThreadPool pool, CoefficientSubset subset=None):
        self.subset = CoefficientSubset() if subset is None else subset
        self.starts, self.offsets, self.values = Indices(), Indices(), Matrix(pool)

    def to_array(self):
        """The whole matrix, with zeros between the blocks."""
        values, whole = self.values.to_array(), np.zeros((self.subset.count,) * 2)
        for block in range(self.count):
            own, order = slice(self.starts.at[block], self.starts.at[block + 1]), self.order(block)
            whole[own, own] = values[self.offsets.at[block]:][:order * order].reshape(order, order)
        return whole

    cdef int lay_out(self, bint is_coupled, bint is_float32) except -1 nogil:
        """Make room for the present members, filled with zeros."""
        cdef size block
        self.is_coupled = is_coupled
        self.count = 1 if is_coupled else self.subset.n_vectors
        self.starts.copy(self.subset.starts)
        self.starts.at[self.count] = self.subset.count
        self.offsets.fill(self.count + 1, 0)
        for block in range(self.count):
            self.offsets.at[block + 1] = self.offsets.at[block] + self.order(block) ** 2
        return self.values.zeros(self.offsets.at[self.count], 1, is_float32)

    cdef void add_column(self, size member, double factor, Vector out) noexcept nogil:
        """Of float64 blocks."""
        cdef size block = self.block_of(member), first = self.starts.at[block]
        blas.add_multiple(
            self.order(block), factor, self.values.row(self.index(member, first)), &out.at[first]
        )

    cdef int multiply(self, Vector x, Vector out) except -1 nogil:
        cdef size member
        out.fill(x.length, 0)
        for member in range(x.length):
            if x.at[member]:
                self.add_column(member, x.at[member], out)
        return 0
