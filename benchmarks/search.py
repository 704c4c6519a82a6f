"""How near the search for C comes to exact cross-validation on a fine grid, on real problems.

The grid has every value of the search, and others a factor of 1.3 apart, from the first C to far
past the best. Arguments choose cases by the start of their names.
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from everyday import halves, shirts
from problems import Problem, load, standardised, table

import cmlr

FINE, BEYOND = 1.3, 30
TABLES = "iris wine breast_cancer digits glass olive jobs caravan loans tissues penguins_sex"
PENALTIES: dict[str, dict[str, Any]] = {
    "ridge": {},
    "lasso": {"l1_ratios": [1]},
    "groups": {"l1_ratios": [1], "grouped": True},
    "net": {"l1_ratios": [0.5]},
}


def some(problem: Problem, n_rows: int, n_classes: int = 1000) -> Problem:
    rows = np.random.default_rng(0).permutation(np.flatnonzero(problem.y < n_classes))
    return problem.take(rows[:n_rows])


DATA: dict[str, Callable[[], Problem]] = {name: lambda n=name: table(n) for name in TABLES.split()}
DATA |= {
    "letter": lambda: some(load("letter"), 3000),
    "shuttle": lambda: some(load("shuttle"), 5000),
    "banking77": lambda: some(load("banking77"), 600, 10),
    "shirts": lambda: some(shirts(), 800),
    "news20-halves": lambda: some(halves("news20"), 1500),
    "news20-5": lambda: some(load("news20"), 800, 5),
}
# Each set meets each of these twists, under penalties that take turns.
TWISTS = "scaled", "raw", "weights", "missing"


def case(name: str, twist: str) -> tuple[Any, Any, Any, dict[str, Any]]:
    problem, rng = DATA[name](), np.random.default_rng(1)
    problem = problem.take(np.bincount(problem.y)[problem.y] >= 5)
    X = (standardised(problem) if twist == "scaled" else problem).X.copy()
    is_dense = isinstance(X, np.ndarray)
    options: dict[str, Any] = {"standardize": twist in ("weights", "missing") and is_dense}
    if twist == "missing":
        values = X if is_dense else X.data
        values[rng.random(values.shape) < 0.1] = np.nan
        options["missing"] = "impute"
    weight = rng.exponential(size=len(problem.y)) if twist == "weights" else None
    return X, problem.y, weight, options


def compare(X: Any, y: Any, weight: Any, options: dict[str, Any]) -> tuple[int, float, float]:
    """The count of values tried, the chosen one's excess over the best, and the worst error of a
    fold's score."""
    found = cmlr.SoftmaxRegressionCV(**options).fit(X, y, weight)
    tried = found.Cs_[0]
    last = max(tried[-1], BEYOND * found.C_)
    fine = np.exp(np.arange(np.log(tried[0]), np.log(last), np.log(FINE))[1:])
    exact = cmlr.SoftmaxRegressionCV(Cs=np.append(tried, fine), tol=1e-8, **options)
    exact.fit(X, y, weight)
    at, losses = exact.Cs_[0].searchsorted(tried), -exact.scores_[0] @ exact.fold_weights_
    excess = losses[at[tried == found.C_][0]] / losses.min() - 1
    return len(tried), excess, np.abs(found.scores_[0] / exact.scores_[0, at] - 1).max()


def main() -> None:
    warnings.filterwarnings("ignore", "The best C")
    results = []
    for i, name in enumerate(DATA):
        for j, twist in enumerate(TWISTS):
            penalty = list(PENALTIES)[(i + j) % len(PENALTIES)]
            if (title := f"{name}/{twist}/{penalty}").startswith(tuple(sys.argv[1:] or [""])):
                X, y, weight, options = case(name, twist)
                results.append(found := compare(X, y, weight, options | PENALTIES[penalty]))
                print(
                    "{:32} {:2} values, {:6.2%} above the best, scores within {:.2%}".format(
                        title, *found
                    )
                )
    _, n_near, n_exact = (np.array(results) <= [0, 0.005, 0.003]).sum(axis=0)
    print(f"Of {len(results)}: {n_near} within 0.5% of the best, {n_exact} with scores within 0.3%")


if __name__ == "__main__":
    main()
