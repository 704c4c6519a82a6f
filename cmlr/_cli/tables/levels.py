"""A column's cells as levels or labels, by the rules of `_data/values.py`."""

from typing import Any

from ..._data.values import MANY, Vocabulary, are_numbers, doubtful_labels, one_spelling
from .table import Column, distinct, matches, pa, pc


def as_text(column: Column) -> Any:
    return column.cells.cast(pa.string())


def as_levels(column: Column) -> Any:
    """Text with one spelling for each level."""
    return _with_one_spelling(as_text(column), f"Column {column.name!r}")


def as_labels(column: Column) -> Any:
    """Among numbers, NA and its like are missing labels. Among words they may be classes."""
    text, where = as_text(column), f"The target {column.name!r}"
    doubtful = doubtful_labels(labels := distinct(text))
    if doubtful and not are_numbers(set(labels) - set(doubtful)):
        raise ValueError(
            f"{where} has the label {doubtful[0]!r}. If that means a missing label, give "
            f"--na {doubtful[0]!r}. If it is a class, name the column with --categorical."
        )
    text = pc.if_else(pc.is_in(text, pa.array(doubtful, pa.string())), None, text)
    classes = (text := _with_one_spelling(text, where)).unique()
    has_fractions = pc.any(matches(classes, r"^[+-]?\d*[.,]\d*[1-9]\d*$")).as_py()
    if len(classes) > MANY and (has_fractions or 2 * len(classes) > len(text)):
        raise ValueError(
            f"{where} has {len(classes):,} different values in {len(text):,} rows, so it does not "
            "look like a column of classes. If it is one, name it with --categorical."
        )
    return text


def positions_in(vocabulary: Vocabulary, column: Column) -> Any:
    """Of each cell's level. It is null for a missing cell, and -1 for an unknown level."""
    texts, positions = distinct(cells := as_text(column)), []
    for text in texts:
        if len(found := vocabulary.matches(text)) > 1:
            first, second = (vocabulary.known[at] for at in found[:2])
            fault = f"{{cell}} could be {first!r} or {second!r}. Spell it as in the fit."
            column.refuse_first(pc.equal(cells, text), fault)
        positions.append(found[0] if found else -1)
    return pa.array(positions, pa.int32()).take(pc.index_in(cells, pa.array(texts, pa.string())))


def _with_one_spelling(text: Any, where: str) -> Any:
    spelled = one_spelling(distinct(text), where, "name it with --categorical")
    if all(old == new for old, new in spelled.items()):
        return text
    return pa.array(list(spelled.values())).take(pc.index_in(text, pa.array(list(spelled))))
