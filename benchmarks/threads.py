"""Two threads against one, and the share of a fit that no count of threads can shorten."""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import measure
import path
import problems

import cmlr
from cmlr._runtime.pool import ThreadPool

ROUNDS = 3


def job(name: str) -> Callable[..., Any]:
    if name in path.CASES:
        problem = path.prepared(name)
        return partial(cmlr.regularization_path, problem.X, problem.y)
    problem = problems.load(name)
    return lambda n_jobs: problem.estimator(n_jobs=n_jobs).fit(problem.X, problem.y)


def serial_share(work: Callable[[], Any]) -> float:
    """Of the time on one thread: all but the work that came in several pieces."""
    pools = []

    def watched(*arguments: Any) -> ThreadPool:
        pools.append(ThreadPool(*arguments))
        return pools[-1]

    with mock.patch("cmlr._runtime.threads.ThreadPool", watched):
        start = time.perf_counter()
        work()
        return 1 - sum(pool.shareable for pool in pools) / (time.perf_counter() - start)


for name in sys.argv[1:] or ["fashion", "flights", "news20", "large/letter"]:
    fit = job(name)
    on_one, on_two = partial(fit, n_jobs=1), partial(fit, n_jobs=2)
    times = [[measure.shortest(work, 0)[0] for work in (on_one, on_two)] for _ in range(ROUNDS)]
    one, two = map(min, zip(*times, strict=True))
    share = serial_share(on_one)
    print(
        f"{name:14} {one:6.2f} s, {two:6.2f} s, {one / two:.2f}x | serial share {share:5.1%}, "
        f"so at most {1 / (share + (1 - share) / 16):4.1f}x on 16 cores"
    )
