"""cmlr inspect: what a model file holds."""

from argparse import ArgumentParser, Namespace

import numpy as np

from ..model import load
from .text import describe_column, for_terminal, listed, print_pairs

HELP = "show a model's classes, columns and strongest coefficients"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a model file")
    parser.add_argument("--top", type=int, default=5, metavar="N", help="coefficients per class")


def run(options: Namespace) -> None:
    if options.top < 0:
        raise ValueError(f"--top must not be negative; got {options.top}.")
    model = load(options.model)
    classes, names, is_used = model.classes.tolist(), model.feature_names, model.coef.any(axis=0)
    facts = [
        ("classes", f"{len(classes):,}: {listed(classes)}"),
        ("features used", f"{is_used.sum():,} of {is_used.size:,}"),
        ("precision", str(model.coef.dtype)),
        ("unseen levels", model.unseen),
    ]
    print_pairs("Model", facts)
    if model.columns:
        kinds = [(name, describe_column(model.categories.get(name))) for name in model.columns]
        print_pairs("Columns", kinds)
    for label, coef, intercept in zip(classes, model.coef, model.intercept, strict=True):
        strongest = np.argsort(-np.abs(coef), kind="stable")[: options.top]
        pairs = [(names[j] if names else f"x{j}", f"{coef[j]:+.4g}") for j in strongest if coef[j]]
        title = f"Class {for_terminal(label)}: the largest coefficients, per unit of the feature"
        print_pairs(title, [*pairs, ("(intercept)", f"{intercept:+.4g}")])
