"""Folding a scikit-learn pipeline into one linear model of its raw columns.

Every column that the supported steps make is a straight line in one raw column, or in one set of
its levels, with a value of its own for a gap. Each step maps a list of such lines to another.
"""

import math
from collections import UserList
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import sklearn
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.utils.validation import check_is_fitted

from .._data.values import as_level
from .._types import Array, Imputation

# The values of handle_unknown that make an unseen level a rare one. "warn" does so from 1.8 on.
POOLING = {"infrequent_if_exist"}
POOLING |= {"warn"} if tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 8) else set()


@dataclass(eq=False, slots=True)
class Source:
    """A raw column."""

    name: Any  # or its position, if the columns have no names
    values: Any = ()  # its levels as the data had them, once an encoder has shown them


class Encoding(NamedTuple):
    levels: list[str]
    refuses_unseen: bool


class Line(NamedTuple):
    """base + slope * x, where x is the raw number, or whether its level is among `levels`."""

    source: Source
    slope: float = 1
    base: float = 0  # NaN if every value becomes missing, as after scaling an empty column
    if_missing: Any = np.nan  # NaN until it is filled, and perhaps a level until it is encoded
    levels: Sequence[str] = ()
    encoding: Encoding | None = None

    def times(self, factor: float, plus: float = 0) -> "Line":
        slope, base, if_missing = (
            factor * self.slope,
            factor * self.base,
            factor * float(self.if_missing),
        )
        return self._replace(slope=slope, base=base + plus, if_missing=if_missing + plus)

    def filled(self, value: Any) -> "Line":
        if math.isnan(self.base):
            return Line(self.source, 0, value, value)
        return self._replace(if_missing=value) if is_missing(self.if_missing) else self

    def indicator(self) -> "Line":
        return Line(
            self.source, 0, float(math.isnan(self.base)), float(is_missing(self.if_missing))
        )


Lines = list[Line]


def fold(
    steps: list[Any], coef: Array, intercept: Array, own: Imputation | None
) -> tuple[dict[str, Any], list[Source]]:
    """`Model`'s arguments and the raw columns, from a classifier's numbers and earlier steps."""
    if not hasattr(steps[0], "n_features_in_"):
        _through(steps[0], [])  # which refuses it by name
    names, n_raw = getattr(steps[0], "feature_names_in_", None), steps[0].n_features_in_
    sources = list(map(Source, range(n_raw) if names is None else names))
    lines = _through_all(steps, list(map(Line, sources)))
    if own:
        lines = _imputed(lines, own["fill"], own["features"])
        coef = np.hstack([coef, own["coef"]])
    uses: dict[Source, list[tuple[Line, Array]]] = {source: [] for source in sources}
    for line, weights in zip(lines, coef.T.astype(np.float64), strict=True):
        uses[line.source].append((line, weights))
    if names is not None:
        uses = {source: found for source, found in uses.items() if found}
    elif any(line.encoding for line in lines):
        raise ValueError("A Model finds levels by their column's name. Fit on a data frame.")

    parts, of_missing = [], []
    categories: dict[Any, list[str]] = {}
    for source, found in uses.items():
        levels, part = _features(source.name, found, len(coef))
        categories |= {source.name: levels} if levels else {}
        parts.append(part)
        of_missing.append(sum(((x.if_missing - x.base) * w for x, w in found), np.zeros(len(coef))))
    is_strict = any(line.encoding and line.encoding.refuses_unseen for line in lines)
    return {
        "coef": np.hstack(parts),
        "intercept": intercept + coef @ np.array([line.base for line in lines], np.float64),
        "columns": None if names is None else [source.name for source in uses],
        "categories": categories,
        "unseen": "ignore" if categories and not is_strict else "error",
        "imputation": _imputation(np.array(of_missing).T, [part.shape[1] for part in parts]),
    }, sources


