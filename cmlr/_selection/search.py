"""The search for the best C. All folds walk up from the strongest penalty until the held-out loss
has turned. Then they are fitted between the best value and its neighbours, while that can gain.

The values lie on a lattice in log C, so that a tiny change of the scores seldom changes the choice.
A *position* counts its points from the first C. Near its minimum, the loss is close to a parabola.
"""

import math
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from .._fitting.settings import Settings
from .._types import Array
from .curve import Curve, chosen, fold_shares, mean_and_error
from .fold import Candidate, Outcome
from .folds import Folds
from .grid import Range

# A fold's fit ends with the first step that would gain less than this share, with no proof. Its
# score is then within 0.3% of the exact one (benchmarks/search.py). A lasso's optimum is flatter.
RIDGE_TOL, LASSO_TOL = 3e-6, 3e-7
RATIO = 2**0.25  # between neighbours on the lattice, which give much the same model
RIDGE_STEP, LASSO_STEP = 9, 5  # a weak lasso is expensive, so it must not go far past the best
RIDGE_START = 36  # few ridges are best below this, where the training loss has fallen by a fifth
UNDERFIT = 0.9  # while this share of the gain in training holds up, the best is two steps off
NEGLIGIBLE = 1e-3  # a change by this share of a loss counts as none
WORTH_A_VALUE = 3e-3  # the share of the loss that another fit of every fold must be able to gain
SKEW = 0.02  # the share of the rise to its neighbours by which a parabola may miss the minimum
# If no held-out row is ever wrong, the loss falls for ever. The walk then ends at a loss that is as
# good as none, or this far past the end of the usual grid.
PERFECT, FURTHER = 1e-4, 1e4
HOPELESS = 0.5  # a rise of the loss that no column which is yet to enter will undo


class Means(NamedTuple):
    """Of a curve over the folds, by rising position."""

    positions: list[int]
    scores: Array
    errors: Array
    losses: Array
    training_losses: Array

    @classmethod
    def of(cls, positions: list[int], curve: Curve, weights: Array) -> "Means":
        is_usable, shares = fold_shares(curve.scores, weights)
        losses = ((each[:, is_usable] * shares).sum(axis=1) for each in curve[2:4])
        return cls(sorted(positions), *mean_and_error(curve.scores, weights), *losses)

    def differ(self, low: int, high: int) -> bool:
        """Whether the fits at these two indices are other models."""
        return bool(self.training_losses[high] < self.training_losses[low] * (1 - NEGLIGIBLE))

    def between(self, low: int, least_width: int = 2) -> list[int]:
        """The middle of the stretch from this index to the next, if it is wide enough."""
        start, stop = self.positions[low : low + 2]
        return [(start + stop) // 2] if stop - start >= least_width else []


def search(folds: Folds, settings: Settings, span: Range, rule: str) -> Curve:
    is_lasso, has_tol = settings.l1_ratio > 0, settings.tol is not None
    settings = settings if has_tol else replace(settings, tol=LASSO_TOL if is_lasso else RIDGE_TOL)
    # Under groups, the solver's own estimate of the gap can be far too small.
    candidate = Candidate(settings, span.first, needs_proof=has_tol or bool(settings.grouped))
    step, start = (LASSO_STEP, LASSO_STEP) if is_lasso else (RIDGE_STEP, RIDGE_START)
    # Narrow columns enter late. Until they have had their turn, a rise of the loss means little.
    patient_until = start + math.log(span.disparity, RATIO)
    fits: list[tuple[float, tuple[Outcome, ...]]] = []
    tried: list[int] = []
    wanted = [start, start + step]
    while wanted:
        tried, Cs = tried + wanted, [span.first * RATIO**position for position in wanted]
        fits += zip(Cs, folds.fit(candidate, Cs, will_go_on=True), strict=True)
        curve = Curve.of(fits)
        means, top = Means.of(tried, curve, folds.weights), max(tried)
        is_open = curve.Cs[-1] < span.last * FURTHER and means.losses[-1] > PERFECT
        if is_open and not _has_turned(means, span.noise, top < patient_until):
            wanted = [top + step * (2 if _is_underfit(means) else 1)]
        elif min(tried) and not chosen(means.scores, means.errors, rule):
            wanted = [max(min(tried) - step, 0)]
        else:
            wanted = _near_minimum(means) if folds.scores_log_loss else _among_the_best(means)
        if not wanted and rule == "1se":
            wanted = _near_crossing(means)
    return curve


def _has_turned(means: Means, noise: float, is_patient: bool) -> bool:
    """Whether weaker penalties are not worth trying: they do worse, or no longer change the fit."""
    losses, last = means.losses, len(means.losses) - 1
    is_settled = losses[-1] > losses[-2] * (1 - NEGLIGIBLE) and not means.differ(last - 1, last)
    if is_settled and not is_patient and last > 1:
        return True
    is_rising = losses[-1] > max(
        losses[-2], losses.min() * (1 + (HOPELESS if is_patient else noise))
    )
    return bool(is_rising and means.scores.argmax() < last)


def _is_underfit(means: Means) -> bool:
    gain, in_training = (each[-2] - each[-1] for each in (means.losses, means.training_losses))
    return bool(gain > UNDERFIT * in_training)


def _near_minimum(means: Means) -> list[int]:
    """Where the parabola through the least loss and its neighbours is lowest, if that may gain."""
    positions, losses, best = means.positions, means.losses, int(means.losses.argmin())
    if best == len(losses) - 1:
        return []
    if best == 0:  # a shallow dip may lie before the rise
        return means.between(0) if losses[1] > losses[0] * (1 + 5 * NEGLIGIBLE) else []
    left, right = positions[best] - positions[best - 1], positions[best + 1] - positions[best]
    left_slope = (losses[best - 1] - losses[best]) / left
    right_slope = (losses[best + 1] - losses[best]) / right
    bend = (left_slope + right_slope) / (left + right)
    move = (right - right_slope / bend) / 2
    if (
        bend * (move**2 + SKEW * 2 * left * right) < WORTH_A_VALUE * losses[best]
        or left + right < 3
    ):
        return []
    # A value too near the best would say little about the curve's shape.
    side = right if (move > 0 or left == 1) and right > 1 else -left
    return [positions[best] + round(side * min(max(move / side, 0.3), 0.6))]


def _among_the_best(means: Means) -> list[int]:
    """A score such as the accuracy moves in steps, so it gets a grid wherever it is near its best,
    unless the model no longer changes there."""
    best = means.scores.argmax()
    is_near = means.scores >= means.scores[best] - means.errors[best]
    return [
        position
        for low, high in pairwise(range(len(is_near)))
        if (is_near[low] or is_near[high]) and means.differ(low, high)
        for position in means.between(low, 2 if best in (low, high) else 4)
    ]


def _near_crossing(means: Means) -> list[int]:
    """Where the score first comes within one standard error of the best."""
    at = chosen(means.scores, means.errors, "1se")
    return means.between(at - 1) if at and means.differ(at - 1, at) else []
