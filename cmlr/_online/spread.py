"""The Hessian that online updates remember, in a form that merges and rescales without loss."""

from typing import NamedTuple

import numpy as np

from .._types import Array


class Spread(NamedTuple):
    """Each class's block of a Hessian, as the total, mean and scatter of rows weighted by v."""

    total: Array  # (n_vectors,), zero without an intercept
    mean: Array  # (n_columns, n_vectors)
    scatter: Array  # (n_vectors, n_columns, n_columns), or only its diagonals, in the mean's shape

    @classmethod
    def of(cls, first: Array, second: Array, n_columns: int) -> "Spread":
        """From the Hessian's moments, or its first moments and whole blocks.

        They have a row for the intercept only if it is fitted.
        """
        first, second = first.astype(np.float64), second.astype(np.float64)
        total = first[n_columns:].sum(axis=0)
        mean = first[:n_columns] / np.maximum(total, 1e-300) * (total > 0)
        if second.ndim == 2:
            return cls(total, mean, np.maximum(second[:n_columns] - total * mean**2, 0))
        return cls(total, mean, second[:, :n_columns, :n_columns] - _outer(mean, total))

    def scaled(self, factor: float) -> "Spread":
        return Spread(factor * self.total, self.mean, factor * self.scatter)

    def plus(self, other: "Spread") -> "Spread":
        """By the pairwise update of Chan, Golub and LeVeque (1979)."""
        total, apart = self.total + other.total, other.mean - self.mean
        share = other.total / np.maximum(total, 1e-300)
        if self.scatter.ndim == other.scatter.ndim == 2:
            scatter = self.scatter + other.scatter + self.total * share * apart**2
        else:
            scatter = (
                self._whole_scatter() + other._whole_scatter() + _outer(apart, self.total * share)
            )
        return Spread(total, self.mean + share * apart, scatter)

    def diagonal(self) -> "Spread":
        if self.scatter.ndim == 2:
            return self
        return self._replace(scatter=np.einsum("kjj->jk", self.scatter))

    def _whole_scatter(self) -> Array:
        if self.scatter.ndim == 3:
            return self.scatter
        return self.scatter.T[:, None] * np.eye(len(self.mean))


def _outer(columns: Array, weights: Array) -> Array:
    return columns.T[:, :, None] * (columns * weights).T[:, None, :]
