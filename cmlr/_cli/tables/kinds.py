"""The rule that types a column. docs/cli.md states it."""

import re
from enum import Enum
from typing import Any

import numpy as np

from ..._data.values import MANY, MISSING_NUMBER, are_nearly_unique
from .numbers import AMOUNT, plain_numbers
from .table import Column, matches, pa, pc

# Cells that are meant as numbers, even if they cannot be read as such.
NUMBER_LIKE = r"^[^\pL\d]{0,3}\d[\d.,'’\s\p{Zs}]*([eE][+-]?\d+)?[^\pL\d]{0,3}$"  # noqa: RUF001
NUMBER_LIKE += rf"|{AMOUNT}"
WITH_UNIT = r"^[^\pL\d]{0,3}\d[\d.,]*\s?(?P<unit>[\pL/]{1,8})$"
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?",
    r"(19|20)\d\d[-/](0\d|1[012])",
    rf"(\d\d?(st|nd|rd|th|\.)?[-/ ]?)?{MONTH},?[-/ ]?\d\d(\d\d)?",
    rf"{MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}}",
)
DATE = rf"(?i)^([a-z]+day,? |[a-z]{{3}},? )?({'|'.join(DAYS)})($|,?[ T]\d\d?:\d\d)"
INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|rownames")
ID_NAME = re.compile(r"(?i:(.*[\W_])?id|index|id[\W_].*)|.*[a-z]I[dD]")


class Kind(Enum):
    """The values of those that are left out say why."""

    NUMBERS = "numbers"
    LEVELS = "levels"
    WORDS = "words"
    EMPTY = "it is empty"
    INDEX = "it is a saved index"
    COUNTER = "it counts the rows"
    DATES = "it holds dates"
    IDS = "it holds ids"
    TEXT = "it holds ids or free text, with nearly a level for each row"


def kind_of(column: Column) -> Kind:
    """Numbers may yet turn out to have a cell that is none, which is then named."""
    cells = column.cells.drop_null()
    if not len(cells):
        return Kind.EMPTY
    if INDEX_NAME.fullmatch(column.name) and _is_index(cells):
        return Kind.INDEX
    if (numbers := plain_numbers(cells)) is None:
        values = cells.unique()
        cells = cells.filter(
            pc.invert(pc.is_in(cells, values.filter(matches(values, MISSING_NUMBER))))
        )
        if not len(cells):
            return Kind.EMPTY if len(values) == 1 else Kind.LEVELS
        if (numbers := plain_numbers(cells)) is None:
            return _kind_of_text(column, cells)
    if not pc.all(pc.equal(pc.floor(numbers), numbers)).as_py():
        return Kind.NUMBERS
    values = cells.unique()
    if _are_nearly_unique(values, cells) and ID_NAME.fullmatch(column.name):
        return Kind.IDS
    if cells.type == pa.string() and _share(values, r"^0\d+$") and _share(values, r"^\d+$") == 1:
        if len(values) <= MANY:
            return Kind.LEVELS
        raise ValueError(
            f"Column {column.name!r} has {len(values):,} different values, some with a leading "
            "zero. Say what they are with --numeric or --categorical, or --drop them."
        )
    if len(cells) > MANY and (np.diff(numbers) == 1).all():
        return Kind.COUNTER
    return Kind.NUMBERS


def _kind_of_text(column: Column, cells: Any) -> Kind:
    values = cells.unique()
    if _are_nearly_unique(values, cells) and ID_NAME.fullmatch(column.name):
        return Kind.IDS
    if _share(values, DATE) > 0.5:
        return Kind.DATES
    if (share := _share(values, NUMBER_LIKE)) and max(share, _share(cells, NUMBER_LIKE)) > 0.5:
        return Kind.NUMBERS
    if len(values) > MANY and _share_of_one_unit(values) > 0.5:
        return Kind.NUMBERS
    return Kind.TEXT if _are_nearly_unique(values, cells) else Kind.LEVELS


def _are_nearly_unique(values: Any, cells: Any) -> bool:
    return are_nearly_unique(len(values), len(cells))


def _is_index(cells: Any) -> bool:
    has_fractions = _share(cells.cast(pa.string()), r"^[+-]?\d*[.,]\d*[1-9]\d*$") > 0.5
    return pc.count_distinct(cells).as_py() > len(cells) / 2 and not has_fractions


def _share_of_one_unit(values: Any) -> float:
    """The letters that end register numbers vary, where those of measurements do not."""
    units = pc.struct_field(pc.extract_regex(values, WITH_UNIT), [0]).drop_null()
    return (pc.max(units.value_counts().field("counts")).as_py() or 0) / len(values)


def _share(text: Any, pattern: str) -> float:
    return pc.mean(matches(text, pattern)).as_py() or 0
