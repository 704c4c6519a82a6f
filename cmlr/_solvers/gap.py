"""Estimates of how far the objective lies above its minimum."""

import math

import numpy as np

from .._objective.objective import Objective, Point
from .._types import Array
from .costs import Kind
from .schedule import Schedule

# How many times the true gap may exceed the decrease that each curvature promises.
CAUTION = {Kind.FULL: 30, Kind.BLOCKS: 100, Kind.DIAGONAL: 1e6}
# A valley that a diagonal cannot see is short under a lasso: it ends where a coefficient is zero.
LASSO_CAUTION = 1e3
# Where a whole Hessian has misled, a few rows in the tail of the loss can hide a long slope: each
# step moves their margins by one, and there may be a hundred such steps to go.
WILD_CAUTION = 200


def recent_span(gains: list[float]) -> int:
    return max(3, len(gains) // 8)


def from_progress(
    objective: Objective, schedule: Schedule, promise: float, gains: list[float]
) -> float:
    """From the next step's promise and, where the curvature is partial, from the latest gains."""
    kind = schedule.plan.kind
    recent = 0 if kind == Kind.FULL else sum(gains[-recent_span(gains) :])
    caution = WILD_CAUTION if schedule.is_wild else CAUTION[kind]
    if objective.penalty.is_all_lasso:
        # The count of steps is about the square root of the condition number.
        caution = min(caution, max(LASSO_CAUTION, len(gains) ** 2))
    return max(caution * promise, recent)


def from_ridge(objective: Objective, point: Point, diagonal: Array) -> float:
    """The bound |gradient|^2 / (2 ridge), which strong convexity gives whatever the data.

    The intercepts have no ridge. Their gradient counts as that of the average feature, times the
    length of a row, for the weights could take over their part. On top of that, it gains what the
    loss's own `diagonal` promises, which rules where the ridge is strong.
    """
    shape = objective.shape
    ridge = objective.penalty.ridge[: shape.n_columns]
    if not (len(ridge) and ridge.all()):
        return math.inf
    gradient = objective.penalty.least_gradient(point.theta, point.gradient)
    squares = np.einsum("jk,jk->j", gradient, gradient)
    with np.errstate(over="ignore", invalid="ignore"):
        length = math.sqrt((squares[: shape.n_columns] / ridge).sum())
        if shape.fit_intercept:
            softness = (1 / ridge).sum() / len(ridge) + 2 / (diagonal[-1] + 1e-30)
            length += math.sqrt(gradient[-1] ** 2 @ softness)
    return length * length / 2


def behind_fading_curvature(
    objective: Objective, point: Point, step: Array, built: Array, is_fresh: bool
) -> float:
    """A bound on what the penalised coefficients whose curvature is falling have left to gain.

    An outlier lends its column a huge curvature that vanishes as its row is fitted. Until then
    the steps are tiny, however much the other rows have to gain.
    """
    # Features lie within [-1, 1], which limits how much the step can change any score.
    if is_fresh and np.abs(step).sum(axis=0).max() < 0.04:
        return 0
    theta = point.theta.astype(built.dtype)
    ridge = objective.penalty.ridge[:, None]
    now = built if is_fresh else objective.moments(theta)[1]
    ahead = objective.moments(theta + step)[1]
    is_fading = (now + ridge > 1.2 * (ahead + ridge)) | (built + ridge > 4 * (now + ridge))
    if not is_fading.any():
        return 0
    gradient = objective.penalty.least_gradient(point.theta, point.gradient)
    return objective.penalty.most_gain(np.where(is_fading, gradient, 0), point.value)
