"""Average marginal effects and predicted probabilities, with errors by the delta method."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from numbers import Real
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
COLUMNS = "variable", "level", "class", "estimate", "se", "z", "p", "lower", "upper"

Rows = slice | Array
Effect = tuple[Array, Array]  # an estimate per class, and its gradient (n_classes, *coef.shape)


def marginal_effects(analysis: Analysis, by: list[str], at: dict[str, list[Any]]) -> pd.DataFrame:
    """For each combination of the values `at`, averaged within each group."""
    groups, lines = _groups(analysis, by, at), []
    for name, values in product(analysis.terms.variables, product(*at.values())):
        frame = _with_values(analysis, analysis.frame, dict(zip(at, values, strict=True)))
        for level, effect_in in _effects_of(analysis, frame, name):
            for key, rows in groups.items():
                by_class = _with_errors(analysis, effect_in(rows))
                lines += [(name, level, *key, *values, *line) for line in by_class]
    table = pd.DataFrame(lines, columns=[*COLUMNS[:2], *_headings(by, at), *COLUMNS[2:5]])
    return table.assign(level=pd.Series([line[1] for line in lines], dtype=object))


def average_probabilities(
    analysis: Analysis, by: list[str], at: dict[str, list[Any]], z: float
) -> pd.DataFrame:
    """Likewise. As for single rows, the intervals are symmetric in the log-odds."""
    groups, lines = _groups(analysis, by, at), []
    for values in product(*at.values()):
        rows = _rows_at(analysis, analysis.frame, dict(zip(at, values, strict=True)))
        for key, group in groups.items():
            share, proba = _averaging(analysis, rows, group)
            mean = (share * proba).sum(axis=0), _jacobian(share * proba, proba, rows[group])
            lines += [(*key, *values, *line) for line in _with_errors(analysis, mean)]
    table = pd.DataFrame(lines, columns=[*_headings(by, at), *COLUMNS[2:5]])
    p = table["estimate"].clip(0, 1)
    centre, reach = special.logit(p), (z * table["se"] / (p * (1 - p))).where(p % 1 > 0, 0)
    return table.assign(lower=special.expit(centre - reach), upper=special.expit(centre + reach))


def _groups(analysis: Analysis, by: list[str], at: dict[str, Any]) -> dict[tuple[Any, ...], Rows]:
    if strays := [name for name in (*by, *at) if name not in analysis.terms.variables]:
        raise ValueError(
            f"by and at take the fit's variables, {analysis.terms.variables}; got {strays[0]!r}."
        )
    if len({*by, *at}) < len(by) + len(at) or not all(at.values()):
        raise ValueError("by and at must name different variables, and at needs a value for each.")
    if not by:
        return {(): slice(None)}
    found = analysis.frame.groupby(by, observed=True).indices.items()
    return {key if len(by) > 1 else (key,): rows for key, rows in found}


def _headings(by: list[str], at: dict[str, Any]) -> list[str]:
    return [f"{name}_" if name in COLUMNS else name for name in (*by, *at)]


def _with_errors(analysis: Analysis, effect: Effect) -> Iterator[tuple[Any, float, float]]:
    """Each class, with its estimate and standard error."""
    estimate, gradient = effect[0], effect[1].reshape(len(effect[0]), -1)
    variances = (gradient @ analysis.covariance.reshape(analysis.coef.size, -1) * gradient).sum(1)
    return zip(analysis.classes, estimate, np.sqrt(np.maximum(variances, 0)), strict=True)


def _rows_at(analysis: Analysis, frame: pd.DataFrame, values: dict[str, Any]) -> Array:
    design = analysis.terms.matrix(_with_values(analysis, frame, values))
    return analysis.sample.in_basis(analysis.terms.checked(design))


def _with_values(analysis: Analysis, frame: pd.DataFrame, values: dict[str, Any]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for name, value in values.items():
        levels = analysis.terms.levels.get(name)
        if not (value in levels if levels else isinstance(value, Real) and math.isfinite(value)):
            raise ValueError(f"{name!r} must be {levels or 'a finite number'}; got {value!r}.")
        frame[name] = pd.Series(value, frame.index, frame[name].dtype if levels else float)
    return frame


def _effects_of(
    analysis: Analysis, frame: pd.DataFrame, name: str
) -> Iterator[tuple[Any, Callable[[Rows], Effect]]]:
    """For each level but the base, or else once: the mean effect in any group of rows."""
    rows_at = partial(_rows_at, analysis, frame)
    if name not in analysis.terms.levels:
        yield None, partial(_mean_slope, analysis, rows_at({}), _row_slopes(analysis, frame, name))
        return
    base, *others = analysis.terms.levels[name]
    at_base = rows_at({name: base})
    for level in others:
        yield level, partial(_mean_change, analysis, at_base, rows_at({name: level}))


def _averaging(analysis: Analysis, rows: Array, group: Rows) -> tuple[Array, Array]:
    """Each row's share of its group, as a column, and its probabilities."""
    weight, offset = analysis.sample.weight[group], analysis.sample.offset
    proba = probabilities(rows[group], analysis.coef, None if offset is None else offset[group])
    return weight[:, None] / weight.sum(), proba


