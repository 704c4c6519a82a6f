"""The held-out scores of one penalty along C, and the choice among them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._types import Array
from .fold import Outcome


class Curve(NamedTuple):
    """Each array has a row for each C, by rising C, and a column for each fold."""

    Cs: Array
    scores: Array
    log_losses: Array
    training_losses: Array
    n_features_used: Array

    @classmethod
    def of(cls, fits: Sequence[tuple[float, Sequence[Outcome]]]) -> "Curve":
        fits = sorted(fits, key=lambda fit: fit[0])
        numbers = np.array([[outcome[:4] for outcome in outcomes] for _, outcomes in fits], float)
        return cls(np.array([C for C, _ in fits]), *numbers.transpose(2, 0, 1))


def padded(rows: Sequence[Array]) -> Array:
    """As one array, with NaN after the end of a short row."""
    whole = np.full((len(rows), max(map(len, rows)), *rows[0].shape[1:]), np.nan)
    for out, row in zip(whole, rows, strict=True):
        out[: len(row)] = row
    return whole


def fold_shares(scores: Array, weights: Array) -> tuple[Array, Array]:
    """The folds that have every score, on the last axis, and the share by which each counts. That
    is its weight, so that each held-out row counts by its own, as in cv.glmnet."""
    is_finite = np.isfinite(scores).reshape(-1, len(weights))
    is_usable: Any = is_finite[is_finite.any(axis=1)].all(axis=0) & is_finite.any()
    if not is_usable.any():
        raise ValueError(
            "No fold could be scored: each has fewer than two classes to train on, no held-out "
            "row of those classes, or a score that is not finite. Check cv and scoring."
        )
    return is_usable, weights[is_usable] / weights[is_usable].sum()


def mean_and_error(scores: Array, weights: Array) -> tuple[Array, Array]:
    """Over the folds. The error is the standard error of the mean."""
    is_usable, shares = fold_shares(scores, weights)
    scores = scores[..., is_usable]
    mean = (scores * shares).sum(axis=-1)
    variance = ((scores - mean[..., None]) ** 2 * shares).sum(axis=-1)
    return mean, np.sqrt(variance / max(len(shares) - 1, 1))


def chosen(means: Array, errors: Array, rule: str) -> int:
    """The position of the rule's choice among rising values of C."""
    best = np.nanargmax(means)
    return int(np.argmax(means >= means[best] - (errors[best] if rule == "1se" else 0)))
