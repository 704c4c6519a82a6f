"""cmlr inspect: what a model file holds."""

from argparse import ArgumentParser, Namespace

import numpy as np

from ..._types import Array
from ...model import Model, load
from ..report.text import (
    describe_column,
    features_used,
    for_terminal,
    listed,
    print_grid,
    print_pairs,
)

HELP = "show a model's classes, its columns by their effect, and its strongest coefficients"
MOST_COLUMNS = 1000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a model file")
    parser.add_argument("--top", type=int, default=5, metavar="N", help="coefficients per class")


def run(options: Namespace) -> None:
    if options.top < 0:
        raise ValueError(f"--top must not be negative; got {options.top}.")
    model = load(options.model)
    classes = model.classes.tolist()
    facts = [
        ("classes", f"{len(classes):,}: {listed(classes)}"),
        ("features used", features_used(model.coef, model.imputation)),
        ("precision", str(model.coef.dtype)),
        ("unseen levels", model.unseen),
        ("missing values", "error" if model.imputation is None else "impute"),
    ]
    facts += [("counted as missing", listed(model.missing_values))] * bool(model.missing_values)
    print_pairs("Model", facts)
    if model.columns:
        _print_columns(model, model.columns)
    names = model.feature_names
    spread = 1 if model.moments is None else model.moments[1]
    for label, coef, intercept in zip(classes, model.coef, model.intercept, strict=True):
        title, effect = f"Class {for_terminal(label)}: the largest", coef * spread
        strongest = [
            j for j in np.argsort(-np.abs(effect), kind="stable")[: options.top] if coef[j]
        ]
        lines = [[names[j] if names else f"x{j}", f"{coef[j]:+.4g}"] for j in strongest]
        if model.moments is None:
            title += " coefficients, per unit of the feature"
        else:
            title += " effects, per unit and per standard deviation"
            lines = [[*line, f"{effect[j]:+.3f}"] for line, j in zip(lines, strongest, strict=True)]
        print_grid(title, [*lines, ["(intercept)", f"{intercept:+.4g}"]])


def _print_columns(model: Model, columns: tuple[str, ...]) -> None:
    def described(name: str) -> str:
        return describe_column(model.categories.get(name))

    if model.moments is None:
        return print_pairs("Columns", [(name, described(name)) for name in columns])
    effects = _column_effects(model, columns, model.moments)
    ranked = np.argsort(-effects, kind="stable")[:MOST_COLUMNS]
    pairs = [(columns[at], f"{effects[at]:7.3f}  {described(columns[at])}") for at in ranked]
    if len(columns) > MOST_COLUMNS:
        pairs.append(("...", f"and {len(columns) - MOST_COLUMNS:,} more"))
    print_pairs("Columns, by the standard deviation that they give a class's score", pairs)


def _column_effects(model: Model, columns: tuple[str, ...], moments: Array) -> Array:
    """The greatest among the classes. A level's mean is its share of the rows."""
    counts = np.array([len(model.categories.get(name, ())) for name in columns])
    firsts, (mean, deviation) = counts.clip(1).cumsum() - counts.clip(1), moments
    share, effects = mean * np.repeat(counts > 0, counts.clip(1)), np.zeros(len(columns))
    for coef in model.coef:
        squares, means = (np.add.reduceat(share * coef * power, firsts) for power in (coef, 1))
        of_levels = np.sqrt((squares - means**2).clip(0))
        effects = np.maximum(effects, np.where(counts, of_levels, abs(coef * deviation)[firsts]))
    return effects
