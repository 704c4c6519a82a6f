"""Armijo's line search, with cubic interpolation (Nocedal and Wright, sections 3.1 and 3.5)."""
cimport cython
from libc.math cimport INFINITY, fabs, sqrt

from .._runtime.kernels cimport size
from .._runtime.pool cimport ThreadPool

cdef double ARMIJO = 1e-4  # the share of the predicted decrease that a step must bring
cdef double WOLFE = 0.7  # the share of the slope that may be left after a step that was cut
cdef double OVERSHOOT = 100  # the objective is positive, so no step gains this many times its value
cdef double LEAST_SHARE = 0.05, MOST_SHARE = 0.9  # of a bracket, so that it always shrinks
cdef size MAX_TRIALS = 60  # enough to shrink a step by 1e-60, or to bisect to the last bit
cdef double FLOAT32_NOISE = 1e-6, FLOAT64_NOISE = 1e-13  # relative error of the objective's value
cdef double MOST_NOISE = 1e-7  # the same in float64, where large coefficients cancel in the scores


cdef double noise(Objective objective, double value) noexcept nogil:
    return fabs(value) * (FLOAT32_NOISE if objective.is_float32 else FLOAT64_NOISE)


@cython.final
cdef class Direction:
    """A `step`, and the objective's `slope` along it. Under a non-smooth penalty the step leads to
    `end`, and the slope has that part of the penalty as a chord between the two points. A step
    that `is_fixed` is taken whole, whatever it does to the objective.
    """

    def __init__(self, ThreadPool pool):
        self.step, self.end = Matrix(pool), Matrix(pool)

    cdef int aim(self, Point point, Penalty penalty) except -1 nogil:
        """Find the rest from the end, for a float64 point."""
        penalty.recentre(self.end)
        self.step.set_sum(self.end, -1, point.theta)
        self.slope = point.gradient.dot(self.step) + penalty.rise(point.theta, self.end)
        return 0


@cython.final
cdef class LineSearch:
    def __init__(self, Objective objective):
        self.objective, self.other = objective, Point(objective.pool)

    cpdef double search(self, Point point, Direction direction) except? -1 nogil:
        """Move the point down the line, and return the share of the step, or zero if none helps.

        After a move, `other` is the point as it was.
        """
        cdef Trial trial = Trial(1, 0, 0)
        if -direction.slope > OVERSHOOT * point.value > 0 and not direction.is_fixed:
            trial.length = OVERSHOOT * point.value / -direction.slope
        self.move(point, direction, trial.length)
        cdef double rise = self.other.value - point.value
        cdef bint is_clear = trial.length == 1 and rise < -noise(self.objective, point.value)
        if direction.is_fixed:
            trial.length = self.other.value < INFINITY
        elif not (is_clear and rise <= ARMIJO * direction.slope):
            self.measure(point, direction, &trial)
            if not is_sufficient(trial, direction):
                trial.length = self.backtrack(point, direction, trial)
        if trial.length:
            point.swap(self.other)
        return trial.length

    cdef double backtrack(self, Point point, Direction direction, Trial high) except? -1 nogil:
        """A step that had to be cut goes on until the slope flattens. It then stands at the foot
        of whatever stopped it, where the next preconditioner can see that."""
        cdef Trial low = Trial(0, 0, direction.slope), trial
        cdef size _
        for _ in range(MAX_TRIALS):
            trial.length = low.length + (high.length - low.length) * lowest_share(low, high)
            self.move(point, direction, trial.length)
            self.measure(point, direction, &trial)
            if not is_sufficient(trial, direction):
                high = trial
            elif trial.slope >= WOLFE * direction.slope or trial.length > WOLFE * high.length:
                return trial.length
            else:
                low = trial
        if low.length:
            self.move(point, direction, low.length)
        return low.length

    cdef int place(
        self, Point point, Direction direction, double length, Matrix out
    ) except -1 nogil:
        if length == 1 and not self.objective.penalty.is_smooth:
            return out.copy(direction.end)  # exactly on its bounds
        out.set_sum(point.theta, length, direction.step)
        return self.objective.penalty.clip(out)

    cdef int move(self, Point point, Direction direction, double length) except -1 nogil:
        self.place(point, direction, length, self.other.theta)
        return self.objective.evaluate(self.other)

    cdef int measure(self, Point point, Direction direction, Trial *trial) except -1 nogil:
        """Where the values can no longer tell, the slopes can (Hager and Zhang, 2005)."""
        trial.rise = self.other.value - point.value
        trial.slope = self.other.gradient.dot(direction.step)
        trial.slope += self.objective.penalty.rise(point.theta, self.other.theta) / trial.length
        if fabs(trial.rise) <= noise(self.objective, point.value):
            trial.rise = trial.length * (direction.slope + trial.slope) / 2
        elif trial.rise < MOST_NOISE * point.value:  # convexity bounds it by the slope at the end
            trial.rise = min(trial.rise, trial.length * trial.slope)
        if not trial.rise < INFINITY:
            trial.rise = trial.slope = INFINITY
        return 0


cdef inline bint is_sufficient(Trial trial, Direction direction) noexcept nogil:
    return trial.rise <= ARMIJO * trial.length * direction.slope


cdef double lowest_share(Trial low, Trial high) noexcept nogil:
    """How far between the two their cubic is lowest (Nocedal and Wright, equation 3.59)."""
    cdef double secant = (high.rise - low.rise) / (high.length - low.length)
    cdef double bend = low.slope + high.slope - 3 * secant
    cdef double square = bend * bend - low.slope * high.slope
    if not 0 < square < INFINITY or high.slope <= max(low.slope, 0):  # overflow or rounding
        return 2 * LEAST_SHARE
    cdef double root = sqrt(square)
    cdef double share = 1 - (high.slope + root - bend) / (high.slope - low.slope + 2 * root)
    return min(MOST_SHARE, max(LEAST_SHARE, share))
