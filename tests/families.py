"""Seeded problems from families of matrices that are hard as a whole, and a test of separation."""

import itertools

import numpy as np
from awkward import PENALTIES, Problem
from scipy.interpolate import BSpline
from scipy.optimize import linprog


def exact(values, n_bits):
    """So that dependent columns are exactly so. The reference would fit their rounding errors."""
    return np.round(values * 2.0**n_bits) / 2.0**n_bits


def spectra(rng, n, d):
    peaks = np.exp(-(((np.linspace(0, 1, d) - rng.random((6, 1))) / 0.15) ** 2))
    return rng.lognormal(size=(n, 6)) @ peaks + 10 ** -rng.uniform(1, 3) * rng.normal(size=(n, d))


def splines(rng, n, d):
    knots = np.r_[0, 0, 0, np.linspace(0, 1, max(d // 2 - 2, 2)), 1, 1, 1]
    bases = [BSpline.design_matrix(x, knots, 3).toarray() for x in rng.beta(2, 3, (2, n))]
    bases = [exact(basis, 44) for basis in bases]
    for basis in bases:
        basis[np.arange(n), basis.argmax(axis=1)] += 1 - basis.sum(axis=1)
    return np.hstack(bases)


def powers(rng, n, d):
    base = rng.lognormal(0, 0.4, (n, 3)) * 10 ** rng.uniform(-0.5, 1.5, 3)
    terms = (c for r in range(1, 5) for c in itertools.combinations_with_replacement(range(3), r))
    return np.column_stack([base[:, c].prod(axis=1) for c in itertools.islice(terms, d)])


def kernels(rng, n, d):
    points = rng.normal(size=(n, 3))
    return np.exp(-((points[:, None] - points[:d]) ** 2).sum(axis=2) / rng.uniform(1, 10))


def low_rank(rng, n, d):
    return exact(rng.normal(size=(n, d // 3)), 16) @ exact(rng.normal(size=(d // 3, d)), 16)


def repeats(rng, n, d):
    few = rng.normal(size=(n // 6, d // 3))
    return few[rng.integers(len(few), size=n)][:, rng.integers(d // 3, size=d)]


def heavy_tails(rng, n, d):
    return rng.standard_cauchy((n, d)) if rng.random() < 0.5 else rng.lognormal(0, 3, (n, d))


def nested_levels(rng, n, d):
    odds = 1 / np.arange(1, d - 3)
    town = rng.choice(d - 4, n, p=odds / odds.sum())
    return np.column_stack([rng.lognormal(10, 1, n), np.eye(d - 4)[town], np.eye(3)[town % 3]])


def walks(rng, n, d):
    return rng.normal(size=(n, d)).cumsum(axis=1)


FAMILIES = spectra, splines, powers, kernels, low_rank, repeats, heavy_tails, nested_levels, walks


def draw(seed):
    """Successive seeds go through every family with every penalty."""
    rng = np.random.default_rng(seed)
    family = FAMILIES[seed % len(FAMILIES)]
    penalty = list(PENALTIES)[seed // len(FAMILIES) % len(PENALTIES)]
    X = family(rng, rng.choice([60, 150, 300]), rng.choice([8, 15, 24]))
    (n, d), n_classes = X.shape, rng.choice([2, 3, 4])
    scores = ((X - X.mean(0)) / (X.std(0) + 1e-12)).clip(-5, 5) @ rng.normal(size=(d, n_classes))
    y = (scores * rng.choice([1, 3]) / scores.std() + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:n_classes] = range(n_classes)
    options = {"C": 10 ** rng.uniform(-2, 4), "fit_intercept": rng.random() < 0.85}
    options |= PENALTIES[penalty]
    if rng.random() < 0.25:
        options["penalty_factor"] = rng.exponential(size=d) * (rng.random(d) < 0.8)
    if rng.random() < 0.25:
        options["bounds"] = rng.choice([-np.inf, -0.3, 0, 0.01], d), rng.choice([0.4, np.inf], d)
    if rng.random() < 0.15:
        y = rng.poisson(0.05, scores.shape) + 2 * np.eye(n_classes)[y]
    weight = 10 ** (rng.uniform(-1, 1, n) * rng.choice([0.5, 5])) if rng.random() < 0.4 else None
    offset = rng.normal(size=scores.shape) if rng.random() < 0.15 else None
    return Problem(X, X, y, weight, offset, options)


def is_separated(objective):
    """Whether free coefficients can raise some margin and lower none, by one linear program."""
    is_free = objective.ridge + objective.lasso == 0
    may_fall, may_rise = is_free & np.isinf(objective.low), is_free & np.isinf(objective.high)
    Z = objective.Z.astype(float)
    Z /= np.linalg.norm(Z, axis=0).clip(1e-300)
    n_classes = objective.counts.shape[1]
    row, own = objective.counts.nonzero()
    ahead = (np.eye(n_classes)[own, None] - np.eye(n_classes))[:, :, -objective.shape[0] :]
    margins = np.einsum("nck,nj->nckj", ahead, Z[row]).reshape(-1, may_fall.size)
    margins *= (may_fall | may_rise).ravel()
    margins = margins[margins.any(axis=1)]
    margins /= np.linalg.norm(margins, axis=1, keepdims=True)
    # Coefficients that are open on both sides become an orthonormal basis, which the program needs
    # where columns are nearly dependent.
    axes, lengths, _ = np.linalg.svd(margins[:, (may_fall & may_rise).ravel()], False)
    axes = axes[:, lengths > 1e-11]
    sided = (margins * (1.0 * may_rise - may_fall).ravel())[:, (may_fall ^ may_rise).ravel()]
    A = np.hstack([axes, sided])
    if not A.size:
        return False
    bounds = [(-1, 1)] * axes.shape[1] + [(0, 1)] * sided.shape[1]
    A /= np.linalg.norm(A, axis=1, keepdims=True).clip(1e-9)
    for tolerance in 1e-10, 1e-9, 1e-8:  # the tightest with which the program can be solved
        options = {"primal_feasibility_tolerance": tolerance}
        best = linprog(-A.sum(axis=0), -A, np.zeros(len(A)), bounds=bounds, options=options)
        if best.success:
            return best.fun < -1e-4
    raise ArithmeticError(best.message)
