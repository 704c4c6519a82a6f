cimport cython

from .._native.buffer cimport Indices, Vector
from .._native.kernels cimport size
from .._native.matrix cimport Matrix
from .members cimport Members


@cython.final
cdef class Blocks:
    cdef readonly Members members
    cdef bint is_coupled
    cdef size count
    cdef Indices starts, offsets  # of each block, among the members and among the values
    cdef Vector values

    cdef int lay_out(self, bint is_coupled) except -1 nogil
    cdef void set_class_grams(self, Matrix grams) noexcept nogil
    cdef void set_pair_grams(self, Matrix grams) noexcept nogil
    cdef void set_cross_gram(self, Matrix gram) noexcept nogil
    cdef void set_diagonal_blocks_from_the_others(self) noexcept nogil
    cdef void mirror(self) noexcept nogil
    cdef void add_column(self, size member, double factor, Vector out) noexcept nogil
    cdef int multiply(self, Vector x, Vector out) except -1 nogil

    cdef inline size block_of(self, size member) noexcept nogil:
        return 0 if self.is_coupled else self.members.vectors.at[member]

    cdef inline size order(self, size block) noexcept nogil:
        return self.starts.at[block + 1] - self.starts.at[block]

    cdef inline double *row(self, size member) noexcept nogil:
        """Indexed by member too, within the member's block."""
        cdef size block = self.block_of(member), first = self.starts.at[block]
        return &self.values.at[self.offsets.at[block] + (member - first) * self.order(block) - first]
