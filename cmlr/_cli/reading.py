"""A file's rows, in pieces. Python's csv module splits text, and Arrow reads Parquet."""

import csv
import io
import os
import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

import numpy as np

from .._extras import require
from .._types import Array
from .._warn import warn
from .layout import Dialect, Row, find_header
from .table import Header, Piece, pa, pc

PIECE_CELLS, LEAST_ROWS = 2**19, 2**10  # each column of a piece costs some calls
BATCH_ROWS = 2**8  # so few lists stay in the cache, and never age in the garbage collector
HEAD_LINES = 200
MAX_CELL = 2**24  # characters
SAVED_INDEX = r"__index_level_\d+__"  # of a pandas frame, in Parquet


def is_parquet(path: str) -> bool:
    return path.lower().endswith((".parquet", ".pq"))


def read_pieces(
    options: Namespace, most_rows: int = PIECE_CELLS, keeps_empty: bool = False
) -> Iterator[Piece]:
    """At least one. A row of delimiters alone is left out, unless `keeps_empty`."""
    with reading(options.table):
        if options.format == "parquet" or (not options.format and is_parquet(options.table)):
            pieces = _parquet_pieces(options.table, most_rows)
        else:
            pieces = _text_pieces(options, most_rows, keeps_empty)
        for piece in pieces:
            yield piece._replace(
                spellings_of_missing=options.na, allows_short_rows=options.skip_missing
            )


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Names the file in the faults of its readers."""
    if not os.path.isfile(path):
        fault = "is no regular file" if os.path.exists(path) else "is missing"
        raise ValueError(f"{path} {fault}.")
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"Cannot read {path}: {error}. Give its --encoding, such as cp1252 or utf-16."
        ) from None
    except (pa.ArrowException, OSError, csv.Error) as error:
        raise ValueError(f"Cannot read {path}: {' '.join(str(error).split())}") from None


def open_bytes(path: str) -> Any:
    """Arrow unpacks a file whose name says so, and refuses one that is cut short."""
    return io.BufferedReader(pa.input_stream(pa.OSFile(path), _codec(path)), 2**16)


def _codec(path: str) -> str | None:
    codecs = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
    return codecs.get(os.path.splitext(path)[1].lower())


def _piece_rows(width: int, most_rows: int) -> int:
    return min(max(PIECE_CELLS // max(width, 1), LEAST_ROWS), most_rows)


def _parquet_pieces(path: str, most_rows: int) -> Iterator[Piece]:
    parquet, n_rows = require("pyarrow.parquet", extra="cli"), 0
    with pa.OSFile(path) as source:
        file = parquet.ParquetFile(source, buffer_size=2**20, pre_buffer=False)
        schema = file.schema_arrow
        kept = [at for at, name in enumerate(schema.names) if not re.fullmatch(SAVED_INDEX, name)]
        header = Header([schema.names[at].strip() for at in kept])
        batches = file.iter_batches(_piece_rows(len(kept), most_rows))
        for batch in chain([pa.RecordBatch.from_pylist([], schema)], batches):
            numbers, lengths = n_rows + 1 + np.arange(len(batch)), np.full(len(batch), len(kept))
            yield Piece(header, [batch.column(at) for at in kept], numbers, lengths)
            n_rows += len(batch)


def _text_pieces(options: Namespace, most_rows: int, keeps_empty: bool) -> Iterator[Piece]:
    csv.field_size_limit(MAX_CELL)
    encoding = "utf-8-sig" if options.encoding == "utf-8" else options.encoding
    with io.TextIOWrapper(open_bytes(options.table), encoding, newline="") as file:
        lines = islice(file, options.skip, None)
        head = list(islice(lines, HEAD_LINES))
        dialect = Dialect.of(head, options)
        header, n_above = find_header(head, dialect, options)
        rows = dialect.split(chain(head, lines), is_strict=True)
        height, n_read = _piece_rows(len(header.names), most_rows), -n_above
        n_read += len(_next_rows(rows, n_above, n_read))
        while True:
            lists = _next_rows(rows, height, n_read)
            yield _text_piece(header, lists, n_read, keeps_empty)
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


def _text_piece(header: Header, lists: Any, n_read: int, keeps_empty: bool) -> Piece:
    ends, cells, width = lists.offsets.to_numpy(), lists.values, len(header.names)
    is_filled = pc.binary_length(pc.utf8_trim_whitespace(cells)).to_numpy() > 0
    is_row, lengths = np.diff(np.append(0, is_filled.cumsum())[ends]) > 0, np.diff(ends)
    if keeps_empty:
        is_row |= lengths >= min(width, 2)
        if width == 1 and not is_row.all():
            warn('Blank lines are no rows. In a table of one column, a gap is "".', UserWarning)
    numbers = n_read + 1 + np.flatnonzero(is_row)
    starts, lengths = ends[:-1][is_row], lengths[is_row]
    _check_named(header, cells, is_filled, starts, lengths, numbers)
    stored = [cells.take(pa.array(starts + at, mask=lengths <= at)) for at in range(width)]
    return Piece(header, stored, numbers, lengths)


def _check_named(
    header: Header, cells: Any, is_filled: Array, starts: Array, lengths: Array, numbers: Array
) -> None:
    """A cell under no name, but in the first column, means that cells have slipped."""
    for at in range(1, lengths.max(initial=0)):
        if at < len(header.names) and header.names[at]:
            continue
        rows = np.flatnonzero(lengths > at)
        if len(stray := rows[is_filled[starts[rows] + at]]):
            raise ValueError(
                f"Row {numbers[stray[0]]:,} has the cell {cells[starts[stray[0]] + at].as_py()!r} "
                f"where the header has no name. {header.hint}"
            )
