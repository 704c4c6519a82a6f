"""Where a path will go next, by extrapolation from its last solutions. A position is log C."""
cimport cython
from libc.math cimport log

from .._runtime.kernels cimport size
from .._penalties.penalty cimport clip

cdef double NEAR = log(3)  # within this distance, a solution says much of the next
cdef double FURTHEST = 2  # the longest forecast, in lengths of the move that it extends


@cython.final
cdef class Forecast:
    """It reads and writes only the given `rows` of theta, outside of which all is zero."""

    def __init__(self, Penalty penalty):
        self.penalty = penalty
        self.last, self.before = Matrix(penalty.pool), Matrix(penalty.pool)

    cdef int note(self, Matrix theta, Indices rows, double position) except -1 nogil:
        cdef size rank, j, k
        if not self.last.is_like(theta):
            self.last.zeros_like(theta)
            self.before.zeros_like(theta)
            self.position = position
        for rank in range(rows.length):
            j = rows.at[rank]
            for k in range(theta.view.n_columns):
                self.before.row(j)[k], self.last.row(j)[k] = self.last.row(j)[k], theta.row(j)[k]
        self.move, self.position = position - self.position, position
        return 0

    cdef bint is_near(self, double position) noexcept nogil:
        return position - self.position < NEAR

    cdef bint extend(self, Matrix theta, Indices rows, double position) noexcept nogil:
        """Move theta straight on, but through no zero of a lasso. Return whether it was moved."""
        if not (self.is_near(position) and self.move > 0):
            return False
        cdef double ahead = min((position - self.position) / self.move, FURTHEST), last
        cdef size rank, j, k
        for rank in range(rows.length):
            j = rows.at[rank]
            for k in range(theta.view.n_columns):
                last = self.last.row(j)[k]
                theta.row(j)[k] = last and clip(
                    last + ahead * (last - self.before.row(j)[k]),
                    self.penalty.limit(j, k, last, False), self.penalty.limit(j, k, last, True),
                )
        return True

    cdef void withdraw(self, Matrix theta, Indices rows) noexcept nogil:
        """Put theta back at the last solution."""
        cdef size rank, k
        for rank in range(rows.length):
            for k in range(theta.view.n_columns):
                theta.row(rows.at[rank])[k] = self.last.row(rows.at[rank])[k]
