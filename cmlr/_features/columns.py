"""The columns between two steps, in terms of the raw ones.

They are lines for as long as that is possible. After that they are a linear map of some nodes. The
map becomes a node only if a later step is not linear: otherwise it folds into the coefficients.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._serving.nodes import Kind, Node
from .._types import Array
from .lines import Lines, Source

FUNCTIONS = "log", "log1p", "sqrt", "sublinear"  # by their codes in the file
NORMS = "max", "l1", "l2"


class UncarriedError(Exception):
    """Says why a step or a term cannot become part of a `Model`. Whoever catches it names that."""


@dataclass(eq=False, repr=False)
class Reading(Node):
    """A node that reads a raw column: its text, or some lines. Its place in the model and its
    levels are known only at the end."""

    source: Source = None  # type: ignore[assignment]
    lines: Sequence[Any] = ()


class Mapped(NamedTuple):
    """matrix @ (the parts, end to end) + offset"""

    parts: list[Node]
    matrix: Any
    offset: Array

    @classmethod
    def of(cls, *parts: Node) -> "Mapped":
        width = sum(part.width for part in parts)
        return cls(list(parts), sparse.eye_array(width, format="csr"), np.zeros(width))

    @property
    def is_identity(self) -> bool:
        return self._is_diagonal() and bool((self.matrix.data == 1).all())

    def pruned(self) -> "Mapped":
        """Without the parts that no column needs, but with at least one."""
        widths = np.array([part.width for part in self.parts])
        is_needed = np.zeros(len(widths), bool)
        is_needed[widths.cumsum().searchsorted(self.matrix.indices, "right")] = True
        is_needed[0] |= not is_needed.any()
        if is_needed.all():
            return self
        parts = [self.parts[at] for at in np.flatnonzero(is_needed)]
        return Mapped(parts, self.matrix[:, np.flatnonzero(is_needed.repeat(widths))], self.offset)

    def stacked(self) -> Node:
        width = self.matrix.shape[1]
        return Node(Kind.STACK, width, self.parts) if len(self.parts) > 1 else self.parts[0]

    def as_node(self) -> Node:
        own = self.pruned()
        stack, width = own.stacked(), len(own.offset)
        if own.is_identity:
            return stack
        if own._is_diagonal():
            return Node(Kind.SCALE, width, [stack], reals=own.matrix.data)
        by_input = sparse.vstack([own.matrix.T, own.offset[None]], format="csr")
        names = [f"x{j}" for j in range(width)]
        if (np.diff(own.matrix.indptr) == 1).all():  # each column has one source
            names = np.array(names_of(stack), object)[own.matrix.indices].tolist()
        integers = np.append(by_input.indptr, by_input.indices)
        return Node(Kind.LINEAR, width, [stack], integers, by_input.data, names=names)

    def _is_diagonal(self) -> bool:
        n, matrix = len(self.offset), self.matrix
        is_square = matrix.shape == (n, n) and matrix.nnz == n and not self.offset.any()
        return is_square and all(
            (a[:n] == np.arange(n)).all() for a in (matrix.indptr, matrix.indices)
        )


Columns = Lines | Mapped


def as_mapped(x: Columns) -> Mapped:
    if isinstance(x, Mapped):
        return x
    runs = [(source, list(run)) for source, run in groupby(x, lambda line: line.source)]
    return Mapped.of(
        *(
            Reading(Kind.LINEAR, len(run), names=[x.name for x in run], source=source, lines=run)
            for source, run in runs
        )
    )


def as_node(x: Columns) -> Node:
    return as_mapped(x).as_node()


def count_of(x: Columns) -> int:
    return len(x.offset if isinstance(x, Mapped) else x)


def names_of(node: Node) -> list[str]:
    return [name for part in node.parts() for name in part.names or part.words()]


def selected(x: Columns, positions: Any) -> Columns:
    if isinstance(x, Mapped):
        return Mapped(x.parts, x.matrix[np.asarray(positions, np.intp)], x.offset[positions])
    return [x[at] for at in positions]


def each_of(x: Columns) -> list[Node]:
    return [as_node(selected(x, [at])) for at in range(count_of(x))]


def joined(pieces: Sequence[Columns]) -> Columns:
    if not any(isinstance(piece, Mapped) for piece in pieces):
        return [line for piece in pieces for line in piece]  # type: ignore[misc]
    parts, matrices, offsets = zip(*(as_mapped(x) for x in pieces if count_of(x)), strict=True)
    matrix = sparse.csr_array(sparse.block_diag(matrices, format="csr"))
    return Mapped([part for some in parts for part in some], matrix, np.concatenate(offsets))


def scaled(x: Columns, factor: Any, plus: Any = 0) -> Columns:
    factors, addends = (np.broadcast_to(each, count_of(x)).astype(float) for each in (factor, plus))
    if isinstance(x, Mapped):
        return mixed(x, sparse.diags_array(factors), addends)
    return [
        line.times(a, b) for line, a, b in zip(x, factors.tolist(), addends.tolist(), strict=True)
    ]


def mixed(x: Columns, matrix: Any, plus: Any = 0) -> Mapped:
    """matrix @ x + plus"""
    x, matrix = as_mapped(x), sparse.csr_array(matrix, dtype=np.float64)
    return Mapped(x.parts, matrix @ x.matrix, matrix @ x.offset + plus)


def applied(function: str, x: Columns) -> Mapped:
    """To each column. Every raw one gets a node of its own, so that an error can name it."""
    whole, code = as_mapped(x), FUNCTIONS.index(function)
    nodes = []
    for node in whole.parts if whole.is_identity else [whole.as_node()]:
        is_named = function != "sublinear"
        names = [f"{function}({name})" for name in names_of(node)] if is_named else None
        nodes.append(Node(Kind.FUNCTION, node.width, [node], [code], names=names))
    return Mapped.of(*nodes)


def normalised(norm: str | None, x: Columns) -> Columns:
    return Mapped.of(Node(Kind.NORM, count_of(x), [as_node(x)], [NORMS.index(norm)])) if norm else x


def product(factors: Sequence[Node]) -> Node:
    """Of every choice of one column from each. That of the first changes fastest."""

    def of_two(a: Node, b: Node) -> Node:
        node = Node(Kind.PRODUCT, a.width * b.width, [a, b])
        firsts = names_of(a)
        node.names = [f"{first}:{second}" for second in names_of(b) for first in firsts]
        return node

    return reduce(of_two, factors)
