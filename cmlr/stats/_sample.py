"""The numbers of an analysis, in a basis that ill-conditioned columns cannot spoil."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .._serving import scorer
from .._types import Array

ALIASED = 1e-11  # a column with less of its own than this share is a sum of the ones before
NOISE = 1e-12  # rounding leaves less than this of the zeros that a test for separation needs
CHUNK = 2**20  # numbers


class Sample(NamedTuple):
    """The design is `rows @ triangle`, where the columns of `rows` are orthonormal on average.

    Coefficients are (n_classes, n_columns) in that basis, with zeros for the reference class.
    """

    rows: Array
    triangle: Array
    inverse: Array  # of the triangle
    codes: Array
    weight: Array
    offset: Array | None
    n_classes: int
    reference: int

    @property
    def n_obs(self) -> float:
        return float(self.weight.sum())

    @property
    def is_fitted(self) -> Array:
        """Which classes have coefficients."""
        return np.arange(self.n_classes) != self.reference

    def in_basis(self, design: Array) -> Array:
        return design @ self.inverse

    def to_design(self, coef: Array) -> Array:
        return coef @ self.inverse.T

    def counts(self) -> Array:
        return (self.codes[:, None] == np.arange(self.n_classes)) * self.weight[:, None]


def probabilities(rows: Array, coef: Array, offset: Array | None, log: bool = False) -> Array:
    kind, n_classes = scorer.LOG_PROBA if log else scorer.PROBA, len(coef)
    return scorer.score(kind, coef, np.zeros(n_classes), n_classes, rows, offset)


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    step = max(CHUNK // width, 1)
    return (slice(first, first + step) for first in range(0, n_rows, step))


def orthonormalised(design: Array, weight: Array, names: Sequence[str]) -> tuple[Array, ...]:
    """A sample's rows, which overwrite `design`, its triangle and the inverse.

    Aliased columns are refused.
    """
    n_columns, root = design.shape[1], np.sqrt(weight / weight.sum())[:, None]
    triangle = np.zeros((n_columns, n_columns))
    # Narrow pieces fit the cache. Wide ones need many rows, or the triangle would cost the most.
    pieces = list(chunks(len(design), min(32 * n_columns, CHUNK // (4 * n_columns))))
    for rows in pieces:
        triangle = _triangle_of(np.vstack([triangle, design[rows] * root[rows]]))
    if faults := _aliases(triangle, names):
        raise ValueError(
            f"The fit is not unique, because some columns are aliased: {'; '.join(faults)}. "
            "Drop a term, or merge levels."
        )
    inverse = linalg.solve_triangular(triangle, np.eye(n_columns))
    for rows in pieces:
        design[rows] = clean_product(design[rows], inverse)
    return design, triangle, inverse


def clean_product(rows: Array, basis: Array) -> Array:
    product = rows @ basis
    product[np.abs(product) < NOISE] = 0
    return product


def _triangle_of(matrix: Array) -> Array:
    return linalg.qr(matrix, mode="r", check_finite=False)[0][: matrix.shape[1]]


def _aliases(triangle: Array, names: Sequence[str], most: int = 10) -> list[str]:
    faults, kept = list[str](), list(names)
    while len(faults) < most:
        sizes = np.abs(triangle).max(axis=0)
        is_aliased = np.abs(triangle.diagonal()) <= ALIASED * sizes
        if not is_aliased.any():
            return faults
        at = int(is_aliased.argmax())
        parts = np.linalg.solve(triangle[:at, :at], triangle[:at, at]) * sizes[:at]
        others = [kept[j] for j in np.flatnonzero(np.abs(parts) > 1e-7 * sizes[at])]
        cause = f"follows from {', '.join(others)}" if others else "is zero in every row"
        faults.append(f"{kept.pop(at)} {cause}")
        triangle = _triangle_of(np.delete(triangle, at, axis=1))
    return [*faults, "and maybe more"]
