"""Columns that are straight lines in one raw column, or in one set of its levels.

Scalers, imputers and encoders make only those. A model of them needs no feature function, as the
lines fold into its coefficients.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._data.values import as_level, is_missing
from .._types import Array, Imputation


@dataclass(eq=False, slots=True)
class Source:
    """A raw column."""

    name: Any  # or its position, if the columns have no names
    values: Any = ()  # its levels as the data had them, once an encoder has shown them
    is_text: bool = False
    is_alone: bool = False  # whether X is a plain list of its values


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

    @property
    def name(self) -> str:
        column = self.source.name if isinstance(self.source.name, str) else f"x{self.source.name}"
        if self.encoding:
            return f"{column}={self.levels[0] if len(self.levels) == 1 else '(others)'}"
        return column if self.slope else f"{column} is missing"

    @property
    def is_raw(self) -> bool:
        return (self.slope, self.base, self.encoding) == (1, 0, None)

    def indicator(self) -> "Line":
        return Line(
            self.source, 0, float(math.isnan(self.base)), float(is_missing(self.if_missing))
        )


Lines = list[Line]


def one_hot(raw: Line, values: Sequence[Any], refuses_unseen: bool) -> Lines:
    """A line for each of these levels. If the level is missing, so are they all."""
    raw.source.values = np.array(values, object if isinstance(values[0], str) else None)
    encoding = Encoding(list(map(as_level, values)), refuses_unseen)
    return [Line(raw.source, 1, 0, np.nan, [level], encoding) for level in encoding.levels]


def as_in_a_fit(levels: Lines) -> Lines:
    """In a fit on a frame, only the first of a missing level's features is missing."""
    return [levels[0], *(line.filled(0) for line in levels[1:])]


def imputed(lines: Lines, fills: Any, indicated: Any) -> Lines:
    filled = [line.filled(fill) for line, fill in zip(lines, fills, strict=True)]
    return filled + [lines[at].indicator() for at in indicated]


def levels_of(name: Any, lines: Lines) -> list[str]:
    """Those of a raw column, from all its lines. A number has none."""
    encodings = {id(line.encoding): line.encoding for line in lines if line.encoding}
    if encodings and any(line.slope and not line.encoding for line in lines):
        raise ValueError(
            f"Column {name!r} is both encoded and used as a number, which a Model cannot do. Give "
            "each use its own copy of the column."
        )
    if encodings and not isinstance(name, str):
        raise ValueError(
            "A Model finds a categorical column by its name, but these columns have no names. "
            "Fit on a data frame."
        )
    return sorted({level for encoding in encodings.values() for level in encoding.levels})


def unseen_of(lines: Lines) -> str:
    strict = {line.encoding.refuses_unseen for line in lines if line.encoding}
    return "ignore" if strict == {False} else "error"


def folded(
    sources: list[Source], lines: Lines, coef: Array, intercept: Array, moments: Array | None
) -> dict[str, Any]:
    """The arguments of the `Model` of the raw columns that has these coefficients on the lines."""
    has_names = isinstance(sources[0].name, str)
    uses: dict[Source, list[tuple[Line, Array]]] = {source: [] for source in sources}
    for line, weights in zip(lines, coef.T.astype(np.float64), strict=True):
        uses[line.source].append((line, weights))
    if has_names:
        uses = {source: found for source, found in uses.items() if found}

    parts, of_missing = [], []
    categories: dict[Any, list[str]] = {}
    for source, found in uses.items():
        levels, part = _features(source.name, found, len(coef))
        categories |= {source.name: levels} if levels else {}
        parts.append(part)
        of_missing.append(sum(((x.if_missing - x.base) * w for x, w in found), np.zeros(len(coef))))
    return {
        "coef": np.hstack(parts),
        "intercept": intercept + coef @ np.array([line.base for line in lines], np.float64),
        "columns": [source.name for source in uses] if has_names else None,
        "categories": categories,
        "unseen": unseen_of(lines),
        "imputation": _imputation(np.array(of_missing).T, [part.shape[1] for part in parts]),
        "moments": _raw_moments(list(uses), lines, moments),
    }


def _features(name: Any, uses: list[tuple[Line, Array]], n_classes: int) -> tuple[list[str], Array]:
    """One raw column's levels, if it has any, and its coefficients."""
    levels = levels_of(name, [line for line, _ in uses])
    position = {level: at for at, level in enumerate(levels)}
    coef = np.zeros((n_classes, len(levels) or 1))
    for line, weights in uses:
        features = [position[level] for level in line.levels] if line.encoding else [0]
        coef[:, features] += line.slope * weights[:, None]
    return levels, coef


def _imputation(of_missing: Array, widths: list[int]) -> Imputation | None:
    """A missing value counts as zero and sets an indicator, unless nothing has filled it."""
    is_refused, firsts = np.isnan(of_missing).any(axis=0), np.cumsum(widths) - widths
    if is_refused.all():
        return None
    fill = np.repeat(np.where(is_refused, np.nan, 0), widths)
    return {"fill": fill, "features": firsts[~is_refused], "coef": of_missing[:, ~is_refused]}


def _raw_moments(sources: list[Source], lines: Lines, moments: Array | None) -> Array | None:
    """The means and deviations of raw numbers, from those of their lines. Levels have none."""
    if moments is None or any(line.encoding for line in lines):
        return None
    found = {
        line.source: ((mean - line.base) / line.slope, deviation / abs(line.slope))
        for line, mean, deviation in zip(lines, *moments, strict=False)  # indicators come last
        if line.slope and not math.isnan(line.base)
    }
    return np.array([found[s] for s in sources]).T if found.keys() >= {*sources} else None
