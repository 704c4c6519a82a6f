"""cmlr predict: a line of output for each row of a table, a piece at a time."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from .._serving.atomic import replacing
from .options import add_scoring_options, check_not_an_input
from .text import label_text

HELP = "write the likeliest class of each row, as CSV or Parquet"
MOST_CELLS = 2**18  # at a time


def add_arguments(parser: ArgumentParser) -> None:
    add_scoring_options(parser)
    add = parser.add_argument
    add("--proba", action="store_true", help="add each class's probability")
    add("--keep", action="append", default=[], metavar="COLUMN", help="copy it; can be repeated")
    add("-o", "--output", metavar="FILE", help="CSV, or NAME.parquet; default: -, standard output")


def run(options: Namespace) -> None:
    from .reading import is_parquet
    from .writing import write_csv, write_parquet

    if options.output in (None, "-"):
        return write_csv(_tables(options, as_text=True), sys.stdout.buffer)
    check_not_an_input(options.output, options.model, options.table)
    with replacing(options.output) as out:
        if is_parquet(options.output):
            write_parquet(_tables(options, as_text=False), out)
        else:
            write_csv(_tables(options, as_text=True), out)


def _tables(options: Namespace, as_text: bool) -> Iterator[Any]:
    import numpy as np

    from .inputs import load_model, read_inputs
    from .table import pa

    model = load_model(options)
    texts, order = list(map(label_text, model.classes)), model.classes.argsort()
    labels = pa.array(texts if as_text else model.classes)
    own = ["class", *(f"p_{text}" for text in texts if options.proba)]
    most_rows = max(MOST_CELLS // len(own), 1)
    for piece, is_scored, X in read_inputs(model, options, options.keep, most_rows, True):
        X = X if is_scored.any() else []
        codes = np.zeros(piece.n_rows, np.intp)
        codes[is_scored] = order[np.searchsorted(model.classes, model.predict(X), sorter=order)]
        results = [labels.take(pa.array(codes, mask=~is_scored))]
        if options.proba:
            proba = np.zeros((len(texts), piece.n_rows))
            proba[:, is_scored] = model.predict_proba(X).T
            results += [pa.array(column, mask=~is_scored) for column in proba]
        kept = list(dict.fromkeys(map(piece.header.position, options.keep)))
        names = [piece.header.names[at] for at in kept]
        names = [f"input_{name}" if name in own else name for name in names]
        yield pa.table([piece.stored[at] for at in kept] + results, names + own)
