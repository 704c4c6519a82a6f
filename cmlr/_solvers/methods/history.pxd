cimport cython

from ..._runtime.buffer cimport Indices, Vector
from ..._runtime.matrix cimport Matrix
from ..._runtime.stack cimport Stack

cdef enum:
    LEAST_PAIRS = 3
    MOST_PAIRS = 30


@cython.final
cdef class History:
    cdef Stack steps, changes
    cdef Indices slots
    cdef double products[MOST_PAIRS][MOST_PAIRS]
    cdef Vector alpha, beta

    cpdef bint add(self, Matrix step, Matrix change, double n_affordable) except -1 nogil
    cdef void release(self) noexcept nogil
    cpdef int first_loop(
        self, Matrix slope, Matrix gradient, double scale, Matrix out
    ) except -1 nogil
    cpdef int second_loop(self, Matrix step) except -1 nogil
