"""A model's columns, which are matched by name, and its categories, which become codes."""

import math
import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from .._types import Array, Imputation
from .frame import Frame, check_has_columns
from .levels import write_codes
from .records import MISSING, NO_LEVEL, Lookup, Rows, is_number, table_rows, wrong_type
from .values import Vocabulary, as_level


class Table(NamedTuple):
    """A frame with categorical columns, as numbers and codes."""

    numbers: Array  # (n_rows, the numeric columns)
    codes: Array  # (n_rows, the categorical columns), int32: as `Lookup` gives them
    n_levels: Array  # (all the columns,), int32: zero for a numeric one

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), int(np.maximum(self.n_levels, 1).sum())

    def as_rows(self) -> Rows:
        return table_rows(self.numbers.astype(np.float64, copy=False), self.codes, self.n_levels)


class _Columns(NamedTuple):
    names: Sequence[str]
    levels: Mapping[str, Sequence[str]]  # sorted
    missing_values: Sequence[str] = ()  # texts that stand for a missing level
    unused: frozenset[str] = frozenset()  # columns that are not read, and count as zero
    terms: Sequence[str] | None = None  # if the columns are a formula's, the term of each


class Schema(_Columns):
    """The columns that a model reads. A categorical one has a feature for each of its levels."""

    @cached_property
    def lookup(self) -> Lookup:
        known = {
            name: Vocabulary(found, self.missing_values) for name, found in self.levels.items()
        }
        return Lookup(self.names, self.levels, partial(_code_of_other, known), self.unused)

    def __getstate__(self) -> None:
        """The lookup is built anew."""

    @classmethod
    def checked(
        cls, columns: Any, categories: Any, n_features: int | None, missing_values: Sequence[str]
    ) -> "Schema | None":
        """From a user's own description of a model's columns."""
        names = () if columns is None else tuple(columns)
        levels = {name: tuple(found) for name, found in (categories or {}).items()}
        known = {name for name in names if isinstance(name, str)}
        if len(known) < len(names):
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
        if n_features not in (None, described):
            raise ValueError(f"The columns make {described} features, but coef has {n_features}.")
        return cls(tuple(map(str.__str__, names)), levels, missing_values)

    @classmethod
    def held_for(cls, owner: object, names: Any, levels: Mapping[str, Any]) -> "Schema":
        """The same one, and so the same lookup, while the owner's columns stay the same."""
        lists = {
            name: found if type(found) is list else list(found) for name, found in levels.items()
        }
        held = _HELD.get(id(owner))
        if held is None:
            weakref.finalize(owner, _HELD.pop, id(owner), None)
        if held is None or held.names != list(names) or held.levels != lists:
            held = _HELD[id(owner)] = cls(list(names), {name: lists[name][:] for name in lists})
        return held

    def for_coefficients(self, coef: Array, imputation: Imputation | None) -> "Schema":
        """The one that reads only the columns on which these coefficients act."""
        is_used: Any = coef.any(axis=0)
        if imputation:
            is_used[imputation["features"]] |= imputation["coef"].any(axis=0)
        key, reading = vars(self).get("_latest", (None, None))
        if key != is_used.tobytes():
            if len(is_used) != self.lookup.n_features:
                raise ValueError(f"coef_ must have {self.lookup.n_features} columns.")
            is_idle = ~np.logical_or.reduceat(is_used, self.first_features())
            unused = frozenset(self.names[at] for at in np.flatnonzero(is_idle).tolist())
            reading = self._replace(unused=unused) if unused else None
            vars(self)["_latest"] = is_used.tobytes(), reading
        return reading or self

    @cached_property
    def used(self) -> list[str]:
        return [name for name in self.names if name not in self.unused]

    def feature_names(self) -> list[str]:
        if not self.levels:
            return list(self.names)
        return [
            name if level is None else f"{name}={level}"
            for name in self.names
            for level in self.levels.get(name, [None])
        ]

    def feature_columns(self) -> list[str]:
        """The column or the term that each feature comes from."""
        if self.terms:
            return list(self.terms)
        return [name for name in self.names for _ in self.levels.get(name, [None])]

    def feature_groups(self) -> Array:
        """A rising number for each feature, which those of one column or term share."""
        columns = np.array(self.feature_columns(), object)
        return np.append(0, columns[1:] != columns[:-1]).cumsum()

    def first_features(self) -> Array:
        """Where each column's features begin."""
        widths = self.lookup.n_levels.clip(1)
        return widths.cumsum() - widths

    def is_numeric(self) -> Array:
        """For each feature."""
        n_levels = self.lookup.n_levels
        return np.repeat(n_levels == 0, n_levels.clip(1))

    def select(self, frame: Any) -> Any:
        """Of a frame in narwhals' wrapper."""
        check_has_columns(frame.columns, self.used)
        return frame if frame.columns == self.used else frame[self.used]

    def encode(self, frame: Frame, unseen: str = "error") -> Array | Table:
        is_whole = not self.levels and frame.names == list(self.names)
        if is_whole and (matrix := frame.as_matrix()) is not None:
            return np.where(self.is_read, matrix, False) if self.unused else matrix
        check_has_columns(frame.names, self.used)
        numbers = frame.numbers([name for name in self.used if name not in self.levels])
        if self.unused:
            used, numbers = numbers, np.zeros((len(numbers), len(self.is_read)), numbers.dtype)
            numbers[:, self.is_read] = used
        if not self.levels:
            return numbers
        codes = np.full((len(numbers), len(self.levels)), NO_LEVEL, np.int32)
        for out, (at, name) in zip(codes.T, self._categorical, strict=True):
            if name not in self.unused:
                write_codes(self.lookup, at, frame, name, unseen == "ignore", out)
        return Table(numbers, codes, self.lookup.n_levels)

    def rows(self, frame: Frame, unseen: str) -> Array | Rows:
        """The same, for the scorer."""
        matrix = self.encode(frame, unseen)
        return matrix.as_rows() if isinstance(matrix, Table) else matrix

    @cached_property
    def is_read(self) -> Array:
        """For each numeric column."""
        return np.array([n not in self.unused for n in self.names if n not in self.levels], bool)

    @cached_property
    def _categorical(self) -> list[tuple[int, str]]:
        return [(at, name) for at, name in enumerate(self.names) if name in self.levels]


# Apart from their owners, since predicting must not change an estimator.
_HELD: dict[int, Schema] = {}


def _code_of_other(
    known: dict[str, Vocabulary], name: str, value: Any, ignores_unseen: bool, in_record: bool
) -> int:
    """For a value that is there, but is not the very text of a level.

    A record has no types of columns to go by. So there, a value other than text may name a level
    only if it is a number, and some levels are numbers too, as years are.
    """
    vocabulary, text = known[name], as_level(value)
    if vocabulary.is_missing(text):
        return MISSING
    may_be_level = is_number(value) and abs(value) != math.inf and vocabulary.has_numbers
    if in_record and not (isinstance(value, str) or may_be_level):
        raise wrong_type(name, "text", value)
    found = vocabulary.matches(text)
    if len(found) > 1:
        first, second = (vocabulary.known[at] for at in found[:2])
        raise ValueError(
            f"Column {name!r} has the value {value!r}, which could be the level {first!r} or "
            f"{second!r}. Pass the column as text, spelled as in the fit."
        )
    if not (found or ignores_unseen):
        raise ValueError(
            f"Column {name!r} has the level {text!r}, which the fit did not see. To score such "
            "rows as if they had none of the column's levels, set the option unseen to 'ignore'."
        )
    return found[0] if found else NO_LEVEL
