"""Some rows of a file, whose columns are found by name."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._extras import require
from .._types import Array
from .text import listed

pa = require("pyarrow", extra="cli")
pc = require("pyarrow.compute", extra="cli")


class Header:
    """The columns' names. A first one that is empty belongs to a saved index."""

    def __init__(
        self, names: Sequence[str], delimiter: str | None = None, is_aligned: bool = False
    ) -> None:
        self.names, self.delimiter, self.is_aligned = list(names), delimiter, is_aligned

    @property
    def hint(self) -> str:
        names = f"The header reads: {listed(list(filter(None, self.names)), 20)}."
        if self.delimiter is None:
            return names
        return (
            f"{names} If that is a title, give the count of lines above the header with --skip. "
            "If it is data, give --no-header. If it is garbled, give the --delimiter or --encoding."
        )

    def position(self, name: str) -> int:
        """Letter case may differ."""
        found = self._positions.get(name) or self._folded.get(name.strip().casefold())
        if not found:
            raise ValueError(f"The table has no column {name!r}. {self.hint}")
        if len(found) > 1 and name:
            raise ValueError(f"The table has {len(found)} columns named {name!r}.")
        return found[0]

    def find(self, name: str) -> str:
        """The table's own spelling."""
        return self.names[self.position(name)]

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        return _grouped(self.names)

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        return _grouped([name.casefold() for name in self.names])


class Column(NamedTuple):
    name: str
    cells: Any  # an Arrow array of numbers or trimmed text, in which empty cells are null
    piece: "Piece"

    def refuse_first(self, is_bad: Any, fault: str) -> None:
        """`fault` may have a place for the cell."""
        if (at := pc.index(is_bad, True).as_py()) >= 0:
            place = f"Column {self.name!r}, row {self.piece.row_numbers[at]:,}"
            raise ValueError(f"{place}: {fault.format(self.cells[at].as_py())}")


class Piece(NamedTuple):
    header: Header
    stored: list[Any]  # an Arrow array for each column, as the file has it
    row_numbers: Array  # from 1, below the header
    lengths: Array  # each row's count of cells
    spellings_of_missing: Sequence[str] = ()
    allows_short_rows: bool = False

    @classmethod
    def joined(cls, pieces: Sequence["Piece"]) -> "Piece":
        _, stored, row_numbers, lengths, *_ = zip(*pieces, strict=True)
        return pieces[0]._replace(
            stored=[pa.chunked_array(parts) for parts in zip(*stored, strict=True)],
            row_numbers=np.concatenate(row_numbers),
            lengths=np.concatenate(lengths),
        )

    @property
    def n_rows(self) -> int:
        return len(self.row_numbers)

    def column(self, name: str) -> Column:
        position = self.header.position(name)
        # Aligned text cannot show an empty cell, so there any cell of a short row may be the gap.
        last = len(self.header.names) - 1 if self.header.is_aligned else position
        name, is_short = self.header.names[position], self.lengths <= last
        if is_short.any() and not self.allows_short_rows:
            raise ValueError(
                f"Row {self.row_numbers[is_short.argmax()]:,} ends before the column "
                f"{self.header.names[last]!r}, so its cells may have slipped. To leave such rows "
                "out, use --skip-missing."
            )
        try:
            cells = _tidied(self.stored[position])
            if self.spellings_of_missing or is_short.any():
                spellings = _plain(pa.array(self.spellings_of_missing, pa.string()))
                is_gap = np.asarray(pc.is_in(_plain(cells.cast(pa.string())), spellings))
                cells = pc.if_else(is_gap | is_short, None, cells)
        except pa.ArrowException:
            kind = self.stored[position].type
            raise ValueError(
                f"Column {name!r} holds {kind}, not numbers or text. Leave it out with --drop."
            ) from None
        return Column(name, cells, self)


def matches(text: Any, pattern: str) -> Any:
    return pc.match_substring_regex(text, pattern)


def _grouped(names: Sequence[str]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for at, name in enumerate(names):
        positions.setdefault(name, []).append(at)
    return positions


def _tidied(cells: Any) -> Any:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_floating(cells.type):
        return pc.if_else(pc.is_nan(cells), None, cells)
    if pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type):
        return cells
    if pa.types.is_decimal(cells.type):
        return cells.cast(pa.float64())
    text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    is_empty = pc.equal(text, "")
    return pc.if_else(is_empty, None, text) if pc.any(is_empty).as_py() else text


def _plain(text: Any) -> Any:
    """-999.0 as -999."""
    return pc.replace_substring_regex(text, r"^([+-]?\d+)\.0*$", r"\1")
