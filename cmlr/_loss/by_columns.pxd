cimport cython
from libc.stdint cimport int32_t, int64_t

from .._data.storage cimport Design
from .._runtime.buffer cimport Buffer, Indices, Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix, View
from .reducer cimport Reducer
from .sweep cimport Rows


cdef struct Column:
    size count
    const int32_t *rows
    const double *values


@cython.final
cdef class ByColumns(Reducer):
    cdef Reducer by_rows
    cdef object batch
    cdef bint has_selected_rows
    cdef Rows rows
    cdef Buffer starts
    cdef Indices indices
    cdef Vector values
    cdef Matrix theta, scores, changes, residuals, spare
    cdef View factor, product
    cdef bint is_whole

    cdef int transpose(self, Design design) except -1 nogil
    cdef bint is_at(self, View theta) noexcept nogil
    cdef bint has_residuals_at(self, View theta) noexcept nogil
    cdef int multiply(self, View theta, Matrix out) except -1 nogil

    cdef inline Column column(self, size j) noexcept nogil:
        """Counting among those that are selected."""
        cdef const int64_t *ends = <int64_t *>self.starts.memory.data + self.columns.at[j]
        return Column(ends[1] - ends[0], self.indices.at + ends[0], self.values.at + ends[0])


cdef inline void add_column(Column column, double factor, double *out, size step) noexcept nogil:
    cdef size s, lane
    for s in range(column.count // 4):
        for lane in range(4 * s, 4 * s + 4):
            out[step * column.rows[lane]] += factor * column.values[lane]
    for s in range(column.count - column.count % 4, column.count):
        out[step * column.rows[s]] += factor * column.values[s]


cdef inline double dot_column(Column column, const double *x) noexcept nogil:
    cdef double[4] sums = [0, 0, 0, 0]  # apart, to hide the latency of an addition
    cdef size s, lane
    for s in range(column.count // 4):
        for lane in range(4):
            sums[lane] += column.values[4 * s + lane] * x[column.rows[4 * s + lane]]
    for s in range(column.count - column.count % 4, column.count):
        sums[0] += column.values[s] * x[column.rows[s]]
    return (sums[0] + sums[1]) + (sums[2] + sums[3])
