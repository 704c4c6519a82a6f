"""A model's columns, which are matched by name, and its categories, which become codes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._native.records import Lookup, Rows, as_level, missing_level, table_rows
from .._types import Array
from .frames import FEW_VALUES, as_records, column_reader, frame_numbers, is_categorical, is_pandas

MAX_LEVELS = 2**24
MANY_ROWS = 2**13  # from here on, it pays to have the frame's library find a column's levels


class Table(NamedTuple):
    """A frame with categorical columns, as numbers and codes."""

    numbers: Array  # (n_rows, the numeric columns), float64
    codes: Array  # (n_rows, the categorical columns), int32: a level's position, or -1 for none
    n_levels: Array  # (all the columns,), int32: zero for a numeric one

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), int(np.maximum(self.n_levels, 1).sum())

    def as_rows(self) -> Rows:
        return table_rows(*self)


class _Columns(NamedTuple):
    names: Sequence[str]
    levels: Mapping[str, Sequence[str]]  # sorted


class Schema(_Columns):
    """The columns that a model reads. A categorical one has a feature for each of its levels."""

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.names, self.levels)

    def __getstate__(self) -> None:
        """The lookup is built anew."""

    @classmethod
    def of(cls, frame: Any) -> "Schema":
        levels = {
            name: _levels(name, frame[name].drop_nulls().unique().to_list())
            for name, dtype in frame.schema.items()
            if is_categorical(dtype)
        }
        return cls(frame.columns, levels)

    @classmethod
    def checked(cls, columns: Any, categories: Any, n_features: int) -> "Schema | None":
        """From a user's own description of a model's columns."""
        names = () if columns is None else tuple(columns)
        levels = {name: tuple(found) for name, found in (categories or {}).items()}
        if not all(isinstance(name, str) for name in names) or len(known := set(names)) < len(
            names
        ):
            raise ValueError("columns must be texts, all different.")
        for name, found in levels.items():
            is_text = found and all(isinstance(level, str) for level in found)
            if name not in known or not is_text or list(found) != sorted(set(found)):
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
        names = list(self.names)
        return frame if self._check_present(frame) == names else frame[names]

    def encode_quickly(self, X: Any, unseen: str) -> Array | Rows | None:
        """For scoring a frame that needs little work. Faults are left for `encode` to name."""
        if self.levels:
            with suppress(ValueError):
                return self.lookup.encode(records, unseen == "ignore") if (records := as_records(X)) else None
        elif is_pandas(X) and X.size <= FEW_VALUES and X.columns.tolist() == list(self.names):
            numbers = X.to_numpy()
            return numbers if numbers.dtype.char in "fd" and np.isfinite(numbers).all() else None
        return None

    def encode(self, frame: Any, unseen: str = "error") -> Array | Table:
        if not self.levels:
            return frame_numbers(self.select(frame))
        self._check_present(frame)
        numeric = [name for name in self.names if name not in self.levels]
        coded = [(at, name) for at, name in enumerate(self.names) if name in self.levels]
        codes = np.empty((len(frame), len(coded)), np.int32)
        read, ignores = column_reader(frame), unseen == "ignore"
        for (at, name), out in zip(coded, codes.T, strict=True):
            values = read(name) if len(codes) < MANY_ROWS else None
            if values is None or not self.lookup.write_codes(at, values, ignores, out):
                out[:] = self._codes(frame.get_column(name), at, ignores)
        return Table(_numbers(frame, numeric, read), codes, self.lookup.n_levels)

    def _check_present(self, frame: Any) -> list[str]:
        """Return the frame's columns."""
        present = frame.columns
        if missing := sorted(set(self.names).difference(present)):
            raise ValueError(f"X lacks the columns {missing}, which the model was fitted with.")
        return present

    def _codes(self, column: Any, at: int, ignores_unseen: bool) -> Array:
        """For a column of any type, by way of its distinct values."""
        if column.null_count():
            raise missing_level(self.names[at])
        values = column.unique().to_list()
        codes = [self.lookup.code(at, value, ignores_unseen) for value in values]
        return column.replace_strict(values, codes).to_numpy() if values else np.empty(0)


def _levels(name: str, values: list[Any]) -> list[str]:
    if len(values) > MAX_LEVELS:
        raise ValueError(
            f"Column {name!r} has {len(values):,} levels; the limit is {MAX_LEVELS:,}."
        )
    return sorted(set(map(as_level, values)))


def _numbers(frame: Any, names: list[str], read: Callable[[str], Array | None]) -> Array:
    """Column by column, which costs least. Any but plain, finite numbers go the general way."""
    numbers = np.empty((len(names), len(frame)))
    for at, name in enumerate(names):
        values = read(name)
        numbers[at] = values if values is not None and values.dtype.kind in "biuf" else np.nan
    if np.isfinite(numbers).all():
        return numbers.T
    return frame_numbers(frame[names]).astype(np.float64, copy=False)
