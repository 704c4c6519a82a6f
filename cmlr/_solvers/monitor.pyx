"""Counts a fit's steps and keeps their history. It is a solver's only way to the interpreter."""
cimport cython

from .._native cimport system


@cython.final
cdef class Monitor:
    """`watch`, if it is set, is called after each step with an estimate of the gap."""

    def __init__(self, Team team, size max_iter):
        self.team, self.steps_left = team, max_iter
        self.values, self.seconds, self.started = Vector(), Vector(), system.seconds()

    cdef int record(self, double value, double gap) except -1 nogil:
        self.steps_left -= 1
        self.values.append(value)
        self.seconds.append(system.seconds() - self.started)
        if self.watch is not None:
            self.report(gap)
        return self.team.poll()

    cdef int report(self, double gap) except -1 with gil:
        self.watch(gap)
        return 0
