"""Narrow numbers in X, and int8 coefficients, beside their wide twins.

Name some of the parts inputs, weights, accuracy and mapped to run only those.
"""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import measure
import numpy as np
import problems
from sklearn.linear_model import LogisticRegression

import cmlr

REQUEST = 32  # calls of up to this many rows have one core
HEADS = [  # features, classes and rows
    (768, 1000, 1), (384, 10_000, 1), (1024, 4000, 4), (768, 1000, 32), (384, 10_000, 64),
    (384, 77, 1024), (784, 10, 1024),
]  # fmt: skip
rng = np.random.default_rng(0)


def inputs() -> None:
    embeddings, pixels = problems.load("banking77"), problems.load("fashion")
    in_bytes = np.rint(255 * pixels.X[:20_000]).clip(0, 255).astype(np.uint8)
    cases = [
        (embeddings.X.astype(np.float16), embeddings.y, 10, np.float32),
        (in_bytes, pixels.y[:20_000], 1e-6, np.float64),
        (in_bytes > 128, pixels.y[:20_000] == 0, 0.01, np.float64),
    ]
    for X, y, C, wide in cases:
        estimator, twin = cmlr.SoftmaxRegression(C=C), X.astype(wide)
        megabytes = [measure.isolated(partial(estimator.fit, x, y)).megabytes for x in (X, twin)]
        fits = measure.best_times([partial(estimator.fit, x, y) for x in (X, twin)], 3)
        calls = measure.best_times([partial(estimator.predict, x) for x in (X, twin)])
        print(
            f"{X.dtype}, {X.nbytes / 2**20:.0f} MB: fit {fits[0] / fits[1]:.2f} and predict "
            f"{calls[0] / calls[1]:.2f} times its twin; a fit takes {megabytes[0]:.0f} MB more, "
            f"and its twin's {megabytes[1]:.0f}"
        )


def weights() -> None:
    cores = os.sched_getaffinity(0)
    for d, n_classes, n_rows in HEADS:
        model = cmlr.Model(rng.normal(size=(n_classes, d)) * 2 / np.sqrt(d)).astype(np.float32)
        small, X = model.astype("int8"), rng.normal(size=(n_rows, d)).astype(np.float32)
        os.sched_setaffinity(0, sorted(cores)[: 1 if n_rows <= REQUEST else 2])
        narrow, wide = measure.best_times([partial(each.top_k, X, 5) for each in (small, model)])
        os.sched_setaffinity(0, cores)
        print(f"{d} x {n_classes}, {n_rows} rows: {narrow * 1e6:.0f} us, {wide / narrow:.2f}x")


def accuracy() -> None:
    for name in "banking77", "clinc150", "flights", "shuttle":
        train, X = problems.load(name), problems.load(name, "test").X
        model = cmlr.SoftmaxRegression(C=train.C).fit(train.X, train.y).to_model()
        exact, rounded = model.predict_proba(X), model.astype("int8").predict_proba(X)
        change = abs(exact - rounded).max(axis=1)
        print(
            f"{name}: {np.mean(exact.argmax(axis=1) == rounded.argmax(axis=1)):.2%} of the labels "
            f"stay; a row's greatest change is {change.mean():.4f} on average, {change.max():.3f} "
            "at most"
        )


def mapped() -> None:
    """Rows of about unit length, around one centre for each class."""
    n, d, n_classes = 100_000, 768, 1000
    y, centres = rng.integers(n_classes, size=n), rng.standard_normal((n_classes, d), np.float32)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "X.npy")
        noise = rng.standard_normal((n, d), np.float32)
        np.save(path, ((noise + 0.15 * centres[y]) / np.sqrt(d)).astype(np.float16))
        del noise
        X = np.load(path, mmap_mode="r")
        for estimator in cmlr.SoftmaxRegression(), LogisticRegression():
            run = measure.isolated(partial(estimator.fit, X, y))
            problem = problems.Problem("mapped", X[:].astype(np.float32), y)
            value = problem.objective(run.result.coef_, run.result.intercept_)
            print(
                f"{type(estimator).__name__}: {run.seconds:.1f} s, objective {value:.1f}, "
                f"{run.megabytes:.0f} MB with the {X.nbytes / 2**20:.0f} of the mapped file"
            )


for part in inputs, weights, accuracy, mapped:
    if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
        part()