def _mean_change(analysis: Analysis, before: Array, after: Array, group: Rows) -> Effect:
    (share, old), (_, new) = (_averaging(analysis, rows, group) for rows in (before, after))
    gradient = _jacobian(share * new, new, after[group]) - _jacobian(
        share * old, old, before[group]
    )
    return (share * (new - old)).sum(axis=0), gradient


def _mean_slope(analysis: Analysis, rows: Array, moved: Array, group: Rows) -> Effect:
    share, proba = _averaging(analysis, rows, group)
    rows, moved = rows[group], moved[group]
    scores = moved @ analysis.coef.T
    slopes = share * proba * (scores - (proba * scores).sum(axis=1, keepdims=True))
    gradient = _jacobian(share * proba, proba, moved) + _jacobian(slopes, proba, rows)
    gradient -= np.array([(column[:, None] * slopes).T @ rows for column in proba.T])
    return slopes.sum(axis=0), gradient


def _jacobian(first: Array, second: Array, rows: Array) -> Array:
    """The sum over rows of first_k (delta_kl - second_l) row, for classes k and l."""
    unit = np.eye(first.shape[1])
    return np.array([(first[:, [k]] * (unit[k] - second)).T @ rows for k in range(len(unit))])


def _row_slopes(analysis: Analysis, frame: pd.DataFrame, name: str) -> Array:
    """How each row moves with a variable. A step function is flat in the data, and has no slope."""
    slopes = _design_slope(analysis, frame, name)
    if slopes is not None and not slopes.any():
        in_data = _design_slope(analysis, analysis.frame, name)
        slopes = slopes if in_data is not None and in_data.any() else None
    if slopes is None:
        warn(
            f"The terms in {name!r} have no slope in some rows, so its effect is NaN.", UserWarning
        )
        return np.full(analysis.sample.rows.shape, np.nan)
    return analysis.sample.in_basis(slopes)


def _design_slope(analysis: Analysis, frame: pd.DataFrame, name: str) -> Array | None:
    """By central differences that stay within the values' range, where splines are defined."""
    if frame[name].dtype.kind != "f" or not np.ptp(data := analysis.frame[name].to_numpy()):
        return None
    x = frame[name].to_numpy()
    limits = min(data.min(), x.min()), max(data.max(), x.max())
    reach = np.minimum(data.std(), x if limits[0] > 0 else np.inf)
    reach = np.maximum(STEP * reach, 4 * np.spacing(np.abs(x)))

    def quotient(step: Array) -> Array:
        ends = np.clip([x - step, x + step], *limits)
        low, high = (analysis.terms.matrix(frame.assign(**{name: end})) for end in ends)
        return (high - low) / (ends[1] - ends[0])[:, None]

    near, far = quotient(reach), quotient(2 * reach)
    # At one value a column may be flat, as x^2 is at zero. Its spread then sets the scale.
    usual = np.abs(analysis.sample.triangle[1:]).max(axis=0, initial=0) / data.std()
    is_smooth = (np.abs(near - far) <= 1e-2 * np.maximum(np.abs(near).max(axis=0), usual)).all()
    return 2 * near - far if is_smooth else None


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
