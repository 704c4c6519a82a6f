"""The threads of one fit, with BLAS held to one of its own meanwhile."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from threadpoolctl import ThreadpoolController

from .._native.team import Team
from .._threads import thread_count

Switch = tuple[Callable[[], int], Callable[[int], Any]]  # to get and to set a count of threads


@cache  # the scan takes as long as a small fit
def _switches() -> list[Switch]:
    return list(map(_switch, ThreadpoolController().select(user_api="blas").lib_controllers))


def _switch(library: Any) -> Switch:
    """The library's own functions for the whole process, where they are known.

    From version 3.8, threadpoolctl's setter ties OpenBLAS to the first thread that calls it, and
    ignores all others. For MKL it acts on the calling thread alone.
    """
    getters = ["MKL_Get_Max_Threads"]
    getters += [
        f"{a}openblas_get_num_threads{b}" for a in ("", "scipy_") for b in ("", "64_", "_64")
    ]
    for getter in getters:
        setter = getter.replace("get", "set").replace("Get_Max", "Set_Num")
        if hasattr(library.dynlib, getter) and hasattr(library.dynlib, setter):
            return getattr(library.dynlib, getter), getattr(library.dynlib, setter)
    return library.get_num_threads, library.set_num_threads


class _OneBlasThread:
    """Holds BLAS to one thread from the first of any overlapping fits to the last."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders: list[int] = []  # a thread for each fit
        self._saved: list[tuple[Switch, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._saved = [(switch, switch[0]()) for switch in _switches()]
            self._holders.append(threading.get_ident())
            for (_, set_count), _ in self._saved:
                set_count(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders.remove(threading.get_ident())
            self._restore_if_free()

    def after_fork(self) -> None:
        """Only the forking thread lives on in the child."""
        self._lock, own = threading.Lock(), threading.get_ident()
        self._holders = [thread for thread in self._holders if thread == own]
        self._restore_if_free()

    def _restore_if_free(self) -> None:
        while self._saved and not self._holders:
            (get_count, set_count), count = self._saved.pop()
            if get_count() == 1:  # any other count is one that the user has set since
                set_count(count)


one_blas_thread = _OneBlasThread()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=one_blas_thread.after_fork)


@contextmanager
def working(n_jobs: int | None, check: Callable[[], None] | None = None) -> Iterator[Team]:
    """`check` is called now and then, and may raise to end the work."""
    team = Team(partial(thread_count, n_jobs), check)
    with one_blas_thread:
        try:
            yield team
        finally:
            team.close()
