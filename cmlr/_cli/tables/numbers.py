"""A column's cells as numbers, with their marks and units. docs/cli.md states the rules."""

from collections.abc import Iterable
from typing import Any

from ..._data.values import MISSING_NUMBER, missing_codes, number_pattern
from .conventions import Conventions
from .table import Column, Header, distinct, matches, pa, pc

SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
GROUPING = "'\N{RIGHT SINGLE QUOTATION MARK}" + SPACES  # marks that are never decimal
OTHER_MARK = {".": ",", ",": "."}
WITH_DECIMAL = {mark: number_pattern(mark, OTHER_MARK[mark] + GROUPING) for mark in ".,"}
CURRENCY = (
    r"[A-Z]{0,3}\p{Sc}|kr\.?|Fr\.|zł|Kč|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|KRW|BRL|MXN"
    r"|ZAR|SEK|NOK|DKK|PLN|CZK|HUF|RUB|TRY"
)
# Such as 40%, -$3, 3,50 € or, as accountants write a negative amount, ($3).
AMOUNT = (
    rf"^(?P<open>\()?(?P<sign>[+-])?(?P<before>{CURRENCY})?[{SPACES}]*"
    rf"(?P<number>[+-]?[\d.,](?:[\d.,{GROUPING}]*[\d.,])?(?:[eE][+-]?\d+)?)"
    rf"[{SPACES}]*(?P<after>%|{CURRENCY})?(?P<close>\))?$"
)
SAMPLE = 2000  # cells of each column, which mostly suffice to show the decimal mark


def plain_numbers(cells: Any) -> Any:
    """None unless every cell is a number as programs write it."""
    try:
        cells[:100].cast(pa.float64(), safe=False)  # Arrow is slow over a long column of faults
        return cells.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        return None


