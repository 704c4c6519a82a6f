"""The rule that types a column, and its cells as numbers or levels. docs/cli.md states it."""

import re
import unicodedata
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._types import Array
from .reading import Piece, pa, pc

MISSING = r"(?i)^(n/?a|#n/a|n\.a\.|nan|null|none|[-.?])$"  # in a column of numbers
NUMBER_LIKE = r"^[^\pL\d]{0,3}\d[\d.,'’\s\p{Zs}]*([eE][+-]?\d+)?[^\pL\d]{0,3}$"  # noqa: RUF001
STARTS_AS_NUMBER = r"^[^\pL\d]{0,3}\d"
PADDED = r"^0\d+$"
MANY = 20  # more different values that start with a digit are hardly categories


def holds_numbers(piece: Piece, name: str) -> bool:
    """Whether a column is to be read as numbers, which may then name a cell that is none."""
    column = piece(name)
    if pa.types.is_nested(column.type):
        raise ValueError(f"Column {name!r} holds lists or records. Leave it out with --drop.")
    if column.type != pa.string():
        return True
    values = column.unique().drop_null()
    values = values.filter(pc.invert(_matches(values, MISSING)))
    if _share(values, PADDED) and _share(values, r"^\d+$") == 1:
        if len(values) <= MANY:
            return False
        raise ValueError(
            f"Column {name!r} has {len(values):,} different values, some with a leading zero. "
            "Say what they are with --numeric or --categorical."
        )
    is_many = len(values) > MANY and _share(values, STARTS_AS_NUMBER) > 0.5
    return is_many or max(_share(values, NUMBER_LIKE), _share(column, NUMBER_LIKE)) > 0.5


def as_numbers(piece: Piece, name: str, options: Namespace) -> Any:
    """An Arrow array, in which missing values are null."""
    column = piece(name)
    if column.type == pa.string():
        text = pc.if_else(_matches(column, MISSING), None, column)
        for word, digit in ("false", "0"), ("true", "1"):
            text = pc.if_else(_matches(text, f"(?i)^{word}$"), digit, text)
        is_number = _matches(text, _number_pattern(options.decimal, options.thousands))
        _refuse_first(piece, name, pc.invert(is_number), "is not a number")
        if options.thousands:
            text = pc.replace_substring_regex(text, _mark(options.thousands), "")
        column = pc.replace_substring(text, options.decimal, ".")
    elif pa.types.is_nested(column.type):
        raise ValueError(f"Column {name!r} holds lists or records, not numbers.")
    numbers = column.cast(pa.float64(), safe=False)
    _refuse_first(piece, name, pc.is_inf(numbers), "is infinite")
    return pc.if_else(pc.is_nan(numbers), None, numbers)


def as_levels(piece: Piece, name: str, known: Sequence[str] = ()) -> Any:
    """Text. A level that is another spelling of one `known` level becomes that."""
    column = piece(name)
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    elif pa.types.is_nested(column.type):
        raise ValueError(f"Column {name!r} holds lists or records, not categories.")
    column = column.cast(pa.string())
    found = column.unique().drop_null().to_pylist()
    if not known or set(found) <= set(known):
        return column
    alike, exact = _by_gist(known), set(known)
    matches = [alike.get(_gist(level), []) for level in found]
    spelled = [
        match[0] if len(match) == 1 and level not in exact else level
        for level, match in zip(found, matches, strict=True)
    ]
    return pa.array(spelled).take(pc.index_in(column, pa.array(found)))


def check_one_spelling(name: str, levels: Any) -> None:
    for spellings in _by_gist(levels.unique().drop_null().to_pylist()).values():
        if len(spellings) > 1:
            raise ValueError(
                f"Column {name!r} has both {spellings[0]!a} and {spellings[1]!a}. Spell them "
                "alike, or keep them apart with --categorical."
            )


def complete_rows(piece: Piece, columns: dict[str, Any], options: Namespace) -> Array:
    is_complete = np.ones(len(piece.row_numbers), bool)
    for name, column in columns.items():
        if not options.skip_missing:
            _refuse_first(piece, name, column.is_null(), "is missing")
        is_complete &= np.asarray(column.is_valid())
    return is_complete


def _by_gist(levels: Sequence[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for level in levels:
        groups.setdefault(_gist(level), []).append(level)
    return groups


def _gist(level: str) -> str:
    """Without letter case, a closing full stop, or Unicode's choice of forms."""
    return unicodedata.normalize("NFKC", level).casefold().strip().removesuffix(".")


def _number_pattern(decimal: str, thousands: str | None) -> str:
    if decimal == thousands:
        raise ValueError("--decimal and --thousands must differ.")
    whole = rf"(\d+|[1-9]\d{{0,2}}({_mark(thousands)}\d{{3}})+)" if thousands else r"\d+"
    return rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"


def _mark(thousands: str) -> str:
    return r"\p{Zs}" if thousands == " " else f"[{thousands}]"


def _remedy(cell: Any, fault: str) -> str:
    if fault == "is missing":
        return "To leave such rows out, use --skip-missing."
    if re.fullmatch(r"[+-]?[\d.,'\s]*\d", str(cell)):
        return "Give the table's marks with --decimal or --thousands, as in --decimal ,"
    return (
        "If it means a missing value, give it with --na and use --skip-missing. "
        "If the column holds no plain numbers, fit with --categorical or --drop."
    )


def _refuse_first(piece: Piece, name: str, is_bad: Any, fault: str) -> None:
    at = pc.index(is_bad, True).as_py()
    if at >= 0:
        cell = piece(name)[at].as_py()
        subject = "the value" if cell is None else repr(cell)
        place = f"Column {name!r}, row {piece.row_numbers[at]:,}"
        raise ValueError(f"{place}: {subject} {fault}. {_remedy(cell, fault)}")


def _matches(text: Any, pattern: str) -> Any:
    return pc.match_substring_regex(text, pattern)


def _share(text: Any, pattern: str) -> float:
    return pc.mean(_matches(text, pattern)).as_py() or 0
