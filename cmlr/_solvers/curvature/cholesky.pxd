cimport cython

from ..._loss.blocks cimport Blocks
from ..._runtime.buffer cimport Indices, Vector
from ..._runtime.kernels cimport size
from ..._runtime.matrix cimport Matrix
from ..._runtime.pool cimport Task, ThreadPool


@cython.final
cdef class Cholesky:
    cdef ThreadPool pool
    cdef Blocks blocks
    cdef Matrix factors
    cdef Vector diagonal, scratch
    cdef Indices order, position, counts, is_pending
    cdef double damping

    cpdef int forget(self, double epsilon) except -1 nogil
    cpdef int factorise_all(self) except -1 nogil
    cpdef int restrict_to(self, Vector is_active) except -1 nogil
    cpdef int solve(self, Vector x) except -1 nogil
    cpdef double least_pivot(self) noexcept nogil
    cdef void note_diagonal(self, size member) noexcept nogil
    cdef void solve_block(self, size block, double *x) noexcept nogil
    cdef void remove(self, size member) noexcept nogil
    cdef void append(self, size member) noexcept nogil
    cdef void update_block(self, size block, const double *is_active) noexcept nogil
    cdef int factorise_pending(self) except -1 nogil
    cdef int factorise_block(self, size block, ThreadPool pool) except -1 nogil
    cdef int for_each_block(self, Task task, Vector operand, double per_entry) except -1 nogil

    cdef inline bint has(self, size member) noexcept nogil:
        return self.position.at[member] >= 0

    cdef inline size index(self, size block, size i, size j) noexcept nogil:
        return self.blocks.offsets.at[block] + i * self.blocks.order(block) + j

    cdef inline double *row(self, size block, size i) noexcept nogil:
        """Of a float64 factor, as all are that change their members."""
        return self.factors.row(self.index(block, i, 0))
