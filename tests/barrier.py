"""The optimum under any penalty, by an interior-point method. Nothing here comes from cmlr.

Sums are in long double, and Newton's equations are solved by QR from the Hessian's square root, so
columns that agree to twelve digits still give the optimum to ten.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular
from threadpoolctl import threadpool_limits

LONG = np.longdouble


@dataclass
class Objective:
    X: np.ndarray  # dense
    counts: np.ndarray  # each row's weight on each class
    offset: np.ndarray | float = 0.0
    C: float = 1.0
    l1_ratio: float = 0.0
    grouped: bool = False
    penalty_factor: np.ndarray | float = 1.0
    bounds: tuple = (-np.inf, np.inf)
    fit_intercept: bool = True

    def __post_init__(self):
        n, d = self.X.shape
        self.centre = np.median(self.X, axis=0).astype(LONG) * self.fit_intercept
        self.Z = np.column_stack([self.X - self.centre, np.full(n, LONG(self.fit_intercept))])
        self.shape = 1 if self.counts.shape[1] == 2 else self.counts.shape[1], d + 1
        factor = np.append(np.broadcast_to(self.penalty_factor, d), 0) / self.C
        self.ridge, self.lasso = factor * (1 - self.l1_ratio), factor * self.l1_ratio
        self.low, self.high = np.full(self.shape, -np.inf), np.full(self.shape, np.inf)
        self.low[:, :d], self.high[:, :d] = self.bounds
        self.reach = np.abs(self.Z).max(axis=0).clip(1).astype(float)
        # A slope away from the open side keeps the barrier from pushing a coefficient to infinity.
        self.tilt = (np.isfinite(self.low) * 1.0 - np.isfinite(self.high)) * self.reach / 100

    def of(self, coef, intercept):
        coef = np.asarray(coef, LONG)
        return self._value(np.column_stack([coef, intercept + coef @ self.centre]), 0)

    def optimum(self):
        """The value at a feasible point, which is within about 1e-10 of the least."""
        room = np.minimum((self.high - self.low) / 2, 1e-3 / self.reach)
        W = np.clip(0, self.low + room, self.high - room).astype(LONG)
        is_smooth = not (self.lasso.any() or np.isfinite([self.low, self.high]).any())
        with threadpool_limits(1):  # beside other tests, BLAS threads make this 100 times slower
            for share in [0] if is_smooth else 10.0 ** -np.arange(2, 15, 1.5):
                W = self._centre_of_path(W, share * self._value(W, 0))
        return self._value(W, 0)

    def _centre_of_path(self, W, mu):
        value, scale = self._value(W, mu), self._value(W, 0)
        for _ in range(300):
            step, decrement = self._newton(W, mu)
            for length in 0.5 ** np.arange(40):
                if (lower := self._value(W - length * step, mu)) < value:
                    break
            else:
                break
            W, value = W - length * step, lower
            # Rows on their way to being fitted perfectly can hide a gain until they are.
            if decrement < max(1e-3 * mu, 1e-18 * scale):
                break
        return W

    def _log_proba(self, W):
        z = self.Z @ W.T
        z = (np.column_stack([0 * z, z]) if len(W) == 1 else z) + self.offset
        z = z - z.max(axis=1, keepdims=True)
        others = np.sort(np.exp(z), axis=1)[:, :-1].sum(axis=1, keepdims=True)
        return z - np.log1p(others)

    def _sizes(self, W):
        return np.sqrt((W**2).sum(axis=0, keepdims=True)) if self.grouped else np.abs(W)

    def _value(self, W, mu):
        value = -(self.counts * self._log_proba(W)).sum() + (self.ridge * W**2).sum() / 2
        if not mu:
            return value + (self.lasso * self._sizes(W)).sum()
        slacks = np.concatenate([W - self.low, self.high - W])
        if (slacks <= 0).any():
            return np.inf
        soft = np.hypot(mu, self.lasso * self._sizes(W))
        barrier = np.log1p(soft / mu).sum() + np.log(slacks[np.isfinite(slacks)]).sum()
        return value + soft.sum() + mu * ((self.tilt * W).sum() - barrier)

    def _newton(self, W, mu):
        (m, order), p = self.shape, np.exp(self._log_proba(W))
        weight, n_classes = self.counts.sum(axis=1, keepdims=True), p.shape[1]
        others = p @ (1 - np.eye(n_classes))
        residual = p * (weight - self.counts) - self.counts * others
        slope = residual[:, -m:].T @ self.Z + self.ridge * W
        apart = np.where(np.eye(n_classes, dtype=bool), others[:, :, None], -p[:, None, :])
        rooted = (np.sqrt(weight * p)[:, :, None] * apart)[:, :, -m:].astype(float)
        roots = [(rooted[..., None] * self.Z.astype(float)[:, None, None]).reshape(-1, W.size)]
        diagonal = np.zeros(W.shape) + self.ridge
        if mu:
            slope += mu * self.tilt + mu / (self.high - W) - mu / (W - self.low)
            diagonal = diagonal + mu / (self.high - W) ** 2 + mu / (W - self.low) ** 2
            sizes = self._sizes(W)
            soft = np.hypot(mu, self.lasso * sizes)
            across = self.lasso**2 / (mu + soft)
            slope += across * W
            diagonal = diagonal + across * mu / soft
            if self.grouped:
                unit = W / np.maximum(sizes, 1e-300)
                turn = (np.eye(m)[:, :, None] - unit * unit[:, None]) * np.sqrt(
                    across * (1 - mu / soft)
                )
                roots.append(np.einsum("abj,ij->aibj", turn, np.eye(order)).reshape(-1, W.size))
        root = np.vstack([*roots, np.diag(np.sqrt(diagonal).ravel())]).astype(float)
        unit = 1 / np.maximum(np.linalg.norm(root, axis=0), 1e-100)
        tall = np.vstack([root * unit, 1e-11 * np.eye(W.size)])
        R = lapack.dgeqrt(min(W.size, 32), tall)[0][: W.size]  # the QR that suits a tall matrix
        half = solve_triangular(R, (unit * slope.ravel()).astype(float), trans="T")
        step = (unit * solve_triangular(R, half)).reshape(W.shape)
        if m > 1:  # the loss is flat along a shift, so the step there is noise unless penalised
            is_flat = (self.ridge + self.lasso == 0) & np.isinf([self.low, self.high]).all((0, 1))
            step[:, is_flat] -= step[:, is_flat].mean(axis=0)
        return step, half @ half
