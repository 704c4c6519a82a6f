"""The model in plain float64 NumPy. Nothing here comes from cmlr."""

from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, softmax

SHARED = Path(__file__).resolve().parents[2] / "shared" / "reference"


def table(seed=0, n=300, d=5, n_classes=3, raw=True):
    """Overlapping classes. Raw columns are correlated, shifted and of very different scales."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    scores = X @ rng.normal(size=(d, n_classes)) * 2 / np.sqrt(d)
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:n_classes] = range(n_classes)
    if raw:
        X = (X + X[:, :1] + rng.uniform(-5, 5, d)) * 10 ** rng.uniform(-2, 3, d)
    return X, y


def dense(X):
    return X.toarray() if sparse.issparse(X) else np.asarray(X, float)


def targets(y, weight=None, n_classes=None):
    """Each row's weight on each class."""
    y = np.asarray(y)
    t = y if y.ndim == 2 else y[:, None] == np.arange(n_classes or y.max() + 1)
    return t * (1.0 if weight is None else np.asarray(weight)[:, None])


def scores(coef, intercept, X, offset=None):
    z = dense(X) @ np.asarray(coef, float).T + intercept
    z = np.column_stack([np.zeros(len(z)), z]) if z.shape[1] == 1 else z
    return z if offset is None else z + offset


def residual(coef, intercept, X, t, offset=None):
    p = softmax(scores(coef, intercept, X, offset), axis=1)
    return (p * t.sum(axis=1, keepdims=True) - t)[:, -len(coef) :]


def objective(coef, intercept, X, t, C=1.0, l1_ratio=0, grouped=False, factor=1, offset=None):
    loss = -(t * log_softmax(scores(coef, intercept, X, offset), axis=1)).sum()
    coef = np.asarray(coef, float)
    squares = (coef**2).sum(axis=0)
    kinks = np.sqrt(squares) if grouped else np.abs(coef).sum(axis=0)
    penalty = (factor * (l1_ratio * kinks + (1 - l1_ratio) / 2 * squares)).sum()
    return loss if np.isinf(C) else C * loss + penalty


def optimum(X, t, C=1.0, fit_intercept=True, factor=1, offset=None):
    """The least ridge objective, by Newton's method with the whole Hessian."""
    X = dense(X) - dense(X).mean(axis=0) * fit_intercept
    Z = np.column_stack([X, np.full(len(X), float(fit_intercept))])
    m = 1 if t.shape[1] == 2 else t.shape[1]
    ridge = np.append(np.broadcast_to(factor, X.shape[1]) / C, 0)

    def value(W):
        return objective(W[:, :-1], W[:, -1], X, t, C, factor=factor, offset=offset)

    W = np.zeros((m, Z.shape[1]))
    for _ in range(200):
        p = softmax(scores(W, 0, Z, offset), axis=1)[:, -m:]
        slope = (residual(W, 0, Z, t, offset).T @ Z + ridge * W).ravel()
        rooted = Z * np.sqrt(t.sum(axis=1, keepdims=True))
        spread = (p[:, :, None] * rooted[:, None, :]).reshape(len(Z), -1)
        H = np.diag(np.tile(ridge, m)) - spread.T @ spread
        for k, block in enumerate(np.split(np.arange(W.size), m)):
            H[np.ix_(block, block)] += rooted.T @ (rooted * p[:, [k]])
        unit = 1 / np.sqrt(np.maximum(H.diagonal(), 1e-300))
        scaled = H * unit[:, None] * unit + 1e-13 * np.eye(len(H))
        step = (unit * np.linalg.solve(scaled, unit * slope)).reshape(W.shape)
        before, least = value(W), value(W - step)
        for _ in range(11):  # the objective is convex, so a rise ends the search
            if (shorter := value(W - step / 2)) >= least:
                break
            step, least = step / 2, shorter
        if least >= before * (1 - 1e-14):
            return min(before, least)
        W = W - step
    raise AssertionError("The reference did not converge.")


def gap(estimator, X, y, weight=None, offset=None):
    """Of a ridge fit, whose labels are codes or a matrix."""
    t, C = targets(y, weight), estimator.C
    factor = 1 if estimator.penalty_factor is None else estimator.penalty_factor
    value = objective(estimator.coef_, estimator.intercept_, X, t, C, factor=factor, offset=offset)
    return value / optimum(X, t, C, estimator.fit_intercept, factor, offset) - 1


def violation(estimator, X, t, offset=None):
    """How far a fit is from the optimality conditions, in units of each column's spread."""
    W, X, alpha = estimator.coef_.astype(float), dense(X), estimator.l1_ratio
    factor = 1 if estimator.penalty_factor is None else np.asarray(estimator.penalty_factor)
    low, high = estimator.bounds or (-np.inf, np.inf)
    assert (np.clip(W, low, high) == W).all()
    errors = residual(W, estimator.intercept_, X, t, offset) * estimator.C
    centred = X - X.mean(axis=0) * estimator.fit_intercept
    size = np.linalg.norm(W, axis=0) if estimator.grouped else np.abs(W)
    slope = errors.T @ centred + factor * ((1 - alpha) * W + alpha * W / np.maximum(size, 1e-300))
    slope[np.where(slope > 0, np.isclose(W, low, 1e-12, 0), np.isclose(W, high, 1e-12, 0))] = 0
    pull = np.linalg.norm(slope, axis=0) if estimator.grouped else np.abs(slope)
    excess = (pull - factor * alpha * (size == 0)) / (np.sqrt((centred**2).mean(axis=0)) + 1e-300)
    by_intercept = np.abs(errors.sum(axis=0)).max() * estimator.fit_intercept
    return max(excess.max(), by_intercept) / (estimator.C * t.sum())
