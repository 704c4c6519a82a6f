"""A path against glmnet, on its own 50 penalties and default threshold. It needs R's glmnet."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import measure
import numpy as np
import problems
from problems import Problem
from scipy import sparse

import cmlr

# The classes that are kept, l1_ratio, and whether it is grouped.
PATHS = {
    "letter": (26, 1.0, False),
    "shuttle": (7, 0.5, False),
    "banking77": (20, 1.0, True),
    "news20": (20, 1.0, False),
}


def glmnet(problem: Problem) -> tuple[float, np.ndarray, np.ndarray]:
    """Its seconds, its lambdas, and its objective at each."""
    X = problem.X
    if sparse.issparse(X):
        X = X.tocoo()
        arrays = {"rows": X.row, "columns": X.col, "values": X.data}
    else:
        arrays = {"dense": X.T}
    with tempfile.TemporaryDirectory() as folder:
        for name, array in (arrays | {"y": problem.y}).items():
            np.asarray(array, float).tofile(Path(folder, name))
        script = Path(__file__).with_name("glmnet.R")
        command = "Rscript", script, folder, *X.shape, problem.l1_ratio, problem.grouped
        first, *rest = subprocess.check_output(list(map(str, command)), text=True).splitlines()
    return float(first), *np.loadtxt(rest).T


ratios, fit_path = [], cmlr.regularization_path
for name in sys.argv[1:] or PATHS:
    (_, X, y, *_), (n_classes, l1_ratio, grouped) = problems.load(name), PATHS[name]
    kept = y < n_classes
    problem = problems.standardised(Problem(name, X[kept], y[kept], 1, l1_ratio, grouped))
    theirs, lambdas, values = glmnet(problem)
    Cs, start = 1 / (lambdas * kept.sum()), time.perf_counter()
    path = fit_path(problem.X, problem.y, Cs=Cs, l1_ratio=l1_ratio, grouped=grouped)
    ours = time.perf_counter() - start
    reached = [
        problem._replace(C=C).objective(model.coef, model.intercept)
        for C, model in zip(Cs, path, strict=True)
    ]
    ratios.append(theirs / ours)
    print(
        f"{name:10} cmlr {ours:5.2f} s | glmnet {theirs:5.2f} s | {ratios[-1]:.1f}x, "
        f"most above glmnet {max(reached * lambdas / values) - 1:.0e}"
    )
measure.print_mean(ratios)
