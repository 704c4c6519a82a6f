cimport cython
from libc.stdint cimport int32_t

from .._data.storage cimport Tile
from .._runtime.buffer cimport Buffer, Indices, Vector
from .._runtime.kernels cimport cmlr_rows, size
from .._runtime.matrix cimport Matrix
from .._runtime.pool cimport ThreadPool
from .sweep cimport Rows, Sum


cdef struct Entry:
    int32_t row, vector
    float weight


@cython.final
cdef class Sketch:
    cdef ThreadPool pool
    cdef Tile tile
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
    cdef float add_moments(self, size k, float *first, float *second) noexcept nogil

    cdef inline cmlr_rows rows_of(self, size k) noexcept nogil:
        """Those of a class's entries."""
        cdef cmlr_rows some = cmlr_rows(
            self.tile.pattern, self.tile.n_columns, &self.rows.at[self.starts.at[k]]
        )
        some.pattern.n_rows = self.starts.at[k + 1] - self.starts.at[k]
        return some
