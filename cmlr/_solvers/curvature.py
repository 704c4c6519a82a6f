"""Approximations of the Hessian that are cheap to invert."""

from typing import NamedTuple

import numpy as np

from .._native import algebra, hessian
from .._objective.objective import Objective
from .._objective.sums import Sampling
from .._types import Array
from .costs import EVERY_TERM, Kind, Plan

# Keeps a coefficient that no row bears on from dividing by zero.
FLOOR = {4: 1e-30, 8: 1e-200}


class Recipe(NamedTuple):
    plan: Plan
    blend: float = 0  # see hessian.pyx
    phase: float = 0  # varies the sample
    guide: Array | None = None  # a recent diagonal, which spares the sample a pass for its own


class Diagonal:
    """A diagonal, after centring the features for each class on the rows that it is unsure of."""

    is_blurred, least = False, 0.0

    def __init__(self, objective: Objective, theta: Array, recipe: Recipe) -> None:
        shape, ridge, floor = objective.shape, objective.penalty.ridge, FLOOR[theta.itemsize]
        first, second = objective.moments(theta, recipe.blend)
        self.diagonal, self._workers, self._d = second, objective.workers, shape.n_columns
        self.inverse, self.mean = np.empty_like(theta), np.empty_like(theta[: self._d])
        self.inverse[self._d :] = 1 / (second[self._d :] + floor)
        per_total = self.inverse[-1] if shape.fit_intercept else np.zeros_like(theta[0])

        def invert(rows: slice) -> None:
            algebra.invert_diagonal(
                first[rows], second[rows], per_total, ridge[rows], floor,
                self.inverse[rows], self.mean[rows],
            )  # fmt: skip

        self._workers.split(invert, *self.mean.shape)

    def solve(self, x: Array, out: Array | None = None) -> Array:
        result, pull = np.empty_like(x) if out is None else out, self._intercept_part(x)
        moved = self._workers.total(
            lambda rows: algebra.solve_diagonal(
                self.inverse[rows], self.mean[rows], x[rows], pull, result[rows]
            ),
            *self.mean.shape,
        )
        result[self._d :] = self.inverse[self._d :] * pull - moved
        return result

    def inverse_square(self, x: Array) -> float:
        """x' H^-1 x."""
        pull = self._intercept_part(x)
        return float((self.inverse[self._d :] * pull * pull).sum()) + self._workers.total(
            lambda rows: algebra.inverse_square(self.inverse[rows], self.mean[rows], x[rows], pull),
            *self.mean.shape,
        )

    def _intercept_part(self, x: Array) -> Array:
        return x[-1].copy() if len(x) > self._d else np.zeros_like(x[0])


def hessian_blocks(objective: Objective, theta: Array, recipe: Recipe) -> Array:
    """Upper triangles of the loss's Hessian: a matrix per vector, or one for all of them."""
    shape, (plan, blend, phase, guide) = objective.shape, recipe
    importance = None
    if not plan.is_exact:
        ridge = objective.penalty.ridge[:, None] + FLOOR[theta.itemsize]
        diagonal = objective.moments(theta, blend)[1] if guide is None else guide
        importance = (1 / (diagonal + ridge)).astype(theta.dtype, order="C", copy=False)
    sampling = Sampling(importance, plan.rate, phase, plan.terms / shape.n_rows)
    by_pair = plan.kind == Kind.FULL and shape.n_vectors > 1
    grams = objective.grams(theta, blend, by_pair, sampling)
    if by_pair:
        full = np.zeros(theta.shape[::-1] * 2, theta.dtype)
        hessian.assemble(grams, shape.n_classes, full)
        grams = full.reshape(1, theta.size, theta.size)
    if objective.memory:
        grams += np.triu(objective.memory.hessian(is_full=by_pair))
    return grams


def exact_hessian(objective: Objective, theta: Array, kind: Kind = Kind.FULL) -> Array:
    """Of the loss: all of it, or a block per vector."""
    recipe = Recipe(Plan(kind, 0, 0, EVERY_TERM))
    whole = algebra.mirrored(hessian_blocks(objective, theta, recipe))
    return whole[0] if kind == Kind.FULL else whole


class Factorised:
    """Cholesky factors of the Hessian's blocks, or of all of it."""

    def __init__(self, objective: Objective, theta: Array, recipe: Recipe) -> None:
        matrices = hessian_blocks(objective, theta, recipe)
        self._factors, self.diagonal = matrices, np.empty_like(theta)
        ridge, is_symmetric = objective.penalty.ridge, objective.shape.is_symmetric
        algebra.add_ridge_curvature(
            matrices, ridge, FLOOR[theta.itemsize], is_symmetric, self.diagonal
        )
        self._workers = objective.workers
        run = objective.workers.map if matrices.size > 1e5 else map
        self._damped = max(run(algebra.factorise, matrices))
        self.is_blurred = self._damped > 0.1 and theta.itemsize == 4

    @property
    def least(self) -> float:
        """Roughly the curvature of the flattest direction, or zero if that is unknown."""
        if len(self._factors) > 1 or self._factors.itemsize == 4:
            return 0
        return float(self.diagonal.min() * np.finfo(float).eps / self._damped)

    def solve(self, x: Array, out: Array | None = None) -> Array:
        by_vector = x.T.copy()
        factors, by_block = self._factors, by_vector.reshape(len(self._factors), -1)
        self._workers.split(
            lambda some: algebra.solve_factorised(factors[some], by_block[some]),
            len(factors),
            factors[0].size,
        )
        return np.positive(by_vector.T, out=out, order="C")

    def inverse_square(self, x: Array) -> float:
        """x' H^-1 x."""
        return float(np.vdot(x, self.solve(x)))
