cimport cython

from .._runtime.buffer cimport Indices, Vector
from .._runtime.matrix cimport Matrix
from .._runtime.stack cimport Stack
from .objective cimport Point
from .._penalties.penalty cimport Penalty
from .line_search cimport Direction
from .preconditioner cimport Preconditioner
from .proximal cimport Proximal

cdef enum:
    MOST_HISTORY = 30  # pairs


@cython.final
cdef class Lbfgs:
    cdef Preconditioner preconditioner
    cdef Penalty penalty
    cdef Proximal proximal
    cdef Stack steps, changes
    cdef Indices slots
    cdef double products[MOST_HISTORY][MOST_HISTORY]
    cdef double stretch
    cdef Vector alpha, beta, row
    cdef Matrix modified

    cpdef void forget(self) noexcept nogil
    cdef void discard(self) noexcept nogil
    cpdef int learn(self, Point new, Point old, bint is_stretched) except -1 nogil
    cpdef int find_direction(self, Point point, Direction out) except -1 nogil
    cdef int smooth_direction(self, Point point, Direction out) except -1 nogil
    cdef bint proximal_direction(self, Point point, Direction out) except -1 nogil
    cdef int first_loop(self, Matrix slope) except -1 nogil
    cdef int second_loop(self, Matrix step) except -1 nogil
