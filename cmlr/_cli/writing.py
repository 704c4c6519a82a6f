"""Pieces of a table, written as CSV or Parquet."""

import csv
import io
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

from .._extras import require
from .table import pa
from .text import for_spreadsheet


def write_parquet(tables: Iterator[Any], out: BinaryIO) -> None:
    first = next(tables)
    with require("pyarrow.parquet", extra="cli").ParquetWriter(out, first.schema) as writer:
        for table in filter(len, chain([first], tables)):
            writer.write_table(table)


def write_csv(tables: Iterator[Any], out: BinaryIO) -> None:
    """Nothing is written before the first piece is known to be sound."""
    for at, table in enumerate(tables):
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        if not at:
            writer.writerow(map(for_spreadsheet, table.column_names))
        writer.writerows(zip(*map(_cells, table.columns), strict=True))
        out.write(text.getvalue().encode())


def _cells(column: Any) -> list[Any]:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return column.to_pylist() if column.null_count else column.to_numpy().tolist()
    cells = column.to_pylist()
    if column.type != pa.string():
        cells = [None if cell is None else str(cell) for cell in cells]
    safe = {cell: cell and for_spreadsheet(cell) for cell in set(cells)}
    return list(map(safe.get, cells))
