cimport cython

from .._native.buffer cimport Indices
from .._native.matrix cimport Matrix
from .._penalties.penalty cimport Penalty


@cython.final
cdef class Forecast:
    cdef Penalty penalty
    cdef Matrix last, before
    cdef double position, move

    cdef int note(self, Matrix theta, Indices rows, double position) except -1 nogil
    cdef bint is_near(self, double position) noexcept nogil
    cdef bint extend(self, Matrix theta, Indices rows, double position) noexcept nogil
    cdef void withdraw(self, Matrix theta, Indices rows) noexcept nogil
