"""cmlr fit: from a table to a model file."""

import math
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING, Any, cast

from ..._data.values import MISSING_WORDS, NUMBER
from ..._serving.atomic import replacing
from ..._types import Imputation
from ..report.text import describe_column, features_used, listed, print_pairs
from .options import add_table_options, check_not_an_input, settle_format

if TYPE_CHECKING:
    from ...model import Model
    from ..tables.training import Training

HELP = "fit a model to a table"
QUALITY = "log_loss", "accuracy"
PANDAS_MISSING = MISSING_WORDS - {"?"} | {"None"}  # what its reader turns into NaN


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--target", metavar="COLUMN", help="the classes; libsvm needs none")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    parser.add_argument("--progress", action=BooleanOptionalAction, help="default: in a terminal")
    add_table_options(parser)

    add = parser.add_argument_group("columns (all but --weight can be repeated)").add_argument
    add("--weight", metavar="COLUMN", help="each row's weight")
    roles = {"drop": "leave out", "numeric": "read as numbers", "categorical": "read as categories"}
    roles["text"] = "read as free text, and count its words and pairs of words"
    for role, text in roles.items():
        add(f"--{role}", action="append", default=[], metavar="COLUMN", help=text)

    group = parser.add_argument_group("the model")
    add = group.add_mutually_exclusive_group().add_argument
    add("-C", "--C", type=float, default=1.0, help="the weight of the data against the penalty")
    add("--cv", type=int, nargs="?", const=5, metavar="FOLDS", help="choose C by cross-validation")
    add = group.add_argument
    add("--rule", choices=["best", "1se"], help="how --cv chooses; default: best")
    add("--l1-ratio", type=float, default=0.0, help="from 0, ridge, to 1, the lasso")
    add("--formula", metavar="TERMS", help="the features, such as 'bs(age, df=4) + job * region'")
    add(
        "--whole-columns",
        action="store_true",
        help="let the lasso keep a column whole or not at all",
    )
    add("--grouped", action="store_true", help="let a feature serve all classes or none")
    add(
        "--standardize",
        action=BooleanOptionalAction,
        help="penalise numbers as if of unit variance; default: no, but --cv tries both ways",
    )
    add(
        "--missing",
        choices=["impute", "error"],
        help="default: impute, for a table with no --skip-missing",
    )
    add(
        "--holdout",
        type=float,
        metavar="SHARE",
        help="first judge a fit without this share of rows",
    )
    add("--class-weight", choices=["balanced"], help="give each class the same total weight")
    add("--no-intercept", dest="fit_intercept", action="store_false")
    add("--unseen", choices=["error", "ignore"], default="error", help="new levels in prediction")
    add("--tol", type=float, help="the bound on the gap to the optimum; default: 1e-6")
    add("--max-iter", type=int, default=2000)
    add("--jobs", type=int, dest="n_jobs", metavar="N", help="threads; default: every core")


def run(options: Namespace) -> None:
    from ..report.scorecard import print_results
    from ..tables.training import read_training

    _check(options)
    settle_format(options)
    is_complete = options.skip_missing or options.format == "libsvm"
    options.missing = options.missing or ("error" if is_complete else "impute")
    check_not_an_input(options.output, options.table)
    with replacing(options.output) as out:
        data = read_training(options)
        estimator = _estimator(options, data)
        held_out = options.holdout and _hold_out(estimator, data, options)
        model = _fit(estimator, data, options, options.unseen)
        out.write(model.to_bytes())
        trained = _scorecard(model, data)
    if data.roles:
        how = [(name, role or _describe(name, model, data)) for name, role in data.roles.items()]
        print_pairs("Columns", how)
    quality = [(f"training {key.replace('_', '-')}", f"{trained[key]:.4f}") for key in QUALITY]
    print_pairs("Fit", _facts(estimator, data) + quality)
    if held_out:
        print("A fit without the held-out rows, judged on them")
        print_results(held_out, "  held-out ")


def _check(options: Namespace) -> None:
    if options.holdout is not None and not 0 < options.holdout < 1:
        raise ValueError(f"--holdout must be a share between 0 and 1; got {options.holdout}.")
    if options.cv is not None and options.cv < 2:
        raise ValueError(f"--cv needs 2 folds or more; got {options.cv}.")
    if options.rule and options.cv is None:
        raise ValueError("--rule says how cross-validation chooses, so it needs --cv.")
    if (options.grouped or options.whole_columns) and not options.l1_ratio:
        name = "--grouped" if options.grouped else "--whole-columns"
        raise ValueError(f"{name} is a form of the lasso, so it needs --l1-ratio, such as 1.")
    if options.whole_columns and options.text:
        raise ValueError(
            "--whole-columns cannot go with --text, because the lasso keeps or drops each word "
            "of a text by itself. Leave out one of the two options."
        )


def _fit(estimator: Any, data: "Training", options: Namespace, unseen: str) -> "Model":
    model = estimator.fit(data.features, data.labels, data.weights).to_model()
    is_plain = options.missing == "impute" and estimator.feature_map is None
    imputation = _with_missing_as_na(model) if is_plain else model.imputation
    # Other scorers know a code such as -99,9 only as a number.
    dotted = [text.replace(",", ".") for text in options.na if data.conventions.decimal == ","]
    missing_values = [*options.na, *filter(NUMBER.fullmatch, dotted)]
    return model._replace(
        unseen=unseen,
        imputation=imputation,
        missing_values=missing_values,
        reading=data.conventions.to_bytes(),
    )


