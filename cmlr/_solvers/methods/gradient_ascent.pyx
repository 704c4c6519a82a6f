"""The textbook method: steps along the gradient in the user's own units, and nothing else."""
cimport cython

from ..._objective.objective cimport Objective, Point
from ..._runtime.buffer cimport Vector
from ..._runtime.kernels cimport size
from ..line_search cimport Direction
from .method cimport Method


@cython.final
cdef class GradientAscent(Method):
    """The solver's columns are (x - shift) * scale. A `step` of zero asks for a line search."""

    cdef Vector shift, scale
    cdef double step, length

    def __init__(self, Objective objective, shift, scale, double step):
        Method.__init__(self, objective)
        self.shift, self.scale, self.step, self.length = Vector(shift), Vector(scale), step, step
        objective.may_narrow = False

    @property
    def name(self):
        return "gradient ascent"

    cdef int direction(self, Point point, Direction out) except -1 nogil:
        """How theta moves when the user's coefficients move by minus their own gradient."""
        cdef size last = self.scale.length, j, k
        cdef const double *by_intercept = point.gradient.row(last)
        cdef double by_coefficient
        out.step.copy(point.gradient)
        for j in range(last):
            for k in range(point.theta.view.n_columns):
                by_coefficient = point.gradient.row(j)[k] / self.scale.at[j]
                by_coefficient += self.shift.at[j] * by_intercept[k]
                out.step.row(j)[k] = by_coefficient / self.scale.at[j]
                out.step.row(last)[k] += self.shift.at[j] * by_coefficient
        cdef double square = out.step.dot(point.gradient)
        self.length = self.length or (point.value / square if square else 0)
        out.slope, out.is_fixed = -self.length * square, self.step > 0
        return out.step.scale(-self.length)

    cdef int observe(
        self, Point new, Point old, Direction direction, double length
    ) except -1 nogil:
        """The next search starts at the length that would have been best for this one."""
        cdef double bend = direction.step.dot(new.gradient) - direction.slope
        if not self.step:
            self.length *= length * (-direction.slope / bend if bend > 0 else 2)
        return 0
