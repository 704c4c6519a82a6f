cimport cython

from ..._objective.objective cimport DualPoint, Objective, Point
from ..._runtime.kernels cimport size
from ..._runtime.matrix cimport Matrix
from ..driver cimport Driver
from ..monitor cimport Monitor
from .selection cimport Selection


@cython.final
cdef class WorkingSet:
    cdef Objective whole, part
    cdef Monitor monitor
    cdef Driver driver
    cdef Point point
    cdef Selection selection
    cdef Matrix start
    cdef double gap
    cdef bint needs_proof, is_changing

    cdef int solve(self, double tol, bint is_near, double ceiling) except -1 nogil
    cdef int solve_in_rounds(self, double tol, bint is_near, double ceiling) except -1 nogil
    cdef int run_finely(self, double tol, bint is_near) except -1 nogil
    cdef int widen(self, DualPoint dual) except -1 nogil
