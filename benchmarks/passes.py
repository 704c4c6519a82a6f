"""One pass for the loss and its gradient: against scikit-learn, by threads, and by storage."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import measure
import numpy as np
import problems
from scipy import sparse
from sklearn._loss import HalfMultinomialLoss
from sklearn.linear_model._linear_loss import LinearModelLoss
from threadpoolctl import threadpool_limits

from cmlr._data.checks import as_batch
from cmlr._data.design import as_design
from cmlr._objective.arrays import loss_at
from cmlr._runtime.pool import ThreadPool
from cmlr._sources.resident import Resident


def coefficients(X: Any, n_classes: int) -> np.ndarray:
    scale = np.append(np.ones(X.shape[1]) / abs(X).max(), 1)
    return (np.random.default_rng(0).normal(size=(n_classes, len(scale))) * scale).astype(X.dtype)


def our_pass(X: Any, y: np.ndarray, pool: ThreadPool) -> Callable[[], Any]:
    batch, classes = as_batch(as_design(X), y)
    theta = coefficients(X, len(classes)).T.copy()
    return partial(loss_at, Resident(batch, len(classes), pool), theta, True)


def their_pass(X: Any, y: np.ndarray, threads: int) -> Callable[[], Any]:
    loss = LinearModelLoss(HalfMultinomialLoss(n_classes=y.max() + 1), fit_intercept=True)
    coef = coefficients(X, y.max() + 1).ravel("F")
    return partial(loss.loss_gradient, coef, X, y.astype(X.dtype), n_threads=threads)


def main() -> None:
    pools, executor = {1: ThreadPool(), 2: ThreadPool(lambda: 2)}, ThreadPoolExecutor(2)
    print("milliseconds on one thread / on two")
    for problem in map(problems.load, ["letter", "shuttle", "flights", "fashion"]):
        for dtype in np.float32, np.float64:
            X, ours, theirs, read = problem.X.astype(dtype), [], [], []
            for threads in pools:
                with threadpool_limits(1):
                    parts, run = np.array_split(X.ravel(), threads), executor.map
                    reading = partial(lambda r, p: list(r(lambda x: x.dot(x), p)), run, parts)
                    times = measure.best_times(
                        [our_pass(X, problem.y, pools[threads]), reading], 20
                    )
                ours.append(times[0] * 1e3)
                read.append(times[1] * 1e3)
                with threadpool_limits(threads):
                    theirs.append(measure.best_times([their_pass(X, problem.y, threads)])[0] * 1e3)
            print(
                f"{problem.name:8} {X.dtype} cmlr {ours[0]:6.2f} / {ours[1]:6.2f} | reading X "
                f"{read[0]:5.2f} / {read[1]:5.2f} | scikit-learn {theirs[0]:6.1f} / "
                f"{theirs[1]:6.1f} | {min(theirs) / min(ours):.1f}x"
            )
    rng = np.random.default_rng(0)
    for share in 0.05, 0.1, 0.2, 0.4:
        X, y = (rng.random((100_000, 120)) < share).astype(np.float32), np.arange(100_000) % 16
        with threadpool_limits(1):
            passes = [our_pass(stored, y, pools[2]) for stored in (X, sparse.csr_array(X))]
            dense, compact = measure.best_times(passes)
        print(f"{share:4.0%} non-zeros: dense {dense * 1e3:.2f}, CSR {compact * 1e3:.2f}")
    pools[2].close()


if __name__ == "__main__":
    main()
