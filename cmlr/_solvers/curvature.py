"""Approximations of the Hessian that are cheap to invert. Each has `solve` and `diagonal`."""

from typing import Protocol

import numpy as np

from .._native import algebra, hessian
from .._objective.objective import Objective
from .._objective.sums import Sampling
from .._types import Array
from .costs import Kind, Plan

# Keeps a coefficient that no row bears on from dividing by zero.
FLOOR = {4: 1e-30, 8: 1e-200}


class Curvature(Protocol):
    diagonal: Array  # of the loss's Hessian, in the shape of theta
    needs_float64: bool  # whether float32 may have hidden a flat direction

    def solve(self, x: Array) -> Array:
        """The inverse times x, which has the shape and precision of `diagonal`."""
        ...


def build(objective: Objective, theta: Array, plan: Plan, phase: float) -> Curvature:
    if plan.kind == Kind.DIAGONAL:
        return Diagonal(objective, theta)
    return Factorised(objective, theta, plan, phase)


class Diagonal:
    """A diagonal, after centring the features for each class on the rows that it is unsure of."""

    needs_float64 = False

    def __init__(self, objective: Objective, theta: Array) -> None:
        shape = objective.shape
        first, second = (moment[:, -shape.n_vectors :] for moment in objective.moments(theta))
        self.diagonal = second
        self.inverse = np.empty_like(theta)
        self.mean = np.empty_like(theta[:-1] if shape.fit_intercept else theta[:0])
        floor = FLOOR[theta.itemsize]
        algebra.invert_diagonal(first, second, objective.penalty.ridge, floor, self.inverse, self.mean)

    def solve(self, x: Array) -> Array:
        out = np.empty_like(x)
        algebra.solve_diagonal(self.inverse, self.mean, x, out)
        return out


def hessian_blocks(objective: Objective, theta: Array, plan: Plan, phase: float = 0) -> Array:
    """Upper triangles of the loss's Hessian: a matrix per vector, or one for all of them."""
    shape = objective.shape
    if plan.is_exact:
        importance = np.ones((shape.order, shape.n_classes), theta.dtype)
    else:
        ridge = objective.penalty.ridge[:, None] + FLOOR[theta.itemsize]
        importance = (1 / (objective.moments(theta)[1] + ridge)).astype(theta.dtype, order="C")
    sampling = Sampling(importance, plan.rate, phase, plan.terms / shape.n_rows)
    by_pair = plan.kind == Kind.FULL and shape.n_vectors > 1
    grams = objective.grams(theta, by_pair, sampling)
    if not by_pair:
        return grams
    full = np.zeros(theta.shape[::-1] * 2, theta.dtype)
    hessian.assemble(grams, shape.n_classes, full)
    return full.reshape(1, theta.size, theta.size)


class Factorised:
    """Cholesky factors of the Hessian's blocks, or of all of it."""

    def __init__(self, objective: Objective, theta: Array, plan: Plan, phase: float) -> None:
        matrices = hessian_blocks(objective, theta, plan, phase)
        diagonals = np.einsum("bii->bi", matrices)
        self.diagonal = diagonals.reshape(theta.shape[::-1]).T.copy()
        diagonals += np.resize(objective.penalty.ridge + FLOOR[theta.itemsize], diagonals.shape)
        if len(matrices) == 1 and objective.shape.is_symmetric:
            # No step shifts all classes alike, so any curvature there will do. It had next to none.
            shared = np.einsum("ajbj->abj", matrices.reshape(theta.shape[::-1] * 2))
            shared += self.diagonal.min(axis=1) / theta.shape[1]
        self.factors = matrices
        run = objective.workers.map if matrices.size > 1e5 else map
        self.needs_float64 = max(run(algebra.factorise, matrices)) > 0.01 and theta.itemsize == 4

    def solve(self, x: Array) -> Array:
        out = x.T.copy()
        algebra.solve_factorised(self.factors, out.reshape(len(self.factors), -1))
        return np.ascontiguousarray(out.T)
