"""The search along a proposed step, which tries the whole step first."""

import math
from typing import NamedTuple

import numpy as np

from .._objective.objective import Objective, Point
from .._types import Array

SUFFICIENT = 1e-4  # the share of the promised decrease that a step must bring
FLATTER = 0.7  # the share of the slope that may be left after a cut step
MAX_TRIALS = 60


class Proposal(NamedTuple):
    step: Array
    slope: float  # of the objective along the step, with its kinks bridged by a chord
    chord: float = 0  # the part of the slope that is due to the penalty's kinks
    makes_zeros: bool = False


class Trial(NamedTuple):
    length: float
    rise: float
    slope: float
    point: Point


def noise(point: Point) -> float:
    """How much rounding may change the objective."""
    return point.value * (1e-7 if point.theta.itemsize == 4 else 1e-13)


def search(objective: Objective, start: Point, proposal: Proposal) -> Trial | None:
    """A lower point along a step that leads down, if there is one.

    A step that had to be cut goes on until the slope flattens. It then stands at the foot of
    whatever stopped it, where the next curvature can see that.
    """
    step, slope, chord, _ = proposal
    low, high, length = Trial(0, 0, slope, start), None, 1.0
    for _ in range(MAX_TRIALS):
        point = objective.at(start.theta + (step if length == 1 else length * step))
        rise = point.value - start.value
        is_unclear = abs(rise) <= noise(start)
        if high is None and not is_unclear and rise <= SUFFICIENT * slope:
            return Trial(length, rise, math.nan, point)
        end_slope = float(np.vdot(point.gradient, step)) + chord
        if is_unclear:  # the values can no longer tell, but the slopes can
            rise = length * (slope + end_slope) / 2
        trial = Trial(length, rise, end_slope, point)
        if not rise <= SUFFICIENT * length * slope:
            high = trial
        elif high is None or end_slope >= FLATTER * slope or length > 0.8 * high.length:
            return trial
        else:
            low = trial
        length = low.length + (high.length - low.length) * _lowest_share(low, high)
    return low if low.length else None


def _lowest_share(low: Trial, high: Trial) -> float:
    """How far between the two their cubic is lowest, within safe limits."""
    bend = low.slope + high.slope - 3 * (high.rise - low.rise) / (high.length - low.length)
    square = bend * bend - low.slope * high.slope
    if not 0 < square < math.inf or high.slope <= max(low.slope, 0):  # overflow or rounding
        return 0.1
    root = math.sqrt(square)
    share = 1 - (high.slope + root - bend) / (high.slope - low.slope + 2 * root)
    return min(0.9, max(0.05, share))
