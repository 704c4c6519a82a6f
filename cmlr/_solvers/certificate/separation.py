"""Separation: a direction of unpenalised coefficients that raises some margins and lowers none.

A margin is the score of a row's own class less that of another. Along such a direction the
objective falls for ever (Albert and Anderson, 1984). Whether there is one is a linear program, but
most of it is settled already: a separating direction cannot change the margin of any class that
keeps some probability at the certificate's dual point. So it lies in the null space of the Hessian
of those classes, and the program has a variable for each dimension of that space.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._data.batch import Batch
from ..._data.columns import to_array
from ..._objective.arrays import margins_of, moments_at, product_at, subset_hessian
from ..._objective.objective import Objective
from ..._runtime.pool import ThreadPool
from ..._types import Array

DEEP = -15  # a class whose score trails the best by this much is all but ruled out
FLAT = 1e-9  # a direction with less of its columns' curvature is left to the program
ROUNDING = 1e-6  # of a margin's change, beside the greatest; a null space is no more exact
MAX_ORDER = 4096  # of a Hessian that is factorised; conjugate gradients project on a larger one
MAX_VARIABLES = 400  # of the program, which takes seconds at this size
MAX_ROUNDS = 100  # of adding its constraints; a handful is usual
CHUNK = 2**20  # numbers at a time


class Separation:
    """`reduce` runs a job over the objective's rows. Once it is found, `direction` separates."""

    def __init__(
        self, objective: Objective, reduce: Callable[[Any], Any], has_intercept: bool
    ) -> None:
        self._objective, self._reduce = objective, reduce
        self._may_fall, self._may_rise = objective.penalty.open_sides()
        self._may_fall[-1] = self._may_rise[-1] = has_intercept
        self.direction = np.zeros(self._may_fall.shape)

    def is_complete(self, theta: Array) -> bool:
        """Whether the free part of theta itself raises every margin. That takes one pass."""
        self.direction = self._allowed(theta)
        return not margins_of(self._objective, self.direction)[0]

    def is_found(self, theta: Array, step: Array | None) -> bool:
        """`step` is the certificate's. A class that loses all in it is ruled out far along it."""
        if self.is_complete(theta):
            return True
        far = theta if step is None else theta - 2 * DEEP * step
        if margins_of(self._objective, far)[2] < -DEEP:
            return False
        verdict = None
        for space in self._null_spaces(far):
            if verdict := self._search(*space):
                return True
        # Where curvatures span many orders, the null space is too rough. So try the whole space.
        is_free = self._may_fall | self._may_rise
        if verdict is None or is_free.sum() > MAX_VARIABLES:
            return False
        scale = _scale_of(moments_at(self._objective, 0 * theta)[1])
        return bool(self._search(self._spread(np.eye(is_free.sum())) * scale, scale, 1e-14))

    def _spread(self, vectors: Array) -> Array:
        """From values of the free coefficients, vector by vector, to the shape of theta."""
        whole = np.zeros((len(vectors), *self.direction.T.shape))
        whole[:, (self._may_fall | self._may_rise).T] = vectors
        return whole.transpose(0, 2, 1)

    def _allowed(self, direction: Array) -> Array:
        return direction * np.where(direction > 0, self._may_rise, self._may_fall)

    def _null_spaces(self, theta: Array) -> Iterator[tuple[Array, Array, float]]:
        """Theta's own part in the null space, along which it has grown, and then all of that space.

        Each is a basis, with the scale of each coefficient and the basis's error in those scales.
        """
        from scipy.linalg import lapack, solve_triangular
        from scipy.sparse.linalg import LinearOperator, cg

        is_free, spread = self._may_fall | self._may_rise, self._spread
        values, count = theta.T[is_free.T], is_free.sum()
        if count > MAX_ORDER:
            scale = _scale_of(moments_at(self._objective, theta)[1].T[is_free.T])

            def product(x: Array) -> Array:
                move = spread(scale * x[None])[0]
                return scale * product_at(self._objective, theta, move, DEEP).T[is_free.T]

            operator = LinearOperator((count, count), product, dtype=float)
            seen = cg(operator, product(values / scale), rtol=1e-12, maxiter=500)[0]
            yield spread((values - scale * seen)[None]), spread(scale[None])[0], 1e-6
            return
        hessian = subset_hessian(self._objective, theta, is_free, DEEP)
        scale = _scale_of(hessian.diagonal())
        factor, order, rank, _ = lapack.dpstrf(hessian * scale * scale[:, None], FLAT)
        basis = np.zeros((count - rank, count))
        basis[:, order[rank:] - 1] = np.eye(count - rank)
        if rank:
            basis[:, order[:rank] - 1] = -solve_triangular(
                factor[:rank, :rank], factor[:rank, rank:]
            ).T
        own = (values / scale)[order[rank:] - 1] @ basis
        for vectors in own[None], basis[:MAX_VARIABLES]:
            yield spread(vectors * scale), spread(scale[None])[0], FLAT / 10

    def _search(self, basis: Array, scale: Array, error: float) -> bool | None:
        """Maximise the sum of the margins, adding the constraints of rows as they are violated.
        Return None if the basis changes no margin."""
        from scipy.optimize import linprog

        sizes = np.abs(basis / np.where(scale > 0, scale, 1)).max(axis=(1, 2), initial=0)
        basis = basis[sizes > 0] / sizes[sizes > 0, None, None]
        job = Margins(basis, error * scale.max(axis=1))
        if not len(basis) or not (found := self._reduce(job)).triangle.any():
            return None
        # In these variables the margins are orthonormal, so the maximum is 0 or at least 1.
        _, lengths, axes = np.linalg.svd(found.triangle)
        is_seen = np.append(lengths, np.zeros(len(axes) - len(lengths))) > 1e-7 * lengths[0]
        axes = axes.T / np.where(is_seen, np.resize(lengths, len(axes)), lengths[0] * 1e-3)
        signs = (self._may_rise * 1.0 - self._may_fall) / np.where(scale > 0, scale, 1)
        limits = _unit_rows((basis * signs)[:, signs != 0].T, error) @ axes
        gain, rows = found.total @ axes * is_seen, found.violated
        for _ in range(MAX_ROUNDS):
            constraints = _unit_rows(np.vstack([rows @ axes * is_seen, limits]), 0)
            zeros, options = np.zeros(len(constraints)), {"presolve": False}  # it is dense
            best = linprog(-gain, -constraints, zeros, bounds=(-1, 1), options=options)
            if best.status or best.fun > -0.5:
                break
            violated = self._reduce(job._replace(tried=best.x, axes=axes * is_seen)).violated
            if not len(violated):
                self.direction = np.tensordot(axes @ best.x, basis, 1)
                _, decrease, increase = margins_of(self._objective, self.direction)
                return decrease < ROUNDING * increase  # else the program saw only noise
            rows = np.vstack([rows, violated])
        return False


