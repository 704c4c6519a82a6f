"""Other libraries' solvers of the same objective. They need scikit-learn and cyanure."""

from functools import partial
from typing import Any

import measure
from problems import Problem
from scipy import sparse
from sklearn.linear_model import LogisticRegression

Choice = tuple[str, float, int]  # a solver, its tolerance and its threads


def peer(problem: Problem, solver: str, tol: float, threads: int = 1) -> Any:
    if solver != "cyanure":
        # LIBLINEAR penalises its intercept, by less the more that is scaled.
        return LogisticRegression(
            C=problem.C, l1_ratio=problem.l1_ratio, solver=solver, tol=tol, max_iter=10**5,
            intercept_scaling=100 if solver == "liblinear" else 1, random_state=0,
        )  # fmt: skip
    from cyanure.estimators import Classifier

    return Classifier(
        loss="multiclass-logistic" if problem.y.max() > 1 else "logistic", penalty="l2",
        lambda_1=1 / (problem.C * len(problem.y)), fit_intercept=True, tol=tol, max_iter=10**5,
        n_threads=threads, verbose=False,
    )  # fmt: skip


def default_call(problem: Problem) -> LogisticRegression:
    solver = "saga" if problem.l1_ratio else "lbfgs"
    return LogisticRegression(C=problem.C, l1_ratio=problem.l1_ratio, solver=solver)


def solvers_for(problem: Problem) -> list[str]:
    """Cyanure stalls on sparse data."""
    is_binary = problem.y.max() == 1
    n_coefficients = problem.X.shape[1] * (1 if is_binary else problem.y.max() + 1)
    suits = {
        "newton-cholesky": n_coefficients <= 4000 and not problem.l1_ratio,
        "cyanure": not (sparse.issparse(problem.X) or problem.l1_ratio),
        "liblinear": is_binary,
        "lbfgs": not problem.l1_ratio,
        "newton-cg": not problem.l1_ratio,
        "saga": problem.l1_ratio,
    }
    return [solver for solver in suits if suits[solver]]


def search(problem: Problem, optimum: float, cap: float) -> Choice:
    """Whichever reaches the gap soonest."""
    best = solvers_for(problem)[0], 1e-8, 2
    for solver in solvers_for(problem):
        make = partial(peer, problem, solver)
        tol, _ = measure.loosest_sufficient(make, problem, optimum, 2 * cap + 1, 0.1)
        for threads in 1, 2:
            seconds, gap = measure.timed(make(tol, threads), problem, optimum, cap, threads)
            if seconds < cap and gap <= problem.gap:
                best, cap = (solver, float(tol), threads), seconds
    return best
