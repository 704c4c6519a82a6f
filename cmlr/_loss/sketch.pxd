cimport cython
from libc.stdint cimport int32_t

from .._data.storage cimport Design, Reader, Tile
from .._runtime.arena cimport Arena
from .._runtime.buffer cimport Buffer, Indices, Vector
from .._runtime.kernels cimport cmlr_rows, size
from .._runtime.matrix cimport Matrix
from .._runtime.pool cimport ThreadPool
from .sweep cimport Rows, Sum


cdef struct Entry:
    int32_t row, vector
    float weight


# A walk over the rows of a class's entries. The current ones are those from entry `first` on.
cdef struct Walk:
    cmlr_rows rows
    const float *values
    size first, n_left
    Reader reader  # unless the rows are read in place


@cython.final
cdef class Sketch:
    cdef ThreadPool pool
    cdef Design design
    cdef Tile tile  # all of it, or with no values if it is not ready in float32
    cdef Buffer drawn
    cdef Matrix moments
    cdef Vector lengths, per_ridge
    cdef size count, capacity, n_groups
    cdef double rate, mean_length
    cdef readonly Indices starts, rows, groups
    cdef readonly Vector variances, units, weights, shares, totals, shortfalls

    cdef int measure(self, Rows rows, Vector ridge) except -1 nogil
    cdef double positive_ridge(self, size j, Vector ridge) noexcept nogil
    cdef int find_variances(self, Rows rows) except -1 nogil
    cdef int draw(self, const Sum *job, Rows rows, size count) except -1 nogil
    cdef int sort(self) except -1 nogil
    cdef Walk walk(self, size k, Arena *arena) noexcept nogil
    cdef float add_moments(self, size k, float *first, float *second, Arena *arena) noexcept nogil


cdef bint next_rows(Walk *walk) noexcept nogil
