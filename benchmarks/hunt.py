"""Look for cliffs: fit many seeded problems of medium size on one thread, and list the costliest.

Work is the time of a fit in nanoseconds, for each stored value of X and each class.
"""

import argparse
import time
import warnings

import numpy as np
from scipy import sparse

import cmlr


def series(rng, n, d):
    """Overlapping windows of a slowly changing signal."""
    signal = np.convolve(rng.normal(size=n + d + 60), 0.9 ** np.arange(60), "valid")
    return np.lib.stride_tricks.sliding_window_view(signal, d)[:n].copy()


def rectified(rng, n, d):
    return np.maximum(rng.normal(size=(n, 12)) @ rng.normal(size=(12, d)) - 1, 0)


def waves(rng, n, d):
    """Random Fourier features."""
    return np.cos(rng.normal(size=(n, 5)) @ rng.normal(size=(5, d)) + 6.3 * rng.random(d))


def genotypes(rng, n, d):
    """Neighbours are mostly inherited together."""
    base = rng.normal(size=(n, d // 8 + 1)).repeat(8, axis=1)[:, :d] + rng.normal(size=(n, d)) / 3
    return (base > rng.uniform(0, 1.5, d)) * 1.0 + (base > 1.8)


def shares(rng, n, d):
    return rng.dirichlet(rng.lognormal(-1, 1.5, d), n)


def amounts(rng, n, d):
    """Many zeros, and sizes that span orders."""
    return rng.lognormal(rng.uniform(0, 8, d), 1.5, (n, d)) * (rng.random((n, d)) < rng.random(d))


def clusters(rng, n, d):
    return 5 * rng.normal(size=(20, d))[rng.integers(20, size=n)] + rng.normal(size=(n, d))


def baskets(rng, n, d):
    odds = 1 / np.arange(1, 20 * d + 1)
    items = rng.choice(20 * d, n * 30, p=odds / odds.sum())
    return sparse.csr_array((np.ones(n * 30), (np.arange(n).repeat(30), items)), (n, 20 * d))


def crossed(rng, n, d):
    """Three categories, and the pairs of their levels."""
    a, b, c = rng.zipf(1.4, (3, n)) % 25
    items = np.stack([a, 25 + b, 50 + c, 75 + 25 * a + b, 700 + 25 * b + c], axis=1).ravel()
    return sparse.csr_array((np.ones(5 * n), (np.arange(n).repeat(5), items)), (n, 1325))


def neighbours(rng, n, d):
    """The adjacency matrix of a graph with local edges."""
    items = (np.arange(n).repeat(12) + rng.integers(-20, 21, 12 * n)) % n
    return sparse.csr_array((np.ones(12 * n), (np.arange(n).repeat(12), items)), (n, n))


KINDS = series, rectified, waves, genotypes, shares, amounts, clusters, baskets, crossed, neighbours
PENALTIES = {
    "ridge": {},
    "lasso": {"l1_ratio": 1},
    "elastic net": {"l1_ratio": 0.5},
    "groups": {"l1_ratio": 1, "grouped": True},
    "positive": {"bounds": (0, None)},
}


def draw(seed):
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    penalty = list(PENALTIES)[seed // len(KINDS) % len(PENALTIES)]
    X = kind(rng, rng.choice([500, 2000, 5000]), rng.choice([30, 100, 300]))
    n_classes, C = rng.choice([2, 4, 10]), rng.choice([0.1, 1, 10])
    weights = rng.normal(size=(X.shape[1], n_classes)) * (rng.random((X.shape[1], 1)) < 0.3)
    scores = X @ (weights / np.sqrt((X * X).mean(axis=0) + 0.01)[:, None])
    scores = (scores - scores.mean(axis=0)) * rng.choice([1, 4]) / scores.std()
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:n_classes] = range(n_classes)
    name = f"{kind.__name__} {X.shape[0]} x {X.shape[1]}, {n_classes} classes, {penalty}, C={C:g}"
    return name, X, y, PENALTIES[penalty] | {"C": C}


def measure(seed):
    name, X, y, options = draw(seed)
    estimator, start = cmlr.SoftmaxRegression(n_jobs=1, **options), time.perf_counter()
    seconds = (estimator.fit(X, y), time.perf_counter() - start)[1]
    outcome = f"{seconds:.2f} s, {estimator.n_iter_[0]} steps, {estimator._work_['method']}"
    work = 1e9 * seconds / X.size / (y.max() + 1)
    return work, seed, f"{name}: {outcome}, {estimator.stop_reason_}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=300)
    warnings.simplefilter("ignore")
    measure(0)
    results = sorted(map(measure, range(parser.parse_args().count)), reverse=True)
    print(f"The median work is {results[len(results) // 2][0]:.0f}. The most is:")
    for work, seed, description in results[:10]:
        print(f"{work:8.0f}  seed {seed}, {description}")
