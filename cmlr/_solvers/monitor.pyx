"""Counts a fit's steps and keeps their history. It is a solver's only way to the interpreter."""
cimport cython

from .._runtime cimport system


@cython.final
cdef class Monitor:
    """`watch`, if it is set, is called after each step with an estimate of the gap. During a fit,
    `latest()` gives its theta."""

    def __init__(self, ThreadPool pool, size max_iter):
        self.pool, self.steps_left = pool, max_iter
        self.values, self.seconds, self.started = Vector(), Vector(), system.seconds()

    cdef int record(self, double value, double gap) except -1 nogil:
        self.steps_left -= 1
        self.values.append(value)
        self.seconds.append(system.seconds() - self.started)
        if self.watch is not None:
            self.report(gap)
        return self.pool.poll()

    cdef int report(self, double gap) except -1 with gil:
        self.watch(gap)
        return 0
