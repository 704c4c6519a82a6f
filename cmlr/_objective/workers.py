"""The threads of one fit.

There is no OpenMP and no pool that outlives a fit, because both hang after a fork.
"""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Nanoseconds to hand a piece to a thread, and to zero and add a number of its totals.
HANDOVER, PER_TOTAL = 1e5, 0.5


def pieces(n_rows: int, work: float, n_totals: float = 0) -> list[slice]:
    """Row ranges for threads. They depend on the data alone, so any count gives the same bits.

    With many threads, time is work / n + overhead * n, which is least at this n.
    """
    best = min(math.sqrt(work / (HANDOVER + PER_TOTAL * n_totals)), n_rows)
    if best < 2:
        return [slice(0, n_rows)]
    count = 2 ** int(math.log2(best))
    return [slice(*ends) for ends in pairwise(n_rows * i // count for i in range(count + 1))]


class Workers:
    """Maps in order, on the calling thread and on others that start when they are first needed."""

    def __init__(self, n_jobs: int | None) -> None:
        self._n_jobs = n_jobs
        self._pool: ThreadPoolExecutor | None = None

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        items = list(items)
        if len(items) > 1 and self._pool is None and (count := thread_count(self._n_jobs)) > 1:
            self._pool = ThreadPoolExecutor(count - 1, "cmlr")
        if len(items) < 2 or self._pool is None:
            yield from map(function, items)
            return
        futures = {at: self._pool.submit(function, item) for at, item in enumerate(items) if at}
        own, unclaimed = {0: function(items[0])}, 1
        for at in range(len(items)):
            # Rather than wait for a result, take over an item that no thread has started.
            while at not in own and not futures[at].done() and unclaimed < len(items):
                if unclaimed in futures and futures[unclaimed].cancel():
                    own[unclaimed] = function(items[unclaimed])
                unclaimed += 1
            yield own.pop(at) if at in own else futures.pop(at).result()

    def split(self, function: Callable[[slice], Any], n_rows: int, width: int = 1) -> list[Any]:
        """`function` of each range of a matrix's rows, for work that costs little per number."""
        if n_rows * width < HANDOVER:  # a small fit would feel even the asking
            return [function(slice(0, n_rows))]
        return list(self.map(function, pieces(n_rows, n_rows * width / 2)))

    def total(self, function: Callable[[slice], Any], n_rows: int, width: int = 1) -> Any:
        first, *others = self.split(function, n_rows, width)
        return sum(others, first)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)


def thread_count(n_jobs: int | None) -> int:
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(1, _usable_cores() + 1 + n_jobs)
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(_usable_cores(), int(limit)) if limit.isdecimal() and int(limit) else _usable_cores()


@cache
def _usable_cores() -> int:
    return joblib.cpu_count()  # it knows of affinity masks and container quotas


class _OneBlasThread:
    """Holds BLAS to one thread while any fit runs. Overlapping limits would otherwise stick."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._libraries: list[Any] | None = None
        self._counts: list[int] = []

    def __enter__(self) -> None:
        with self._lock:
            if self._libraries is None:  # the scan takes as long as a small fit
                self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
            if not self._holders:
                self._counts = [library.num_threads for library in self._libraries]
                self._set([1] * len(self._libraries))
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._set(self._counts)

    def _set(self, counts: list[int]) -> None:
        for library, count in zip(self._libraries or [], counts, strict=True):
            library.set_num_threads(count)

    def renew_lock(self) -> None:
        self._lock = threading.Lock()


one_blas_thread = _OneBlasThread()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=one_blas_thread.renew_lock)


@contextmanager
def working(n_jobs: int | None) -> Iterator[Workers]:
    workers = Workers(n_jobs)
    with one_blas_thread:
        try:
            yield workers
        finally:
            workers.close()
