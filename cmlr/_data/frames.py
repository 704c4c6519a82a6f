"""Data frames of any library, read through narwhals."""

import sys
from typing import Any

import numpy as np

from .._native.records import missing_number
from .._types import Array
from .matrices import as_numbers


def as_frame(X: Any) -> Any:
    """X in narwhals' wrapper if it is a data frame whose columns have names, else None."""
    if isinstance(X, np.ndarray | list | tuple) or not hasattr(X, "columns"):
        return None
    import narwhals.stable.v2 as nw

    if (arrow := sys.modules.get("pyarrow")) and isinstance(X, arrow.RecordBatch):
        X = arrow.table(X)
    try:
        frame = nw.from_native(X, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(f"X has two columns of the same name. {error}") from None
    if isinstance(frame, nw.LazyFrame):
        raise ValueError("X is a lazy frame. Collect it, or pass its pieces to fit_batches.")
    if not isinstance(frame, nw.DataFrame):
        return None
    is_text = [isinstance(name, str) for name in frame.columns]
    if any(is_text) and not all(is_text):
        raise ValueError("Some column names of X are text and some are not. Make them all text.")
    return frame if any(is_text) else None


def column_names(values: Any) -> list[Any] | None:
    """Of any type. Arrow's `columns` are the values themselves."""
    names = getattr(
        values, "column_names" if hasattr(type(values), "column_names") else "columns", None
    )
    return None if names is None else list(names)


def by_class(values: Any, matrix: Array, classes: Array) -> Array:
    """The matrix of `values`, in the classes' order if its columns are named for them."""
    names, labels = column_names(values), classes.tolist()
    if names is None or names == labels or len(names) != len(labels) or set(names) != set(labels):
        return matrix
    position = {name: at for at, name in enumerate(names)}
    return matrix[:, [position[label] for label in labels]]


def is_categorical(dtype: Any) -> bool:
    import narwhals.stable.v2 as nw

    return dtype in (nw.String, nw.Categorical, nw.Enum)


def holds_numbers(dtype: Any) -> bool:
    import narwhals.stable.v2 as nw

    return dtype.is_numeric() or dtype in (nw.Boolean, nw.Object, nw.Unknown)


def frame_numbers(frame: Any) -> Array:
    for name, dtype in frame.schema.items():
        if not holds_numbers(dtype):
            raise ValueError(f"Column {name!r} must hold numbers, but its type is {dtype}.")
    if all(dtype.is_float() or dtype.is_integer() for dtype in frame.schema.values()):
        numbers = frame.to_numpy()
    else:
        numbers = np.column_stack([_column_numbers(column) for column in frame.iter_columns()])
    numbers = as_numbers(numbers, "X")
    is_finite = np.isfinite(numbers).all(axis=0)
    if not is_finite.all():
        raise missing_number(frame.columns[is_finite.argmin()])
    return numbers


def _column_numbers(column: Any) -> Array:
    if column.null_count():
        return np.full(len(column), np.nan)
    return as_numbers(column.to_numpy(), f"Column {column.name!r}")
