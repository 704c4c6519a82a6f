"""The one way from a data frame's columns to numbers and to the values of levels.

narwhals takes longer to wrap a frame than a short one takes to score. So pandas, polars and Arrow
hand over their columns themselves.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._types import Array
from .frames import as_frame
from .matrices import as_array, as_matrix
from .records import numbers_of


class Frame:
    """A column is a NumPy array, one of pandas' arrays, a polars series or an Arrow array."""

    def __init__(self, native: Any, names: list[str], columns: Callable[[], Iterable[Any]]) -> None:
        self.native, self.names, self._list_columns = native, names, columns

    @staticmethod
    def of(X: Any) -> "Frame | None":
        """None unless X is a data frame whose columns have names."""
        frame = None
        if _is_a(X, "pandas", "DataFrame") and hasattr(X, "_iter_column_arrays"):
            # The public ways make a Series of each column, which takes ten times as long.
            frame = Frame(X, X.columns.tolist(), lambda: map(_unwrapped, X._iter_column_arrays()))
        elif _is_a(X, "polars", "DataFrame"):
            frame = Frame(X, X.columns, X.get_columns)
        elif _is_a(X, "pyarrow", "Table"):
            frame = Frame(X, X.column_names, lambda: X.columns)
        if frame and {*map(type, frame.names)} == {str} and len({*frame.names}) == X.shape[1]:
            return frame
        if (wrapped := as_frame(X)) is None:  # which names any fault
            return None
        columns = (series.to_native() for series in wrapped.iter_columns())
        return Frame(wrapped, wrapped.columns, lambda: map(_unwrapped, columns))

    @cached_property
    def columns(self) -> dict[str, Any]:
        return dict(zip(self.names, self._list_columns(), strict=True))

    def as_matrix(self) -> Array | None:
        """All its columns, if they have one type of number. Its library need then copy nothing."""
        types = getattr(self.native, "dtypes", ())
        types = set(types.tolist() if hasattr(types, "tolist") else types)
        if len(types) != 1 or _has_polars_nulls(self.native, kind := types.pop()):
            return None
        is_plain = kind.kind in "biuf" if isinstance(kind, np.dtype) else _is_polars_number(kind)
        return as_matrix(self.native.to_numpy()) if is_plain else None

    def numbers(self, names: Sequence[str]) -> Array:
        """(n_rows, len(names)), with NaN where one is missing. It is float32 if they all are."""
        columns = [_numbers(name, self.columns[name]) for name in names]
        is_single = columns and all(column.dtype.char in "ef" for column in columns)
        shape = len(names), len(self.native)
        return np.array(columns, np.float32 if is_single else np.float64).reshape(shape).T

    def values(self, name: str) -> list[Any]:
        """A column as Python's objects."""
        return _values(self.columns[name])

    def arrow_stream(self, name: str) -> Any:
        """The capsule of Arrow's C interface, if a column may be text in Arrow's format."""
        column = self.columns[name]
        if _is_a(column, "polars", "Series"):
            polars = sys.modules["polars"]
            if column.dtype not in (polars.String, polars.Categorical, polars.Enum):
                return None
        elif not _is_a(column, "pyarrow", "ChunkedArray"):
            return None
        return column.__arrow_c_stream__() if hasattr(column, "__arrow_c_stream__") else None


def check_has_columns(present: Iterable[str], needed: Iterable[str]) -> None:
    if lacking := sorted({*needed}.difference(present)):
        raise ValueError(f"X lacks the columns {lacking}, which the model was fitted with.")


def _is_a(value: object, library: str, name: str) -> bool:
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], name, ()))


def _unwrapped(column: Any) -> Any:
    """pandas may keep a column in Arrow's format."""
    if type(column) is np.ndarray:
        return column
    column = getattr(column, "array", column)
    is_arrow = getattr(getattr(column, "dtype", None), "storage", None) == "pyarrow"
    return column.__arrow_array__() if is_arrow else column


def _is_polars_number(kind: Any) -> bool:
    """One that NumPy has too."""
    name = type(kind).__name__
    is_number = name.startswith(("Float", "Int", "UInt", "Boolean")) and not name.endswith("128")
    return is_number and type(kind).__module__.startswith("polars")


def _has_polars_nulls(native: Any, kind: Any) -> bool:
    """polars would give float32 for small integers with a null among them."""
    return _is_polars_number(kind) and not kind.is_float() and any(native.null_count().row(0))


def _numbers(name: str, column: Any) -> Array:
    array = column
    if _is_a(column, "polars", "Series"):
        is_plain = _is_polars_number(kind := column.dtype)
        array = column.to_numpy() if is_plain else np.empty(0, object)
        if array.dtype.kind == "f" and not kind.is_float():
            array = array.astype(np.float64)
    elif type(column) is not np.ndarray:
        array = as_array(column, f"Column {name!r}")
    return array if array.dtype.kind in "biuf" else numbers_of(name, _values(column))


def _values(column: Any) -> list[Any]:
    if _is_a(column, "polars", "Series"):
        return list(column.to_list())
    if not hasattr(column, "to_pylist"):
        return list(column.astype(object).tolist())
    is_whole = sys.modules["pyarrow"].types.is_integer(column.type) and not column.null_count
    return list(np.asarray(column).tolist() if is_whole else column.to_pylist())
