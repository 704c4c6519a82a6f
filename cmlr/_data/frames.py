"""Data frames: columns are matched by name, and categories become codes."""

import sys
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._types import Array
from .matrices import as_numbers

MAX_LEVELS = 2**24
FEW_ROWS = 16  # up to here, a look at each value costs less than a call for each column
NO_LEVEL = -1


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


class Rows(NamedTuple):
    """What the scorer reads of a CSR array."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]


class Table(NamedTuple):
    """A frame with categorical columns, as numbers and codes."""

    numbers: Array  # (n_rows, the numeric columns)
    codes: Array  # (n_rows, the categorical columns), int32: a level's position, or NO_LEVEL
    n_levels: Array  # (all the columns,), int32: zero for a numeric one

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), int(np.maximum(self.n_levels, 1).sum())

    def as_rows(self) -> "Rows":
        is_coded, widths = self.n_levels > 0, np.maximum(self.n_levels, 1)
        ends = widths.cumsum(dtype=np.int64)
        values = np.empty((len(self.codes), len(ends)))
        values[:, ~is_coded], values[:, is_coded] = self.numbers, self.codes != NO_LEVEL
        indices = np.empty(values.shape, np.int64)
        indices[:] = ends - widths
        indices[:, is_coded] += np.maximum(self.codes, 0)
        indptr = np.arange(0, values.size + 1, len(ends))
        return Rows(values.ravel(), indices.ravel(), indptr, (len(values), int(ends[-1])))


class Schema(NamedTuple):
    """The columns that a model reads. A categorical one has a feature for each of its levels."""

    names: Sequence[str]
    levels: Mapping[str, Sequence[str]]  # sorted

    @classmethod
    def of(cls, frame: Any) -> "Schema":
        levels = {
            name: _levels(name, frame[name].drop_nulls().unique().to_list())
            for name, dtype in frame.schema.items()
            if _is_categorical(dtype)
        }
        return cls(frame.columns, levels)

    @classmethod
    def checked(cls, columns: Any, categories: Any, n_features: int) -> "Schema | None":
        """From a user's own description of a model's columns."""
        names = () if columns is None else tuple(columns)
        levels = {name: tuple(found) for name, found in (categories or {}).items()}
        if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
            raise ValueError("columns must be texts, all different.")
        for name, found in levels.items():
            is_text = found and all(isinstance(level, str) for level in found)
            if name not in names or not is_text or list(found) != sorted(set(found)):
                raise ValueError(
                    f"categories must map columns to sorted, different texts; {name!r} does not."
                )
        if columns is None:
            return None
        described = len(names) + sum(len(found) - 1 for found in levels.values())
        if described != n_features:
            raise ValueError(f"The columns make {described} features, but coef has {n_features}.")
        return cls(tuple(map(str, names)), levels)

    def merged(self, other: "Schema") -> "Schema":
        """With the levels of another piece of the same table."""
        if differing := self.levels.keys() ^ (other.levels.keys() & set(self.names)):
            raise ValueError(f"The columns {sorted(differing)} hold categories in some rows only.")
        levels = {
            name: _levels(name, [*known, *other.levels.get(name, ())])
            for name, known in self.levels.items()
        }
        return Schema(self.names, levels)

    def feature_names(self) -> list[str]:
        return [
            name if level is None else f"{name}={level}"
            for name in self.names
            for level in self.levels.get(name, [None])
        ]

    def select(self, frame: Any) -> Any:
        names, present = list(self.names), frame.columns
        if present == names:
            return frame
        if missing := sorted(set(names) - set(present)):
            raise ValueError(f"X lacks the columns {missing}, which the model was fitted with.")
        return frame[names]

    def encode(self, frame: Any, unseen: str = "error") -> Array | Table:
        frame = self.select(frame)
        if not self.levels:
            return _numbers(frame)
        n_levels = np.array([len(self.levels.get(name, ())) for name in self.names], np.int32)
        if 0 < len(frame) <= FEW_ROWS and (few := self._encode_values(frame, unseen)):
            return Table(*few, n_levels)
        codes = np.empty((len(frame), len(self.levels)), np.int32)
        for at, name in enumerate(name for name in self.names if name in self.levels):
            codes[:, at] = self._encode_column(name, frame[name], unseen)
        numeric = [name for name in self.names if name not in self.levels]
        return Table(
            _numbers(frame[numeric]) if numeric else np.empty((len(frame), 0)), codes, n_levels
        )

    def _encode_values(self, frame: Any, unseen: str) -> tuple[Array, Array] | None:
        """Plain numbers and text. Anything else is left to the general way, which names faults."""
        numbers, codes = [], []
        for row in frame.iter_rows():
            for name, value in zip(self.names, row, strict=True):
                if name in self.levels and isinstance(value, str):
                    codes.append(self._code(name, value, unseen))
                elif (
                    name not in self.levels
                    and type(value) in (int, float, bool)
                    and abs(value) <= sys.float_info.max
                ):
                    numbers.append(value)
                else:
                    return None
        shape = len(frame), -1
        return np.array(numbers, float).reshape(shape), np.array(codes, np.int32).reshape(shape)

    def _encode_column(self, name: str, column: Any, unseen: str) -> Array:
        if column.null_count():
            raise ValueError(
                f"Column {name!r} has a missing value. Fill it with a level of its own."
            )
        values = column.unique().to_list()
        texts = list(map(as_level, values))
        if values and isinstance(values[0], bool):  # files spell these in any letter case
            known = {level.capitalize(): level for level in self.levels[name]}
            texts = [known.get(text, text) for text in texts]
        codes = [self._code(name, text, unseen) for text in texts]
        return column.replace_strict(values, codes).to_numpy() if values else np.empty(0)

    def _code(self, name: str, level: str, unseen: str) -> int:
        levels = self.levels[name]
        at = bisect_left(levels, level)
        if at < len(levels) and levels[at] == level:
            return at
        if unseen == "ignore":
            return NO_LEVEL
        raise ValueError(
            f"Column {name!r} has the level {level!r}, which the fit did not see. "
            "To score it as no level, set the option unseen to 'ignore'."
        )


def _is_categorical(dtype: Any) -> bool:
    import narwhals.stable.v2 as nw

    return dtype in (nw.String, nw.Categorical, nw.Enum)


def as_level(level: Any) -> str:
    # A column of integer levels turns to floats when pandas meets a gap in it.
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


def _levels(name: str, values: list[Any]) -> list[str]:
    if len(values) > MAX_LEVELS:
        raise ValueError(
            f"Column {name!r} has {len(values):,} levels; the limit is {MAX_LEVELS:,}."
        )
    return sorted(set(map(as_level, values)))


def _numbers(frame: Any) -> Array:
    import narwhals.stable.v2 as nw

    for name, dtype in frame.schema.items():
        if not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Object, nw.Unknown)):
            raise ValueError(f"Column {name!r} must hold numbers, but its type is {dtype}.")
    if all(dtype.is_float() or dtype.is_integer() for dtype in frame.schema.values()):
        numbers = frame.to_numpy()
    else:
        numbers = np.column_stack([_column_numbers(column) for column in frame.iter_columns()])
    numbers = as_numbers(numbers, "X")
    is_finite = np.isfinite(numbers).all(axis=0)
    if not is_finite.all():
        name = frame.columns[is_finite.argmin()]
        raise ValueError(f"Column {name!r} of X contains a missing value, NaN or infinity.")
    return numbers


def _column_numbers(column: Any) -> Array:
    if column.null_count():
        return np.full(len(column), np.nan)
    return as_numbers(column.to_numpy(), f"Column {column.name!r}")
