"""The textbook method: steps along the gradient in the user's own units."""

import numpy as np

from .._data.units import Units
from .._objective.objective import Objective, Point
from .._types import Array
from .descent import Budget, Stop
from .line_search import Proposal, search

RUNAWAY = 1e6  # an objective this many times its first value is not coming back


def ascend(
    objective: Objective,
    units: Units,
    start: Array,
    step: float | None,
    optimum: float,
    tol: float,
    budget: Budget,
) -> tuple[Point, Stop]:
    """Step until within `tol` of the optimum. With no fixed `step`, search each line."""
    point = first = objective.at(start)
    length = step or 0.0
    while point.value > optimum * (1 + tol):
        if budget.is_spent:
            return point, Stop.MAX_ITER if point.value <= first.value else Stop.DIVERGED
        with np.errstate(over="ignore", invalid="ignore"):
            direction = -units.along_raw_gradient(point.gradient)
            slope = float(np.vdot(direction, point.gradient))
        if not -np.inf < slope < 0:
            return point, Stop.STALLED
        if step:
            with np.errstate(over="ignore", invalid="ignore"):
                moved = objective.at(point.theta + step * direction)
            if not moved.value < RUNAWAY * first.value:
                return point, Stop.DIVERGED
        else:
            length = length or point.value / -slope
            found = search(objective, point, Proposal(length * direction, length * slope))
            if found is None:
                return point, Stop.STALLED
            # The next search starts at the length that would have been best for this one.
            moved, bend = found.point, float(np.vdot(direction, found.point.gradient)) - slope
            length *= found.length * (-slope / bend if bend > 0 else 2)
        point = moved
        budget.record(point, point.value / max(optimum, 1e-300) - 1)
    return point, Stop.CONVERGED
