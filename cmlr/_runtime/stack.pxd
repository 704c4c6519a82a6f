cimport cython

from .buffer cimport Buffer, Vector
from .kernels cimport size
from .matrix cimport Matrix, View


@cython.final
cdef class Stack(Buffer):
    cdef View like
    cdef size depth
    cdef Vector partial_sums

    cdef int reset(self, Matrix like, size depth) except -1 nogil
    cdef bint holds_the_like_of(self, Matrix matrix) noexcept nogil
    cdef int store(self, size slot, Matrix matrix) except -1 nogil
    cdef int dots(self, size count, Matrix x, Vector out) except -1 nogil
    cdef int combine(self, Vector factors, double scale, Matrix x, Matrix out) except -1 nogil
