cimport cython

from ..._runtime.matrix cimport Matrix
from .working_set cimport WorkingSet


@cython.final
cdef class Continuation:
    cdef object first_start
    cdef WorkingSet working_set
    cdef Matrix last, before
    cdef double position, move, last_move

    cdef int attach(self, WorkingSet working_set) except -1
    cdef int follow(self, double tol) except -1 nogil
    cdef int place(self, double ahead) except -1 nogil
