"""From rows of text, as a delimited file or a sheet has them, to pieces of columns."""

import csv
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from ..._types import Array
from ..._warn import warn
from .dialect import Row
from .table import Header, Piece, pa, pc

BATCH_ROWS = 2**8  # so few lists stay in the cache, and never age in the garbage collector
MAX_CELL = 2**24  # characters


def pieces_of(
    rows: Iterator[Row], header: Header, header_row: int | None, height: int, keeps_empty: bool
) -> Iterator[Piece]:
    """At least one. `rows` start at the top of the file."""
    n_above = 0 if header_row is None else header_row + 1
    above = _next_rows(rows, n_above, -n_above)
    heading, n_read = _folded(above[-1].as_py()) if n_above else [], 0
    while True:
        lists = _next_rows(rows, height, n_read)
        yield _piece(header, heading, lists, n_read, keeps_empty)
        n_read += len(lists)
        if len(lists) < height:
            return


def _next_rows(rows: Iterator[Row], count: int, n_read: int) -> Any:
    """As an Arrow array of lists."""
    parts = []
    for first in range(0, max(count, 1), BATCH_ROWS):
        batch: list[Row] = []
        try:
            batch.extend(islice(rows, min(BATCH_ROWS, count - first)))
        except csv.Error:
            number = n_read + first + len(batch) + 1
            raise ValueError(
                f"{f'Row {number:,}' if number > 0 else 'The header'} has a quote that does not "
                f"close at the end of a cell, or a cell of over {MAX_CELL:,} characters."
            ) from None
        parts.append(pa.array(batch, pa.list_(pa.string())))
        if len(batch) < BATCH_ROWS:
            break
    return pa.concat_arrays(parts)


def _piece(header: Header, heading: Row, lists: Any, n_read: int, keeps_empty: bool) -> Piece:
    ends, cells, width = lists.offsets.to_numpy(), lists.values, len(header.names)
    is_filled = pc.binary_length(pc.utf8_trim_whitespace(cells)).to_numpy() > 0
    is_row, lengths = np.diff(np.append(0, is_filled.cumsum())[ends]) > 0, np.diff(ends)
    if keeps_empty:
        is_row |= lengths >= min(width, 2)
        if width == 1 and not is_row.all():
            message = (
                'Blank lines are skipped. In a table of one column, write a missing value as "".'
            )
            warn(message, UserWarning)
    is_row[_repeats(heading, lists)] = False
    numbers = n_read + 1 + np.flatnonzero(is_row)
    starts, lengths = ends[:-1][is_row], lengths[is_row]
    _check_named(header, cells, is_filled, starts, lengths, numbers)
    stored = [cells.take(pa.array(starts + at, mask=lengths <= at)) for at in range(width)]
    return Piece(header, stored, numbers, lengths)


def _folded(row: Row) -> Row:
    """Without letter case, blanks at the end, or the byte order mark of an appended file."""
    cells = [cell.lstrip("\ufeff").strip(' "').lower() for cell in row]
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


def _repeats(heading: Row, lists: Any) -> list[int]:
    """The rows that are the header again, as in files that were joined."""
    if len(heading) < 2:
        return []
    ends, at = lists.offsets.to_numpy(), len(heading) - 1
    lasts = lists.values.take(pa.array(ends[:-1] + at, mask=np.diff(ends) <= at))
    is_alike = pc.equal(pc.utf8_lower(pc.utf8_trim_whitespace(lasts)), heading[-1]).fill_null(False)
    alike = np.flatnonzero(np.asarray(is_alike)).tolist()
    return [row for row in alike if _folded(lists[row].as_py()) == heading]


def _check_named(
    header: Header, cells: Any, is_filled: Array, starts: Array, lengths: Array, numbers: Array
) -> None:
    """A cell beyond the header means that cells have slipped."""
    for at in range(len(header.names), lengths.max(initial=0)):
        rows = np.flatnonzero(lengths > at)
        if len(stray := rows[is_filled[starts[rows] + at]]):
            raise ValueError(
                f"Row {numbers[stray[0]]:,} has the cell {cells[starts[stray[0]] + at].as_py()!r} "
                f"in column {at + 1}, where the header has no name. {header.hint}"
            )
