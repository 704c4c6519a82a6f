"""The textbook method: steps along the gradient in the user's own units, and nothing else.

It shares only the line search with the solver, and the tests that say how it ended.
"""
cimport cython
from libc.math cimport INFINITY, NAN

from .._runtime.buffer cimport Vector
from .._runtime.kernels cimport size
from .._loss.costs cimport cost_of_pass
from .objective cimport Objective, Point
from .certificate cimport Certificate, relative_gap
from .line_search cimport Direction, LineSearch
from .monitor cimport CONVERGED, DIVERGED, MAX_ITER, SEPARATION, STALLED, Monitor
from .separation cimport Separation

cdef double RUNAWAY = 1e6  # an objective this many times its first value is not coming back


@cython.final
cdef class GradientAscent:
    """The solver's columns are (x - shift) * scale. A `step` of zero asks for a line search."""

    cdef Objective objective
    cdef Monitor monitor
    cdef Vector shift, scale
    cdef double step, length
    cdef Point point
    cdef Direction direction
    cdef LineSearch line_search
    cdef Certificate certificate
    cdef Separation separation

    def __init__(self, Objective objective, Monitor monitor, shift, scale, double step):
        self.objective, self.monitor, self.step = objective, monitor, step
        self.shift, self.scale = Vector(shift), Vector(scale)
        self.point, self.direction = Point(objective.pool), Direction(objective.pool)
        self.line_search, self.certificate = LineSearch(objective), Certificate(objective, None)
        self.separation = Separation(objective)

    def solve(self, start, double tol):
        cdef int outcome
        self.point.theta.assign(start)
        with nogil:
            outcome = self.run(tol)
            if outcome != DIVERGED and self.separation.is_found(self.point):
                outcome = SEPARATION
        return outcome

    @property
    def theta(self):
        return self.point.theta.to_array()

    @property
    def value(self):
        return self.point.value

    @property
    def gradient(self):
        return self.point.gradient.to_array()

    @property
    def relative_gap(self):
        return relative_gap(self.certificate.gap, self.value) if self.certificate.is_sought else NAN

    cdef int run(self, double tol) except -1 nogil:
        self.objective.evaluate(self.point)
        self.certificate.start()
        self.separation.start()
        self.length = self.step
        cdef double first = self.point.value, before = INFINITY
        while not self.is_done(before - self.point.value, tol):
            if self.monitor.steps_left <= 0:
                self.certificate.insist(self.point, tol, 0)
                return MAX_ITER if self.point.value <= first else DIVERGED
            before = self.point.value
            self.find_direction()
            if not (-INFINITY < self.direction.slope < 0 and (self.step or self.search_line())):
                return CONVERGED if self.certificate.insist(self.point, tol, INFINITY) else STALLED
            if self.step and not self.take_fixed_step(RUNAWAY * first):
                return DIVERGED
            self.certificate.after_step(cost_of_pass(self.objective.shape), True)
            self.monitor.record(self.point.value, (before - self.point.value) / before)
        return CONVERGED

    cdef bint is_done(self, double decrease, double tol) except -1 nogil:
        """After a step with this decrease. The rule without a bound is the solver's."""
        if not self.certificate.is_sought:
            return 0 <= decrease <= tol * tol * self.point.value
        return (
            decrease <= tol * self.point.value and self.certificate.is_due(self.point, tol)
            and self.certificate.holds(self.point, tol)
        )

    cdef int find_direction(self) except -1 nogil:
        """How theta moves when the user's coefficients move by minus their own gradient."""
        cdef size last = self.scale.length, j, k
        cdef const double *by_intercept = self.point.gradient.row(last)
        cdef double by_coefficient
        self.direction.step.copy(self.point.gradient)
        for j in range(last):
            for k in range(self.point.theta.view.n_columns):
                by_coefficient = self.point.gradient.row(j)[k] / self.scale.at[j]
                by_coefficient += self.shift.at[j] * by_intercept[k]
                self.direction.step.row(j)[k] = by_coefficient / self.scale.at[j]
                self.direction.step.row(last)[k] += self.shift.at[j] * by_coefficient
        cdef double square = self.direction.step.dot(self.point.gradient)
        self.length = self.length or self.point.value / square
        self.direction.slope = -self.length * square
        return self.direction.step.scale(-self.length)

    cdef bint take_fixed_step(self, double ceiling) except -1 nogil:
        self.line_search.move(self.point, self.direction, 1)
        if not self.line_search.other.value < ceiling:
            return False
        self.point.swap(self.line_search.other)
        return True

    cdef bint search_line(self) except -1 nogil:
        """The next search starts at the length that would have been best for this one."""
        cdef double share = self.line_search.search(self.point, self.direction, False)
        cdef double bend = self.direction.step.dot(self.point.gradient) - self.direction.slope
        self.length *= share * (-self.direction.slope / bend if bend > 0 else 2)
        return share > 0
