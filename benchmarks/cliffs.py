"""Time fits beside a twin that should cost about as much, on one thread."""

import sys
import time
import warnings
from functools import partial

import hunt
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import cmlr

LASSO, GROUPS = {"l1_ratio": 1}, {"l1_ratio": 1, "grouped": True}


def labelled(rng, X, n_classes):
    scores = X @ rng.normal(size=(X.shape[1], n_classes))
    scores = (scores - scores.mean(axis=0)) * 2 / scores.std()
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def fit(X, y, **options):
    return partial(cmlr.SoftmaxRegression(n_jobs=1, **options).fit, X, y)


def path(X, y, **options):
    return partial(cmlr.regularization_path, X, y, n_jobs=1, **options)


def beside_scikit_learn(X, y, **options):
    return fit(X, y, **options), partial(LogisticRegression(max_iter=1000, **options).fit, X, y)


def standardised(rng):
    X, y = labelled(rng, hunt.baskets(rng, 3000, 150), 20)
    scaled = StandardScaler(with_mean=False).fit_transform(X)
    return fit(X, y, C=1e-3, standardize=True), fit(scaled, y, C=1e-3)


def hashed(rng):
    X, y = labelled(rng, hunt.baskets(rng, 2000, 150), 20)
    places = np.sort(rng.choice(2**20, X.shape[1], replace=False))
    return fit(sparse.csr_array((X.data, places[X.indices], X.indptr), (2000, 2**20)), y), fit(X, y)


def wide_frame(rng):
    X, y = labelled(rng, rng.normal(size=(64, 7000)), 12)
    return fit(pd.DataFrame(X).add_prefix("x"), y), fit(X, y)


def heavy_tails(rng):
    X, y = rng.lognormal(0, 3, (1000, 300)), rng.integers(10, size=1000)
    return fit(X, y), fit(X ** (2 / 3), y)


def repeats(rng):
    few = rng.normal(size=(50, 50))
    X, y = labelled(rng, few[rng.integers(50, size=1000)][:, rng.integers(50, size=150)], 10)
    return fit(X, y, C=100, **LASSO), fit(X, y, C=100)


def groups(rng):
    X, y = labelled(rng, hunt.series(rng, 200, 500), 7)
    return path(X, y, **GROUPS), path(X, y, **LASSO)


def activations(rng):
    X, y = labelled(rng, hunt.rectified(rng, 800, 4096) + rng.normal(size=(800, 4096)), 2)
    return beside_scikit_learn(X.astype("f4"), y)


def no_signal(rng, **options):
    X, y = rng.normal(size=(2000, 384)).astype("f4"), rng.integers(77, size=2000)
    return beside_scikit_learn(X, y, **options)


CASES = {
    "standardize=True, beside scaling by hand": standardised,
    "hashed words, beside the same without empty columns": hashed,
    "a wide frame, beside its array": wide_frame,
    "heavy tails, beside lighter ones": heavy_tails,
    "a lasso on repeated rows and columns, beside ridge": repeats,
    "a grouped path on wide data, beside the lasso's": groups,
    "wide activations, beside scikit-learn's default call": activations,
    "random labels, beside scikit-learn's default call": no_signal,
    "separable data with no penalty, beside the same": partial(no_signal, C=np.inf),
}


def seconds(call):
    times = []
    while len(times) < 7 and sum(times) < 1:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    fit([[0.0], [1.0]], [0, 1])()
    threadpool_limits(1)
    for name, make in CASES.items():
        if name.startswith(tuple(sys.argv[1:]) or ""):
            own, twin = map(seconds, make(np.random.default_rng(0)))
            print(f"{name:55} {own:7.3f} s, {own / twin:5.1f} times as long", flush=True)
