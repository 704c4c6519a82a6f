"""A file's rows as a model reads them, a piece at a time."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from .._types import Array
from .._warn import warn
from ..model import Model, load
from .cells import Vocabulary, as_numbers
from .reading import read_pieces
from .table import Piece, pa, pc


class Input(NamedTuple):
    piece: Piece
    is_scored: Array  # for each row of the piece
    X: Any  # those rows


def load_model(options: Namespace) -> Model:
    model = load(options.model)
    return model._replace(unseen=options.unseen) if options.unseen else model


def read_inputs(
    model: Model, options: Namespace, others: Sequence[str], most_rows: int, keeps_empty: bool
) -> Iterator[Input]:
    """At least one. `others` are the columns that the command itself reads."""
    if options.format == "libsvm":
        from .libsvm import read_for

        for piece, X in read_for(model, options.table, most_rows):
            yield Input(piece, np.ones(piece.n_rows, bool), X)
        return
    levels = {name: Vocabulary(known) for name, known in model.categories.items()}
    for piece in read_pieces(options, most_rows, keeps_empty):
        names = model.columns or _by_position(model, piece, others)
        columns = {name: _values(model, piece, name, levels.get(name), options) for name in names}
        is_scored = _rows_to_score(model, piece, columns, options)
        yield Input(piece, is_scored, pa.table(columns).filter(is_scored))


def _by_position(model: Model, piece: Piece, others: Sequence[str]) -> list[str]:
    names, d = list(filter(None, piece.header.names)), model.coef.shape[1]
    if len(names) != d:
        taken = set(map(piece.header.find, others))
        names = [name for name in names if name not in taken]
    if len(names) != d:
        raise ValueError(
            f"The model has no column names, so the table must hold its {d} features in order. "
            f"It has {len(names)} columns."
        )
    return names


def _values(
    model: Model, piece: Piece, name: str, levels: Vocabulary | None, options: Namespace
) -> Any:
    column = piece.column(name)
    if levels is None:
        return as_numbers(column, options)
    text = levels.spell(column)
    if model.unseen == "error":
        column.refuse_first(
            pc.and_not(text.is_valid(), pc.is_in(text, levels.known)),
            "the fit did not see the level {!r}. To score it as no level, give --unseen ignore. "
            "If it means a missing value, give it with --na.",
        )
    return text


def _rows_to_score(
    model: Model, piece: Piece, columns: dict[str, Any], options: Namespace
) -> Array:
    gaps = {
        name: np.asarray(cells.is_null()) for name, cells in columns.items() if cells.null_count
    }
    none = np.zeros(piece.n_rows, bool)
    if options.skip_missing:
        return ~reduce(np.logical_or, gaps.values(), none)
    is_empty = reduce(np.logical_and, gaps.values()) if len(gaps) == len(columns) else none
    if model.imputation is not None:
        if is_empty.any():
            warn("Some rows have no values, and are scored as all missing.", UserWarning)
        return ~none
    if is_empty.any():
        warn("Some rows have no values, and are not scored.", UserWarning)
    for name, is_gap in gaps.items():
        piece.column(name).refuse_first(
            pa.array(is_gap & ~is_empty),
            "the value is missing. To leave such rows out, use --skip-missing. To score them, "
            "fit with --missing impute.",
        )
    return ~is_empty
