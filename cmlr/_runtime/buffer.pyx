"""Arrays that grow without the GIL. They shrink only on request, so a fit soon stops allocating."""
import numpy as np

cimport cython
from libc.stdlib cimport free, qsort
from libc.string cimport memcpy

from . cimport blas
from .arena cimport grow, out_of_memory


cdef class Buffer:
    cdef int reserve(self, size n_bytes, size n_kept) except -1 nogil:
        return 0 if grow(&self.memory, n_bytes, n_kept) else out_of_memory()

    cdef void discard(self) noexcept nogil:
        """Give the memory back. Nothing may be read until it is sized again."""
        free(self.memory.block)
        self.memory = Allocation(NULL, NULL, 0)

    def __dealloc__(self):
        free(self.memory.block)


cdef bytes_of(array, dtype):
    return np.ascontiguousarray(array, dtype).tobytes()


@cython.final
cdef class Vector(Buffer):
    """Doubles."""

    def __init__(self, values=None):
        cdef bytes given = b"" if values is None else bytes_of(values, np.float64)
        self.resize(len(given) // sizeof(double))
        memcpy(self.at, <char *>given, len(given))

    def to_array(self):
        return np.frombuffer(self.memory.data[:self.length * sizeof(double)], np.float64).copy()

    cdef int resize(self, size length) except -1 nogil:
        """The values are undefined afterwards."""
        self.reserve(length * sizeof(double), 0)
        self.at, self.length = <double *>self.memory.data, length
        return 0

    cdef int fill(self, size length, double value) except -1 nogil:
        cdef size i
        self.resize(length)
        for i in range(length):
            self.at[i] = value
        return 0

    cdef int copy(self, Vector other) except -1 nogil:
        self.resize(other.length)
        memcpy(self.at, other.at, other.length * sizeof(double))
        return 0

    cdef int append(self, double value) except -1 nogil:
        self.reserve((self.length + 1) * sizeof(double), self.length * sizeof(double))
        self.resize(self.length + 1)
        self.at[self.length - 1] = value
        return 0

    cdef void add(self, double factor, Vector other) noexcept nogil:
        blas.add_multiple(self.length, factor, other.at, self.at)

    cdef void scale(self, double factor) noexcept nogil:
        cdef size i
        for i in range(self.length):
            self.at[i] *= factor

    cdef double dot(self, Vector other) noexcept nogil:
        return blas.dot(self.length, self.at, other.at)

    cdef void sort(self) noexcept nogil:
        qsort(self.at, self.length, sizeof(double), compare)

    cdef double nth_greatest(self, size n) noexcept nogil:
        """Counting from one. It sorts the values."""
        self.sort()
        return self.at[self.length - n]

    cdef double greatest(self) noexcept nogil:
        """Or zero, if that is greater."""
        cdef double greatest = 0
        cdef size i
        for i in range(self.length):
            greatest = max(greatest, self.at[i])
        return greatest


cdef int compare(const void *a, const void *b) noexcept nogil:
    return ((<double *>a)[0] > (<double *>b)[0]) - ((<double *>a)[0] < (<double *>b)[0])


@cython.final
cdef class Indices(Buffer):
    """32-bit positions."""

    def __init__(self, values=None):
        cdef bytes given = b"" if values is None else bytes_of(values, np.int32)
        self.fill(len(given) // sizeof(int32_t), 0)
        memcpy(self.at, <char *>given, len(given))

    def to_array(self):
        return np.frombuffer(self.memory.data[:self.length * sizeof(int32_t)], np.int32).copy()

    cdef int fill(self, size length, int32_t value) except -1 nogil:
        cdef size i
        self.reserve(length * sizeof(int32_t), 0)
        self.at, self.length = <int32_t *>self.memory.data, length
        for i in range(length):
            self.at[i] = value
        return 0

    cdef int copy(self, Indices other) except -1 nogil:
        self.fill(other.length, 0)
        memcpy(self.at, other.at, other.length * sizeof(int32_t))
        return 0

    cdef int append(self, int32_t value) except -1 nogil:
        self.reserve((self.length + 1) * sizeof(int32_t), self.length * sizeof(int32_t))
        self.at = <int32_t *>self.memory.data
        self.at[self.length] = value
        self.length += 1
        return 0
