"""A table's rows in pieces, whatever its format."""

import csv
import io
import re
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np

from ..._data.values import Vocabulary, as_level
from ..._extras import require
from ..._warn import warn
from .dialect import Dialect
from .formats import check_is_text, open_bytes, reading
from .heading import Expected, find_heading
from .rows import MAX_CELL, pieces_of
from .table import Header, Piece, pa, pc
from .workbook import read_sheet

PIECE_CELLS, LEAST_ROWS = 2**19, 2**10  # each column of a piece costs some calls
HEAD_LINES = 200
SAVED_INDEX = r"__index_level_\d+__"  # of a pandas frame, in Parquet
TOTALS = re.compile(
    r"(?i)((grand |sub-?)?totals?( général| general)?|sum|gesamt(summe)?|summe|totale|totaal"
    r"|average|mean)\W*"
)


def read_pieces(
    options: Namespace, expected: Expected, most_rows: int = PIECE_CELLS, keeps_empty: bool = False
) -> Iterator[Piece]:
    """At least one. A row of delimiters alone is left out, unless `keeps_empty`."""
    with reading(options.table):
        if options.format in ("parquet", "jsonl"):
            pieces = (_parquet if options.format == "parquet" else _jsonl)(options.table, most_rows)
        else:
            read = _workbook if options.format == "excel" else _delimited
            pieces = _without_totals(read(options, expected, most_rows, keeps_empty), expected)
        for piece in pieces:
            yield piece._replace(missing_values=options.na, allows_short_rows=options.skip_missing)


def _height(width: int, most_rows: int) -> int:
    return min(max(PIECE_CELLS // max(width, 1), LEAST_ROWS), most_rows)


def _delimited(
    options: Namespace, expected: Expected, most_rows: int, keeps_empty: bool
) -> Iterator[Piece]:
    csv.field_size_limit(MAX_CELL)
    with io.TextIOWrapper(data := open_bytes(options.table), options.encoding, newline="") as file:
        check_is_text(options.table, data.peek(8))
        lines = islice(file, options.skip, None)
        head = [line.removeprefix("\ufeff") for line in islice(lines, HEAD_LINES)]
        dialect = Dialect.of(head, options)
        quotes_first = all(line.startswith('"') for line in head[-2:])
        names, row = find_heading(list(dialect.split(head)), options, expected, quotes_first)
        header = Header(names, dialect.delimiter, dialect.is_aligned, is_made_up=row is None)
        rows = dialect.split(chain(head, lines), is_strict=True)
        yield from pieces_of(rows, header, row, _height(len(names), most_rows), keeps_empty)


def _workbook(
    options: Namespace, expected: Expected, most_rows: int, keeps_empty: bool
) -> Iterator[Piece]:
    sheet = read_sheet(options.table, options.sheet, expected.names, HEAD_LINES)[options.skip :]
    rows = (list(map(as_level, row)) for row in sheet)
    head = list(islice(rows, HEAD_LINES))
    names, row = find_heading(head, options, expected)
    below = sheet[0 if row is None else row + 1 :]
    typed = {at for cells in below for at, cell in enumerate(cells) if isinstance(cell, float)}
    header = Header(names, "", typed=typed, is_made_up=row is None)
    return pieces_of(chain(head, rows), header, row, _height(len(names), most_rows), keeps_empty)


def _parquet(path: str, most_rows: int) -> Iterator[Piece]:
    parquet = require("pyarrow.parquet", extra="cli")
    with pa.OSFile(path) as source:
        file = parquet.ParquetFile(source, buffer_size=2**20, pre_buffer=False)
        schema = file.schema_arrow
        yield from _of_batches(schema, file.iter_batches(_height(len(schema), most_rows)))


def _jsonl(path: str, most_rows: int) -> Iterator[Piece]:
    """The whole file is read at once, since any line may bring a new key or widen a type."""
    json = require("pyarrow.json", extra="cli")
    with open_bytes(path) as file:
        table = json.read_json(file, json.ReadOptions(block_size=MAX_CELL))
    return _of_batches(table.schema, table.to_batches(_height(table.num_columns, most_rows)))


def _of_batches(schema: Any, batches: Iterable[Any]) -> Iterator[Piece]:
    kept = [at for at, name in enumerate(schema.names) if not re.fullmatch(SAVED_INDEX, name)]
    typed = {at for at, own in enumerate(kept) if pa.types.is_decimal(schema.field(own).type)}
    header, n_rows = Header([schema.names[at].strip() for at in kept], typed=typed), 0
    for batch in chain([pa.RecordBatch.from_pylist([], schema)], batches):
        numbers, lengths = n_rows + 1 + np.arange(len(batch)), np.full(len(batch), len(kept))
        yield Piece(header, [batch.column(at) for at in kept], numbers, lengths)
        n_rows += len(batch)


def _without_totals(pieces: Iterator[Piece], expected: Expected) -> Iterator[Piece]:
    first = next(pieces)
    later: Iterable[Any] = chain(filter(lambda piece: piece.n_rows, pieces), [None])
    for piece, following in pairwise(chain([first], later)):
        while following is None and (word := _word_of_totals(piece, expected)):
            warn(
                f"Row {piece.row_numbers[-1]:,} reads {word!r}, so it is taken for a row of "
                "totals and is left out.",
                UserWarning,
            )
            piece = piece.head(piece.n_rows - 1)
        yield piece


def _word_of_totals(piece: Piece, expected: Expected) -> str | None:
    """A cell of the last row that is such a word, and no level or free text."""
    header, known = piece.header, Vocabulary(list(expected.words))
    texts = {name.strip().casefold() for name in expected.texts}
    others = (piece.stored[at] for at, n in enumerate(header.names) if n.casefold() not in texts)
    for cells in others if piece.n_rows > 2 else ():
        if word := (cells[-1].as_py() or "").strip():
            is_once = pc.sum(pc.equal(pc.utf8_trim_whitespace(cells), word)).as_py() == 1
            if TOTALS.fullmatch(word) and is_once and not known.matches(word):
                return word
    return None
