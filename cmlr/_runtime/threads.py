"""The threads of one fit, with BLAS held to one of its own meanwhile."""

import ctypes
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from itertools import product
from typing import Any

from threadpoolctl import ThreadpoolController

from .cores import thread_count
from .pool import ThreadPool

Switch = tuple[Callable[[], int], Callable[[int], Any]]  # to get and to set a count of threads


@cache  # the scan takes as long as a small fit
def _libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@cache
def _switches() -> list[Switch]:
    """Of the libraries that have one count for the whole process."""
    return [_switch(library) for library in _libraries() if library.internal_api != "mkl"]


@cache
def _thread_setters() -> list[tuple[Any, Callable[[], int] | None]]:
    """C functions that set the count for the calling thread alone, which overrides any other.

    Each comes with the function that gets that count, unless it returns the old one itself.
    """
    setters: list[tuple[Any, Callable[[], int] | None]] = []
    for library in _libraries():
        if library.internal_api == "mkl":
            setters.append((library.dynlib.MKL_Set_Num_Threads_Local, None))
        elif hasattr(library.dynlib, "omp_set_num_threads"):
            setters.append((library.dynlib.omp_set_num_threads, library.dynlib.omp_get_max_threads))
    return setters


def _switch(library: Any) -> Switch:
    """The library's own functions for the whole process, where they are known.

    From version 3.8, threadpoolctl's setter ties OpenBLAS to the first thread that calls it, and
    ignores all others.
    """
    for prefix, suffix in product(("", "scipy_"), ("", "64_", "_64")):
        getter, setter = (f"{prefix}openblas_{verb}_num_threads{suffix}" for verb in ("get", "set"))
        if hasattr(library.dynlib, getter) and hasattr(library.dynlib, setter):
            return getattr(library.dynlib, getter), getattr(library.dynlib, setter)
    return library.get_num_threads, library.set_num_threads


class _SharedLimit:
    """Holds the process's BLAS to one thread, from the first overlapping fit to the last."""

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


_shared_limit = _SharedLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared_limit.after_fork)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    counts = [get_count() if get_count else setter(1) for setter, get_count in _thread_setters()]
    try:
        with _shared_limit:
            for setter, _ in _thread_setters():
                setter(1)
            yield
    finally:  # backwards, as two libraries may share one count
        for (setter, _), count in reversed(list(zip(_thread_setters(), counts, strict=True))):
            setter(count)


def new_pool(n_jobs: int | None, check: Callable[[], None] | None = None) -> ThreadPool:
    """Use it under `one_blas_thread`, and close it. `check` may raise to end the work."""
    setters = [ctypes.cast(setter, ctypes.c_void_p).value for setter, _ in _thread_setters()]
    return ThreadPool(partial(thread_count, n_jobs), check, setters)


@contextmanager
def working(n_jobs: int | None) -> Iterator[ThreadPool]:
    with one_blas_thread(), closing(new_pool(n_jobs)) as pool:
        yield pool
