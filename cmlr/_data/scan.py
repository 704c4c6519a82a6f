"""What a fit finds in a frame's columns, and the schema that follows from it."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from .._warn import warn
from .frames import (
    blank_columns,
    column_types,
    declared_levels,
    is_categorical,
    is_text,
    plain_number_types,
)
from .schema import Schema
from .values import (
    MANY,
    MISSING_NUMBER,
    are_nearly_unique,
    are_numbers,
    as_level,
    one_spelling,
    plain,
)

MAX_LEVELS = 2**24
AS_CATEGORY = "give the column a categorical type"


class Scan(NamedTuple):
    """Those of a table's pieces merge, since some rules need all of a column's values."""

    names: Sequence[str]
    found: dict[str, set[str]]  # each categorical column's texts, as they are spelled
    n_texts: Counter[str]  # in the columns of plain text, whose type does not say "category"
    blank: frozenset[str]  # the columns that have had no value, and so may yet hold categories

    @classmethod
    def of(cls, frame: Any, with_declared: bool = False) -> "Scan":
        """With the levels that occur, and perhaps those that only the columns' types declare."""
        found, n_texts, blank = {}, Counter[str](), set[str]()
        types = {} if plain_number_types(frame) else column_types(frame)
        categorical = cache(is_categorical)
        for name, dtype in types.items():
            if not categorical(dtype):
                continue
            present = frame[name].drop_nulls()
            values = present.unique().to_list()
            values += declared_levels(frame[name]) if with_declared else []
            _check_count(name, len(values))
            if texts := {text for text in map(as_level, values) if text.strip()}:
                found[name] = texts
                n_texts[name] = len(present) * is_text(dtype)
            else:
                blank.add(name)
        return cls(frame.columns, found, +n_texts, frozenset(blank))

    @classmethod
    def of_piece(cls, frame: Any) -> "Scan":
        scan = cls.of(frame)
        return scan._replace(blank=scan.blank | blank_columns(frame))

    def merged(self, other: "Scan") -> "Scan":
        theirs = other.found.keys() & set(self.names)
        if differing := (self.found.keys() ^ theirs) - self.blank - other.blank:
            raise ValueError(
                f"The columns {sorted(differing)} hold categories in some batches or partitions, "
                "and numbers in others. Give each column the same type in all of them."
            )
        found = {
            name: texts
            for name in self.names
            if (texts := self.found.get(name, set()) | other.found.get(name, set()))
        }
        for name, texts in found.items():
            _check_count(name, len(texts))
        return Scan(self.names, found, self.n_texts + other.n_texts, self.blank & other.blank)

    def schema(self) -> Schema:
        levels = {}
        for name, texts in self.found.items():
            if name in self.n_texts:
                texts = set(text_levels(name, texts, self.n_texts[name]).values())
            levels[name] = sorted(texts)
        return Schema(self.names, levels)


def text_levels(name: str, texts: set[str], n_values: int) -> dict[str, str]:
    """For the different texts of a column that has no categorical type: the level of each."""
    if len(texts) > MANY and _are_amounts(texts):
        raise ValueError(
            f"Column {name!r} holds numbers as text, so each of its {len(texts):,} values would be "
            f"a level. Convert it to numbers. If they are codes, {AS_CATEGORY}."
        )
    levels = one_spelling(texts, f"Column {name!r}", AS_CATEGORY)
    if are_nearly_unique(len(texts), n_values):
        warn(
            f"Column {name!r} has {len(texts):,} different texts in {n_values:,} rows, as ids and "
            "free text do. Each becomes a level, which says little about new rows. Leave the "
            f"column out, count its words in a feature_map, or if they are levels, {AS_CATEGORY}.",
            UserWarning,
        )
    return levels


def _are_amounts(texts: set[str]) -> bool:
    """Digits alone may be codes. A word such as "?" is why a reader left the numbers as text."""
    if not are_numbers(text for text in texts if not re.match(MISSING_NUMBER, text.strip())):
        return False
    return not all(plain(text).isdecimal() for text in texts)


def _check_count(name: str, count: int) -> None:
    if count > MAX_LEVELS:
        raise ValueError(f"Column {name!r} has {count:,} levels; the limit is {MAX_LEVELS:,}.")
