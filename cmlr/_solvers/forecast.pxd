cimport cython

from .._runtime.buffer cimport Indices
from .._runtime.matrix cimport Matrix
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
