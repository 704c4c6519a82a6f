"""cmlr fit: from a table to a model file."""

import math
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING, Any

from .._serving.atomic import replacing
from .options import add_table_options, check_not_an_input
from .text import describe_column, listed, print_pairs

if TYPE_CHECKING:
    from .training import Training

HELP = "fit a model to a table"
MOST_SCORES = 2**22  # at a time


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--target", required=True, metavar="COLUMN", help="the classes")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    parser.add_argument("--progress", action=BooleanOptionalAction, help="default: in a terminal")
    add_table_options(parser)

    add = parser.add_argument_group("columns (all but --weight can be repeated)").add_argument
    add("--weight", metavar="COLUMN", help="each row's weight")
    roles = {"drop": "leave out", "numeric": "read as numbers", "categorical": "read as categories"}
    for role, text in roles.items():
        add(f"--{role}", action="append", default=[], metavar="COLUMN", help=text)

    group = parser.add_argument_group("the model")
    add = group.add_mutually_exclusive_group().add_argument
    add("-C", "--C", type=float, default=1.0, help="the weight of the data against the penalty")
    add("--cv", type=int, nargs="?", const=5, metavar="FOLDS", help="choose C by cross-validation")
    add = group.add_argument
    add("--rule", choices=["best", "1se"], default="best", help="how --cv chooses")
    add("--l1-ratio", type=float, default=0.0, help="from 0, ridge, to 1, the lasso")
    add("--grouped", action="store_true", help="let a feature serve all classes or none")
    add("--class-weight", choices=["balanced"], help="give each class the same total weight")
    add("--no-intercept", dest="fit_intercept", action="store_false")
    add("--unseen", choices=["error", "ignore"], default="error", help="new levels in prediction")
    add("--tol", type=float, default=1e-6, help="the bound on the gap to the optimum")
    add("--max-iter", type=int, default=2000)
    add("--jobs", type=int, dest="n_jobs", metavar="N", help="threads; default: every core")


def run(options: Namespace) -> None:
    from .training import read_training

    check_not_an_input(options.output, options.table)
    with replacing(options.output) as draft:
        data = read_training(options)
        estimator = _estimator(options).fit(data.features, data.labels, data.weights)
        estimator.to_model().save(draft)
        quality = _quality(estimator, data)
    levels = estimator.categories_
    how = [
        (name, data.unused.get(name) or describe_column(levels.get(name))) for name in data.names
    ]
    print_pairs("Columns", how)
    print_pairs("Fit", _facts(estimator, data) + quality)


def _estimator(options: Namespace) -> Any:
    from sklearn.model_selection import StratifiedKFold

    from ..cv import SoftmaxRegressionCV
    from ..estimator import SoftmaxRegression

    names = "grouped", "class_weight", "fit_intercept", "unseen", "tol", "max_iter", "n_jobs"
    shared = {name: getattr(options, name) for name in names}
    shared["verbose"] = sys.stderr.isatty() if options.progress is None else options.progress
    if options.cv is None:
        return SoftmaxRegression(C=options.C, l1_ratio=options.l1_ratio, **shared)
    if options.cv < 2:
        raise ValueError(f"--cv needs 2 folds or more; got {options.cv}.")
    folds = StratifiedKFold(options.cv, shuffle=True, random_state=0)  # tables often come sorted
    return SoftmaxRegressionCV(cv=folds, l1_ratios=[options.l1_ratio], rule=options.rule, **shared)


def _facts(estimator: Any, data: "Training") -> list[tuple[str, str]]:
    skipped = f" ({data.n_skipped:,} skipped for missing values)" if data.n_skipped else ""
    is_used = estimator.coef_.any(axis=0)
    facts = [
        ("rows", f"{len(data.labels):,}{skipped}"),
        ("classes", f"{len(estimator.classes_):,}: {listed(estimator.classes_)}"),
        ("features used", f"{is_used.sum():,} of {len(is_used):,}"),
        ("converged", "yes" if estimator.converged_ else f"no: {estimator.stop_reason_}"),
        # The factor keeps the printed bound from being rounded down.
        ("gap", f"at most {1.05 * gap:.1e}" if (gap := estimator.gap_) < math.inf else "no bound"),
    ]
    if not hasattr(estimator, "C_"):
        return [*facts, ("C", f"{estimator.C:g}")]
    scores = estimator.scores_[0, estimator.Cs_[0] == estimator.C_]
    held_out = -scores[scores == scores].mean()
    chosen = f"{estimator.C_:.4g}, by cross-validation"
    return [*facts, ("C", chosen), ("held-out log-loss", f"{held_out:.4f}")]


def _quality(estimator: Any, data: "Training") -> list[tuple[str, str]]:
    import numpy as np

    codes = np.searchsorted(estimator.classes_, data.labels)
    losses, hits = np.empty((2, len(codes)))
    step = max(MOST_SCORES // len(estimator.classes_), 1)
    for first in range(0, len(codes), step):
        rows = slice(first, first + step)
        logs = estimator.predict_log_proba(data.features[rows])
        losses[rows] = -logs[np.arange(len(logs)), codes[rows]]
        hits[rows] = logs.argmax(axis=1) == codes[rows]
    return [
        ("training log-loss", f"{np.average(losses, weights=data.weights):.4f}"),
        ("training accuracy", f"{np.average(hits, weights=data.weights):.4f}"),
    ]
