"""Piecewise polynomials: splines, bins and powers.

Each piece is found by asking the library's own function at as many points as it has coefficients.
So every basis, and every way to go on past the knots, needs no formula here.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from .._serving.nodes import Kind, Node
from .._types import Array
from .columns import Reading, UncarriedError, names_of

MOST_DEGREE = 12  # beyond it, a polynomial's coefficients lose too many digits
ROUNDING = 1e-11  # of a piece's values; a smaller coefficient would grow without end outside it


def piecewise(
    x: Node, function: Callable[[Array], Any], breaks: Any, degree: int, label: str,
    if_missing: Any = np.nan, is_periodic: bool = False,
) -> Node:  # fmt: skip
    """`function` makes a row of each number, or raises ValueError outside its domain. A break
    belongs to the piece after it, but the last is a piece by itself, as it may belong to either."""
    if degree > MOST_DEGREE:
        raise UncarriedError(f"its degree is {degree}, and the limit is {MOST_DEGREE}")
    if not (degree or _is_exact(x)):
        raise UncarriedError(
            "it cuts a computed number into bins, so rounding could put a value in the wrong "
            "bin. Apply it to the raw column instead"
        )
    knots = np.unique(np.asarray(breaks, np.float64))
    reach, last = np.ptp(knots) or max(abs(knots[0]), 1), knots[-1]
    spans = [(knots[0] - reach, knots[0]), *pairwise(knots), (last, last), (last, last + reach)]
    pieces = [_piece(function, *span, degree) for span in spans]
    width = next(len(coef) for coef in pieces if coef is not None)
    reals: list[Any] = [[knots[0], np.ptp(knots) * is_periodic], np.broadcast_to(if_missing, width)]
    # The fit's extreme values must stay within the outer knots, however they are rounded here.
    slack = 0 if _is_exact(x) else ROUNDING * np.abs(knots).max()
    reals += [[knots[0] - slack], knots[1:], [np.nextafter(last + slack, np.inf)]]
    for (low, high), coef in zip(spans, pieces, strict=True):
        centre, scale = low / 2 + high / 2, 2 / (high - low) if high > low else 0
        refused = np.zeros(width * (degree + 1))
        reals += [[np.nan, 0], refused] if coef is None else [[centre, scale], coef.ravel()]
    name = label.format(*names_of(x))
    names = [f"{name}[{k}]" for k in range(width)] if width > 1 else [name]
    integers = len(knots) + 1, degree
    return Node(Kind.PIECEWISE, width, [x], integers, np.concatenate(reals), names=names)


def _is_exact(x: Node) -> bool:
    """Whether it is a raw number or an indicator, and so has the very bits that the fit saw."""
    return isinstance(x, Reading) and all(not n.base and n.slope in (0, 1) for n in x.lines)


def _piece(function: Callable[[Array], Any], low: float, high: float, degree: int) -> Array | None:
    """Each column's coefficients, highest first, in a variable that runs from -1 to 1."""
    centre, half = low / 2 + high / 2, high / 2 - low / 2
    points = centre + half * np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))
    points = np.unique(points.clip(low, max(np.nextafter(high, low), low)))
    try:
        values = np.asarray(function(points), np.float64).reshape(len(points), -1)
    except ValueError:
        return None
    if not np.isfinite(values).all():
        return None
    coef = np.zeros((degree + 1, values.shape[1]))
    coef[-len(points) :] = np.linalg.solve(np.vander((points - centre) / (half or 1)), values)
    return np.where(np.abs(coef) > ROUNDING * np.abs(values).max(axis=0), coef, 0).T


def power(x: Node, degree: int) -> Node:
    """Written down, since a fit to values near one would lose the digits of those near zero."""
    if degree > MOST_DEGREE:
        raise UncarriedError(f"its degree is {degree}, and the limit is {MOST_DEGREE}")
    reals, names = [0, 0, np.nan, 0, 1, 1, *[0] * degree], [f"{names_of(x)[0]}^{degree}"]
    return Node(Kind.PIECEWISE, 1, [x], [0, degree], reals, names=names)


def if_missing(x: Node, fill: float, is_indicator: bool) -> Node:
    """The fill for a missing number. Any other stays as it is, or for an indicator becomes zero."""
    names = [names_of(x)[0] + " is missing" * is_indicator]
    return Node(
        Kind.PIECEWISE, 1, [x], [0, 1], [0, 0, fill, 0, 1, not is_indicator, 0], names=names
    )
