"""How the lines of a delimited file split into cells, as its first lines show."""

import csv
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

from ..._data.values import NUMBER, number_pattern

DELIMITERS = "\t;|,"  # the earlier wins a tie, since a comma may be a decimal mark
LIBSVM_LINE = re.compile(rf"\s*{NUMBER.pattern}(\s+(qid|\d+):{NUMBER.pattern})+\s*(#.*)?\s*")

Row = list[str]


class Dialect(NamedTuple):
    delimiter: str
    is_aligned: bool = False  # whether any run of delimiters is one
    is_padded: bool = False  # whether blanks follow closing quotes, which a strict reader refuses
    n_tabs: int = 0  # in most lines, if tabs are the delimiter

    @classmethod
    def of(cls, lines: Sequence[str], options: Namespace) -> "Dialect":
        delimiter = _delimiter(lines, options)
        if delimiter == " ":
            # Two spaces are an empty cell, if that keeps all rows as wide and no column empty.
            rows = [row for row in cls(" ").split(lines) if any(row)]
            is_even = len(set(map(len, rows))) == 1 and all(map(any, zip(*rows, strict=True)))
            return cls(" ", is_aligned=not is_even)
        is_padded = bool(_padding(delimiter).search("".join(lines)))
        if delimiter != "\t":
            return cls(delimiter, is_padded=is_padded)
        # Two tabs are one delimiter, if only that makes all rows as wide.
        rows = [line.strip().split("\t") for line in lines if line.strip()]
        is_aligned = len({len(row) - row.count("") for row in rows}) == 1 < len(set(map(len, rows)))
        return cls("\t", is_aligned, is_padded, _usual(line.count("\t") for line in lines)[0])

    def split(self, lines: Iterable[str], is_strict: bool = False) -> Iterator[Row]:
        if self.is_padded:
            lines = map(partial(_padding(self.delimiter).sub, '"'), lines)
        if self.delimiter == "\t":
            rows = _split_at_tabs(lines, self.n_tabs, is_strict)
            return (list(filter(str.strip, row)) for row in rows) if self.is_aligned else rows
        if self.is_aligned:
            lines = (line.rstrip() + "\n" for line in lines)
        skips = self.is_aligned or self.delimiter != " "
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=skips, strict=is_strict)


def _split_at_tabs(lines: Iterable[str], n_tabs: int, is_strict: bool) -> Iterator[Row]:
    """Some programs quote cells in TSV, and others leave a quote as it is.

    So a quote that does not close in its line is plain text, if that line and the next are whole.
    """
    reader = partial(csv.reader, delimiter="\t", skipinitialspace=True)
    pairs = pairwise(chain(lines, ["\t" * n_tabs]))
    for line, following in pairs:
        row = line.rstrip("\r\n").split("\t")
        try:
            yield next(reader([line], strict=True)) if '"' in line else row
        except csv.Error:
            if len(row) <= n_tabs or (following.strip() and following.count("\t") < n_tabs):
                row = next(reader(chain([line], (later for later, _ in pairs)), strict=is_strict))
            yield row


def _padding(delimiter: str) -> re.Pattern[str]:
    return re.compile(rf'" +(?={re.escape(delimiter)}|\r|$)', re.MULTILINE)


def _usual(counts: Iterable[int]) -> tuple[int, int]:
    """The commonest, or the largest of those, and how often it occurs."""
    return max(Counter(counts).items(), key=lambda pair: pair[::-1], default=(0, 0))


def _delimiter(lines: Sequence[str], options: Namespace) -> str:
    """The mark that gives most rows the same count of cells. Spaces come last."""
    if options.delimiter is not None:
        mark = "\t" if options.delimiter == r"\t" else options.delimiter
        if len(mark) != 1 or mark in '"\r\n':
            raise ValueError(
                "--delimiter must be one character, other than a quote or a line break; got "
                f"{mark!r}."
            )
        return mark
    if 2 * sum(bool(LIBSVM_LINE.fullmatch(line)) for line in lines) > len(lines):
        raise ValueError(f"{options.table} has cells such as 3:0.5. Give --format libsvm.")

    def agreement(mark: str) -> int:
        rows = Dialect(mark, mark == " ").split(lines)
        width, count = _usual(len(row) for row in rows if any(row))
        return count * (width > 1)

    best, first = max(DELIMITERS, key=agreement), next(filter(str.strip, lines), "").strip()
    # With decimal commas, a header shows whether commas end cells too.
    is_name = "," in first and not re.fullmatch(rf"({number_pattern(',', '.')}\s*)+", first)
    is_decimal = best == options.decimal == "," and not is_name and '"' not in "".join(lines)
    if agreement(best) and not is_decimal:
        return best
    return " " if len(first.split()) > 1 and agreement(" ") else "\t"
