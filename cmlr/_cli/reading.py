"""A file's rows, in pieces. DuckDB parses it, and gives the cells of a CSV file as text."""

import glob
import os
import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from .._extras import require
from .._types import Array
from .text import listed

duckdb = require("duckdb", extra="cli")
pa = require("pyarrow", extra="cli")
pc = require("pyarrow.compute", extra="cli")

PIECE_ROWS = 2**16
SAVED_INDEX = r"__index_level_\d+__"  # of a pandas frame, in Parquet
# The header comes as a row, because DuckDB would rename a repeated name without a word. Its
# guesses at quotes and comments can swallow rows. Padding lets a short row be named as such.
CSV = """all_varchar = true, header = false, quote = '"', escape = '"', comment = '',
    null_padding = true, parallel = false, hive_partitioning = false"""


class Piece(NamedTuple):
    names: list[str]
    columns: list[Any]  # Arrow arrays of numbers or trimmed text, in which empty cells are null
    row_numbers: Array  # from 1, below the header

    @property
    def header_hint(self) -> str:
        return (
            f"The header reads: {listed(list(filter(None, self.names)), 20)}. If that is a title, "
            "give the count of lines above the header with --skip. If it is garbled, give the "
            "--delimiter or --encoding."
        )

    def find(self, name: str) -> str:
        """The table's spelling of a column's name, in which letter case may differ."""
        found = [known for known in self.names if known == name] or [
            known for known in self.names if known.casefold() == name.strip().casefold()
        ]
        if len(found) > 1:
            raise ValueError(f"The table has {len(found)} columns named {name!r}.")
        if not found:
            raise ValueError(f"The table has no column {name!r}. {self.header_hint}")
        return found[0]

    def __call__(self, name: str) -> Any:
        return self.columns[self.names.index(self.find(name))]


def read_whole(options: Namespace) -> Piece:
    names, columns, row_numbers = zip(*read_pieces(options), strict=True)
    joined = [pa.chunked_array(parts) for parts in zip(*columns, strict=True)]
    return Piece(names[0], joined, np.concatenate(row_numbers))


def read_pieces(options: Namespace, keeps_empty: bool = False) -> Iterator[Piece]:
    """At least one. A CSV file loses its empty rows, and lines of one cell above its header."""
    path, n_rows = options.table, 0
    is_parquet = path.lower().endswith((".parquet", ".pq"))
    if not os.path.isfile(path):  # DuckDB reads the start twice, which a pipe would lose
        raise ValueError(
            f"{path} {'is no regular file' if os.path.exists(path) else 'is missing'}."
        )
    try:
        batches = _query(options, is_parquet)
        stored = [name for name in batches.schema.names if not re.fullmatch(SAVED_INDEX, name)]
        names = [name.strip() for name in stored] if is_parquet else None
        for batch in _at_least_one(batches):
            columns = [_tidied(batch[name]) for name in stored]
            rows = np.arange(len(batch)) if is_parquet or keeps_empty else _filled_rows(columns)
            if names is None and len(wide := _filled_rows(columns[1:] or columns)):
                names = [column[wide[0]].as_py() or "" for column in columns]
                n_rows, rows = -wide[0] - 1, rows[rows > wide[0]]
            if names is not None:
                kept = [_without(options.na, column.take(rows)) for column in columns]
                yield _named_only(Piece(names, kept, n_rows + rows + 1))
            n_rows += len(batch)
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        raise ValueError(f"Cannot read {path}: {_cause(error)}") from None
    if names is None:
        raise ValueError(f"{path} is empty.")


def _query(options: Namespace, is_parquet: bool) -> Any:
    # An absolute, escaped path is never taken for a URL or a pattern.
    values = {"path": glob.escape(os.path.abspath(options.table))}
    if is_parquet:
        source = "read_parquet($path, hive_partitioning = false)"
    else:
        given = {"encoding": options.encoding, "delim": options.delimiter, "skip": options.skip}
        given = {name: value for name, value in given.items() if value is not None}
        source = f"read_csv($path, {CSV}, {', '.join(f'{name} = ${name}' for name in given)})"
        values |= given
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    return connection.sql(f"SELECT * FROM {source}", params=values).to_arrow_reader(PIECE_ROWS)


def _filled_rows(columns: list[Any]) -> Array:
    return np.flatnonzero(reduce(pc.or_, map(pc.is_valid, columns)))


def _named_only(piece: Piece) -> Piece:
    """A first column with no name is a frame's index. Any other means that cells have slipped."""
    for name, column in zip(piece.names[1:], piece.columns[1:], strict=True):
        if not name and len(filled := _filled_rows([column])):
            raise ValueError(
                f"Row {piece.row_numbers[filled[0]]:,} has the cell {column[filled[0]].as_py()!r} "
                f"where the header has no name. {piece.header_hint}"
            )
    columns = list(compress(piece.columns, piece.names))
    return Piece(list(filter(None, piece.names)), columns, piece.row_numbers)


def _at_least_one(batches: Any) -> Iterator[Any]:
    yield pa.RecordBatch.from_pylist([], batches.schema)
    yield from batches


def _tidied(column: Any) -> Any:
    kind = column.type
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    if is_number or pa.types.is_nested(kind):
        return column
    if pa.types.is_decimal(kind):
        return column.cast(pa.float64())
    return _without([""], pc.utf8_trim_whitespace(column.cast(pa.string())))


def _without(spellings: Sequence[str], column: Any) -> Any:
    if not spellings or pa.types.is_nested(column.type):
        return column
    is_missing = pc.is_in(column.cast(pa.string()), pa.array(spellings))
    return pc.if_else(is_missing, None, column)


def _cause(error: Exception) -> str:
    """DuckDB's account of the fault, without its advice on SQL."""
    text = re.split(r"\n\s*(Possible|The search space|LINE \d)", str(error))[0]
    cause = " ".join(re.sub(r"^[A-Za-z ]+ Error: ", "", text).split())[:400].rstrip(".")
    if re.search("unicode|utf-?8", cause, re.IGNORECASE):
        return f"{cause}. Give its --encoding."
    if "latin-1" in cause:
        return f"{cause}. If it is Windows-1252, save it as UTF-8."
    if "sniffing" in cause:
        return (
            "it mixes Windows and Unix line ends, has a quote that never closes, or is no CSV "
            "in this --encoding. Save it afresh."
        )
    return f"{cause}."
