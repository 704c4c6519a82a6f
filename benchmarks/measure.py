"""Timing. It needs Linux, for fork and for the peak of memory."""

import multiprocessing
import re
import time
import timeit
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from problems import Problem
from threadpoolctl import threadpool_limits

MISSING = 1e-6
SETTLE = 0.4  # seconds for which BLAS threads spin once a limit has restarted them after a fork


class Run(NamedTuple):
    seconds: float
    megabytes: float  # of memory beyond what the process held before
    result: Any  # None if it was cut off


def megabytes(field: str) -> float:
    """VmRSS is the present memory, and VmHWM its peak."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def isolated(work: Callable[[], Any], cap: float = 3600, threads: int | None = None) -> Run:
    """In a process of its own, so that its memory shows and a slow one can be cut off."""
    inbox, outbox = multiprocessing.Pipe(duplex=False)

    def child() -> None:
        warnings.simplefilter("ignore")
        threadpool_limits(threads or multiprocessing.cpu_count())
        time.sleep(SETTLE)
        before, start = megabytes("VmRSS"), time.perf_counter()
        result = work()
        outbox.send(Run(time.perf_counter() - start, megabytes("VmHWM") - before, result))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    outbox.close()
    run = inbox.recv() if inbox.poll(cap + SETTLE) else Run(cap, np.nan, None)
    process.kill()
    process.join()
    return run


def fitted(estimator: Any, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    estimator.fit(problem.X, problem.y)
    coef = np.atleast_2d(estimator.coef_)
    return coef if coef.shape[1] == problem.X.shape[1] else coef.T, estimator.intercept_


def loosest_sufficient(
    make: Callable[[float], Any], problem: Problem, optimum: float, cap: float, first: float = 1e-2
) -> tuple[float, Run]:
    """A peer's tolerance that reaches the gap, and that run. The failed tries cost it nothing."""
    for tol in first / 10 ** np.arange(0, 10, 0.5):
        run = isolated(lambda tol=tol: fitted(make(tol), problem), cap, threads=1)
        if run.result is None or problem.objective(*run.result) / optimum - 1 <= problem.gap:
            return tol, run
    return tol, Run(cap, np.nan, None)


def best_times(functions: Iterable[Callable[[], Any]], rounds: int = 7) -> list[float]:
    """Seconds per call. The rounds alternate between the functions, so that noise hits all."""
    timers = [timeit.Timer(function) for function in functions]
    calls = [max(1, int(0.02 / min(timer.repeat(2, 1)))) for timer in timers]
    pairs = list(zip(timers, calls, strict=True))
    return np.min([[t.timeit(n) / n for t, n in pairs] for _ in range(rounds)], axis=0).tolist()


def shortest(work: Callable[[], Any], seconds: float = 1) -> tuple[float, Any]:
    """The best time in as many calls as fill these seconds, and the result."""
    times: list[float] = []
    while not times or (sum(times) < seconds and len(times) < 100):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def timed(
    estimator: Any, problem: Problem, optimum: float, cap: float, threads: int | None
) -> tuple[float, float]:
    """Its best seconds and its gap, which is infinite if it was cut off."""
    run = isolated(lambda: shortest(lambda: fitted(estimator, problem)), cap + 1, threads)
    if run.result is None:
        return cap, np.inf
    return run.result[0], problem.objective(*run.result[1]) / optimum - 1


def ratio(peer: Run, ours: float) -> str:
    return f"{'over ' if peer.result is None else ''}{peer.seconds / ours:.1f}x"


def print_groups(groups: dict[str, list[float]]) -> None:
    print(", ".join(f"{name} {geometric_mean(ratios):.1f}x" for name, ratios in groups.items()))


def print_mean(ratios: list[float]) -> None:
    print(f"geometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")
