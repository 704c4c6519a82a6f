"""What counts as a number, a level, a label or a missing value. docs/tables.md states the rules.

The estimators, `cmlr.stats` and the command line all decide by this module. Its patterns read alike
in Python's `re` and in Arrow's RE2, with which the command line applies them to whole columns.
"""

import math
import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property

import numpy as np

MANY = 20  # different values: a column with no more than these may well be a category

# In a column of numbers, any of these is a missing value.
MISSING_NUMBER = r"(?i)^(n/?a|#n/a|n\.a\.|<na>|nan|null|none|[-.?])$"
# In a column of text they may be levels, though R or pandas write or read them as missing.
MISSING_WORDS = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?"})


def number_pattern(decimal: str = ".", thousands: str = "") -> str:
    """The one grammar of a number. Each argument lists the marks that may serve."""
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}][0-9]{{3}})+)" if thousands else "[0-9]+"
    return rf"[+-]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]{{1,4}})?"


NUMBER = re.compile(number_pattern())
ORNAMENTS = r"^(?:\+|(-))?([0-9]+)(?:\.0*)?$", r"\1\2"  # a whole number, and its plain form
_CODE = re.compile(r"[0-9]+[eE][0-9]+")  # such as 0E12, since programs give an exponent its sign


def number_in(text: str) -> Decimal | None:
    """With all its digits. None if the text is no number."""
    return Decimal(text) if NUMBER.fullmatch(text := text.strip()) else None


def is_missing(value: object) -> bool:
    # Only NaN differs from itself. pandas' NA is neither equal nor unequal.
    return value is None or not isinstance(same := value == value, bool | np.bool_) or not same


def as_level(value: object) -> str:
    """The text of any value. A column of integers turns to floats once pandas meets NaN in it."""
    if isinstance(value, Decimal) and value.is_finite():
        return plain(format(value, "f"))
    if isinstance(value, str):
        return str.__str__(value)  # an enum may print as another text
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def plain(text: str) -> str:
    """Without what surely means nothing: outer spaces, and a whole number's "+" or ".0"."""
    return re.sub(*ORNAMENTS, text.strip())


def gist(text: str) -> Hashable:
    """What is left of a text without letter case, a closing full stop or Unicode's choice of forms.

    A number is its value, however it is spelled, and so are true and false.
    """
    folded = unicodedata.normalize("NFKC", text).casefold().strip().removesuffix(".")
    number = None if _CODE.fullmatch(folded) else number_in(folded)
    return {"false": 0, "true": 1}.get(folded, folded) if number is None else number


def _by_gist(texts: Iterable[str]) -> dict[Hashable, list[str]]:
    groups: dict[Hashable, list[str]] = {}
    for text in texts:
        groups.setdefault(gist(text), []).append(text)
    return groups


def one_spelling(texts: Iterable[str], where: str, remedy: str) -> dict[str, str]:
    """For the different texts of a fit's column: the level that each of them stands for.

    Texts with the same gist may be one level or two, so they are refused unless that is sure.
    """
    levels: dict[str, str] = {}
    for spellings in _by_gist(sorted(texts)).values():
        level = min(spellings, key=len)
        for text in spellings:
            if text is not level and plain(text) != plain(level):
                raise ValueError(
                    f"{where} has both {level!a} and {text!a}, which may be two spellings of one "
                    f"value. If so, spell them alike. To keep them apart, {remedy}."
                )
            levels[text] = level
    return levels


def missing_codes(missing_values: Iterable[str]) -> list[float]:
    """The numbers among a model's spellings of a missing value."""
    numbers = {float(text) for text in missing_values if NUMBER.fullmatch(text)}
    return sorted(filter(math.isfinite, numbers))


def doubtful_labels(labels: Collection[str]) -> list[str]:
    """Those that may stand for a missing label."""
    odd = {label for label in labels if re.match(MISSING_NUMBER, label.strip())}
    if odd and are_numbers(label for label in labels if label not in odd):
        return sorted(odd)
    return sorted(label for label in odd if label.strip() in MISSING_WORDS)


def are_numbers(texts: Iterable[str]) -> bool:
    return all(NUMBER.fullmatch(text.strip()) for text in texts)


def are_nearly_unique(n_different: int, n_values: int) -> bool:
    """As ids, names and free text are."""
    return n_different > max(MANY, n_values / 2)


class Vocabulary:
    """A model's levels or classes, which later data may spell in other ways."""

    def __init__(self, known: Sequence[str], missing_values: Iterable[str] = ()) -> None:
        self.known = known
        self._missing = {"", *map(plain, missing_values)}

    def matches(self, text: str) -> list[int]:
        """The positions of the levels that a text may mean: its own, or those with its gist."""
        if text in self._positions:
            return [self._positions[text]]
        return [self._positions[level] for level in self._by_gist.get(gist(text), ())]

    def find(self, text: str) -> int | None:
        """The position of the one level that a text means."""
        found = self.matches(text)
        return found[0] if len(found) == 1 else None

    def is_missing(self, text: str) -> bool:
        return plain(text) in self._missing and text not in self._positions

    @cached_property
    def has_numbers(self) -> bool:
        return not all(isinstance(key, str) for key in self._by_gist)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level: at for at, level in enumerate(self.known)}

    @cached_property
    def _by_gist(self) -> dict[Hashable, list[str]]:
        return _by_gist(self.known)
