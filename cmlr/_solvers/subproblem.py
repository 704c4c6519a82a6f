"""The minimum of a quadratic model plus the penalty's kinks and bounds.

Coordinate descent finds which coefficients are zero or at a bound, but crawls along narrow
valleys. A Newton step on the others, the face, crosses those at once. The two take turns.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dgesv, dpotrs

from .._native import algebra, coordinates
from .._penalties.kinked import norm_changes
from .._types import Array

SETTLED = 1e-5  # the share of the gain that a last sweep may bring
SETTLED_ON_FACE = 1e-3  # the same, just after a Newton step
ROUGH = 0.1  # the same, for a diagonal model, which is itself rough
MAX_TURNS = 40
DIAGONAL_SWEEPS = 50


@dataclass
class Subproblem:
    """The Hessian is stretch * blocks + updates diag(signs) updates', for theta flattened vector
    by vector. Only the `members` may move. They come in groups of `width`, each with a lasso."""

    blocks: Array  # (n_blocks, n, n): one block, one per vector, or one per coefficient
    stretch: float
    updates: Array  # (n_members, rank)
    signs: Array  # (rank,)
    members: Array  # (n_members,), positions in theta
    width: int
    lasso: Array  # (n_members / width,)
    low: Array  # (n_members,)
    high: Array
    n_alike: int  # the vectors, if the loss cannot feel a shift that they all share
    factors: dict[int, tuple[Array, Array]]  # each block's last face and its factor, for reuse
    gain: float = 0

    def solve(self, start: Array, gradient: Array, much: float) -> Array:
        """The members' best values. `gradient` has an entry for every coefficient.

        A step that gains `much` is far from the last, and need not be exact.
        """
        n_blocks, n, _ = self.blocks.shape
        self.metric = self._metric()
        # At x the model's gradient is slope[members] + updates @ pulled.
        self._x, self._slope = start.copy(), gradient.copy()
        self._pulled = np.zeros(len(self.signs))
        if n == 1:
            self._sweep(DIAGONAL_SWEEPS, ROUGH)
            return self._x
        # As many sweeps as cost about one Newton step. A whole Hessian always gets one, because
        # its promise ends the fit.
        if self._sweep(3 if n_blocks == 1 else 20 + n // 8, SETTLED) and n_blocks > 1:
            return self._x
        for _ in range(MAX_TURNS):
            before = self.gain
            if self._step_on_face() and self._sweep(2, SETTLED_ON_FACE):
                break
            if self.gain > much and self.gain - before < ROUGH * self.gain:
                break
        return self._x

    def _sweep(self, most: int, share: float) -> bool:
        is_settled, self.gain = coordinates.descend(
            self, self._x, self._slope, self._pulled, most, share
        )
        return is_settled

    def _metric(self) -> Array:
        """A diagonal that is no flatter than the model within any group."""
        n, groups = self.blocks.shape[1], self.members.reshape(-1, self.width)
        rows = self.blocks.reshape(-1, n)
        if len(self.blocks) == 1:
            own = np.abs(rows[groups[:, :, None], groups[:, None, :]]).sum(axis=2).ravel()
        else:
            own = rows[self.members, self.members % n]
        own *= self.stretch
        if self.width == 1:
            return np.maximum(own + self.updates**2 @ self.signs, 1e-3 * own)
        added = np.abs(self.updates[:, self.signs > 0]).reshape(*groups.shape, -1)
        return own + np.einsum("gkr,gr->gk", added, added.sum(axis=1)).ravel()

    def _step_on_face(self) -> bool:
        """Return False if the step ended early on a smaller face, which needs another."""
        x, lasso = self._x, self.lasso.repeat(self.width)
        norms = algebra.row_norms(x.reshape(-1, self.width), 2).repeat(self.width)
        is_on_face = ((norms > 0) | (lasso == 0)) & (self.low < x) & (x < self.high)
        face = np.flatnonzero(is_on_face)
        if not len(face):
            return True
        force = self._slope[self.members] + self.updates @ self._pulled
        norms = np.maximum(norms, 1e-100)
        step = np.zeros_like(x)
        step[face] = -self._solve_on(
            face, (force + lasso * x / norms)[face], lasso[face], norms[face]
        )

        # How far each member can go before it meets a bound, or its group passes zero.
        inward = -(x * step).reshape(-1, self.width).sum(axis=1).repeat(self.width) * (lasso > 0)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            to_zero = np.where(inward > 0, norms**2 / inward, np.inf)
            to_bound = np.fmax((self.low - x) / step, (self.high - x) / step)
        first = min(to_zero.min(), np.where(step != 0, to_bound, np.inf).min()) * (1 + 1e-12)
        lengths = np.array(
            [1.0] if first > 1 and self.width == 1 else [1, 0.5, 0.2, 0.05, min(first, 1)]
        )
        trials = np.where(lengths[:, None] >= to_zero, 0, x + lengths[:, None] * step)
        best = self._move_to_best(trials.clip(self.low, self.high), force)
        return best is None or lengths[best] < first or self.width > 1

    def _move_to_best(self, trials: Array, force: Array) -> int | None:
        n_blocks, n, _ = self.blocks.shape
        moves, spread = trials - self._x, np.zeros((n_blocks * n, len(trials)))
        spread[self.members] = moves.T
        pushed = self.stretch * (self.blocks @ spread.reshape(n_blocks, n, -1)).reshape(
            spread.shape
        )
        along = moves @ self.updates
        bend = np.einsum("it,it->t", spread, pushed) + along**2 @ self.signs
        old, new = self._x.reshape(-1, self.width), trials.reshape(len(trials), -1, self.width)
        rises = moves @ force + bend / 2 + norm_changes(old, new) @ self.lasso
        best = int(rises.argmin())
        if not rises[best] < 0:
            return None
        self._x, self.gain = trials[best].copy(), self.gain - rises[best]
        self._slope += pushed[:, best]
        self._pulled += self.signs * along[best]
        return best

    def _hold_shifts(self, matrix: Array, rows: Array) -> None:
        """A row with no zero is flat along that shift, and a step there would go on to the first
        kink and no further. The penalty finds the best shift by itself."""
        is_whole = np.bincount(rows)[rows] == self.n_alike
        whole = np.flatnonzero(is_whole).reshape(-1, self.n_alike)
        matrix[whole[:, :, None], whole[:, None]] += matrix.diagonal()[whole].min(1)[:, None, None]

    def _solve_on(self, face: Array, slope: Array, lasso: Array, norms: Array) -> Array:
        """The inverse of the face's Hessian times its slope: block by block, then the updates."""
        updates = self.updates[face]
        solved = np.column_stack([slope, updates])
        block_of, position = np.divmod(self.members[face], self.blocks.shape[1])
        for block in np.unique(block_of):
            part = np.flatnonzero(block_of == block)
            if self.width == 1:
                factor = self._plain_factor(block, position[part])
            else:
                bend = (lasso / norms / self.stretch)[part]
                factor = self._grouped_factor(block, position[part], face[part], bend, norms[part])
            solved[part] = dpotrs(factor.T, solved[part], lower=True)[0] / self.stretch
        if not len(self.signs):
            return solved[:, 0]
        products = updates.T @ solved
        factors = dgesv(np.diag(self.signs) + products[:, 1:], products[:, 0])[2]
        return solved[:, 0] - solved[:, 1:] @ factors

    def _plain_factor(self, block: int, position: Array) -> Array:
        if block in self.factors and np.array_equal(self.factors[block][0], position):
            return self.factors[block][1]
        matrix = self.blocks[block].take(position, 0).take(position, 1)
        if len(self.blocks) == 1 and self.n_alike:
            self._hold_shifts(matrix, position % (self.blocks.shape[1] // self.n_alike))
        algebra.factorise(matrix)
        self.factors[block] = position, matrix
        return matrix

    def _grouped_factor(
        self, block: int, position: Array, face: Array, bend: Array, norms: Array
    ) -> Array:
        """A norm bends across its group, but not along it."""
        matrix = self.blocks[block].take(position, 0).take(position, 1)
        matrix.flat[:: len(face) + 1] += bend
        if len(self.blocks) == 1:
            along, group = self._x[face] / norms * np.sqrt(bend), face // self.width
            matrix -= np.outer(along, along) * (group[:, None] == group)
        algebra.factorise(matrix)
        return matrix
