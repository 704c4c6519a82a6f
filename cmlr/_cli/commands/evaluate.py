"""cmlr evaluate: how good a model is on a labelled table, a piece at a time."""

import json
from argparse import ArgumentParser, Namespace

from ..._warn import warn
from .options import add_scoring_options, settle_format

HELP = "report a model's log-loss, accuracy, AUC, calibration and errors on labelled rows"


def add_arguments(parser: ArgumentParser) -> None:
    add_scoring_options(parser)
    parser.add_argument("--target", metavar="COLUMN", help="the true classes; libsvm needs none")
    parser.add_argument("--weight", metavar="COLUMN", help="each row's weight")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def run(options: Namespace) -> None:
    import numpy as np

    from ..._data.values import MISSING_NUMBER, Vocabulary
    from ..report.scorecard import OTHER, Scorecard, print_results
    from ..tables.inputs import load_model, read_inputs, scoring_rows
    from ..tables.levels import as_text, positions_in
    from ..tables.table import matches, pc

    settle_format(options)
    card = Scorecard(load_model(options))
    classes, n_skipped = Vocabulary(card.names), 0
    others = [name for name in (options.target, options.weight) if name is not None]
    inputs = read_inputs(card.model, options, others, card.most_rows, keeps_empty=False)
    for piece, is_scored, X, notation in inputs:
        target = piece.header.names[0] if options.format == "libsvm" else options.target
        if target is None:
            raise ValueError(f"Name the column of classes with --target. {piece.header.hint}")
        labels = piece.column(piece.header.find(target))
        codes = np.array(positions_in(classes, labels).fill_null(-1))
        is_missing = np.asarray(matches(as_text(labels), MISSING_NUMBER).fill_null(True)) & (
            codes < 0
        )
        codes[codes < 0] = len(card.names)
        weights = np.ones(piece.n_rows)
        if options.weight:
            column = piece.column(piece.header.find(options.weight))
            notation.settle([column])
            numbers = notation.numbers(column, is_trusted=True)
            column.refuse_first(pc.less(numbers, 0), "the weight {cell} is negative.")
            weights = np.asarray(numbers)
        is_used = is_scored & ~is_missing & ~np.isnan(weights)
        if not is_used[is_scored].all():
            rows = np.flatnonzero(is_used[is_scored])
            X = X[rows] if options.format == "libsvm" else X.take(rows)
        with scoring_rows(piece.row_numbers[is_used]):
            card.add(X, codes[is_used], weights[is_used])
        n_skipped += piece.n_rows - int(is_used.sum())
    results = card.results()
    if n_skipped:
        warn(f"{n_skipped:,} rows are skipped for missing values.", UserWarning)
    if OTHER in results["confusion"] and OTHER not in card.names:
        warn(
            f"Some labels, shown as {OTHER}, are none of the model's classes. They count against "
            "the accuracy, and are left out of the other measures.",
            UserWarning,
        )
    if options.json:
        print(json.dumps(results | {"skipped": n_skipped}, indent=2))
    else:
        print_results(results)
