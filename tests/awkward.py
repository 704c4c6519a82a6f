"""Seeded problems whose columns are as awkward as real ones, under every penalty and storage."""

import warnings
from typing import NamedTuple

import barrier
import numpy as np
import pandas as pd
from scipy import sparse

from cmlr import SoftmaxRegression


def start_and_end(rng, X, y, a, b):
    unit = rng.choice([1, 1000])
    X[:, a] = unit * (1.7e9 + np.round(3e7 * rng.random(len(X))))
    X[:, b] = X[:, a] + np.round(unit * 15 * (6 + X[:, b]))


def timestamp(rng, X, y, a, b):
    X[:, a] = 1.7e9 + np.round(10 ** rng.uniform(3, 7) * X[:, a])
    X[: rng.integers(2), a] = 0


def sentinel(rng, X, y, a, b):
    is_missing = rng.random(len(X)) < rng.choice([0.01, 0.2, 0.6])
    X[is_missing & (y < rng.choice([1, 2, 9])), a] = rng.choice([999999999, -9999])


def total_of_parts(rng, X, y, a, b):
    X[:, [a, b]] = np.round(1e5 * np.exp(X[:, [a, b]]))
    X[:, a - 1] = X[:, a] + X[:, b]


def near_copy(rng, X, y, a, b):
    X[:, b] = (X[:, a] + 10 ** -rng.uniform(2, 6) * X[:, b]) * 10 ** rng.uniform(0, 5)
    X[:, a] *= 10 ** rng.uniform(0, 5)


def exact_copy(rng, X, y, a, b):
    X[:, a] *= 10 ** rng.uniform(0, 4)
    X[:, b] = X[:, a]


def outlier(rng, X, y, a, b):
    X[rng.integers(len(X)), a] = rng.choice([-1, 1]) * 10 ** rng.uniform(3, 10)


def scales(rng, X, y, a, b):
    X[:, [a, b]] *= 10 ** rng.uniform(-8, 8, 2)


FLAWS = start_and_end, timestamp, sentinel, total_of_parts, near_copy, exact_copy, outlier, scales
PENALTIES = {
    "ridge": {},
    "lasso": {"l1_ratio": 1.0},
    "elastic net": {"l1_ratio": 0.5},
    "groups": {"l1_ratio": 1.0, "grouped": True},
    "grouped net": {"l1_ratio": 0.7, "grouped": True},
    "none": {"C": np.inf},
}
STORAGES = {"dense": np.asarray, "sparse": sparse.csr_array, "frame": pd.DataFrame}
REDUCERS = "memory", "stream", "dask"


class Problem(NamedTuple):
    X: np.ndarray
    twin: np.ndarray  # X before its flaws
    y: np.ndarray  # labels or counts
    weight: np.ndarray | None
    offset: np.ndarray | None
    options: dict

    @classmethod
    def draw(cls, seed, penalty, may_offset=True, widths=(6, 12, 40), heights=(150, 400)):
        rng = np.random.default_rng(seed)
        n, n_classes = rng.choice(heights), rng.choice([2, 3, 4])
        d = 6 if penalty == "none" else rng.choice(widths)
        twin = rng.normal(size=(n, d)) * (rng.random((n, d)) < np.where(np.arange(d) < 6, 1, 5 / d))
        scores = twin @ rng.normal(size=(d, n_classes)) * 0.5
        y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
        y[: 2 * n_classes] = np.arange(2 * n_classes) % n_classes
        X = twin.copy()
        for first in range(0, 3 * rng.integers(1, 3), 3):
            FLAWS[rng.integers(len(FLAWS))](rng, X, y, first + 1, first + 2)
        options = {"C": 10 ** rng.uniform(-2, 2), "fit_intercept": rng.random() < 0.85}
        options |= PENALTIES[penalty]
        if rng.random() < 0.25:
            options["penalty_factor"] = rng.exponential(size=d)
            options["penalty_factor"][0] = 0
        if rng.random() < 0.25:
            options["bounds"] = rng.choice([-np.inf, -0.3, 0], d), rng.choice([0.4, np.inf], d)
        if rng.random() < 0.2:
            y = rng.poisson(0.05, scores.shape) + (y[:, None] == np.arange(n_classes))
        weight = rng.exponential(size=n) if rng.random() < 0.3 else None
        offset = rng.normal(size=scores.shape) if rng.random() < 0.2 and may_offset else None
        return cls(X, twin, y, weight, offset, options)

    def objective(self):
        counts = self.y if self.y.ndim == 2 else self.y[:, None] == np.arange(self.y.max() + 1)
        counts = counts * (1.0 if self.weight is None else self.weight[:, None])
        offset = 0.0 if self.offset is None else self.offset
        return barrier.Objective(self.X, counts, offset, **self.options)

    def fit(self, storage="dense", reducer="memory", **more):
        estimator, stored = SoftmaxRegression(**self.options | more), STORAGES[storage]
        weight = np.ones(len(self.y)) if self.weight is None else self.weight
        with warnings.catch_warnings(action="ignore"):
            if reducer == "memory":
                return estimator.fit(stored(self.X), self.y, self.weight, self.offset)
            parts = slice(0, 1), slice(1, 90), slice(90, None)
            if reducer == "stream":
                batches = [(stored(self.X[rows]), self.y[rows], weight[rows]) for rows in parts]
                return estimator.fit_batches(lambda: batches)
            import dask
            import dask.array as da

            X = da.from_array(self.X, ((1, 89, len(self.y) - 90), -1))
            if storage == "sparse":
                X = X.map_blocks(sparse.csr_array, meta=sparse.csr_array((0, 0)))
            with dask.config.set(scheduler="synchronous"):
                return estimator.fit(X, self.y, self.weight, self.offset)
