cimport cython

from .._runtime.buffer cimport Vector
from .._runtime.kernels cimport size
from .._runtime.pool cimport ThreadPool


# Why a solver stopped, in the order of `Stop` in solution.py.
cdef enum Outcome:
    CONVERGED, MAX_ITER, STALLED, DIVERGED, SEPARATION


@cython.final
cdef class Monitor:
    cdef ThreadPool pool
    cdef public object watch, latest
    cdef public size steps_left
    cdef readonly Vector values, seconds
    cdef double started

    cdef int record(self, double value, double gap) except -1 nogil
    cdef int report(self, double gap) except -1 with gil