class Notation:
    """How one file writes its numbers. The first cells that show it settle it for all the others.

    For a file that a model scores, `fitted` has the conventions of the fit's file.
    """

    def __init__(
        self, decimal: str | None, thousands: str | None, fitted: Conventions | None = None
    ) -> None:
        if decimal and decimal == thousands:
            raise ValueError("--decimal and --thousands must differ.")
        self.decimal = decimal or OTHER_MARK.get(thousands or "")
        self.is_notable = bool(self.decimal)  # whether later files should be read in this way too
        self._fitted, self._knows_units = fitted or Conventions(), fitted is not None
        self.units = dict(self._fitted.units)

    def settle(self, columns: Iterable[Column]) -> None:
        """From all the columns that hold numbers. 2,5 shows a decimal comma, but 2,500 does not."""
        written = [column for column in columns if column.is_written]
        if self.decimal or not written:
            return
        header = written[0].piece.header
        votes, n_open, has_comma = _votes([column.cells[:SAMPLE] for column in written])
        if not any(votes.values()) and (has_comma or self._doubts_dots(header)):
            votes, n_open, has_comma = _votes([column.cells for column in written])
        is_plain = not (has_comma or self._doubts_dots(header))
        is_like_the_fits = header.delimiter == self._fitted.delimiter or len(header.names) == 1
        if usual := (is_like_the_fits and self._fitted.decimal) or (is_plain and "."):
            votes[usual] += n_open
        if any(votes.values()):
            self.decimal = max(votes, key=lambda mark: (votes[mark], mark == usual))
            self.is_notable = not is_plain

    def _doubts_dots(self, header: Header) -> bool:
        """Programs write a decimal point, unless they end their cells in semicolons."""
        return header.delimiter == ";" or self._fitted.decimal == ","

    def numbers(self, column: Column, is_trusted: bool = False) -> Any:
        """An Arrow array, in which missing values are null. A trusted column may have any unit."""
        is_open = not self.decimal and self._doubts_dots(column.piece.header)
        has_marks = column.is_written and (self.decimal == "," or is_open)
        numbers = None if has_marks else plain_numbers(column.cells)
        if numbers is None:
            numbers = self._from_text(column, is_trusted)
        elif self.units.get(column.name) == "%" and not is_trusted:
            # A workbook stores 40% as 0.4, and so do programs that have read such a column.
            are_shares = not column.is_written and (pc.mean(pc.abs(numbers)).as_py() or 0) <= 1
            unit = "%" if are_shares else ""
            self._check_unit(column, pc.if_else(numbers.is_valid(), unit, None), numbers)
        column.refuse_first(pc.is_inf(numbers), "{cell} is infinite.")
        codes = pa.array(missing_codes(column.piece.missing_values), pa.float64())
        return pc.if_else(pc.or_(pc.is_nan(numbers), pc.is_in(numbers, codes)), None, numbers)

    def _from_text(self, column: Column, is_trusted: bool) -> Any:
        text = pc.if_else(matches(column.cells, MISSING_NUMBER), None, column.cells)
        for word, digit in ("false", "0"), ("true", "1"):
            text = pc.if_else(matches(text, f"(?i)^{word}$"), digit, text)
        parts = _parts(text)
        is_signed = pc.or_(pc.not_equal(parts["sign"], ""), pc.not_equal(parts["open"], ""))
        is_sound = pc.and_not(
            pc.equal(pc.utf8_length(parts["open"]), pc.utf8_length(parts["close"])),
            pc.and_(is_signed, matches(parts["number"], "^[+-]")),
        )
        column.refuse_first(
            pc.and_not(text.is_valid(), is_sound.fill_null(False)),
            "{cell} is not a number. If it means a missing value, give it with --na. "
            "If the column holds no plain numbers, fit with --categorical or --drop.",
        )
        digits = self._without_marks(column, parts["number"])
        units = pc.binary_join_element_wise(parts["before"], parts["after"], "")
        numbers = pc.divide(digits.cast(pa.float64()), pc.if_else(pc.equal(units, "%"), 100, 1))
        if not is_trusted:
            self._check_unit(column, units, numbers)
        is_negative = pc.or_(pc.equal(parts["sign"], "-"), pc.equal(parts["open"], "("))
        return pc.if_else(is_negative, pc.negate(numbers), numbers)

    def _without_marks(self, column: Column, text: Any) -> Any:
        decimal = (self.decimal if column.is_written else None) or "."
        column.refuse_first(
            pc.invert(matches(text, f"^{WITH_DECIMAL[decimal]}$")),
            f"{{cell}} is not a number with the decimal mark {decimal!r}. Give the table's marks "
            "with --decimal or --thousands, or else fit with --categorical or --drop.",
        )
        if not (column.is_written and self.decimal):
            marks = ".," if column.is_written and self._doubts_dots(column.piece.header) else ","
            column.refuse_first(
                matches(text, rf"^[+-]?[1-9]\d{{0,2}}[{marks}]\d{{3}}$"),
                "the mark in {cell} could be a thousands separator or a decimal mark. Say which, "
                "by giving that mark with --thousands or with --decimal.",
            )
        text = pc.replace_substring_regex(text, f"[{OTHER_MARK[decimal]}{GROUPING}]", "")
        return pc.replace_substring(text, decimal, ".")

    def _check_unit(self, column: Column, units: Any, numbers: Any) -> None:
        """An amount may go without its currency. But a bare 40 among percentages may mean 0.4."""
        found, unit = set(distinct(units)) - {""}, self.units.get(column.name)
        if unit is None and found:
            first = units[pc.index(pc.not_equal(units, ""), True).as_py()].as_py()
            if first != "%" or not self._knows_units:
                unit = self.units[column.name] = first
        is_bare = pc.equal(units, "")
        is_free = pc.and_(is_bare, pc.equal(numbers, 0)) if unit == "%" else is_bare
        expected = f"has the unit {unit!r}" if unit else "has plain numbers"
        advice = " To take it as it is, name the column with --numeric." * self._knows_units
        column.refuse_first(
            pc.invert(pc.or_(pc.equal(units, unit or ""), is_free)),
            f"{{cell}} does not fit, as the column {expected} "
            f"{'in the fit' if self._knows_units else 'elsewhere'}.{advice}",
        )


def _votes(columns: list[Any]) -> tuple[dict[str, int], int, bool]:
    """The cells that show each decimal mark, those that allow either, and if any has a comma."""
    chunks = [chunk for cells in columns for chunk in getattr(cells, "chunks", [cells])]
    cells = pa.chunked_array(chunks, pa.string())
    cells = _parts(cells.filter(matches(cells, "[.,]")))["number"]
    dot, comma = (matches(cells, f"^{WITH_DECIMAL[mark]}$") for mark in ".,")
    votes = {".": _count(pc.and_not(dot, comma)), ",": _count(pc.and_not(comma, dot))}
    return votes, _count(pc.and_(dot, comma)), _count(pc.match_substring(cells, ",")) > 0


def _parts(text: Any) -> dict[str, Any]:
    """Those of AMOUNT. They are all null for a cell that is none."""
    parts = pc.extract_regex(pc.replace_substring(text, "\N{MINUS SIGN}", "-"), AMOUNT)
    return {field.name: pc.struct_field(parts, [at]) for at, field in enumerate(parts.type)}


def _count(is_counted: Any) -> int:
    return pc.sum(is_counted).as_py() or 0
