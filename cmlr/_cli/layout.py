"""What the first lines of a delimited file say: its delimiter, and which row is its header."""

import csv
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from .._warn import warn
from .cells import MISSING
from .table import Header
from .text import listed

DELIMITERS = "\t;|,"  # the earlier wins a tie, since a comma may be a decimal mark
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
LIBSVM_LINE = re.compile(
    r"\s*[+-]?[\d.]+(\s+(qid:\d+|\d+:[+-]?[\d.]+([eE][+-]?\d+)?))+\s*(#.*)?\s*"
)
FEW_COLUMNS = 8  # more than these do not rise from left to right by chance

Row = list[str]


class Dialect(NamedTuple):
    delimiter: str
    is_aligned: bool = False  # whether any run of spaces is one delimiter
    is_padded: bool = False  # whether blanks follow closing quotes, which a strict reader refuses

    @classmethod
    def of(cls, lines: Sequence[str], options: Namespace) -> "Dialect":
        delimiter = _delimiter(lines, options)
        if delimiter != " ":
            return cls(delimiter, is_padded=bool(_padding(delimiter).search("".join(lines))))
        # Two spaces are an empty cell, if that keeps all rows as wide and no column empty.
        rows = [row for row in cls(" ").split(lines) if any(row)]
        is_even = len(set(map(len, rows))) == 1 and all(map(any, zip(*rows, strict=True)))
        return cls(" ", is_aligned=not is_even)

    def split(self, lines: Iterable[str], is_strict: bool = False) -> Iterator[Row]:
        if self.is_aligned:
            lines = (line.rstrip() + "\n" for line in lines)
        elif self.is_padded:
            lines = map(partial(_padding(self.delimiter).sub, '"'), lines)
        skips = self.is_aligned or self.delimiter != " "
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=skips, strict=is_strict)


def _padding(delimiter: str) -> re.Pattern[str]:
    return re.compile(rf'" +(?={re.escape(delimiter)}|\r|$)', re.MULTILINE)


def _delimiter(lines: Sequence[str], options: Namespace) -> str:
    """The mark that gives most rows the same count of cells. Spaces come last."""
    if options.delimiter is not None:
        mark = "\t" if options.delimiter == r"\t" else options.delimiter
        if len(mark) != 1 or mark in '"\r\n':
            raise ValueError(f"--delimiter must be one character, and no quote; got {mark!r}.")
        return mark
    if 2 * sum(bool(LIBSVM_LINE.fullmatch(line)) for line in lines) > len(lines):
        raise ValueError(f"{options.table} has cells such as 3:0.5. Give --format libsvm.")

    def agreement(mark: str) -> int:
        widths = Counter(len(row) for row in Dialect(mark, mark == " ").split(lines) if any(row))
        width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
        return count * (width > 1)

    best = max(DELIMITERS, key=agreement)
    is_one_number = best == options.decimal and '"' not in "".join(lines)
    if agreement(best) and not is_one_number:
        return best
    first_words = next(filter(None, map(str.split, lines)), [])
    return " " if len(first_words) > 1 and agreement(" ") else "\t"


def find_header(lines: Sequence[str], dialect: Dialect, options: Namespace) -> tuple[Header, int]:
    """With the count of rows above the data. Titles are rows of one cell."""
    rows, form = list(dialect.split(lines)), (dialect.delimiter, dialect.is_aligned)
    filled = [at for at, row in enumerate(rows) if "".join(row).strip()]
    if not filled:
        raise ValueError(f"{options.table} is empty.")
    if options.header is False:
        return Header([str(at) for at in range(max(len(rows[at]) for at in filled))], *form), 0
    first = next((at for at in filled if "".join(rows[at][1:]).strip()), filled[0])
    names, below = [name.strip() for name in rows[first]], [rows[at] for at in filled if at > first]
    if _have_row_names(below, len(names)):
        names.insert(0, "")
        if not lines[first + 1].startswith('"'):
            warn("Each row has a cell too many. The first is taken for a row name.", UserWarning)
    if options.header is None:
        _check_header(names, below)
    return Header(names, *form), first + 1


def _have_row_names(rows: Sequence[Row], n_names: int) -> bool:
    """R's write.table gives them no header. They are words or whole numbers, and all differ."""
    names = {row[0] for row in rows if len(row) == n_names + 1}
    are_names = all(name.isdecimal() or not NUMBER.fullmatch(name) for name in names)
    return len(names) == len(rows) > 1 and are_names and any(row[-1] for row in rows)


def _check_header(names: Row, below: Sequence[Row]) -> None:
    """A name is like data if it is a number above numbers, or comes again further down."""
    votes = []
    for at, name in enumerate(names):
        cells = [row[at].strip() for row in below if at < len(row)]
        cells = [cell for cell in cells if cell and not re.match(MISSING, cell)]
        if not name or re.match(MISSING, name):
            continue
        if 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) > len(cells):
            if not NUMBER.fullmatch(name):
                return
            votes.append(True)
        elif name in cells or len(set(cells)) < len(cells):
            votes.append(name in cells)
    if 2 * sum(votes) <= len(votes):
        return
    # Years, positions and wavelengths are names too.
    numbers = [float(name.replace(",", ".")) for name in names if NUMBER.fullmatch(name)]
    may_count = len(numbers) > FEW_COLUMNS or all(number.is_integer() for number in numbers)
    is_series = may_count and all(a < b for a, b in pairwise(numbers))
    message = (
        f"The first row reads {listed(names)}, which looks like data. If it is, give --no-header, "
        "and the columns are named 0, 1, 2 and so on. If it is the header, give --header."
    )
    if all(votes) and not is_series:
        raise ValueError(message)
    warn(message, UserWarning)
