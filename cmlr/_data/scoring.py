"""A data frame as the scorer's rows.

Wrapping a frame and calling its library for each column costs a millisecond, which would swamp a
small request. So those take shortcuts. Anything odd is left to the general way, which names faults.
"""

import sys
from contextlib import suppress
from typing import Any

import numpy as np

from .._types import Array
from .frames import as_frame, holds_numbers, is_categorical
from .records import Rows
from .schema import Schema, Table

FEW_VALUES = 2000  # up to here, a look at each value costs less than a call for each column
MANY_ROWS = 2**13  # from here on, it pays to have the library find a column's distinct values


def frame_rows(X: Any, schema: Schema, unseen: str) -> Array | Rows | None:
    """None if X is no frame with named columns."""
    frame = X if _is_pandas(X) else as_frame(X)
    if frame is None:
        return None
    shortcut = _from_pandas if frame is X else _from_wrapped
    with suppress(ValueError, KeyError):
        if (rows := shortcut(frame, schema, unseen == "ignore")) is not None:
            return rows
    if (frame := as_frame(X)) is None:
        return None
    matrix = schema.encode(frame, unseen)
    return matrix.as_rows() if isinstance(matrix, Table) else matrix


def _is_pandas(X: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and type(X) is pandas.DataFrame and X.columns.is_unique


def _from_wrapped(frame: Any, schema: Schema, ignores_unseen: bool) -> Rows | None:
    if not (schema.levels and 0 < len(frame) * len(schema.used) <= FEW_VALUES):
        return None
    frame = schema.select(frame)
    is_plain = all(
        is_categorical(dtype) if name in schema.levels else holds_numbers(dtype)
        for name, dtype in frame.schema.items()
    )
    return schema.lookup.encode(frame.rows(named=True), ignores_unseen) if is_plain else None


def _from_pandas(frame: Any, schema: Schema, ignores_unseen: bool) -> Array | Rows | None:
    names = frame.columns.tolist()
    if len(frame) >= MANY_ROWS or not all(isinstance(name, str) for name in names):
        return None
    dtypes = dict(zip(names, frame.dtypes.tolist(), strict=True))
    of_numbers = {dtypes[name] for name in schema.used if name not in schema.levels}
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in of_numbers):
        return None
    if not schema.levels:
        if names != list(schema.names) or (numbers := frame.to_numpy()).dtype.char not in "fd":
            return None
        return np.where(schema.is_read, numbers, 0) if schema.unused else numbers
    if len(names) <= len(schema.names) and 0 < frame.size <= FEW_VALUES:
        # pandas' own `to_dict` takes several times as long.
        records = [dict(zip(names, row, strict=True)) for row in frame.to_numpy(object).tolist()]
        return schema.lookup.encode(records, ignores_unseen)
    return _by_columns(frame, schema, ignores_unseen)


def _by_columns(frame: Any, schema: Schema, ignores_unseen: bool) -> Rows | None:
    numbers = np.empty((len(schema.names) - len(schema.levels), len(frame)))
    codes = np.empty((len(schema.levels), len(frame)), np.int32)
    next_numbers, next_codes = iter(numbers), iter(codes)
    for at, name in enumerate(schema.names):
        out = next(next_codes) if name in schema.levels else next(next_numbers)
        if name in schema.unused:
            out[:] = 0
        elif name not in schema.levels:
            out[:] = frame[name].to_numpy()
        elif not schema.lookup.write_codes(at, frame[name].to_numpy(), ignores_unseen, out):
            return None
    return Table(numbers.T, codes.T, schema.lookup.n_levels).as_rows()
