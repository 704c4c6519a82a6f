"""cmlr predict: a line of output for each row of a table, a piece at a time."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

from ..report.text import label_text
from .options import add_scoring_options, check_not_an_input, settle_format

HELP = "write the likeliest class of each row, as CSV or Parquet"
MOST_CELLS = 2**18  # at a time


def add_arguments(parser: ArgumentParser) -> None:
    add_scoring_options(parser)
    add = parser.add_argument
    add("--proba", action="store_true", help="add each class's probability")
    add("--keep", action="append", default=[], metavar="COLUMN", help="copy it; can be repeated")
    add("-o", "--output", metavar="FILE", help="CSV, or NAME.parquet; default: -, standard output")


def run(options: Namespace) -> None:
    from ..tables.writing import write_csv, write_file

    settle_format(options)
    if options.output in (None, "-"):
        return write_csv(_tables(options, as_text=True), sys.stdout.buffer)
    check_not_an_input(options.output, options.model, options.table)
    write_file(partial(_tables, options), options.output)


def _tables(options: Namespace, as_text: bool) -> Iterator[Any]:
    import numpy as np

    from ..tables.inputs import load_model, read_inputs, scoring_rows
    from ..tables.table import pa

    model = load_model(options)
    texts, order = list(map(label_text, model.classes)), model.classes.argsort()
    labels = pa.array(texts if as_text else model.classes)
    own = ["class", *(f"p_{text}" for text in texts if options.proba)]
    most_rows = max(MOST_CELLS // len(own), 1)
    for piece, is_scored, X, _ in read_inputs(model, options, options.keep, most_rows, True):
        X = X if is_scored.any() else []
        codes = np.zeros(piece.n_rows, np.intp)
        with scoring_rows(piece.row_numbers[is_scored]):
            codes[is_scored] = order[np.searchsorted(model.classes, model.predict(X), sorter=order)]
        results = [labels.take(pa.array(codes, mask=~is_scored))]
        if options.proba:
            proba = np.zeros((len(texts), piece.n_rows))
            proba[:, is_scored] = model.predict_proba(X).T
            results += [pa.array(column, mask=~is_scored) for column in proba]
        names = list({found: 0 for name in options.keep for found in piece.header.find_all(name)})
        kept = [piece.header.positions[name] for name in names]
        names = [f"input_{name}" if name in own else name for name in names]
        yield pa.table([piece.stored[at] for at in kept] + results, names + own)
