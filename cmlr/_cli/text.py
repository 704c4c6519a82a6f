"""Users' text, made safe for a terminal or a spreadsheet."""

import re
from collections.abc import Sequence

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def for_terminal(name: object) -> str:
    return str(name) if str(name).isprintable() else repr(name)


def listed(names: Sequence[object], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(for_terminal, names[:most])) + more


def describe_column(levels: Sequence[str] | None) -> str:
    return f"category of {len(levels):,}: {listed(levels, 5)}" if levels else "number"


def print_pairs(title: str, pairs: Sequence[tuple[object, object]]) -> None:
    names = [for_terminal(name) for name, _ in pairs]
    width = min(max(map(len, names), default=0), 40)
    print(title)
    for name, (_, value) in zip(names, pairs, strict=True):
        print(f"  {name:{width}}  {value}")


def for_spreadsheet(text: str) -> str:
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula and not _NUMBER.fullmatch(text) else text