def _features(name: Any, uses: list[tuple[Line, Array]], n_classes: int) -> tuple[list[str], Array]:
    """One raw column's levels, if it has any, and its coefficients."""
    encodings = {id(line.encoding): line.encoding for line, _ in uses if line.encoding}
    levels = sorted({level for encoding in encodings.values() for level in encoding.levels})
    position = {level: at for at, level in enumerate(levels)}
    coef = np.zeros((n_classes, len(levels) or 1))
    for line, weights in uses:
        if levels and line.slope and not line.encoding:
            raise ValueError(f"Column {name!r} is both encoded and used as a number.")
        features = [position[level] for level in line.levels] if line.encoding else [0]
        coef[:, features] += line.slope * weights[:, None]
    return levels, coef


def _imputation(of_missing: Array, widths: list[int]) -> Imputation | None:
    """A gap counts as zero and sets an indicator, unless it reaches the classifier unfilled."""
    is_refused, firsts = np.isnan(of_missing).any(axis=0), np.cumsum(widths) - widths
    if is_refused.all():
        return None
    fill = np.repeat(np.where(is_refused, np.nan, 0), widths)
    return {"fill": fill, "features": firsts[~is_refused], "coef": of_missing[:, ~is_refused]}


def flattened(step: Any) -> list[Any]:
    """The steps in the order in which they act, out of any nested or frozen pipelines."""
    if isinstance(step, FrozenEstimator):
        return flattened(step.estimator)
    if isinstance(step, Pipeline):
        return [inner for _, part in step.steps for inner in flattened(part)]
    return [] if step in (None, "passthrough") else [step]


def _through_all(steps: Sequence[Any], lines: Lines) -> Lines:
    for step in steps:
        lines = _through(step, lines)
    return lines


def _through(step: Any, lines: Lines) -> Lines:
    if step in (None, "passthrough") or (type(step) is FunctionTransformer and not step.func):
        return lines
    if isinstance(step, Pipeline | FrozenEstimator):
        return _through_all(flattened(step), lines)
    # A subclass may transform in any way.
    if type(step) not in _STEPS:
        known = ", ".join(kind.__name__ for kind in _STEPS)
        raise _refusal(step, f"a Model can take in only these steps: {known}")
    if getattr(step, "clip", False):
        raise _refusal(step, "it clips")
    check_is_fitted(step)
    return _STEPS[type(step)](step, lines)


def _scaled(lines: Lines, centre: Any, scale: Any) -> Lines:
    centres = np.broadcast_to(0 if centre is None else centre, len(lines)).tolist()
    scales = np.broadcast_to(1 if scale is None else scale, len(lines)).tolist()
    return [x.times(1 / s, -c / s) for x, c, s in zip(lines, centres, scales, strict=True)]


def _imputed(lines: Lines, fills: Any, indicated: Any) -> Lines:
    filled = [line.filled(fill) for line, fill in zip(lines, fills, strict=True)]
    return filled + [lines[at].indicator() for at in indicated]


def _through_imputer(imputer: Any, lines: Lines) -> Lines:
    if not is_missing(imputer.missing_values):
        raise _refusal(imputer, f"it takes {imputer.missing_values!r} for a gap, and not NaN")
    indicated = imputer.indicator_.features_ if imputer.add_indicator else ()
    dropped = {at for at, fill in enumerate(imputer.statistics_) if is_missing(fill)}  # as empty
    found = _imputed(lines, imputer.statistics_, indicated)
    return [line for at, line in enumerate(found) if at not in dropped]


def _through_encoder(encoder: Any, lines: Lines) -> Lines:
    rare = getattr(encoder, "infrequent_categories_", [None] * len(lines))
    dropped = [None] * len(lines) if encoder.drop_idx_ is None else encoder.drop_idx_
    columns = zip(lines, encoder.categories_, rare, dropped, strict=True)
    return [line for column in columns for line in _one_hot(encoder, *column)]


