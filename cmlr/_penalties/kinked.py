"""A ridge with kinks, in the solver's units: a lasso by coefficient or by feature, and bounds."""

import numpy as np

from .._native.algebra import row_norms
from .._types import Array
from .ridge import Ridge


def _dots(a: Array, b: Array) -> Array:
    return np.einsum("...k,...k->...", a, b)


def norm_changes(old: Array, new: Array) -> Array:
    """Of the norms along the last axis, without the rounding of a difference between them."""
    if old.shape[-1] == 1:
        return (np.abs(new) - np.abs(old))[..., 0]
    both = np.sqrt(_dots(old, old)) + np.sqrt(_dots(new, new))
    return _dots(new - old, new + old) / np.maximum(both, 1e-300)


class Kinked(Ridge):
    is_kinked = True

    def __init__(
        self, ridge: Array, is_free: Array, lasso: Array, grouped: bool, bounds: Array | None
    ) -> None:
        super().__init__(ridge, is_free)
        self.lasso = lasso[:, None]  # (order, 1), zero for the intercept
        self.is_all_lasso = bool(lasso[: len(is_free)].all())
        self.grouped = grouped
        self.bounds = bounds  # (2, order, n_vectors): low and high

    def restricted(self, columns: Array, rows: Array) -> "Kinked":
        bounds = None if self.bounds is None else self.bounds[:, rows]
        return Kinked(
            self.ridge[rows], self.is_free[columns], self.lasso[rows, 0], self.grouped, bounds
        )

    def sizes(self, theta: Array) -> Array:
        """What the lasso multiplies: each coefficient's size, or each row's."""
        return row_norms(theta, 2)[:, None] if self.grouped else np.abs(theta)

    def add_to(self, rows: slice, theta: Array, loss_gradient: Array, out: Array) -> float:
        kinks = row_norms(theta[rows], 2 if self.grouped else 1) @ self.lasso[rows, 0]
        return super().add_to(rows, theta, loss_gradient, out) + float(kinks)

    def rise(self, old: Array, new: Array) -> float:
        """The change in the lasso, without the rounding of a difference of two sums."""
        if self.grouped:
            return float(norm_changes(old, new) @ self.lasso[:, 0])
        return float((self.lasso[:, 0] @ (np.abs(new) - np.abs(old))).sum())

    def admit(self, theta: Array, is_symmetric: bool) -> Array:
        """Also shift each row, which the loss cannot feel, to where the penalty is least."""
        theta = self.clip(theta)
        if not is_symmetric:
            return theta
        ones, lasso = np.ones(theta.shape[1]), self.lasso[:, 0]
        total = theta @ ones
        shift = -total / len(ones)
        if not self.grouped:
            pull = self.ridge * total + lasso * (np.sign(theta) @ ones)
            rows = np.flatnonzero((np.abs(pull) > lasso * ((theta == 0) @ ones)) & (lasso > 0))
            shift[lasso > 0] = 0
            if len(rows):
                shift[rows] = _best_shift(theta[rows], self.ridge[rows, None], self.lasso[rows])
        if self.bounds is not None:
            down, up = self.bounds - theta
            shift = shift.clip(down.max(axis=1), up.min(axis=1))
        return self.clip(theta + shift[:, None])

    def clip(self, theta: Array) -> Array:
        return theta if self.bounds is None else theta.clip(*self.bounds)

    def open_directions(self, shape: tuple[int, ...]) -> tuple[Array, Array]:
        low, high = super().open_directions(shape)
        if self.bounds is not None:
            low[np.isfinite(self.bounds[0])] = high[np.isfinite(self.bounds[1])] = 0
        return low, high

    def least_gradient(self, theta: Array, gradient: Array) -> Array:
        sizes = self.sizes(theta)
        slope = self.unblocked(theta, gradient + self.lasso * theta / np.where(sizes > 0, sizes, 1))
        left = np.maximum(1 - self.lasso / np.maximum(self.sizes(slope), 1e-250), 0)
        return slope * np.where(sizes == 0, left, 1)

    def is_movable(self, theta: Array, gradient: Array, share: float) -> Array:
        """Which coefficients are not zero, or are pulled with this share of the lasso's hold."""
        movable = (self.sizes(theta) > 0) | (self.sizes(gradient) >= share * self.lasso)
        return np.broadcast_to(movable, theta.shape)

    def pressure(self, theta: Array, gradient: Array) -> Array:
        """The pull on each row of zeros over the lasso's hold on it, which gives way above one.

        It is infinite on the other rows, and on those with no lasso.
        """
        lasso = self.lasso[:, 0]
        pull = row_norms(self.unblocked(theta, gradient), 2 if self.grouped else np.inf)
        with np.errstate(over="ignore"):
            pull /= np.maximum(lasso, 1e-300)
        return np.where((row_norms(theta, 1) > 0) | (lasso == 0), np.inf, pull)

    def most_gain(self, gradient: Array, value: float) -> float:
        """The lasso keeps every coefficient within value / lasso of zero."""
        held = self.lasso[:, 0] > 0
        if not held.any():
            return super().most_gain(gradient, value)
        with np.errstate(over="ignore"):
            by_lasso = value * float((self.sizes(gradient[held]) / self.lasso[held]).max())
        return min(by_lasso, super().most_gain(gradient, value)) if self.ridge.any() else by_lasso

    def unblocked(self, theta: Array, slope: Array) -> Array:
        """The slope, less its parts that lead out of bounds."""
        if self.bounds is None:
            return slope
        return np.where(
            np.where(slope > 0, theta <= self.bounds[0], theta >= self.bounds[1]), 0, slope
        )


def _best_shift(theta: Array, ridge: Array, lasso: Array) -> Array:
    """For each row, the c that minimises ridge |theta + c|^2 / 2 + lasso |theta + c|_1."""
    m, total = theta.shape[1], theta.sum(axis=1, keepdims=True)
    kinks = np.sort(-theta, axis=1)
    slope_past = ridge * (total + m * kinks) + lasso * (2 * np.arange(1, m + 1) - m)
    n_passed = (slope_past[:, :-1] < 0).sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        flat = (lasso * (m - 2 * n_passed) / ridge - total) / m
    return np.fmin(flat, np.take_along_axis(kinks, n_passed, axis=1))[:, 0]
