"""A parabola that stands in for the loss of rows that are gone."""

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
        """From the Hessian's moments, or its first moments and whole blocks."""
        first, second = first.astype(np.float64), second.astype(np.float64)
        total = first[n_columns:].sum(axis=0)
        mean = first[:n_columns] / np.maximum(total, 1e-300) * (total > 0)
        if second.ndim == 2:
            return cls(total, mean, np.maximum(second[:n_columns] - total * mean**2, 0))
        return cls(total, mean, second[:, :n_columns, :n_columns] - _outer(mean, total))

    def scaled(self, factor: float) -> "Spread":
        return Spread(factor * self.total, self.mean, factor * self.scatter)

    def plus(self, other: "Spread") -> "Spread":
        total, apart = self.total + other.total, other.mean - self.mean
        share = other.total / np.maximum(total, 1e-300)
        if self.scatter.ndim == other.scatter.ndim == 2:
            scatter = self.scatter + other.scatter + self.total * share * apart**2
        else:
            scatter = (
                self._whole_scatter() + other._whole_scatter() + _outer(apart, self.total * share)
            )
        return Spread(total, self.mean + share * apart, scatter)

    def times(self, move: Array) -> Array:
        d = len(self.mean)
        pull = self.total * (np.einsum("jk,jk->k", self.mean, move[:d]) + move[d:].sum(axis=0))
        out = np.empty_like(move)
        out[d:], out[:d] = pull, self.mean * pull
        is_whole = self.scatter.ndim == 3
        out[:d] += (
            np.einsum("kij,jk->ik", self.scatter, move[:d]) if is_whole else self.scatter * move[:d]
        )
        return out

    def moments(self, order: int) -> tuple[Array, Array]:
        first = self.total * self.mean
        squares = self.scatter if self.scatter.ndim == 2 else np.einsum("kjj->jk", self.scatter)
        second = squares + first * self.mean
        return np.vstack([first, self.total])[:order], np.vstack([second, self.total])[:order]

    def blocks(self, order: int) -> Array:
        d = len(self.mean)
        blocks = _outer(np.vstack([self.mean, np.ones_like(self.total)])[:order], self.total)
        blocks[:, :d, :d] += self._whole_scatter()
        return blocks

    def _whole_scatter(self) -> Array:
        return (
            self.scatter
            if self.scatter.ndim == 3
            else self.scatter.T[:, None] * np.eye(len(self.mean))
        )


def _outer(columns: Array, weights: Array) -> Array:
    return columns.T[:, :, None] * (columns * weights).T[:, None, :]


class Memory(NamedTuple):
    anchor: Array  # theta
    loss: float
    gradient: Array
    spread: Spread
    is_symmetric: bool  # if so, it is as blind as the loss to a shift that all classes share

    def at(self, theta: Array) -> tuple[float, Array]:
        move = self._centred(theta - self.anchor)
        bend = self._centred(self.spread.times(move))
        return self.loss + float(np.vdot(self.gradient + bend / 2, move)), self.gradient + bend

    def hessian(self, is_full: bool) -> Array:
        """A block per vector, or one matrix for all."""
        order, n_vectors = self.anchor.shape
        blocks = self.spread.blocks(order)
        if not is_full:
            return blocks
        centring = self._centred(np.eye(n_vectors))
        full = np.tensordot(centring[:, :, None] * centring[:, None], blocks, (0, 0))
        return full.transpose(0, 2, 1, 3).reshape(1, self.anchor.size, -1)

    def _centred(self, x: Array) -> Array:
        return x - x.mean(axis=1, keepdims=True) if self.is_symmetric else x
