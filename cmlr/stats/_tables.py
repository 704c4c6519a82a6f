"""From the user's frame to pandas columns, of which the categorical ones have ordered levels."""

from collections.abc import Container, Iterable, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from .._data.frames import as_frame, column_types, holds_numbers, is_text
from .._data.labels import by_class
from .._data.matrices import as_numbers
from .._data.records import is_number
from .._data.scan import text_levels
from .._data.values import Vocabulary, as_level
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
    types = column_types(table[names]) if names else {}
    return pd.DataFrame(
        {name: _values(table[name], types[name]) for name in names}, range(len(table)), copy=False
    )


def _values(column: Any, dtype: Any) -> Any:
    native = column.to_native()
    if (dtype.is_numeric() or dtype == nw.Boolean) and dtype not in (nw.Decimal, nw.Int128):
        if not column.null_count():
            return column.to_numpy()
        kind = "boolean" if dtype == nw.Boolean else "Int64" if dtype.is_integer() else "Float64"
        return pd.Series(column.to_list(), dtype=kind)
    if isinstance(native, pd.Series):
        values = native.reset_index(drop=True)
    else:
        values = pd.Series(column.to_list(), dtype=object if holds_numbers(dtype) else None)
    if holds_numbers(dtype) and all(map(is_number, present := values.dropna())):
        return _exact(present).reindex(values.index)
    if (values := values.infer_objects()).dtype.kind in "mM":
        return values
    is_enum = dtype == nw.Enum and not isinstance(native, pd.Series)
    levels = pd.Categorical(values, dtype.categories if is_enum else None)
    return levels.remove_categories([x for x in levels.categories if not as_level(x).strip()])


def _exact(numbers: pd.Series) -> pd.Series:
    """Python's numbers in a type that allows missing ones. Whole ones keep all their digits."""
    if len(numbers) and all(isinstance(number, bool | np.bool_) for number in numbers):
        return numbers.astype("boolean")
    floats = numbers.astype(np.float64)
    is_whole = (floats.abs() < 2**63).all() and not any(number % 1 for number in numbers)
    return numbers.map(int).astype("Int64") if is_whole else floats.astype("Float64")


def plain_texts(table: Any, names: Iterable[str]) -> list[str]:
    """Those of these columns that hold text, and whose type does not say "category"."""
    types = column_types(table[sorted(names)]) if names else {}
    return [name for name, dtype in types.items() if is_text(dtype)]


def with_one_spelling(column: pd.Series) -> pd.Series:
    """A column of plain text, with its levels as the estimators would have them."""
    texts = set(column.cat.remove_unused_categories().cat.categories)
    return _respelled(column, text_levels(str(column.name), texts, len(column)))


def in_levels(column: pd.Series, levels: list[Any]) -> pd.Series:
    """A column of new rows, with each value spelled as the level of the fit that it means."""
    others = column[~column.isin(levels)].unique().tolist()
    vocabulary, spelled = Vocabulary(list(map(as_level, levels))), {}
    for value in others:
        if (at := vocabulary.find(as_level(value))) is None:
            raise ValueError(
                f"Column {column.name!r} has the level {value!r}, which the fit did not see."
            )
        spelled[value] = levels[at]
    return _respelled(column, spelled)


def _respelled(column: pd.Series, spelled: dict[Any, Any]) -> pd.Series:
    if all(old == new for old, new in spelled.items()):
        return column
    values = column.astype(object).map(lambda value: spelled.get(value, value)).infer_objects()
    return values if values.dtype.kind in "biuf" else values.astype("category")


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
