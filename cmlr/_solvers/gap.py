"""Estimates of how far the objective lies above its minimum."""

import math

import numpy as np

from .._objective.objective import Objective, Point
from .._types import Array
from .costs import Kind

# How many times the true gap may exceed the decrease that each curvature promises.
CAUTION = {Kind.FULL: 10, Kind.BLOCKS: 100, Kind.DIAGONAL: 1e6}


def from_progress(kind: Kind, promise: float, gains: list[float]) -> float:
    """From the next step's promise and, where the curvature is partial, from the latest gains."""
    recent = 0 if kind == Kind.FULL else sum(gains[-max(3, len(gains) // 8) :])
    return max(CAUTION[kind] * promise, recent)


def from_ridge(objective: Objective, point: Point) -> float:
    """The bound |gradient|^2 / (2 ridge), which strong convexity gives whatever the data.

    The intercepts have no ridge. Their gradient counts as that of the average feature, times the
    length of a row, for the weights could take over their part.
    """
    shape = objective.shape
    ridge = objective.penalty.ridge[: shape.n_columns]
    if not ridge.all():
        return math.inf
    squares = np.einsum("jk,jk->j", point.gradient, point.gradient).astype(np.float64)
    with np.errstate(over="ignore"):
        length = math.sqrt((squares[: shape.n_columns] / ridge).sum())
        if shape.fit_intercept:
            length += math.sqrt(squares[-1] * (1 / ridge).mean())
    return length * length / 2


def behind_fading_curvature(
    objective: Objective, point: Point, step: Array, built: Array, is_fresh: bool
) -> float:
    """A bound on what the penalised coefficients whose curvature is falling have left to gain.

    An outlier lends its column a huge curvature that vanishes as its row is fitted. Until then
    the steps are tiny, however much the other rows have to gain.
    """
    theta, n_vectors = point.theta.astype(built.dtype), objective.shape.n_vectors
    ridge = objective.penalty.ridge[:, None]
    now = built if is_fresh else objective.moments(theta)[1][:, -n_vectors:]
    ahead = objective.moments(theta + step)[1][:, -n_vectors:]
    is_fading = (now + ridge > 1.2 * (ahead + ridge)) | (built + ridge > 4 * (now + ridge))
    rows, columns = np.nonzero(is_fading & (ridge > 0))
    with np.errstate(over="ignore"):
        return float((point.gradient[rows, columns] ** 2 / ridge[rows, 0]).sum() / 2)


def steps_left(gains: list[float], gap: float, tol: float) -> float:
    """A forecast from the rate at which the latest gains have shrunk."""
    span = min(len(gains) // 2, 3)
    if span < 2 or not 0 < sum(gains[-span:]) < sum(gains[-2 * span : -span]):
        return math.inf
    rate = math.log(sum(gains[-2 * span : -span]) / sum(gains[-span:])) / span
    return math.log(max(gap / max(tol, 1e-30), 1)) / rate