def _one_hot(encoder: Any, raw: Line, values: Array, rare: Array | None, dropped: Any) -> Lines:
    """In its levels, None stands for a gap."""
    is_indicator = not raw.slope
    if values.dtype.kind in "mM":
        raise _refusal(encoder, "its levels are times")
    if not is_indicator and (raw.slope, raw.base, raw.encoding) != (1, 0, None):
        raise _refusal(encoder, "it encodes a column that is scaled or encoded")
    if is_indicator:  # whose values may be True and False
        values, rare = values.astype(float), None if rare is None else rare.astype(float)
    levels = list(map(_level, values))
    if len(set(levels)) < len(levels):
        raise _refusal(encoder, "it tells apart levels that read alike, such as None and NaN")
    # A column serves one level, or all the rare ones.
    pooled = set() if rare is None else set(map(_level, rare))
    groups = [{level} for level in levels if level not in pooled] + [pooled] * bool(pooled)
    groups = [group for group in groups if dropped is None or levels[dropped] not in group]
    # An imputer of NaN lets None through, which the encoder has then learned.
    gap = None if None in levels else _level(raw.if_missing)
    if is_indicator:
        return [Line(raw.source, 0, _level(raw.base) in group, gap in group) for group in groups]

    raw.source.values = values
    encoding = Encoding([x for x in levels if x is not None], encoder.handle_unknown == "error")
    pools_unseen, is_missing_known = encoder.handle_unknown in POOLING, gap in levels

    def line_of(group: set[str | None]) -> Line:
        """The column that takes unseen levels is one, less the levels outside it."""
        base = float(pools_unseen and group is pooled)
        at_unseen = np.nan if encoding.refuses_unseen else base
        if_missing = float(gap in group) if is_missing_known else at_unseen
        moving = [x for x in (set(levels) - group if base else group) if x is not None]
        return Line(raw.source, 1 - 2 * base, base, if_missing, moving, encoding)

    return list(map(line_of, groups))


def _through_columns(transformer: Any, lines: Lines) -> Lines:
    found: Lines = []
    names = list(getattr(transformer, "feature_names_in_", ()))
    for name, step, columns in transformer.transformers_:
        # scikit-learn 1.6 keeps the remainder's columns in a list that warns whoever reads it.
        columns = columns.data if isinstance(columns, UserList) else columns
        chosen = [lines[at] for at in _positions(columns, names, len(lines))]
        if chosen and step != "drop":
            weight = (transformer.transformer_weights or {}).get(name)
            found += [x if weight is None else x.times(weight) for x in _through(step, chosen)]
    return found


def _positions(columns: Any, names: list[str], count: int) -> Array:
    """From names, positions or a mask. A slice of names includes its end."""
    position, everything = {name: at for at, name in enumerate(names)}, np.arange(count)
    if isinstance(columns, slice):
        stop = position[columns.stop] + 1 if isinstance(columns.stop, str) else columns.stop
        return everything[position.get(columns.start, columns.start) : stop : columns.step]
    chosen: Any = [
        position.get(column, column) for column in np.atleast_1d(np.asarray(columns, object))
    ]
    return everything[chosen]


def is_missing(value: Any) -> bool:
    # Only NaN differs from itself. pandas' NA is neither equal nor unequal.
    return value is None or not isinstance(same := value == value, bool | np.bool_) or not same


def _level(value: Any) -> str | None:
    return (
        None if is_missing(value) else as_level(value.item() if hasattr(value, "item") else value)
    )


def _refusal(step: Any, cause: str) -> ValueError:
    return ValueError(f"The step {type(step).__name__} cannot become part of a Model: {cause}.")


_STEPS: dict[type, Callable[[Any, Lines], Lines]] = {
    StandardScaler: lambda step, x: _scaled(x, step.mean_ if step.with_mean else 0, step.scale_),
    RobustScaler: lambda step, x: _scaled(x, step.center_, step.scale_),
    MinMaxScaler: lambda step, x: _scaled(x, -step.min_ / step.scale_, 1 / step.scale_),
    MaxAbsScaler: lambda step, x: _scaled(x, 0, step.scale_),
    SimpleImputer: _through_imputer,
    OneHotEncoder: _through_encoder,
    ColumnTransformer: _through_columns,
}
