"""Average marginal effects and predicted probabilities, with errors by the delta method."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from .._types import Array
from .._warn import warn
from ._analysis import Analysis
from ._covariance import row_chunks, score_covariances
from ._sample import probabilities

STEP = 1e-5  # of a variable's spread, for the slopes of its transforms

Effect = tuple[Array, Array]  # an estimate per class, and its gradient (n_classes, *coef.shape)


def marginal_effects(analysis: Analysis) -> pd.DataFrame:
    flat, lines = analysis.covariance.reshape(analysis.coef.size, -1), []
    for name in analysis.terms.variables:
        for level, (estimate, gradient) in _effects_of(analysis, name):
            gradient = gradient.reshape(len(estimate), -1)
            errors = np.sqrt(np.maximum((gradient @ flat * gradient).sum(axis=1), 0))
            by_class = zip(analysis.classes, estimate, errors, strict=True)
            lines += [(name, level, *line) for line in by_class]
    table = pd.DataFrame(lines, columns=["variable", "level", "class", "estimate", "se"])
    return table.assign(level=pd.Series([line[1] for line in lines], dtype=object))


def _effects_of(analysis: Analysis, name: str) -> Iterator[tuple[Any, Effect]]:
    if name not in analysis.terms.levels:
        yield None, _mean_slope(analysis, name)
        return
    base, *others = analysis.terms.levels[name]
    at_base = _mean_probability(analysis, name, base)
    for level in others:
        estimate, gradient = _mean_probability(analysis, name, level)
        yield level, (estimate - at_base[0], gradient - at_base[1])


def _mean_probability(analysis: Analysis, name: str, level: Any) -> Effect:
    frame, sample = analysis.frame.copy(deep=False), analysis.sample
    frame[name] = pd.Series(level, frame.index, frame[name].dtype)
    rows, share = analysis.rows_of(frame), sample.weight / sample.n_obs
    proba = probabilities(rows, analysis.coef, sample.offset)
    return share @ proba, _pulled(proba * share[:, None], proba, rows)


def _pulled(first: Array, second: Array, rows: Array) -> Array:
    """The sum over rows of first_k (delta_kl - second_l) row, for classes k and l."""
    unit = np.eye(first.shape[1])
    return np.array([(first[:, [k]] * (unit[k] - second)).T @ rows for k in range(len(unit))])


def _mean_slope(analysis: Analysis, name: str) -> Effect:
    sample, moved = analysis.sample, _design_slope(analysis, name)
    if moved is None:
        warn(
            f"The terms in {name!r} have no slope in some rows, so its effect is NaN.", UserWarning
        )
        moved = np.full(sample.rows.shape, np.nan)
    moved, share = sample.in_basis(moved), (sample.weight / sample.n_obs)[:, None]
    proba, scores = (
        probabilities(sample.rows, analysis.coef, sample.offset),
        moved @ analysis.coef.T,
    )
    slopes = share * proba * (scores - (proba * scores).sum(axis=1, keepdims=True))
    gradient = _pulled(share * proba, proba, moved) + _pulled(slopes, proba, sample.rows)
    gradient -= np.array([(column[:, None] * slopes).T @ sample.rows for column in proba.T])
    return slopes.sum(axis=0), gradient


def _design_slope(analysis: Analysis, name: str) -> Array | None:
    """By central differences that stay within the data's range, where splines are defined."""
    frame = analysis.frame.copy(deep=False)
    if frame[name].dtype.kind != "f" or not np.ptp(x := frame[name].to_numpy()):
        return None
    reach = np.minimum(x.std(), x if x.min() > 0 else np.inf)
    reach = np.maximum(STEP * reach, 4 * np.spacing(np.abs(x)))

    def quotient(step: Array) -> Array:
        ends = np.clip([x - step, x + step], x.min(), x.max())
        low, high = (analysis.terms.matrix(frame.assign(**{name: end})) for end in ends)
        return (high - low) / (ends[1] - ends[0])[:, None]

    near, far = quotient(reach), quotient(2 * reach)
    is_smooth = (np.abs(near - far) <= 1e-2 * np.abs(near).max(axis=0)).all()
    return 2 * near - far if is_smooth and near.any() else None


def intervals(analysis: Analysis, rows: Array, offset: Array | None, z: float) -> Array:
    """(2, n_rows, n_classes). They are symmetric in each probability's log-odds."""
    scores = rows @ analysis.coef.T + (0 if offset is None else offset)
    ends = np.empty((2, *scores.shape))
    for part in row_chunks(rows, analysis.coef):
        variance = score_covariances(rows[part], analysis.covariance)
        for k, own in enumerate(np.eye(scores.shape[1])):
            others = np.where(own, -np.inf, scores[part])
            log_odds = scores[part, k] - special.logsumexp(others, axis=1)
            gradient = own - special.softmax(others, axis=1)
            error = np.sqrt(np.einsum("ik,ikl,il->i", gradient, variance, gradient).clip(0))
            ends[:, part, k] = special.expit([log_odds - z * error, log_odds + z * error])
    return ends
