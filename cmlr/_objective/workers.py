"""The threads of one fit, with BLAS held to one of its own meanwhile."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from threadpoolctl import ThreadpoolController

from .._native.team import Team
from .._threads import thread_count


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
def working(n_jobs: int | None, check: Callable[[], None] | None = None) -> Iterator[Team]:
    """`check` is called now and then, and may raise to end the work."""
    team = Team(partial(thread_count, n_jobs), check)
    with one_blas_thread:
        try:
            yield team
        finally:
            team.close()
