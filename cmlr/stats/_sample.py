"""The numbers of an analysis, in a basis that ill-conditioned columns cannot spoil."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .._types import Array
from ..equations import softmax

ALIASED = 1e-11  # a column with less of its own than this share is a sum of the ones before
NOISE = 1e-12  # rounding leaves less than this of the zeros that a test for separation needs
CHUNK = 2**20  # numbers


class Sample(NamedTuple):
    """The design is `rows @ triangle`, where the columns of `rows` are orthonormal on average.

    Coefficients are (n_classes, n_columns) in that basis, with zeros for the reference class.
    """

    rows: Array
    triangle: Array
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
        return in_basis(design, self.triangle)

    def to_design(self, coef: Array) -> Array:
        return linalg.solve_triangular(self.triangle, coef.T).T

    def counts(self) -> Array:
        return (self.codes[:, None] == np.arange(self.n_classes)) * self.weight[:, None]


def probabilities(rows: Array, coef: Array, offset: Array | None) -> Array:
    scores = rows @ coef.T
    return softmax(scores if offset is None else scores + offset)


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    step = max(CHUNK // width, 1)
    return (slice(first, first + step) for first in range(0, n_rows, step))


def in_basis(design: Array, triangle: Array) -> Array:
    return linalg.solve_triangular(triangle, design.T, trans="T", check_finite=False).T


def orthonormalised(design: Array, weight: Array, names: Sequence[str]) -> tuple[Array, Array]:
    """Rows and a triangle whose product is the design. Aliased columns are refused."""
    n_columns, root = design.shape[1], np.sqrt(weight / weight.sum())[:, None]
    triangle = np.zeros((n_columns, n_columns))
    for rows in chunks(len(design), min(16 * n_columns, CHUNK // (4 * n_columns))):
        triangle = _triangle_of(np.vstack([triangle, design[rows] * root[rows]]))
    if faults := _aliases(triangle, names):
        raise ValueError(
            f"The fit is not unique, because some columns are aliased: {'; '.join(faults)}. "
            "Drop a term, or merge levels."
        )
    return without_noise(in_basis(design, triangle)), triangle


def without_noise(rows: Array) -> Array:
    return np.where(np.abs(rows) < NOISE, 0, rows)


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
