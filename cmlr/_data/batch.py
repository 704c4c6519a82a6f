"""Rows with all that the likelihood needs of them."""

from typing import NamedTuple

import numpy as np

from .._types import Array
from .design import Design


class Batch(NamedTuple):
    design: Design
    target: Array  # int32 class codes (n,), or float64 shares (n, K) whose rows sum to one
    weight: Array  # float64 (n,)
    offset: Array | None = None  # float64 (n, K), added to the scores

    @property
    def n_rows(self) -> int:
        return len(self.weight)

    def take(self, rows: slice | Array) -> "Batch":
        offset = None if self.offset is None else self.offset[rows]
        return Batch(self.design.take(rows), self.target[rows], self.weight[rows], offset)

    def without_weightless_rows(self) -> "Batch":
        return self if self.weight.all() else self.take(np.flatnonzero(self.weight))

    def class_totals(self, n_classes: int) -> Array:
        if self.target.ndim == 1:
            return np.bincount(self.target, self.weight, n_classes)
        return np.einsum("i,ik->k", self.weight, self.target)

    def shares(self, n_classes: int) -> Array:
        """The targets as a matrix."""
        if self.target.ndim == 1:
            return (self.target[:, None] == np.arange(n_classes)).astype(np.float64)
        return self.target
