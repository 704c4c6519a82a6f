"""Proximal quasi-Newton steps, for penalties with kinks."""

from typing import cast

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from .._native.algebra import mirrored
from .._objective.objective import Objective, Point
from .._penalties.kinked import Kinked
from .._types import Array
from .costs import Kind
from .curvature import Diagonal, Recipe, hessian_blocks
from .line_search import Proposal
from .subproblem import Subproblem

HISTORY = 4
NEAR = 0.95  # zeros under at least this pressure may be freed by the step itself
MUCH = 1e-4  # of the objective, as the gain of one step
DAMPING, FLOOR = 1e-12, 1e-60  # they keep the Hessian's flat directions finite


class Proximal:
    """The parabola of kinked objectives: the same curvatures as `Lbfgs`, with the same corrections,
    but as a Hessian and not its inverse. Its vectors are theta's columns, end to end."""

    kind: Kind | None = None
    is_blurred, least_curvature = False, 0.0

    def rebuild(self, objective: Objective, theta: Array, recipe: Recipe) -> None:
        self.kind, self._mean = recipe.plan.kind, None
        if self.kind == Kind.DIAGONAL:
            curvature = Diagonal(objective, theta, recipe)
            self.diagonal = curvature.diagonal
            inverse = curvature.inverse.T.astype(np.float64, "C")
            self._blocks = (1 / inverse + FLOOR).reshape(-1, 1, 1)
            if objective.shape.fit_intercept:
                self._mean = curvature.mean.T.astype(np.float64, "C")
        else:
            self._blocks = mirrored(hessian_blocks(objective, theta.astype(np.float64), recipe))
            by_vector = np.einsum("bii->bi", self._blocks).reshape(theta.shape[::-1])
            self.diagonal = by_vector.T.copy()
            by_vector[:] = self.diagonal.T * (1 + DAMPING) + objective.penalty.ridge + FLOOR
        # For each step s, the change y in the gradient and the curvature's own forecast of it.
        self._history = np.empty((HISTORY, 2, theta.size))
        self._products = np.zeros((HISTORY, HISTORY, 2))  # s_i . those of j, where j is no younger
        self._slots: list[int] = []  # oldest first
        self._factors: dict[int, tuple[Array, Array]] = {}

    def learn(self, step: Array, new: Point, old: Point) -> None:
        slots = self._slots
        slot = slots.pop(0) if len(slots) == HISTORY else len(slots)
        slots.append(slot)
        flat_step = step.T.astype(np.float64, "C")
        flat_step[:, -1] += self._by_centring(flat_step)
        flat_step = flat_step.ravel()
        self._history[slot, 0] = self._centred_gradient(new.gradient - old.gradient)
        times = np.multiply if self.kind == Kind.DIAGONAL else np.matmul
        by_block = flat_step.reshape(len(self._blocks), -1, 1)
        times(self._blocks, by_block, out=self._history[slot, 1].reshape(by_block.shape))
        self._products[slot, : len(slots)] = self._history[: len(slots)] @ flat_step
        if not (self._products[slot, slot] > 0).all():  # only rounding can do this
            slots.clear()

    def propose(self, objective: Objective, point: Point) -> Proposal:
        penalty = cast(Kinked, objective.penalty)
        theta = np.asarray(point.theta, np.float64)
        gradient = np.asarray(point.gradient, np.float64)
        order, n_vectors = theta.shape
        rows, vectors = np.divmod(
            np.flatnonzero(penalty.is_movable(theta, gradient, NEAR)), n_vectors
        )
        members, width = vectors * order + rows, n_vectors if penalty.grouped else 1
        if penalty.bounds is None:
            low, high = np.full(len(rows), -np.inf), np.full(len(rows), np.inf)
        else:
            low, high = np.ascontiguousarray(penalty.bounds[:, rows, vectors])
        problem = Subproblem(
            self._blocks, *self._corrections(members), members, width,
            penalty.lasso[rows[::width], 0], low, high, n_vectors * objective.shape.is_symmetric,
            self._factors,
        )  # fmt: skip
        new = theta.copy()
        if len(members):
            new[rows, vectors] = problem.solve(
                theta[rows, vectors], self._centred_gradient(gradient), MUCH * point.value
            )
        new[-1] -= self._by_centring((new - theta).T)
        new = penalty.admit(new, objective.shape.is_symmetric)
        step, chord = new - theta, penalty.rise(theta, new)
        makes_zeros = bool(((new == 0) & (theta != 0)).any())
        slope = float(np.vdot(gradient, step)) + chord
        return Proposal(step.astype(point.theta.dtype, copy=False), slope, chord, makes_zeros)

    def _corrections(self, members: Array) -> tuple[float, Array, Array]:
        """BFGS as a stretch, updates and signs, after Byrd, Nocedal and Schnabel (1994)."""
        slots = np.array(self._slots, int)
        if len(slots):
            seen, forecast = np.tril(self._products[slots[:, None], slots].transpose(2, 0, 1))
            # A partial curvature is off by a factor too.
            stretch = 1.0 if self.kind == Kind.FULL else seen[-1, -1] / forecast[-1, -1]
            if self.kind == Kind.DIAGONAL:
                last = self._history[slots[-1], 0, members]
                stretch = (last @ (last / self._blocks[members, 0, 0])) / seen[-1, -1]
            root = np.sqrt(seen.diagonal())
            earlier = np.tril(seen, -1) / root
            factor, failure = dpotrf(stretch * forecast + earlier @ earlier.T, lower=True)
            if not failure:
                # Each update is a mixture of the changes and the forecasts.
                count, inverse = len(slots), dtrtri(factor, lower=True)[0]
                mixture = np.zeros((count, 2, 2 * count))
                mixture[slots, 0] = np.vstack([np.eye(count), inverse @ earlier]).T / root[:, None]
                mixture[slots, 1, count:] = stretch * inverse.T
                history = self._history[:count].reshape(2 * count, -1).take(members, 1)
                updates = history.T @ mixture.reshape(2 * count, -1)
                return stretch, updates, np.repeat([1.0, -1.0], count)
        return 1.0, np.empty((len(members), 0)), np.empty(0)

    # The diagonal holds for features that are centred for each class. That moves only the
    # intercepts, which the penalty does not see.

    def _centred_gradient(self, gradient: Array) -> Array:
        flat = gradient.T.astype(np.float64, "C")
        if self._mean is not None:
            flat[:, :-1] -= self._mean * flat[:, -1:]
        return flat.ravel()

    def _by_centring(self, by_vector: Array) -> Array | float:
        """How much more a step moves the centred intercepts than the plain ones."""
        return 0 if self._mean is None else np.einsum("kj,kj->k", self._mean, by_vector[:, :-1])
