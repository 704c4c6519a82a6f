"""From the user's frame to pandas columns, of which the categorical ones have ordered levels."""

from collections.abc import Container, Iterable, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from .._data.frames import as_frame
from .._data.labels import by_class
from .._data.matrices import as_numbers
from .._types import Array


def as_table(data: Any) -> Any:
    frame = as_frame(pd.DataFrame(data) if isinstance(data, Mapping) else data)
    if frame is None:
        raise ValueError(f"data must be a data frame with named columns; got {type(data)}.")
    return frame


def select(table: Any, names: Iterable[str]) -> pd.DataFrame:
    names = list(dict.fromkeys(names))
    if missing := [name for name in names if name not in table.columns]:
        raise ValueError(f"The data lacks the columns {missing}.")
    return pd.DataFrame(
        {name: _values(table[name]) for name in names}, range(len(table)), copy=False
    )


def _values(column: Any) -> Any:
    native, dtype = column.to_native(), column.dtype
    if dtype.is_numeric() or dtype == nw.Boolean:
        if column.null_count():
            return pd.Series(
                column.to_list(), dtype="boolean" if dtype == nw.Boolean else "Float64"
            )
        return column.to_numpy() if dtype != nw.Decimal else column.cast(nw.Float64).to_numpy()
    if isinstance(native, pd.Series):
        values = native.reset_index(drop=True).infer_objects()
    else:
        values = pd.Series(column.to_list())
    if dtype == nw.Enum and not isinstance(native, pd.Series):
        return pd.Categorical(values, dtype.categories)
    return values if values.dtype.kind in "biufmM" else pd.Categorical(values)


def is_factor(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def tidied(frame: pd.DataFrame, codes: Container[str]) -> pd.DataFrame:
    """Complete rows, with no unused levels. Numbers become floats, which no power can overflow,
    unless they are whole and serve as `codes`."""

    def tidy(column: pd.Series) -> Any:
        if is_factor(column):
            return column.cat.remove_unused_categories().array
        plain = column.to_numpy(getattr(column.dtype, "numpy_dtype", None))
        if plain.dtype.kind not in "iuf":
            return plain
        is_code = column.name in codes and (np.abs(plain) < 2**63).all() and not (plain % 1).any()
        return plain.astype(np.int64 if is_code else np.float64, copy=False)

    return pd.DataFrame({name: tidy(frame[name]) for name in frame}, range(len(frame)), copy=False)


def detached(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy that the caller's edits cannot reach. `frame.copy()` would also merge the columns."""
    return pd.DataFrame({name: frame[name].copy() for name in frame}, frame.index, copy=False)


def as_offset(offset: Any, table: Any, classes: list[Any]) -> Array:
    """(n_rows, n_classes), from that or from the names of a column for some of the classes."""
    shape = len(table), len(classes)
    if isinstance(offset, Mapping):
        values = np.zeros(shape)
        for label, name in offset.items():
            column = select(table, [name])[name]
            values[:, position(label, classes, "A key of offset")] = numbers(column)
        return values
    if isinstance(offset, str) or np.shape(offset) != shape:
        raise ValueError(
            f"offset must map classes to column names, or have the shape {shape}, "
            f"with a column for each of {classes}."
        )
    values = as_numbers(offset, "offset").astype(np.float64)
    return by_class(offset, values, np.array(classes, object))


def numbers(column: pd.Series) -> Array:
    if column.dtype.kind not in "biuf":
        raise ValueError(f"Column {column.name!r} must hold numbers.")
    return column.to_numpy(np.float64, na_value=np.nan)


def position(label: Any, classes: list[Any], what: str) -> int:
    for at, known in enumerate(classes):
        if label == known or str(label) == str(known):
            return at
    raise ValueError(f"{what} is {label!r}, which is not one of the classes {classes}.")


def whole_if_possible(label: Any) -> Any:
    return int(label) if isinstance(label, float) and label.is_integer() else label
