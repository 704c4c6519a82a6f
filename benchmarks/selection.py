"""One lasso fit against SAGA, and cross-validation against LogisticRegressionCV."""

import measure
import numpy as np
import problems
from problems import Problem
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold

import cmlr

CUT = 25  # a peer that takes this many times as long is cut off
CS, FOLDS = np.geomspace(1e-2, 1e2, 10), StratifiedKFold(5)


def lasso(problem: Problem) -> None:
    optimum = problem.optimum()
    ours = measure.isolated(lambda: measure.fitted(problem.estimator(), problem))

    def saga(tol: float) -> LogisticRegression:
        return LogisticRegression(C=problem.C, l1_ratio=1, solver="saga", tol=tol, max_iter=10**6)

    _, theirs = measure.loosest_sufficient(saga, problem, optimum, CUT * ours.seconds)
    print(
        f"lasso {problem.name:10} cmlr {ours.seconds:5.2f} s, gap "
        f"{problem.objective(*ours.result) / optimum - 1:.0e} | SAGA {theirs.seconds:6.1f} s | "
        f"{measure.ratio(theirs, ours.seconds)}"
    )


def cross_validation(problem: Problem) -> None:
    """The peer must reach the gap in every fit of its first fold, as a path of ours does."""
    estimator = cmlr.SoftmaxRegressionCV(Cs=CS, cv=FOLDS)
    ours = measure.isolated(lambda: measure.fitted(estimator, problem))
    rows = next(FOLDS.split(problem.X, problem.y))[0]
    folds = [Problem("", problem.X[rows], problem.y[rows], C) for C in CS]
    optima = np.array([fold.optimum() for fold in folds])

    def worst_gap(fits: list) -> float:
        return (
            max([fold.objective(*fit) for fold, fit in zip(folds, fits, strict=True)] / optima) - 1
        )

    def peer(solver: str, tol: float, n_jobs: int) -> list:
        options = {"scoring": "neg_log_loss", "l1_ratios": [0], "use_legacy_attributes": False}
        fitted = LogisticRegressionCV(
            Cs=CS, cv=FOLDS, solver=solver, tol=tol, max_iter=10**5, n_jobs=n_jobs, **options
        ).fit(problem.X, problem.y)
        return [(coef[:, :-1], coef[:, -1]) for coef in fitted.coefs_paths_[0, 0]]

    best, name = measure.Run(CUT * ours.seconds, np.nan, None), "every solver"
    is_narrow = problem.X.shape[1] * int(problem.y.max() + 1) < 4000
    for solver in ["newton-cholesky"] * is_narrow + ["newton-cg", "lbfgs"]:
        for tol in 10 ** -np.arange(4, 10, 0.5):
            run = measure.isolated(lambda s=solver, t=tol: peer(s, t, 1), 2 * best.seconds, 1)
            if run.result and worst_gap(run.result) <= measure.MISSING:
                both = measure.isolated(lambda s=solver, t=tol: peer(s, t, 2), best.seconds)
                run = min(run, both, key=lambda run: run.seconds if run.result else np.inf)
                best, name = (run, solver) if run.seconds < best.seconds else (best, name)
                break
            if not run.result:
                break
    path = cmlr.regularization_path(folds[0].X, folds[0].y, Cs=CS, l1_ratio=0)
    print(
        f"CV    {problem.name:10} cmlr {ours.seconds:5.2f} s, gap "
        f"{worst_gap([(model.coef, model.intercept) for model in path]):.0e} | {name} "
        f"{best.seconds:6.1f} s | {measure.ratio(best, ours.seconds)}"
    )


if __name__ == "__main__":
    for name in "letter", "news20":
        lasso(problems.standardised(problems.load(name))._replace(C=1, l1_ratio=1))
    for name in "letter", "shuttle":
        cross_validation(problems.load(name))
