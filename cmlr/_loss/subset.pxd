cimport cython

from .._runtime.buffer cimport Indices, Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix


@cython.final
cdef class CoefficientSubset:
    cdef size count, n_vectors
    cdef Indices rows, vectors  # of each member in theta
    cdef Indices starts  # of each vector's members
    cdef Indices used_rows, ranks  # the rows that have members, and each member's among them
    cdef Indices table, pending

    cdef int clear(self, size n_vectors) except -1 nogil
    cdef int add(self, size row, size vector) except -1 nogil
    cdef int add_row(self, size row) except -1 nogil
    cdef int finish(self) except -1 nogil
    cdef bint renumber(self, Indices new_rows) noexcept nogil
    cdef int gather(self, Matrix matrix, Vector out) except -1 nogil
    cdef void scatter(self, Vector values, Matrix matrix) noexcept nogil
    cdef int spread(self, Vector values, Matrix like, Matrix out) except -1 nogil

    cdef inline size find(self, size rank, size vector) noexcept nogil:
        """The member in one of the used rows, or a negative number."""
        return self.table.at[rank * self.n_vectors + vector]

    cdef inline bint is_uniform(self) noexcept nogil:
        """Whether every vector has the same rows."""
        return self.count == self.used_rows.length * self.n_vectors