class Found(NamedTuple):
    """Of the rows of a matrix of margins."""

    total: Array
    triangle: Array  # R of its QR factorisation
    violated: Array  # the rows that are furthest below zero


class Margins(NamedTuple):
    """The job that finds how each margin changes along each direction of a basis.

    A change within a row's `noise` times its values' sizes is zero. Each margin's changes are
    scaled to unit length, so that no row's size can hide another's.
    """

    basis: Array  # (n_directions, n_columns + 1, n_vectors)
    noise: Array  # (n_columns + 1,)
    axes: Array | None = None  # of the program's variables, once they are known
    tried: Array | None = None  # their values

    def over(self, batch: Batch, pool: ThreadPool) -> Found:
        n_directions, n_rows_of_theta, n_vectors = self.basis.shape
        found = Found(np.zeros(n_directions), *np.zeros((2, 0, n_directions)))
        height = max(CHUNK // max(n_rows_of_theta, n_directions * n_vectors), 1)
        for first in range(0, batch.n_rows, height):
            margins = self._margins(batch.take(slice(first, first + height)), pool)
            found = self.merge(found, Found(margins.sum(axis=0), margins, margins))
        return found

    def merge(self, answer: Found, more: Found) -> Found:
        rows, most = np.vstack([answer.violated, more.violated]), 4 * len(self.basis) + 100
        if self.axes is None:
            triangle: Any = np.linalg.qr(np.vstack([answer.triangle, more.triangle]), mode="r")
            return Found(answer.total + more.total, triangle, rows[:most])
        # The program meets its own constraints to 1e-7, so it has seen none of these.
        turned = rows @ self.axes
        slack = turned @ self.tried / np.linalg.norm(turned, axis=1).clip(1e-300)
        worst = np.argsort(slack)[:most]
        return answer._replace(violated=rows[worst[slack[worst] < -1e-6]])

    def _margins(self, batch: Batch, pool: ThreadPool) -> Array:
        rows = np.column_stack([to_array(batch.design, pool), np.ones(batch.n_rows)])
        scores = np.tensordot(rows, self.basis, (1, 1)).transpose(0, 2, 1)
        if scores.shape[1] == 1:
            scores = np.hstack([0 * scores, scores])
        row, own = batch.shares(scores.shape[1]).nonzero()
        margins = (scores[row, own, None] - scores[row]).reshape(-1, len(self.basis))
        return _unit_rows(
            margins, (np.abs(rows) @ self.noise)[row].repeat(scores.shape[1])[:, None]
        )


def _scale_of(diagonal: Array) -> Array:
    return 1 / np.sqrt(np.where(diagonal > 1e-200, diagonal, 1))


def _unit_rows(matrix: Array, noise: Any) -> Array:
    """Those that have an entry above the noise."""
    matrix = matrix[(np.abs(matrix) > noise).any(axis=1)]
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
