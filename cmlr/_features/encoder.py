"""The columns that a fitted `OneHotEncoder` makes."""

from typing import Any

import numpy as np

from .._data.values import as_level, is_missing
from .._sklearn import RELEASE
from .._types import Array
from .columns import Columns, Mapped, UncarriedError
from .lines import Encoding, Line, Lines

# The values of handle_unknown that make an unseen level a rare one. "warn" does so from 1.8 on.
POOLING = {"infrequent_if_exist"}
POOLING |= {"warn"} if RELEASE >= (1, 8) else set()


def through_encoder(encoder: Any, lines: Columns) -> Lines:
    if isinstance(lines, Mapped):
        raise UncarriedError("it encodes a column that an earlier step computed")
    rare = getattr(encoder, "infrequent_categories_", [None] * len(lines))
    dropped = [None] * len(lines) if encoder.drop_idx_ is None else encoder.drop_idx_
    columns = zip(lines, encoder.categories_, rare, dropped, strict=True)
    return [line for column in columns for line in _one_hot(encoder, *column)]


def _one_hot(encoder: Any, raw: Line, values: Array, rare: Array | None, dropped: Any) -> Lines:
    """In its levels, None stands for a missing value."""
    is_indicator = not raw.slope
    if values.dtype.kind in "mM":
        raise UncarriedError("its levels are times")
    if not is_indicator and not raw.is_raw:
        raise UncarriedError("it encodes a column that is scaled or encoded")
    if is_indicator:  # whose values may be True and False
        values, rare = values.astype(float), None if rare is None else rare.astype(float)
    levels = list(map(_level, values))
    if len(set(levels)) < len(levels):
        raise UncarriedError("it tells apart levels that read alike, such as None and NaN")
    # A column serves one level, or all the rare ones.
    pooled = set() if rare is None else set(map(_level, rare))
    groups = [{level} for level in levels if level not in pooled] + [pooled] * bool(pooled)
    groups = [group for group in groups if dropped is None or levels[dropped] not in group]
    # An imputer of NaN lets None through, which the encoder has then learned.
    missing = None if None in levels else _level(raw.if_missing)
    if is_indicator:
        return [
            Line(raw.source, 0, _level(raw.base) in group, missing in group) for group in groups
        ]

    raw.source.values = values
    encoding = Encoding([x for x in levels if x is not None], encoder.handle_unknown == "error")
    pools_unseen, is_missing_known = encoder.handle_unknown in POOLING, missing in levels

    def line_of(group: set[str | None]) -> Line:
        """The column that takes unseen levels is one, less the levels outside it."""
        base = float(pools_unseen and group is pooled)
        at_unseen = np.nan if encoding.refuses_unseen else base
        if_missing = float(missing in group) if is_missing_known else at_unseen
        moving = [x for x in (set(levels) - group if base else group) if x is not None]
        return Line(raw.source, 1 - 2 * base, base, if_missing, moving, encoding)

    return list(map(line_of, groups))


def _level(value: Any) -> str | None:
    return (
        None if is_missing(value) else as_level(value.item() if hasattr(value, "item") else value)
    )
