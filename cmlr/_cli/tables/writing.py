"""Pieces of a table, written as CSV or Parquet."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, BinaryIO

from ..._extras import require
from ..._serving.atomic import replacing
from ..report.text import for_spreadsheet
from .formats import codec_of, format_of
from .table import pa


def write_file(tables: Callable[[bool], Iterator[Any]], path: str) -> None:
    """In the format that its name says. `tables` is told whether labels are to be text."""
    kind, codec = format_of(path), codec_of(path)
    if kind not in ("csv", "parquet") or (kind == "parquet" and codec):
        raise ValueError(
            f"Cannot write {path}. The output is CSV or Parquet, and only CSV can be compressed. "
            "Use a name that ends in .csv, .csv.gz or .parquet."
        )
    with replacing(path) as out:
        if kind == "parquet":
            write_parquet(tables(False), out)
        else:
            write_csv(tables(True), out, codec)


def write_parquet(tables: Iterator[Any], out: BinaryIO) -> None:
    first = next(tables)
    with require("pyarrow.parquet", extra="cli").ParquetWriter(out, first.schema) as writer:
        for table in filter(len, chain([first], tables)):
            writer.write_table(table)


def write_csv(tables: Iterator[Any], out: BinaryIO, codec: str | None = None) -> None:
    """Nothing is written before the first piece is known to be sound. Each is packed by itself."""
    for at, table in enumerate(tables):
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        if not at:
            writer.writerow(map(for_spreadsheet, table.column_names))
        writer.writerows(zip(*map(_cells, table.columns), strict=True))
        data = text.getvalue().encode()
        out.write(_packed(data, codec) if codec else data)


def _packed(data: bytes, codec: str) -> bytes:
    with pa.CompressedOutputStream(sink := pa.BufferOutputStream(), codec) as stream:
        stream.write(data)
    return sink.getvalue().to_pybytes()


def _cells(column: Any) -> list[Any]:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return column.to_pylist() if column.null_count else column.to_numpy().tolist()
    cells = column.to_pylist()
    if column.type != pa.string():
        cells = [None if cell is None else str(cell) for cell in cells]
    safe = {cell: cell and for_spreadsheet(cell) for cell in set(cells)}
    return list(map(safe.get, cells))
