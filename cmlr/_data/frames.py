"""Data frames of any library, read through narwhals."""

import sys
from typing import Any

import numpy as np

from .matrices import is_dask, plain_arrow


def as_frame(X: Any) -> Any:
    """X in narwhals' wrapper if it is a data frame whose columns have names, else None."""
    if isinstance(X, np.ndarray | list | tuple) or not hasattr(X, "columns"):
        return None
    import narwhals.stable.v2 as nw

    if (arrow := sys.modules.get("pyarrow")) and isinstance(X, arrow.RecordBatch | arrow.Table):
        X = _plain_table(arrow, arrow.table(X))
    elif arrow and hasattr(X, "iloc") and not is_dask(X):
        X = _without_views(X)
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


def _plain_table(arrow: Any, table: Any) -> Any:
    for at, field in enumerate(table.schema):
        if arrow.types.is_dictionary(field.type) or str(field.type) == "string_view":
            table = table.set_column(at, field.name, plain_arrow(table.column(at)))
    return table


def _without_views(frame: Any) -> Any:
    """pandas can compute nothing on a column that holds Arrow's views of text."""
    views = {dtype for dtype in set(frame.dtypes.tolist()) if dtype.name == "string_view[pyarrow]"}
    if not views:
        return frame
    frame, arrow = frame.copy(deep=False), sys.modules["pyarrow"]
    for at, dtype in enumerate(frame.dtypes):
        if dtype in views:
            column = frame.iloc[:, at].array
            frame.isetitem(at, type(column)(plain_arrow(arrow.array(column))))
    return frame


def column_types(frame: Any) -> dict[str, Any]:
    """narwhals types a column of Python objects by its first rows. This goes by all of them."""
    import narwhals.stable.v2 as nw

    native, (own, kinds) = frame.to_native(), _own_types(frame)
    types = dict(zip(frame.columns, map(kinds.__getitem__, own), strict=True))
    if frame.implementation.is_pandas() and np.dtype(object) in kinds:
        for name in native.columns[native.dtypes.to_numpy() == np.dtype(object)]:
            found = sys.modules["pandas"].api.types.infer_dtype(native[name].dropna())
            if found.startswith("mixed") and any(isinstance(v, str) for v in native[name]):
                raise ValueError(
                    f"Column {name!r} mixes text with other values. Convert it to one type."
                )
            types[name] = nw.String() if found == "string" else nw.Object()
    return types


def _own_types(frame: Any) -> tuple[list[Any], dict[Any, Any]]:
    """Each column's type in its library, and narwhals' for each different one, which is slow."""
    native = frame.to_native()
    own = native.dtypes if hasattr(native, "dtypes") else frame.schema.dtypes()
    own = own.tolist() if hasattr(own, "tolist") else own
    examples = dict(zip(own, range(len(own)), strict=True))
    kinds = frame[:, list(examples.values())].schema.dtypes()
    return own, dict(zip(examples, kinds, strict=True))


def plain_number_types(frame: Any) -> set[Any] | None:
    """The different types of its columns, if NumPy has them all."""
    import narwhals.stable.v2 as nw

    kinds = set(_own_types(frame)[1].values())
    is_plain = all(kind.is_float() or kind.is_integer() or kind == nw.Boolean for kind in kinds)
    return kinds if is_plain and not kinds & {nw.Int128(), nw.UInt128()} else None


def is_categorical(dtype: Any) -> bool:
    import narwhals.stable.v2 as nw

    return dtype in (nw.String, nw.Categorical, nw.Enum)


def is_text(dtype: Any) -> bool:
    import narwhals.stable.v2 as nw

    return bool(dtype == nw.String)


def holds_numbers(dtype: Any) -> bool:
    import narwhals.stable.v2 as nw

    return dtype.is_numeric() or dtype in (nw.Boolean, nw.Object, nw.Unknown)


def declared_levels(column: Any) -> list[Any]:
    """Those of its type. The Categorical of polars shares its levels with other columns."""
    import narwhals.stable.v2 as nw

    if column.dtype == nw.Enum:
        return list(column.dtype.categories)
    is_own = column.dtype == nw.Categorical and not column.implementation.is_polars()
    return column.cat.get_categories().to_list() if is_own else []


def blank_columns(frame: Any) -> frozenset[str]:
    """Those with no value at all, whose type therefore means nothing."""
    counts = frame.null_count().row(0)
    return frozenset(name for name, n in zip(frame.columns, counts, strict=True) if n == len(frame))
