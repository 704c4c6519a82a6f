"""A column's cells as numbers, levels or labels. docs/cli.md states the rules."""

import re
import unicodedata
from argparse import Namespace
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from .._warn import warn
from .table import Column, matches, pa, pc

MISSING = r"(?i)^(n/?a|#n/a|n\.a\.|nan|null|none|[-.?])$"  # in a column of numbers
PANDAS_GAPS = {"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None"}  # in any column
WHOLE = re.compile(r"([+-]?\d+)(\.0*)?")  # pandas writes 3 as 3.0 once its column has a gap


def plain_numbers(cells: Any) -> Any:
    """None unless every cell is a number as programs write it."""
    try:
        cells[:100].cast(pa.float64(), safe=False)  # Arrow is slow over a long column of faults
        return cells.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        return None


def as_numbers(column: Column, options: Namespace) -> Any:
    """An Arrow array, in which missing values are null."""
    is_text, has_marks = (
        column.cells.type == pa.string(),
        options.decimal == "," or options.thousands,
    )
    numbers = None if is_text and has_marks else plain_numbers(column.cells)
    if numbers is None:
        numbers = _without_marks(column, options.decimal or ".", options.thousands).cast("float64")
    if column.piece.header.delimiter == ";" and not (options.decimal or options.thousands):
        _doubt_dots(column)
    column.refuse_first(pc.is_inf(numbers), "{!r} is infinite.")
    return pc.if_else(pc.is_nan(numbers), None, numbers)


def as_text(column: Column) -> Any:
    return column.cells.cast(pa.string())


def as_levels(column: Column) -> Any:
    """Text with one spelling for each level. 1 and 1.0 become one, and other near misses raise."""
    text = as_text(column)
    spelled: dict[str, str] = {}
    for spellings in _by_gist(distinct(text)).values():
        if len(spellings) > 1 and not all(map(WHOLE.fullmatch, spellings)):
            raise ValueError(
                f"Column {column.name!r} has both {spellings[0]!a} and {spellings[1]!a}. Spell "
                "them alike, or keep them apart with --categorical."
            )
        spelled |= dict.fromkeys(spellings, min(spellings, key=len))
    return _respelled(text, spelled)


def as_labels(column: Column) -> Any:
    """Among numbers, NA and its like are missing labels."""
    text = as_levels(column)
    labels = distinct(text)
    odd = [label for label in labels if re.match(MISSING, label)]
    if odd and plain_numbers(pa.array(sorted(set(labels) - set(odd)), pa.string())) is not None:
        return pc.if_else(matches(text, MISSING), None, text)
    for label in set(odd) & {*PANDAS_GAPS, "?"} - {"None"}:
        warn(f"{label!r} counts as a class. If it is a gap, give --na {label!r}.", UserWarning)
    return text


class Vocabulary:
    """A model's levels or classes."""

    def __init__(self, known: Sequence[str]) -> None:
        self.known = pa.array(known, pa.string())

    def spell(self, column: Column) -> Any:
        """Text, in which another spelling of one known level has become that."""
        text = as_text(column)
        found = text.unique().drop_null()
        spelled = {level: level for level in found.to_pylist()}
        for level in found.filter(pc.invert(pc.is_in(found, self.known))).to_pylist():
            if len(alike := self._by_gist.get(_gist(level), [])) == 1:
                spelled[level] = alike[0]
        return _respelled(text, spelled)

    @cached_property
    def _by_gist(self) -> dict[str, list[str]]:
        return _by_gist(self.known.to_pylist())


def distinct(text: Any) -> list[str]:
    return text.unique().drop_null().to_pylist()


def _respelled(text: Any, spelled: dict[str, str]) -> Any:
    if all(old == new for old, new in spelled.items()):
        return text
    return pa.array(list(spelled.values())).take(pc.index_in(text, pa.array(list(spelled))))


def _by_gist(levels: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for level in levels:
        groups.setdefault(_gist(level), []).append(level)
    return groups


def _gist(level: str) -> str:
    """Without letter case, a closing full stop or ".0", or Unicode's choice of forms."""
    if whole := WHOLE.fullmatch(level):
        return whole[1]
    return unicodedata.normalize("NFKC", level).casefold().strip().removesuffix(".")


def _without_marks(column: Column, decimal: str, thousands: str | None) -> Any:
    if decimal == thousands:
        raise ValueError("--decimal and --thousands must differ.")
    text = pc.if_else(matches(column.cells, MISSING), None, column.cells)
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    for word, digit in ("false", "0"), ("true", "1"):
        text = pc.if_else(matches(text, f"(?i)^{word}$"), digit, text)
    mark = r"\p{Zs}" if thousands == " " else f"[{thousands}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({mark}\d{{3}})+)" if thousands else r"\d+"
    number = rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"
    if pc.any(is_bad := pc.invert(matches(text, number))).as_py():
        column.refuse_first(
            pc.and_(is_bad, matches(text, r"^[+-]?[\d.,'\s]*\d$")),
            "{!r} is not a number. Give the table's marks with --decimal or --thousands, "
            "as in --decimal , or else fit with --categorical or --drop.",
        )
        column.refuse_first(
            is_bad,
            "{!r} is not a number. If it means a missing value, give it with --na. "
            "If the column holds no plain numbers, fit with --categorical or --drop.",
        )
    if thousands:
        text = pc.replace_substring_regex(text, mark, "")
    return pc.replace_substring(text, decimal, ".")


def _doubt_dots(column: Column) -> None:
    """Where cells end in semicolons, 2.070 is often 2070."""
    dotted = column.cells.filter(pc.match_substring(column.cells, "."))
    if len(dotted) and pc.all(matches(dotted, r"^[+-]?[1-9]\d{0,2}\.\d{3}$")).as_py():
        warn(
            f"In column {column.name!r}, a dot is read as the decimal mark. If it stands between "
            "thousands, give --thousands . --decimal , and if not, give --decimal .",
            UserWarning,
        )
