"""Along a path, each fit starts on the line through the last two solutions."""
cimport cython
from libc.math cimport INFINITY, NAN, exp, fabs, log

from ..._runtime.kernels cimport size
from ..monitor cimport DIVERGED

cdef double NEAR = log(3)  # within this distance in log C, a solution says much of the next
cdef double FURTHEST = 2  # the longest forecast, in lengths of the move that it extends


@cython.final
cdef class Continuation:
    """A start for `minimise` that remembers. Between the fits, only the penalty's strength may
    change. Outside the working set, theta is zero."""

    def __init__(self, first_start):
        self.first_start, self.position = first_start, NAN

    def at(self, double C):
        """The start for this C."""
        self.move, self.last_move, self.position = log(C) - self.position, self.move, log(C)
        return self

    cdef int attach(self, WorkingSet working_set) except -1:
        self.working_set = working_set
        self.last, self.before = Matrix(working_set.whole.pool), Matrix(working_set.whole.pool)
        self.last.zeros_like(working_set.point.theta)
        return self.before.zeros_like(working_set.point.theta)

    cdef int follow(self, double tol) except -1 nogil:
        cdef size rank, j, k
        cdef int outcome = DIVERGED
        cdef bint is_near = fabs(self.move) < NEAR
        for rank in range(self.working_set.selection.rows.length):
            j = self.working_set.selection.rows.at[rank]
            for k in range(self.last.view.n_columns):
                self.before.row(j)[k] = self.last.row(j)[k]
                self.last.row(j)[k] = self.working_set.driver.point.theta.row(rank)[k]
        # The last solution does at least this well, since only its penalty can have risen.
        cdef double ceiling = self.working_set.driver.point.value * max(exp(-self.move), 1)
        # A forecast can upset two large coefficients that cancel, and be far worse than none.
        cdef double last_length = fabs(self.last_move)
        if last_length > 0 and (is_near or fabs(self.move) <= FURTHEST * last_length):
            self.place(min(max(self.move / self.last_move, -FURTHEST), FURTHEST))
            outcome = self.working_set.solve(tol, is_near, ceiling * (1 + tol))
        if outcome == DIVERGED:
            self.place(0)
            outcome = self.working_set.solve(tol, is_near, INFINITY)
        return outcome

    cdef int place(self, double ahead) except -1 nogil:
        """Put the start this many moves past the last solution, but on the face of that."""
        cdef size rank, j, k
        cdef double last, forecast
        if self.working_set.part is self.working_set.whole:
            self.working_set.point.theta.zeros_like(self.last)
        for rank in range(self.working_set.selection.rows.length):
            j = self.working_set.selection.rows.at[rank]
            for k in range(self.last.view.n_columns):
                last = self.last.row(j)[k]
                forecast = last + ahead * (last - self.before.row(j)[k])
                forecast = self.working_set.whole.penalty.within_face(j, k, last, forecast)
                self.working_set.point.theta.row(j)[k] = forecast if last else 0
        return 0
