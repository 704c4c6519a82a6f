"""Fits beyond memory. The arguments choose among: memory, batches, cluster, online."""

import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any

import measure
import numpy as np
import problems
from problems import Problem, Recipe
from sklearn.metrics import log_loss

import cmlr

N_BATCHES = 8


def memory() -> None:
    """It comes first, so that the peak is its own."""
    recipe = Recipe(25_000, 100, 10, 1)
    stock = [problems.synthetic(recipe, seed) for seed in range(2)]
    for n_batches in 20, 210:

        def batches(n_batches: int = n_batches) -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for at in range(n_batches):  # drawing normal numbers would take longer than the fit
                X, y = stock[at % 2]
                yield X + np.random.default_rng(at).normal(0, 0.1, X.shape[1]), y

        start, estimator = time.perf_counter(), cmlr.SoftmaxRegression().fit_batches(batches)
        print(
            f"{n_batches * stock[0][0].nbytes / 1e9:.1f} GB: {estimator.stop_reason_} in "
            f"{time.perf_counter() - start:.0f} s, peak {measure.megabytes('VmHWM'):.0f} MB"
        )


def gap_of(estimator: Any, problem: Problem) -> str:
    gap = problem.objective(estimator.coef_, estimator.intercept_) / problem.optimum() - 1
    return f"gap {gap:.0e}"


def batches() -> None:
    import fit

    for problem in map(problems.load, ["flights", "news20"]):
        rows = np.array_split(np.argsort(problem.y, kind="stable"), N_BATCHES)
        parts, passes = [(problem.X[part], problem.y[part]) for part in rows], []
        estimator = problem.estimator()

        def source(parts: list = parts, passes: list = passes) -> list:
            passes.append(None)
            return parts

        estimator.fit_batches(source)
        n_passes = len(passes)
        (ours,) = measure.best_times([lambda e=estimator, s=source: e.fit_batches(s)], rounds=1)
        choice = fit.FASTEST[problem.name]
        theirs = fit.best_run(fit.peer(problem, *choice), problem, 10 * ours, choice[2])
        print(
            f"batches {problem.name:8} {ours:5.2f} s, {n_passes} passes, "
            f"{gap_of(estimator, problem)} | {choice[0]} in memory {measure.ratio(theirs, ours)}"
        )


def cluster() -> None:
    """Compute is the time in sums, per worker. The rest is traffic and scheduling."""
    import dask.array as da
    import distributed

    local = distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1")
    with local, distributed.Client(local) as client:
        for problem in map(problems.load, ["flights", "news20"]):
            chunks = -(-len(problem.y) // 4), -1
            with warnings.catch_warnings(action="ignore"):  # that the rows travel with the graph
                X = da.from_array(problem.X, chunks, asarray=False).persist()
            problem.estimator().fit(X[:500], np.arange(500) % 2)  # pays for the workers' imports
            with distributed.get_task_stream(client) as stream:
                start, estimator = time.perf_counter(), problem.estimator().fit(X, problem.y)
                seconds = time.perf_counter() - start
            sums = [task for task in stream.data if "sum" in str(task["key"])]
            spent = [
                sum(span["stop"] - span["start"] for span in spans if span["action"] == action) / 2
                for action, tasks in (("compute", sums), ("transfer", stream.data))
                for spans in [[span for task in tasks for span in task["startstops"]]]
            ]
            print(
                f"cluster {problem.name:8} {seconds:5.2f} s, {len(sums) // 4 + 1} passes, "
                f"{gap_of(estimator, problem)} | compute {spent[0]:.2f} s, traffic between workers "
                f"{spent[1]:.2f} s, client and scheduler {seconds - sum(spent):.2f} s"
            )


def online() -> None:
    """One pass in ten shuffled batches."""
    for name, is_raw in ("letter", False), ("letter", True), ("banking77", True), ("news20", True):
        train, test = problems.load(name), problems.load(name, "test")
        if not is_raw:
            train, test = problems.standardised(train), problems.standardised(test, train)
        full, updated = train.estimator().fit(train.X, train.y), train.estimator()
        for rows in np.array_split(np.random.default_rng(0).permutation(len(train.y)), 10):
            updated.partial_fit(train.X[rows], train.y[rows], full.classes_)
        ours, best = (log_loss(test.y, each.predict_proba(test.X)) for each in (updated, full))
        print(
            f"online {'raw' if is_raw else 'standardised'} {name}: test log-loss {ours:.3f}, "
            f"full fit {best:.3f}, {ours / best - 1:+.1%}"
        )


if __name__ == "__main__":
    for part in memory, batches, cluster, online:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
