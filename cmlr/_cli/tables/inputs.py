"""A file's rows as a model reads them, a piece at a time."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..._data.values import Vocabulary
from ..._serving.featuriser import RowError
from ..._types import Array
from ..._warn import warn
from ...model import Model, load
from ..report.text import label_text
from .conventions import Conventions
from .heading import Expected
from .levels import as_text, positions_in
from .numbers import Notation
from .reading import read_pieces
from .table import Column, Header, Piece, pa, pc


class Input(NamedTuple):
    piece: Piece
    is_scored: Array  # for each row of the piece
    X: Any  # those rows
    notation: Notation


def load_model(options: Namespace) -> Model:
    """The model's own defaults fill in `options`, and options that are given change the model."""
    model = load(options.model)
    given = {"unseen": options.unseen, "missing_values": options.na}
    if given := {name: value for name, value in given.items() if value}:
        model = model._replace(**given)
    options.na = model.missing_values
    return model


def read_inputs(
    model: Model, options: Namespace, others: Sequence[str], most_rows: int, keeps_empty: bool
) -> Iterator[Input]:
    """At least one. `others` are the columns that the command itself reads."""
    conventions = Conventions.of(model)
    notation = Notation(options.decimal, options.thousands, conventions)
    if options.format == "libsvm":
        from .libsvm import read_for

        for piece, X in read_for(model, options, most_rows):
            yield Input(piece, np.ones(piece.n_rows, bool), X, notation)
        return
    levels = {name: Vocabulary(known) for name, known in model.categories.items()}
    words = {*map(label_text, model.classes), *chain(*model.categories.values())}
    names = model.used_columns or model.columns or ()
    expected = Expected(names, conventions, words, model.text_columns)
    for piece in read_pieces(options, expected, most_rows, keeps_empty):
        found = _find_columns(model, piece.header, others, conventions)
        columns = {name: piece.column(own) for name, own in found.items()}
        trusted = {own for name in options.numeric for own in piece.header.find_all(name)}
        notation.units |= {found[n]: u for n, u in conventions.units.items() if n in found}
        texts = {
            n: as_text(columns.pop(n)).fill_null("") for n in model.text_columns if n in columns
        }
        notation.settle(column for name, column in columns.items() if name not in levels)
        values = texts | {
            name: _levels(column, levels[name], model.unseen)
            if name in levels
            else notation.numbers(column, column.name in trusted)
            for name, column in columns.items()
        }
        is_scored = _rows_to_score(model, columns, values, options, piece.n_rows)
        table = pa.table(values or {"": is_scored})  # even a model that uses no column needs rows
        yield Input(piece, is_scored, table.filter(is_scored), notation)


@contextmanager
def scoring_rows(row_numbers: Array) -> Iterator[None]:
    """An error names the row by its number in the file."""
    try:
        yield
    except RowError as error:
        cause, at = error.args
        raise RowError(cause, f"{row_numbers[at]:,}") from None


def _find_columns(
    model: Model, header: Header, others: Sequence[str], conventions: Conventions
) -> dict[str, str]:
    """The table's name for each of the model's columns."""
    if model.used_columns is not None:
        return {
            name: header.find_all(name)[0] if name in conventions.repeated else header.find(name)
            for name in model.used_columns
        }
    names, d = header.names, model.coef.shape[1]
    if names and not header.given[0]:  # a saved index
        names = names[1:]
    if len(names) != d:
        taken = set(map(header.find, others))
        names = [name for name in names if name not in taken]
    if len(names) != d:
        raise ValueError(
            "The model has no column names, so the table must have one column for each of the "
            f"model's {d} features, in order. It has {len(names)} columns."
        )
    return dict(zip(names, names, strict=True))


def _levels(column: Column, vocabulary: Vocabulary, unseen: str) -> Any:
    """The model finds the level of each text by the same rules."""
    if unseen == "error":
        column.refuse_first(
            pc.less(positions_in(vocabulary, column), 0),
            "the fit did not see the level {cell}. To score such rows as if they had none of the "
            "column's levels, give --unseen ignore. If it means a missing value, give it with "
            "--na.",
        )
    return column.cells.cast(pa.string())


def _rows_to_score(
    model: Model,
    columns: dict[str, Column],
    values: dict[str, Any],
    options: Namespace,
    n_rows: int,
) -> Array:
    missing = {
        name: np.asarray(cells.is_null()) for name, cells in values.items() if cells.null_count
    }
    none = np.zeros(n_rows, bool)
    if options.skip_missing:
        return ~reduce(np.logical_or, missing.values(), none)
    is_empty = (
        reduce(np.logical_and, missing.values())
        if missing and len(missing) == len(values)
        else none
    )
    if is_empty.any():
        fate = "not scored" if model.imputation is None else "scored as all missing"
        warn(f"Some rows have no values, and are {fate}.", UserWarning)
    if model.imputation is not None:
        return ~none
    for name, is_missing in missing.items():
        columns[name].refuse_first(
            pa.array(is_missing & ~is_empty),
            "the value is missing. To leave such rows out, use --skip-missing. To score them, "
            "fit with --missing impute.",
        )
    return ~is_empty
