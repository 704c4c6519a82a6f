"""A sheet of an Excel or OpenDocument workbook, which calamine reads."""

from collections.abc import Sequence
from typing import Any

from ..._data.values import as_level
from ..._extras import require
from ..report.text import listed

Sheet = list[list[Any]]


def read_sheet(path: str, name: str | None, wanted: Sequence[str], n_head: int) -> Sheet:
    """The named sheet, or else the only one with cells, or with the wanted names at its top."""
    sheets = _sheets(path, name)
    filled = {name: rows for name, rows in sheets.items() if rows} or sheets
    if len(filled) > 1:
        filled = {name: rows for name, rows in filled.items() if _has(rows[:n_head], wanted)}
    if len(filled) != 1:
        raise ValueError(f"{path} has the sheets {listed(list(sheets))}. Choose one with --sheet.")
    return next(iter(filled.values()))


def _sheets(path: str, name: str | None) -> dict[str, Sheet]:
    calamine = require("python_calamine", extra="cli")
    try:
        with open(path, "rb") as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
        names = [known for known in book.sheet_names if name in (None, known)]
        sheets = {
            known: book.get_sheet_by_name(known, load_merged_cells=False).to_python()
            for known in names
        }
    except (KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise ValueError(f"Cannot read {path} as an Excel workbook: {error}") from None
    if not sheets:
        raise ValueError(
            f"{path} has no sheet {name!r}. Its sheets are {listed(book.sheet_names)}."
        )
    return sheets


def _has(rows: Sheet, names: Sequence[str]) -> bool:
    cells = {as_level(cell).strip().casefold() for row in rows for cell in row}
    return all(name.casefold() in cells for name in names)
