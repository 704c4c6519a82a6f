"""What the first lines of a delimited file say: its delimiter, and which row is its header."""

import csv
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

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


def split(lines: Iterable[str], delimiter: str, is_strict: bool = False) -> Iterator[Row]:
    """With a space for the delimiter, any run of spaces is one."""
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=is_strict)


def find_delimiter(lines: Sequence[str], options: Namespace) -> str:
    """The mark that gives most rows the same count of cells. Spaces come last."""
    if options.delimiter is not None:
        mark = "\t" if options.delimiter == r"\t" else options.delimiter
        if len(mark) != 1 or mark in '"\r\n':
            raise ValueError(f"--delimiter must be one character, and no quote; got {mark!r}.")
        return mark
    if 2 * sum(bool(LIBSVM_LINE.fullmatch(line)) for line in lines) > len(lines):
        raise ValueError(f"{options.table} has cells such as 3:0.5. Give --format libsvm.")

    def agreement(mark: str) -> int:
        widths = Counter(len(row) for row in split(lines, mark) if any(row))
        width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
        return count * (width > 1)

    best = max(DELIMITERS, key=agreement)
    is_one_number = best == options.decimal and '"' not in "".join(lines)
    if agreement(best) and not is_one_number:
        return best
    return " " if agreement(" ") else "\t"


def find_header(rows: Sequence[Row], delimiter: str, options: Namespace) -> tuple[Header, int]:
    """With the count of rows above the data. Titles are rows of one cell."""
    filled = [at for at, row in enumerate(rows) if "".join(row).strip()]
    if not filled:
        raise ValueError(f"{options.table} is empty.")
    wide = [at for at in filled if "".join(rows[at][1:]).strip()]
    if options.header is False:
        first = next((at for at in filled if len(rows[at]) > 1), filled[0])
        width = max(_filled_length(rows[at]) for at in filled)
        width = max(width, min(len(rows[at]) for at in filled if at >= first) - (delimiter == " "))
        return Header([str(at) for at in range(width)], delimiter), first
    first = (wide or filled)[0]
    names, below = [name.strip() for name in rows[first]], [rows[at] for at in filled if at > first]
    row_names = {row[0] for row in below if len(row) == len(names) + 1}
    if len(row_names) == len(below) > 1 and any(row[-1] for row in below):
        names.insert(0, "")  # R's write.table gives its row names no header
    if options.header is None:
        _check_header(names, below)
    return Header(names, delimiter), first + 1


def _filled_length(row: Row) -> int:
    return max(at + 1 for at, cell in enumerate(row) if cell.strip())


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
