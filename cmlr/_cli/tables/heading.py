"""Which of a file's first rows is its header, or what the columns are called without one."""

import re
from argparse import Namespace
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..._data.values import MISSING_NUMBER, number_pattern
from ..report.text import listed
from .conventions import Conventions
from .dialect import Row

NUMBER = re.compile(number_pattern(".,", ".,"))  # with either decimal mark
SELDOM = 0.1  # of the rows; a last column with no name and fewer cells than this holds strays


class Expected(NamedTuple):
    """What is known of a file before it is read."""

    names: Sequence[str]  # that its header must have
    conventions: Conventions = Conventions()
    words: Collection[str] = ()  # that are levels or classes
    texts: Sequence[str] = ()  # the columns in which any word may stand


class Heading(NamedTuple):
    names: list[str]
    row: int | None  # among the first rows; None if there is no header


def find_heading(
    rows: Sequence[Row], options: Namespace, expected: Expected, quotes_first: bool = False
) -> Heading:
    """Titles are rows of one cell. `quotes_first` rows start with a quote, as R's do."""
    filled = [at for at, row in enumerate(rows) if "".join(row).strip()]
    if not filled:
        raise ValueError(f"{options.table} is empty.")
    first = next((at for at in filled if "".join(rows[at][1:]).strip()), filled[0])
    names, below = [name.strip() for name in rows[first]], [rows[at] for at in filled if at > first]
    has_header = options.header
    if has_header is None and options.columns:
        has_header = False
    elif has_header is None and expected.conventions.columns:
        has_header = _names_the_fits_columns(names, expected)
    if has_header is False:
        return Heading(_made_up([rows[at] for at in filled], options, expected), None)
    if options.columns:
        raise ValueError("--columns names the columns of a file with no header, so omit --header.")
    if options.row_names or (quotes_first and _have_row_names(below, len(names))):
        names.insert(0, "")
    elif _have_row_names(below, len(names)):
        raise ValueError(
            "Each row has a cell more than the header. If the first is a row name, as R writes "
            "them, give --row-names. If a number was split at a comma, put it in quotes."
        )
    if has_header is None and not _has_names(names, below, expected.names):
        _check_header(names, below)
    return Heading(_without_stray_end(names, below, expected.names), first)


def _names_the_fits_columns(row: Row, expected: Expected) -> bool:
    """For a model whose own file had no header. pandas writes one of 0, 1, 2 and so on."""
    if not set(expected.names) <= set(row):
        return False
    if not all(map(str.isdecimal, expected.names)):
        return True
    cells = list(filter(None, row))
    if cells != [name for name in expected.conventions.columns if name in cells]:
        return False
    if len(cells) <= 2:
        raise _doubt(cells)
    return True


def _made_up(rows: Sequence[Row], options: Namespace, expected: Expected) -> list[str]:
    """With no names to go by, only a file's width can show that its columns are the fit's."""
    width, target = max(map(len, rows)), expected.conventions.target or ""
    names = list(options.columns or expected.conventions.columns or map(str, range(width)))

    def is_blank_from(at: int) -> bool:
        return not any("".join(row[at:]).strip() for row in rows)

    while width > len(names) and is_blank_from(width - 1):
        width -= 1
    may_lack_target = target in names and not options.columns
    if may_lack_target and width == len(names) - 1:
        names.remove(target)
    elif may_lack_target and names[-1] in expected.names and is_blank_from(width - 1):
        width -= 1  # either the last column is empty, or a delimiter closes rows with no target
    if width != len(names):
        known = "--columns names" if options.columns else "the file of the fit had"
        raise ValueError(
            f"{options.table} has {width} columns and no header, but {known} {len(names)}. "
            "Name each of its columns with --columns, as in --columns 0,1,3."
        )
    return names


def _have_row_names(rows: Sequence[Row], n_names: int) -> bool:
    """R's write.table gives them no header. They are words or whole numbers, and all differ."""
    names = {row[0] for row in rows if len(row) == n_names + 1}
    are_names = all(name.isdecimal() or not NUMBER.fullmatch(name) for name in names)
    return len(names) == len(rows) > 1 and are_names and any(row[-1] for row in rows)


def _cells_under(at: int, rows: Sequence[Row]) -> list[str]:
    cells = (row[at].strip() for row in rows if at < len(row))
    return [cell for cell in cells if cell and not re.match(MISSING_NUMBER, cell)]


def _has_names(names: Row, below: Sequence[Row], wanted: Sequence[str]) -> bool:
    """Whether the row has the wanted names, and not by chance."""
    positions = {name: at for at, name in enumerate(names)}
    if not wanted or not positions.keys() >= set(wanted):
        return False
    if len(wanted) == 1 and NUMBER.fullmatch(wanted[0]):
        return False
    return not all(name in _cells_under(positions[name], below) for name in wanted)


def _check_header(names: Row, below: Sequence[Row]) -> None:
    """A name is like data if it is a number above numbers, or comes again further down."""
    below = [row for row in below if [cell.strip() for cell in row] != names] or below
    votes = []
    for at, name in enumerate(names):
        if not name or re.match(MISSING_NUMBER, name):
            continue
        cells = _cells_under(at, below)
        if 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) > len(cells):
            if not NUMBER.fullmatch(name):
                return
            votes.append(True)
        elif name in cells or len(set(cells)) < len(cells):
            votes.append(name in cells)
    if 2 * sum(votes) > len(votes):
        raise _doubt(names)


def _doubt(row: Row) -> ValueError:
    return ValueError(
        f"The first row reads {listed(row)}, which looks like data. If it is, give --no-header, "
        "and the columns are named 0, 1, 2 and so on. If it is the header, give --header."
    )


def _without_stray_end(names: Row, below: Sequence[Row], wanted: Sequence[str]) -> Row:
    """A delimiter may close each line. A cell after that has slipped there, and is then refused."""
    count = len(names)
    while count > 1 and not names[count - 1] and f"Unnamed: {count - 1}" not in wanted:
        n_filled = sum(bool("".join(row[count - 1 : count]).strip()) for row in below)
        if n_filled > max(SELDOM * len(below), 1):
            break
        count -= 1
    return names[:count]
