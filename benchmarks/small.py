"""Small raw tables against scikit-learn's best solver to the same gap.

Arguments are more tables: CSV files whose first column holds the classes.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import measure
import numpy as np
import pandas as pd
from problems import Problem
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits


def tables() -> Iterator[Problem]:
    for name in "wine", "breast_cancer", "digits":
        yield Problem(name, *getattr(datasets, f"load_{name}")(return_X_y=True))
    for path in map(Path, sys.argv[1:]):
        frame = pd.read_csv(path)
        X = np.ascontiguousarray(pd.get_dummies(frame.iloc[:, 1:]), float)
        yield Problem(path.stem, X, pd.factorize(frame.iloc[:, 0])[0])


def sufficient_peers(problem: Problem, optimum: float) -> Iterator[tuple[str, Callable]]:
    for solver in "newton-cholesky", "newton-cg", "lbfgs":
        for tol in 10 ** -np.arange(1, 12, 0.5):
            peer = LogisticRegression(solver=solver, tol=tol, max_iter=2000)
            if problem.objective(*measure.fitted(peer, problem)) / optimum - 1 <= measure.GAP:
                yield solver, partial(peer.fit, problem.X, problem.y)
                break
            if peer.n_iter_.max() == peer.max_iter:
                break


warnings.simplefilter("ignore")
ratios = []
for problem in tables():
    optimum, estimator, results = problem.optimum(), problem.estimator(), []
    gap = problem.objective(*measure.fitted(estimator, problem)) / optimum - 1
    peers = dict(sufficient_peers(problem, optimum))
    for threads in 1, 2:
        with threadpool_limits(threads):
            fits = [partial(estimator.fit, problem.X, problem.y), *peers.values()]
            results.append(measure.best_times(fits, rounds=5))
    ours, *theirs = np.min(results, axis=0) * 1e3
    ratios.append(min(theirs) / ours)
    print(
        f"{problem.name:14} cmlr {ours:6.2f} ms, gap {gap:.0e} | "
        f"{list(peers)[np.argmin(theirs)]:15} {min(theirs):7.2f} ms | {ratios[-1]:.1f}x"
    )
measure.print_mean(ratios)
