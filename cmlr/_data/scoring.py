"""A data frame as the scorer's rows.

Wrapping a frame and calling its library for each column costs a millisecond, which would swamp a
small request. So those take shortcuts. Anything odd is left to the general way, which names faults.
"""

import math
import sys
from contextlib import suppress
from typing import Any

import numpy as np

from .._native.records import Rows
from .._types import Array
from .frames import as_frame
from .schema import Schema, Table

FEW_VALUES = 2000  # up to here, a look at each value costs less than a call for each column
MANY_ROWS = 2**13  # from here on, it pays to have the library find a column's distinct values


def frame_rows(X: Any, schema: Schema, unseen: str) -> Array | Rows | None:
    """None if X is no frame with named columns."""
    frame = X if _is_pandas(X) else as_frame(X)
    if frame is None:
        return None
    with suppress(ValueError, KeyError):
        if (rows := _by_shortcut(frame, schema, unseen == "ignore")) is not None:
            return rows
    if (frame := as_frame(X)) is None:
        return None
    matrix = schema.encode(frame, unseen)
    return matrix.as_rows() if isinstance(matrix, Table) else matrix


def _is_pandas(X: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and type(X) is pandas.DataFrame and X.columns.is_unique


def _by_shortcut(frame: Any, schema: Schema, ignores_unseen: bool) -> Array | Rows | None:
    is_pandas = _is_pandas(frame)
    if not schema.levels:
        return _numbers(frame, schema) if is_pandas else None
    if 0 < math.prod(frame.shape) <= FEW_VALUES:
        records = _records(frame) if is_pandas else frame.rows(named=True)
        return schema.lookup.encode(records, ignores_unseen)
    if is_pandas and len(frame) < MANY_ROWS:
        return _columns(frame, schema, ignores_unseen)
    return None


def _records(frame: Any) -> list[dict[str, Any]]:
    """pandas' own `to_dict` takes several times as long."""
    names = frame.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in frame.to_numpy(object).tolist()]


def _numbers(frame: Any, schema: Schema) -> Array | None:
    if len(frame) >= MANY_ROWS or frame.columns.tolist() != list(schema.names):
        return None
    numbers = frame.to_numpy()
    return numbers if numbers.dtype.char in "fd" and np.isfinite(numbers).all() else None


def _columns(frame: Any, schema: Schema, ignores_unseen: bool) -> Rows | None:
    numbers = np.empty((len(schema.names) - len(schema.levels), len(frame)))
    codes = np.empty((len(schema.levels), len(frame)), np.int32)
    next_numbers, next_codes = iter(numbers), iter(codes)
    for at, name in enumerate(schema.names):
        values = frame[name].to_numpy()
        if name not in schema.levels:
            next(next_numbers)[:] = values if values.dtype.kind in "biuf" else np.nan
        elif not schema.lookup.write_codes(at, values, ignores_unseen, next(next_codes)):
            return None
    table = Table(numbers.T, codes.T, schema.lookup.n_levels)
    return table.as_rows() if np.isfinite(numbers).all() else None
