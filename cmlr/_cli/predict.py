"""cmlr predict: from a model and a table to CSV, a piece at a time."""

import csv
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from .._serving.atomic import replacing
from .._types import Array
from ..model import Model, load
from .options import add_table_options, check_not_an_input
from .text import for_spreadsheet

if TYPE_CHECKING:
    from .reading import Piece

HELP = "write the likeliest class of each row as CSV"
MOST_CELLS = 2**18  # at a time


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a model file")
    parser.add_argument("--proba", action="store_true", help="add each class's probability")
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    parser.add_argument("--unseen", choices=["error", "ignore"], help="default: as in the fit")
    add_table_options(parser)


def run(options: Namespace) -> None:
    model = load(options.model)
    if options.unseen:
        model = Model(**model.__getstate__() | {"unseen": options.unseen})
    if options.output is None:
        return _write(model, options, sys.stdout)
    check_not_an_input(options.output, options.model, options.table)
    with replacing(options.output) as draft, draft.open("w", encoding="utf-8", newline="") as out:
        _write(model, options, out)


def _write(model: Model, options: Namespace, out: TextIO) -> None:
    writer, names = csv.writer(out, lineterminator="\n"), list(map(_text, model.classes))
    header = [["class", *(f"p_{name}" for name in names if options.proba)]]
    for lines in _lines(model, options, np.array(list(map(for_spreadsheet, names)), object)):
        writer.writerows(header + lines)  # a table that is refused at once prints nothing
        header = []
    writer.writerows(header)


def _lines(model: Model, options: Namespace, names: Array) -> Iterator[list[list[Any]]]:
    from .cells import complete_rows
    from .reading import pa, read_pieces

    width = 1 + options.proba * len(names)
    step = max(MOST_CELLS // width, 1)
    for piece in read_pieces(options, keeps_empty=options.skip_missing):
        columns = _columns(model, piece, options)
        is_complete, table = complete_rows(piece, columns, options), pa.table(columns)
        for first in range(0, len(table), step):
            kept = is_complete[first : first + step]
            rows, lines = (
                table[first : first + step].filter(kept),
                np.empty((len(kept), width), object),
            )
            if len(rows):
                lines[kept] = _scored(model, rows, names, options.proba)
            yield lines.tolist()


def _scored(model: Model, rows: Any, names: Array, with_proba: bool) -> Array:
    order = model.classes.argsort()
    labels = names[order[np.searchsorted(model.classes, model.predict(rows), sorter=order)], None]
    return np.hstack([labels, model.predict_proba(rows)]) if with_proba else labels


def _columns(model: Model, piece: "Piece", options: Namespace) -> dict[str, Any]:
    from .cells import as_levels, as_numbers

    if model.columns is None and len(piece.names) != model.coef.shape[1]:
        raise ValueError(
            f"The model has no column names, so the table must hold its {model.coef.shape[1]} "
            f"features in order. It has {len(piece.names)} columns."
        )
    return {
        name: as_levels(piece, name, model.categories[name])
        if name in model.categories
        else as_numbers(piece, name, options)
        for name in model.columns or piece.names
    }


def _text(label: Any) -> str:
    return label.decode() if isinstance(label, bytes) else str(label)