def _with_missing_as_na(model: "Model") -> Imputation:
    """A level such as NA reaches Python as NaN, if pandas reads the file. Both score alike."""
    import numpy as np

    imputation, first = cast(Imputation, model.imputation), 0
    coefs = dict(zip(imputation["features"].tolist(), imputation["coef"].T, strict=True))
    for name in model.columns or ():
        levels = model.categories.get(name, [""])
        if len(found := [at for at, level in enumerate(levels) if level in PANDAS_MISSING]) == 1:
            coefs.setdefault(first, model.coef[:, first + found[0]])
        first += len(levels)
    features = sorted(coefs)
    coef = np.array([coefs[feature] for feature in features]).reshape(-1, len(model.classes)).T
    shares = np.zeros(len(features))
    shares[np.searchsorted(features, imputation["features"])] = imputation["shares"]
    return imputation | {"features": np.array(features), "coef": coef, "shares": shares}


def _hold_out(estimator: Any, data: "Training", options: Namespace) -> dict[str, Any]:
    """Each class gives its share of rows, and keeps at least one."""
    import numpy as np

    _, codes, counts = np.unique(data.labels, return_inverse=True, return_counts=True)
    order = np.lexsort([np.random.default_rng(0).random(len(codes)), codes])
    ranks = np.arange(len(codes)) - np.repeat(counts.cumsum() - counts, counts)
    is_held = np.empty(len(codes), bool)
    is_held[order] = ranks < np.minimum((options.holdout * counts).round(), counts - 1).repeat(
        counts
    )
    if not is_held.any():
        raise ValueError(f"--holdout {options.holdout:g} holds out no row. Give a larger share.")
    model = _fit(estimator, data.take(np.flatnonzero(~is_held)), options, unseen="ignore")
    return _scorecard(model, data.take(np.flatnonzero(is_held)))


def _scorecard(model: "Model", data: "Training") -> dict[str, Any]:
    from ..._data.labels import codes_among
    from ..report.scorecard import Scorecard

    card = Scorecard(model)
    card.add(data.features, codes_among(model.classes, data.labels), data.weights)
    return card.results()


def _describe(name: str, model: "Model", data: "Training") -> str:
    missing = f" ({data.n_missing[name]:,} missing, imputed)" if name in data.n_missing else ""
    return describe_column(model, name) + missing


def _estimator(options: Namespace, data: "Training") -> Any:
    from ..._feature_maps import as_feature_map
    from ...cv import SoftmaxRegressionCV
    from ...estimator import SoftmaxRegression

    names = "missing", "class_weight", "fit_intercept", "tol", "max_iter", "n_jobs"
    shared = {name: getattr(options, name) for name in names}
    shared["standardize"] = "auto" if options.standardize is None else options.standardize
    shared["grouped"] = "columns" if options.whole_columns else options.grouped
    # A map is learned from all the rows, so that none that is held out lies beyond its knots.
    if data.texts:
        from ..tables.features import WithTexts

        standardises = options.standardize or (options.standardize is None and bool(options.cv))
        shared["standardize"] = False
        shared["feature_map"] = WithTexts.learn(
            data.features, list(data.texts), options.formula, options.unseen, standardises
        )
    else:
        shared["feature_map"] = as_feature_map(options.formula, data.features, options.unseen)
    shared["verbose"] = sys.stderr.isatty() if options.progress is None else options.progress
    if options.cv is None:
        return SoftmaxRegression(C=options.C, l1_ratio=options.l1_ratio, **shared)
    rule = options.rule or "best"
    return SoftmaxRegressionCV(cv=options.cv, l1_ratios=[options.l1_ratio], rule=rule, **shared)


def _facts(estimator: Any, data: "Training") -> list[tuple[str, str]]:
    skipped = f" ({data.n_skipped:,} skipped for missing values)" if data.n_skipped else ""
    facts = [
        ("rows", f"{len(data.labels):,}{skipped}"),
        ("classes", f"{len(estimator.classes_):,}: {listed(estimator.classes_)}"),
        ("features used", features_used(estimator.coef_, getattr(estimator, "imputation_", None))),
        ("converged", "yes" if estimator.converged_ else f"no: {estimator.stop_reason_}"),
        # The factor keeps the printed bound from being rounded down.
        ("gap", f"at most {1.05 * gap:.1e}" if (gap := estimator.gap_) < math.inf else "no bound"),
    ]
    if not hasattr(estimator, "C_"):
        return [*facts, ("C", f"{estimator.C:g}")]
    from ..._selection.curve import mean_and_error

    means = mean_and_error(estimator.scores_, estimator.fold_weights_)[0]
    held_out = -means[estimator.Cs_ == estimator.C_][0]
    chosen = f"{estimator.C_:.4g}, by cross-validation"
    facts.append(("C", chosen))
    if not data.texts:
        facts.append(("standardised", "yes" if estimator.standardize_ else "no"))
    return [*facts, ("cross-validated log-loss", f"{held_out:.4f}")]
