"""Values that put a model's feature function to work: among its knots, and of its words."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

import numpy as np

from .._serving.nodes import Kind, Node
from .._types import Array

INVERSES = np.exp, np.expm1, np.square, np.exp  # of the functions, by their codes
AWKWARD = "", "The  CAFÉ\tof\n a naïve_user, 42 x", "ΟΔΥΣΣΕΥΣ İstanbul 北京 straße ﬁn"


def example_rows(model: Any, n_rows: int, rng: np.random.Generator) -> dict[str, Array]:
    """Values for each column that has no levels."""
    texts: dict[int, list[str]] = defaultdict(list)
    numbers: dict[int, Array] = {}
    nodes = model._graph().in_order()
    # Later kinds know more of where a column's values lie.
    for kind in Kind.LINEAR, Kind.FUNCTION, Kind.PIECEWISE, Kind.TEXT:
        for node in (node for node in nodes if node.kind == kind):
            if kind == Kind.TEXT:
                words = ["word", "Other"] if node.integers[6] else node.words()
                texts[node.integers[0]] += [words[at] for at in rng.integers(len(words), size=200)]
            elif kind == Kind.LINEAR and not node.inputs[0].inputs:
                numbers |= _traced_back(node, rng.normal(size=n_rows))
            elif kind == Kind.FUNCTION:
                numbers |= _traced_back(node.inputs[0], rng.uniform(0.1, 5, n_rows))
            elif kind == Kind.PIECEWISE and node.integers[0]:
                numbers |= _traced_back(node.inputs[0], _among_breaks(node, n_rows, rng))
    found = {}
    for at, name in enumerate(model.columns):
        if at in texts:
            drawn = [" ".join(rng.choice(texts[at], 1 + row)) for row in range(n_rows)]
            found[name] = np.array([*AWKWARD, drawn[-1].upper(), *drawn][:n_rows], object)
        elif name not in model.categories:
            found[name] = numbers.get(at, rng.uniform(0.1, 5, n_rows))
    return found


def _among_breaks(node: Node, n_rows: int, rng: np.random.Generator) -> Array:
    breaks = node.reals[2 + node.width :][: node.integers[0] - 1]
    spans = np.array(list(pairwise(breaks)) or [breaks[0] + np.array([-1, 1])])
    return rng.uniform(*spans[rng.integers(len(spans), size=n_rows)].T)


def _traced_back(node: Node, values: Array) -> dict[int, Array]:
    """The raw values that give a node these, if it is a chain of functions of one number."""
    while node.inputs and node.width == 1:
        if node.kind == Kind.FUNCTION:
            values = INVERSES[node.integers[0]](values.clip(-300, 300))
        elif node.kind == Kind.SCALE:
            values = values / (node.reals[0] or 1)
        elif node.kind == Kind.LINEAR:
            starts = node.integers[: node.inputs[0].width + 2]
            slope, base = node.reals[: starts[1]].sum(), node.reals[starts[-2] :].sum()
            if not slope:
                return {}
            values = (values - base) / slope
        node = node.inputs[0]
    return {int(node.integers[0]): values} if node.kind == Kind.COLUMN else {}
