"""What a formula would not mean as its writer expects, mostly because R reads it in another way."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS
from formulaic.utils.code import sanitize_variable_names
from formulaic.utils.stateful_transforms import stateful_eval
from scipy.special import exp10

# formulaic lacks the first two, and its own exp10 is the tenth power.
FUNCTIONS = {"sqrt": np.sqrt, "log1p": np.log1p, "exp10": exp10}

# What a user of R may write, and what to write here.
_FROM_R = {
    r"\b(as\.)?factor\(": "For R's factor(x), write C(x).",
    r"\bns\(": "For R's ns(x, df=3), write cr(x, df=3, constraints='center').",
    r"\brelevel\(": "For R's relevel(x, 'a'), write C(x, contr.treatment('a')).",
}


def check_is_not_r(tokens: list[Any], caller: Mapping[str, Any]) -> None:
    """Some of R's spellings would fail obscurely here, and a power would silently mean no power."""
    for before, token in pairwise(tokens):
        if token.token in ("^", "**") and before.kind.value in ("name", "python") and before != ".":
            raise ValueError(
                f"In a formula, {token.token} crosses terms, so it leaves {before} as it is. For a "
                f"power, write I({before}**2)."
            )
    for token in (token for token in tokens if token.kind.value == "python"):
        code = re.sub(r"""([`'"]).*?\1""", "x", token.token)
        if re.search(r"\^\s*[-\d.]", code):
            raise ValueError(
                f"In {token}, Python reads ^ as an exclusive or. For a power, write **."
            )
        for pattern, hint in _FROM_R.items():
            if (found := re.search(pattern, code)) and found[0][:-1] not in caller:
                raise ValueError(f"The formula has no function {found[0][:-1]}. {hint}")


def check_adds_no_booleans(expr: str, frame: pd.DataFrame, scope: dict[str, Any]) -> None:
    """R counts with booleans, but to pandas their sum is an "or", and a minus is a "not"."""
    values = dict(TRANSFORMS) | scope | dict(frame.items())

    def is_boolean(operand: ast.expr) -> bool:
        with suppress(Exception), np.errstate(all="ignore"):  # the whole factor reports any fault
            return stateful_eval(ast.unparse(operand), values, None, None, None).dtype.kind == "b"
        return False

    for node in ast.walk(ast.parse(sanitize_variable_names(expr, values, {}))):
        match node:
            case ast.BinOp(left, ast.Add() | ast.Sub(), right):
                operands = [right, left]
            case ast.UnaryOp(ast.USub(), operand):
                operands = [operand]
            case _:
                continue
        if all(map(is_boolean, operands)):
            raise ValueError(
                f"In {expr}, Python would not take the booleans for 0 and 1. To count with them, "
                "multiply the first by 1, as in I(1 * a + b). For 'or', write a | b."
            )
