cimport cython

from .._runtime.buffer cimport Indices, Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .subset cimport CoefficientSubset


@cython.final
cdef class Blocks:
    cdef readonly CoefficientSubset subset
    cdef bint is_coupled
    cdef size count
    cdef Indices starts, offsets  # of each block, among the members and among the values
    cdef Matrix values  # one column

    cdef int lay_out(self, bint is_coupled, bint is_float32) except -1 nogil
    cdef void add_column(self, size member, double factor, Vector out) noexcept nogil
    cdef int multiply(self, Vector x, Vector out) except -1 nogil

    cdef inline size block_of(self, size member) noexcept nogil:
        return 0 if self.is_coupled else self.subset.vectors.at[member]

    cdef inline size order(self, size block) noexcept nogil:
        return self.starts.at[block + 1] - self.starts.at[block]

    cdef inline size index(self, size a, size b) noexcept nogil:
        """Of the entry for two members of one block, among the values."""
        cdef size block = self.block_of(a), first = self.starts.at[block]
        return self.offsets.at[block] + (a - first) * self.order(block) + b - first

    cdef inline double get(self, size a, size b) noexcept nogil:
        return self.values.get(self.index(a, b), 0)

    cdef inline void add(self, size a, size b, double value) noexcept nogil:
        self.values.set(self.index(a, b), 0, self.get(a, b) + value)
