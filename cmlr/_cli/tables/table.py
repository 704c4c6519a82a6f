"""Some rows of a file, whose columns are found by name."""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ..._data.values import ORNAMENTS, plain
from ..._extras import require
from ..._types import Array
from ..report.text import listed

pa = require("pyarrow", extra="cli")
pc = require("pyarrow.compute", extra="cli")


class Header:
    """The columns' names. Blank and repeated ones are made unique in the way that pandas has.

    `delimiter` is empty for a sheet, and None where a format has its own place for names.
    `typed` has the positions of text columns that hold numbers which the file stores as numbers,
    so that no decimal mark is in doubt. `is_made_up` names are the positions of a file with none.
    """

    def __init__(
        self,
        given: Sequence[str],
        delimiter: str | None = None,
        is_aligned: bool = False,
        typed: Collection[int] = (),
        is_made_up: bool = False,
    ) -> None:
        self.given, self.names = list(given), _unique(given)
        self.delimiter, self.is_aligned = delimiter, is_aligned
        self.typed, self.is_made_up = typed, is_made_up

    @property
    def hint(self) -> str:
        names = listed(list(filter(None, self.given)), 20)
        if self.is_made_up:
            return f"With no header, the columns are {names}. If it has one, give --header."
        if self.delimiter is None:
            return f"The header reads: {names}."
        return (
            f"The header reads: {names}. If that is a title, give the count of lines above the "
            "header with --skip. If it is data, give --no-header."
        ) + " If it is garbled, give the --delimiter or --encoding." * bool(self.delimiter)

    def find_all(self, name: str) -> list[str]:
        """The columns that a user's name stands for. Letter case may differ."""
        found = self._by_name.get(name) or self._by_folded_name.get(name.strip().casefold())
        if not found:
            raise ValueError(f"The table has no column {name!r}. {self.hint}")
        return found

    def find(self, name: str) -> str:
        if len(found := self.find_all(name)) > 1:
            raise ValueError(f"The table has {len(found)} columns named {name!r}.")
        return found[0]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for given, name in zip(self.given, self.names, strict=True):
            for key in {given or name, name}:
                found.setdefault(key, []).append(name)
        return found

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for key, names in self._by_name.items():
            found.setdefault(key.casefold(), []).extend(names)
        return found


class Column(NamedTuple):
    name: str
    cells: Any  # an Arrow array of numbers or trimmed text, in which missing cells are null
    piece: "Piece"

    @property
    def is_written(self) -> bool:
        """Whether its numbers are text in the notation of whoever wrote the file."""
        header = self.piece.header
        return self.cells.type == pa.string() and header.positions[self.name] not in header.typed

    def refuse_first(self, is_bad: Any, fault: str) -> None:
        """`fault` may have "{cell}" in it."""
        if (at := pc.index(is_bad, True).as_py()) >= 0:
            place = f"Column {self.name!r}, row {self.piece.row_numbers[at]:,}"
            raise ValueError(f"{place}: {fault.replace('{cell}', repr(self.cells[at].as_py()))}")


class Piece(NamedTuple):
    header: Header
    stored: list[Any]  # an Arrow array for each column, as the file has it
    row_numbers: Array  # from 1, below the header
    lengths: Array  # each row's count of cells
    missing_values: Sequence[str] = ()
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

    def head(self, n_rows: int) -> "Piece":
        stored, rows = [cells[:n_rows] for cells in self.stored], slice(n_rows)
        return self._replace(
            stored=stored, row_numbers=self.row_numbers[rows], lengths=self.lengths[rows]
        )

    def column(self, name: str) -> Column:
        """By one of the header's own `names`."""
        position = self.header.positions[name]
        # Aligned text cannot show an empty cell, so there any cell of a short row may be missing.
        last = len(self.header.names) - 1 if self.header.is_aligned else position
        is_short = self.lengths <= last
        if is_short.any() and not self.allows_short_rows and self.header.given[last]:
            raise ValueError(
                f"Row {self.row_numbers[is_short.argmax()]:,} ends before the column "
                f"{self.header.names[last]!r}, so its cells may be in the wrong columns. To leave "
                "such rows out, use --skip-missing."
            )
        try:
            cells = _tidied(self.stored[position])
            if self.missing_values or is_short.any():
                spellings = pa.array(list(map(plain, self.missing_values)), pa.string())
                texts = pc.replace_substring_regex(cells.cast(pa.string()), *ORNAMENTS)
                cells = pc.if_else(np.asarray(pc.is_in(texts, spellings)) | is_short, None, cells)
        except (pa.ArrowException, TypeError):
            kind = self.stored[position].type
            raise ValueError(
                f"Column {name!r} holds {kind}, not numbers or text. Leave it out with --drop."
            ) from None
        return Column(name, cells, self)


def matches(text: Any, pattern: str) -> Any:
    return pc.match_substring_regex(text, pattern)


def distinct(text: Any) -> list[str]:
    return text.unique().drop_null().to_pylist()


def _unique(given: Sequence[str]) -> list[str]:
    names, taken = [], set(given)
    counters: dict[str, Any] = {}
    for at, name in enumerate(given):
        name = name or f"Unnamed: {at}"
        if name in counters or (name in taken and not given[at]):
            suffixes = counters.setdefault(name, count(1))
            name = next(free for n in suffixes if (free := f"{name}.{n}") not in taken)
        counters[name] = count(1)
        taken.add(name)
        names.append(name)
    return names


def _tidied(cells: Any) -> Any:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_floating(cells.type):
        return pc.if_else(pc.is_nan(cells), None, cells)
    if pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type):
        return cells
    if pa.types.is_duration(cells.type):
        raise TypeError  # its numbers depend on the unit that the file's writer chose
    if pa.types.is_decimal(cells.type):  # as text, since a float would lose digits
        return pc.replace_substring_regex(cells.cast(pa.string()), *ORNAMENTS)
    if cells.type == pa.timestamp("s"):  # as the reader of JSON types any text that is a date
        return pc.replace_substring(cells.cast(pa.string()), " 00:00:00", "")
    text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    is_empty = pc.equal(text, "")
    return pc.if_else(is_empty, None, text) if pc.any(is_empty).as_py() else text
