"""The whole job, from a table to a tuned model, against LogisticRegressionCV and cv.glmnet.

Every side has its defaults, the same five folds and two cores. It needs R's glmnet. Arguments
choose cases by the start of their names.
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any

import measure
import numpy as np
from everyday import few_shots, in_float32, shirts
from joblib import parallel_config
from path import first_classes, run_in_r
from problems import Problem, load, standardised, table
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import PredefinedSplit, StratifiedKFold, train_test_split

import cmlr

CAP = 60  # seconds for scikit-learn
Parts = tuple[Problem, Problem]


def split(problem: Problem) -> Parts:
    """The classes of eight rows or more, standardised, with a quarter of the rows to test on."""
    problem = standardised(problem.take(np.bincount(problem.y)[problem.y] >= 8))
    problem = problem._replace(y=np.unique(problem.y, return_inverse=True)[1])
    rows = np.arange(len(problem.y))
    train, test = train_test_split(rows, test_size=0.25, stratify=problem.y, random_state=0)
    return problem.take(train), problem.take(test)


def given(name: str, change: Callable[[Problem], Problem], of_training: Any = None) -> Parts:
    training = change(load(name))
    return of_training(training) if of_training else training, change(load(name, "test"))


def tables(penalty: str, names: str) -> dict[str, Callable[[], Parts]]:
    return {f"{penalty}/{name}": lambda name=name: split(table(name)) for name in names.split()}


TEXTS = {
    "news20-binary": lambda: given("news20", lambda all: all.between(range(10), range(10, 20))),
    "news20-5-groups": lambda: given("news20", partial(first_classes, count=5)),
}
CASES: dict[str, Callable[[], Parts]] = {
    **tables("ridge", "breast_cancer olive digits jobs caravan tissues"),
    "ridge/letter": lambda: split(load("letter")),
    "ridge/banking77-8-shot": lambda: given("banking77", in_float32, partial(few_shots, count=8)),
    "ridge/banking77": lambda: given("banking77", in_float32),
    "ridge/fashion-5000": lambda: given("fashion", in_float32, lambda all: all.take(slice(5000))),
    **{f"ridge/{name}": make for name, make in TEXTS.items()},
    **tables("lasso", "breast_cancer olive digits jobs caravan loans tissues"),
    "lasso/fashion-binary-4000": lambda: split(shirts().take(slice(4000))),
    **{f"lasso/{name}": make for name, make in TEXTS.items()},
}


def folds_of(y: np.ndarray) -> np.ndarray:
    folds = np.empty(len(y), int)
    for number, (_, rows) in enumerate(
        StratifiedKFold(5, shuffle=True, random_state=0).split(y, y)
    ):
        folds[rows] = number
    return folds


def timed(estimator: Any, training: Problem, threads: int | None) -> tuple[float, Any]:
    def work() -> tuple[float, Any]:
        with parallel_config(backend="threading"):  # spares the peer the start of its processes
            return measure.shortest(lambda: measure.fitted(estimator, training))

    return measure.isolated(work, CAP, threads).result or (CAP, None)


def glmnet(training: Problem, folds: np.ndarray) -> tuple[float, Any]:
    first, *rest = run_in_r("glmnet_cv.R", training, folds=folds)
    both = np.loadtxt(rest, ndmin=2)
    return float(first), (both[:, 1:], both[:, 0])


def main() -> None:
    groups, losses = defaultdict(list), []
    for name in [name for name in CASES if name.startswith(tuple(sys.argv[1:] or [""]))]:
        (training, test), is_lasso = CASES[name](), name.startswith("lasso")
        folds = folds_of(training.y)
        shared = {"l1_ratios": [float(is_lasso)], "cv": PredefinedSplit(folds)}
        ours = timed(cmlr.SoftmaxRegressionCV(standardize=False, **shared), training, None)
        peer = LogisticRegressionCV(
            scoring="neg_log_loss", n_jobs=2, use_legacy_attributes=False, **shared
        )
        theirs = glmnet(training, folds) if is_lasso else timed(peer, training, 1)
        groups[name.partition("/")[0]].append(theirs[0] / ours[0])
        own, other = (test.log_loss(*fit) if fit else np.nan for _, fit in (ours, theirs))
        losses += [(own + 0.01) / (other + 0.01)] * bool(theirs[1])
        print(
            f"{name:26} cmlr {ours[0]:7.3f} s, test log-loss {own:.4f} | "
            f"peer {theirs[0]:7.3f} s, {other:.4f} | {theirs[0] / ours[0]:5.1f}x"
        )
    measure.print_groups(groups)
    print(f"test log-loss over the peer's: {geometric_mean(losses):.3f}, at most {max(losses):.3f}")


if __name__ == "__main__":
    main()
