"""A million rows with 1,000 levels, against OneHotEncoder and scikit-learn's best solver."""

from functools import partial

import measure
import numpy as np
import pandas as pd
from problems import Problem
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder

import cmlr

N_ROWS, N_CLASSES, LEVELS, CUT = 10**6, 5, (500, 300, 150, 40, 10), 30


def table() -> tuple[pd.DataFrame, np.ndarray]:
    """The levels fall in frequency, and the numbers are on a tame scale, which helps the peer."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(N_ROWS, 3))).add_prefix("x")
    scores = frame.to_numpy() @ rng.normal(0, 0.5, (3, N_CLASSES))
    for count in LEVELS:
        codes = ((count + 1) ** rng.random(N_ROWS)).astype(int) - 1
        scores += rng.normal(0, 0.5, (count, N_CLASSES))[codes]
        frame[f"of{count}"] = pd.Categorical.from_codes(codes, [f"{i:03}" for i in range(count)])
    return frame, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def pipeline(solver: str, tol: float) -> Pipeline:
    encoder = make_column_transformer(
        ("passthrough", make_column_selector(dtype_include="number")),
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(encoder, LogisticRegression(solver=solver, tol=tol, max_iter=10**5))


frame, y = table()
small = pipeline("lbfgs", 1).fit(frame, y)
problem, estimator = Problem("table", small[0].transform(frame), y), cmlr.SoftmaxRegression()
optimum = problem.optimum()


def gap(fitted: LogisticRegression) -> float:
    return problem.objective(fitted.coef_, fitted.intercept_) / optimum - 1


ours = min(measure.isolated(partial(estimator.fit, frame, y)) for _ in range(3))
print(f"cmlr {ours.seconds:.2f} s, gap {gap(ours.result):.0e}, {ours.megabytes:.0f} MB")
for solver in "newton-cg", "lbfgs", "newton-cholesky":
    for tol in 10 ** -np.arange(4, 10, 0.5):
        work = partial(pipeline(solver, tol).fit, frame, y)
        run = measure.isolated(work, CUT * ours.seconds, threads=1)
        if run.result is None or gap(run.result[-1]) <= measure.MISSING:
            break
    run = min(run, measure.isolated(work, run.seconds, threads=2), key=lambda run: run.seconds)
    print(
        f"{solver} {run.seconds:.1f} s, {run.megabytes:.0f} MB | {measure.ratio(run, ours.seconds)}"
    )

scorers = ours.result, ours.result.to_model(), small
live, packed, theirs = measure.best_times(partial(s.predict_proba, frame[:1]) for s in scorers)
print(
    f"one row: estimator {live * 1e6:.0f} us, Model {packed * 1e6:.0f} us | "
    f"pipeline {theirs * 1e6:.0f} us | {theirs / max(live, packed):.1f}x"
)
record = frame.iloc[0].to_dict()
(folded,) = measure.best_times([partial(cmlr.Model.from_sklearn(small).predict_proba, record)])
print(f"that pipeline as a Model, on a dict: {folded * 1e6:.1f} us | {theirs / folded:.0f}x")
