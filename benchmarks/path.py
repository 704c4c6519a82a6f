"""Paths and cross-validation against glmnet, on its own 50 penalties. It needs R's glmnet.

Arguments choose cases by the start of their names. glmnet has its default threshold.
"""

import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import measure
import numpy as np
from everyday import halves, shirts
from problems import Problem, load, standardised, table
from scipy import sparse
from sklearn.model_selection import PredefinedSplit

import cmlr

N_FOLDS = 10


def first_classes(problem: Problem, count: int) -> Problem:
    return problem.take(problem.y < count)


# The data, l1_ratio, and whether it is grouped.
CASES: dict[str, tuple[Callable[[], Problem], float, bool]] = {
    "everyday/wine": (lambda: table("wine"), 1, False),
    "everyday/breast-cancer": (lambda: table("breast_cancer"), 1, False),
    "everyday/jobs": (lambda: table("jobs"), 0.5, False),
    "everyday/caravan": (lambda: table("caravan"), 1, False),
    "everyday/loans": (lambda: table("loans"), 0.5, False),
    "everyday/tissues": (lambda: table("tissues"), 1, False),
    "everyday/tissues-grouped": (lambda: table("tissues"), 1, True),
    "everyday/fashion-binary": (shirts, 1, False),
    "everyday/news20-binary": (lambda: halves("news20"), 1, False),
    "large/letter": (lambda: load("letter"), 1, False),
    "large/shuttle": (lambda: load("shuttle"), 0.5, False),
    "large/banking77": (lambda: first_classes(load("banking77"), 20), 1, True),
    "large/news20": (lambda: load("news20"), 1, False),
    "cv/caravan": (lambda: table("caravan"), 1, False),
    "cv/tissues": (lambda: table("tissues"), 1, False),
    "cv/letter": (lambda: load("letter"), 1, False),
}


def run_in_r(script: str, problem: Problem, **more: np.ndarray) -> list[str]:
    """The lines that it prints."""
    X = problem.X
    if sparse.issparse(X):
        X = X.tocoo()
        arrays = {"rows": X.row, "columns": X.col, "values": X.data}
    else:
        arrays = {"dense": X.T}
    with tempfile.TemporaryDirectory() as folder:
        for name, array in (arrays | more | {"y": problem.y}).items():
            np.asarray(array, float).tofile(Path(folder, name))
        command = "Rscript", script, folder, *X.shape, problem.l1_ratio, problem.grouped
        here = Path(__file__).parent
        return subprocess.check_output(list(map(str, command)), cwd=here, text=True).splitlines()


def glmnet(problem: Problem, **more: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """Its seconds, its penalties as values of C, and its objective at each."""
    first, *rest = run_in_r("glmnet.R", problem, **more)
    lambdas, values = np.loadtxt(rest).T
    return float(first), 1 / (lambdas * len(problem.y)), values / lambdas


def compare_paths(problem: Problem) -> tuple[float, float, float, float]:
    """Our seconds on all threads and on one, glmnet's, and the most by which our objective is above
    its own."""
    theirs, Cs, values = glmnet(problem)
    penalty = {"Cs": Cs, "l1_ratio": problem.l1_ratio, "grouped": problem.grouped}
    fit = partial(cmlr.regularization_path, problem.X, problem.y, **penalty)
    (ours, path), (alone, _) = measure.shortest(fit), measure.shortest(partial(fit, n_jobs=1))
    reached = [
        problem._replace(C=C).objective(model.coef, model.intercept)
        for C, model in zip(Cs, path, strict=True)
    ]
    return ours, alone, theirs, max(reached / values) - 1


def compare_cross_validation(problem: Problem) -> tuple[float, float, float, float]:
    """The same, for the same folds. Each has a share of every class."""
    folds = np.argsort(np.argsort(problem.y, kind="stable")) % N_FOLDS
    theirs, Cs, values = glmnet(problem, folds=folds)
    # A fold has fewer rows, so it needs a larger C for the same lambda.
    growth = N_FOLDS / (N_FOLDS - 1)
    estimator = cmlr.SoftmaxRegressionCV(
        Cs=growth * Cs, l1_ratios=problem.l1_ratio, cv=PredefinedSplit(folds)
    )
    ours, _ = measure.shortest(partial(estimator.fit, problem.X, problem.y))
    alone, _ = measure.shortest(partial(estimator.set_params(n_jobs=1).fit, problem.X, problem.y))
    at = np.argmin(np.abs(growth * Cs - estimator.C_))
    chosen = problem._replace(C=Cs[at])
    reached = chosen.objective(*measure.fitted(chosen.estimator(), chosen))
    return ours, alone, theirs, reached / values[at] - 1


def prepared(name: str) -> Problem:
    make, l1_ratio, grouped = CASES[name]
    return standardised(make())._replace(l1_ratio=l1_ratio, grouped=grouped)


def main() -> None:
    groups = defaultdict(list)
    for name in [name for name in CASES if name.startswith(tuple(sys.argv[1:] or [""]))]:
        group = name.partition("/")[0]
        compare = compare_cross_validation if group == "cv" else compare_paths
        ours, alone, theirs, excess = compare(prepared(name))
        groups[group].append(theirs / ours)
        print(
            f"{name:24} cmlr {ours:7.3f} s | glmnet {theirs:7.3f} s | {theirs / ours:4.1f}x, "
            f"on one thread {theirs / alone:4.1f}x, most above glmnet {excess:.0e}"
        )
    measure.print_groups(groups)


if __name__ == "__main__":
    main()
