"""Backtracking from a full step."""

import numpy as np

from .._objective.objective import Objective, Point
from .._types import Array

SUFFICIENT = 1e-4
MAX_TRIALS = 60


def noise(point: Point) -> float:
    """How much rounding may change the objective."""
    return point.value * (1e-7 if point.theta.itemsize == 4 else 1e-13)


def backtrack(
    objective: Objective, start: Point, direction: Array, slope: float, length: float = 1.0
) -> tuple[Point, float] | None:
    """A lower point along a direction of descent and the step's length, if there is one."""
    for _ in range(MAX_TRIALS):
        step = direction if length == 1 else length * direction
        trial = objective.at(start.theta + step)
        rise = trial.value - start.value
        if rise <= SUFFICIENT * length * slope:
            return trial, length
        if abs(rise) <= noise(start):
            # The values can no longer tell, but the slopes can: for a parabola this is the same test.
            end_slope = float(np.vdot(trial.gradient, direction))
            if end_slope <= (2 * SUFFICIENT - 1) * slope:
                return trial, length
            rise = length * (slope + end_slope) / 2
        # The parabola's minimum, within safe limits. An overflow gives the lower one.
        best = -slope * length / (2 * (rise - slope * length))
        length *= min(0.5, max(0.1, best)) if best == best else 0.1
    return None
