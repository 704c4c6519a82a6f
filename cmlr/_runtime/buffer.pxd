cimport cython
from libc.stdint cimport int32_t

from .arena cimport Allocation
from .kernels cimport size


cdef class Buffer:
    cdef Allocation memory

    cdef int reserve(self, size n_bytes, size n_kept) except -1 nogil
    cdef void discard(self) noexcept nogil


@cython.final
cdef class Vector(Buffer):
    cdef double *at
    cdef size length

    cdef int resize(self, size length) except -1 nogil
    cdef int fill(self, size length, double value) except -1 nogil
    cdef int copy(self, Vector other) except -1 nogil
    cdef int append(self, double value) except -1 nogil
    cdef void add(self, double factor, Vector other) noexcept nogil
    cdef void scale(self, double factor) noexcept nogil
    cdef double dot(self, Vector other) noexcept nogil
    cdef void sort(self) noexcept nogil
    cdef double nth_greatest(self, size n) noexcept nogil
    cdef double greatest(self) noexcept nogil


@cython.final
cdef class Indices(Buffer):
    cdef int32_t *at
    cdef size length

    cdef int fill(self, size length, int32_t value) except -1 nogil
    cdef int copy(self, Indices other) except -1 nogil
    cdef int append(self, int32_t value) except -1 nogil
