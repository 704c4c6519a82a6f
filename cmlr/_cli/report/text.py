"""Users' text, made safe for a terminal or a spreadsheet."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from ..._data.values import NUMBER
from ..._types import Array, Imputation


def for_terminal(name: object) -> str:
    return str(name) if str(name).isprintable() else repr(name)


def listed(names: Sequence[object], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(for_terminal, names[:most])) + more


def describe_column(model: Any, name: str) -> str:
    if levels := model.categories.get(name):
        return f"category of {len(levels):,}: {listed(levels, 5)}"
    return "text" if name in model.text_columns else "number"


def features_used(coef: Array, imputation: Imputation | None) -> str:
    """The indicator of a column's missing values counts as a feature."""
    parts = [coef, imputation["coef"]] if imputation else [coef]
    n_used = sum(part.any(axis=0).sum() for part in parts)
    return f"{n_used:,} of {sum(part.shape[1] for part in parts):,}"


def print_pairs(title: str, pairs: Sequence[tuple[object, object]]) -> None:
    names = [for_terminal(name) for name, _ in pairs]
    width = min(max(map(len, names), default=0), 40)
    print(title)
    for name, (_, value) in zip(names, pairs, strict=True):
        print(f"  {name:{width}}  {value}")


def print_grid(title: str, lines: Sequence[Sequence[str]]) -> None:
    """The first column is flush left, and the others flush right."""
    lines = [list(map(for_terminal, line)) for line in lines]
    widths = [max(map(len, column)) for column in zip_longest(*lines, fillvalue="")]
    print(title)
    for first, *others in lines:
        cells = (cell.rjust(width) for cell, width in zip(others, widths[1:], strict=False))
        print(f"  {first:{widths[0]}}  {'  '.join(cells)}".rstrip())


def label_text(label: object) -> str:
    return label.decode() if isinstance(label, bytes) else str(label)


def for_spreadsheet(text: str) -> str:
    """The csv module leaves a lone carriage return unquoted, where it would start a new row."""
    text = re.sub(r"\r(?!\n)", "\r\n", text) if "\r" in text else text
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula and not NUMBER.fullmatch(text) else text
