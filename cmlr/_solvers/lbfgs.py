"""L-BFGS around any curvature, with the two loops written as products with the whole history."""

import numpy as np
from scipy.linalg.lapack import dtrtrs

from .._native import algebra
from .._objective.objective import Objective, Point
from .._objective.workers import Workers
from .._types import Array
from .costs import Kind
from .curvature import Diagonal, Factorised, Recipe
from .line_search import Proposal

LEAST_HISTORY, MOST_HISTORY = 3, 30


class Lbfgs:
    """The parabola of smooth objectives: a curvature, corrected by the latest steps s and the
    changes y that they caused in the gradient."""

    kind: Kind | None = None

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._steps = self._changes = np.empty((0, 0), bool)
        self._slots: list[int] = []  # oldest first

    def rebuild(self, objective: Objective, theta: Array, recipe: Recipe) -> None:
        self.kind = recipe.plan.kind
        build = Diagonal if self.kind == Kind.DIAGONAL else Factorised
        self._curvature = build(objective, theta, recipe)
        self.diagonal, self.is_blurred = self._curvature.diagonal, self._curvature.is_blurred
        if self._steps.dtype != theta.dtype:
            # With many coefficients, a long history would cost more than the pass.
            affordable = int(recipe.plan.step / (3 * theta.size))
            capacity = min(MOST_HISTORY, max(LEAST_HISTORY, affordable))
            self._steps, self._changes = np.empty((2, capacity, theta.size), theta.dtype)
            self._products = np.zeros((capacity, capacity))  # s_i . y_j, where s_i is no younger
            self._slots.clear()
        if self.kind != Kind.DIAGONAL:  # the new curvature knows better
            self._slots.clear()

    @property
    def least_curvature(self) -> float:
        return self._curvature.least

    def learn(self, step: Array, new: Point, old: Point) -> None:
        slots = self._slots
        slot = slots.pop(0) if len(slots) == len(self._steps) else len(slots)
        slots.append(slot)
        flat_step, after, before = step.ravel(), new.gradient.ravel(), old.gradient.ravel()

        def record(part: slice) -> Array:
            self._steps[slot, part] = flat_step[part]
            change = np.subtract(after[part], before[part], out=self._changes[slot, part])
            return self._steps[: len(slots), part] @ change

        self._products[: len(slots), slot] = self._workers.total(record, step.size)
        if not self._products[slot, slot] > 0:  # only rounding can do this to a convex objective
            slots.clear()

    def propose(self, objective: Objective, point: Point) -> Proposal:
        gradient = point.gradient.astype(self.diagonal.dtype, copy=False)
        step = self._solve(gradient) if self._slots else self._curvature.solve(gradient)
        is_symmetric = objective.shape.is_symmetric
        slope = self._workers.total(
            lambda rows: algebra.turn_downhill(step[rows], gradient[rows], is_symmetric),
            *step.shape,
        )
        return Proposal(step, slope)

    def _solve(self, gradient: Array) -> Array:
        """The estimated inverse Hessian times the gradient."""
        slots = np.array(self._slots)
        steps, changes = self._steps[: len(slots)], self._changes[: len(slots)]
        products = self._products[slots[:, None], slots]
        factors = np.empty(len(slots), gradient.dtype)
        stretch = 1.0
        if self.kind != Kind.FULL:  # a partial curvature is off by a factor too
            last = changes[slots[-1]].reshape(gradient.shape)
            stretch = products[-1, -1] / self._curvature.inverse_square(last)

        alpha = dtrtrs(products, self._dots(steps, gradient)[slots])[0]
        factors[slots] = -stretch * alpha
        result = self._combine(stretch, gradient, factors, changes, np.empty_like(gradient))
        result = self._curvature.solve(result, out=result)
        excess = products.diagonal() * alpha - self._dots(changes, result)[slots]
        factors[slots] = dtrtrs(products, excess, trans=1)[0]
        return self._combine(1, result, factors, steps, result)

    def _dots(self, history: Array, x: Array) -> Array:
        return self._workers.total(lambda part: history[:, part] @ x.ravel()[part], x.size)

    def _combine(self, scale: float, x: Array, factors: Array, history: Array, out: Array) -> Array:
        def combine(part: slice) -> None:
            algebra.combine(x.ravel()[part], scale, factors, history[:, part], out.ravel()[part])

        self._workers.split(combine, x.size)
        return out
