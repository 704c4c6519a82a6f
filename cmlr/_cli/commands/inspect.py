"""cmlr inspect: what a model file holds."""

from argparse import ArgumentParser, Namespace

import numpy as np

from ..._serving.effects import Effects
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
    classes, effects = model.classes.tolist(), model._effects()
    facts = [
        ("classes", f"{len(classes):,}: {listed(classes)}"),
        ("features used", features_used(effects.coef, None)),
        ("precision", model._precision),
        ("unseen levels", model.unseen),
        ("missing values", "error" if model.imputation is None else "impute"),
    ]
    facts += [("counted as missing", listed(model.missing_values))] * bool(model.missing_values)
    print_pairs("Model", facts)
    if model.columns:
        _print_columns(model, model.columns, effects)
    is_binary = len(classes) == 2
    intercepts = np.diff(model.intercept) if is_binary else model.intercept
    for label, coef, intercept in zip(effects.classes, effects.coef, intercepts, strict=True):
        against = f" against {for_terminal(classes[0])}" if is_binary else ""
        title = f"Class {for_terminal(label)}{against}: the largest effects"
        print_grid(title, _strongest(effects, coef, intercept, is_binary, options.top))


def _strongest(
    effects: Effects, coef: Array, intercept: float, has_odds: bool, count: int
) -> list[list[str]]:
    """An unknown deviation counts as an indicator's greatest, a half."""
    sizes = np.abs(coef) * np.nan_to_num(effects.deviation, nan=0.5)
    ranked = [j for j in np.argsort(-sizes, kind="stable")[:count] if coef[j]]
    values = np.append(coef[ranked], intercept)
    table = {
        "": [*effects.features[ranked], "(intercept)"],
        "per unit": [f"{value:+.4g}" for value in values],
    }
    if has_odds:
        with np.errstate(over="ignore"):
            table["odds ratio"] = [*(f"{ratio:.4g}" for ratio in np.exp(values[:-1])), ""]
    if not np.isnan(effects.deviation).all():
        scaled = (coef * effects.deviation)[ranked]
        shown = ["" if np.isnan(value) else f"{value:+.3f}" for value in scaled]
        table["per standard deviation"] = [*shown, ""]
    return [list(table), *map(list, zip(*table.values(), strict=True))]


def _print_columns(model: Model, columns: tuple[str, ...], effects: Effects) -> None:
    used = set(model.used_columns or ())

    def described(name: str) -> str:
        return describe_column(model, name) + " (not used)" * (name not in used)

    if model.moments is None or model._about.terms:  # a term's features are correlated
        return print_pairs("Columns", [(name, described(name)) for name in columns])
    sizes = _column_effects(effects)
    ranked = np.argsort(-sizes, kind="stable")[:MOST_COLUMNS]
    pairs = [(columns[at], f"{sizes[at]:7.3f}  {described(columns[at])}") for at in ranked]
    if len(columns) > MOST_COLUMNS:
        pairs.append(("...", f"and {len(columns) - MOST_COLUMNS:,} more"))
    print_pairs("Columns, by the standard deviation that they give a class's score", pairs)


def _column_effects(effects: Effects) -> Array:
    """The greatest among the classes. A column's levels and its indicator exclude each other, and
    a number that is filled with its mean is uncorrelated with its indicator."""
    firsts = np.flatnonzero(np.append(True, effects.columns[1:] != effects.columns[:-1]))
    share, variances = np.nan_to_num(effects.share), np.zeros(len(firsts))
    square = np.where(effects.share == 0, effects.deviation**2, share)
    for coef in effects.coef:
        squares, means = np.add.reduceat([square * coef**2, share * coef], firsts, axis=1)
        variances = np.maximum(variances, squares - means**2)
    return np.sqrt(variances)
