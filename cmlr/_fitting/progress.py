"""What a fit shows of itself: its history, a progress bar and, if it fell short, a warning."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._solvers.descent import Stop
from .._types import Array
from .._warn import warn

_ADVICE = {
    Stop.MAX_ITER: "The fit reached max_iter before the optimum. Raise max_iter.",
    Stop.STALLED: "Rounding stopped the fit before it could confirm the optimum. "
    "Raise tol, lower C, or look for extreme values in X.",
    Stop.DIVERGED: "Gradient ascent diverged. Lower step, or leave it out for a line search.",
    Stop.SEPARATION: "There is no finite optimum, because of separation: unpenalised features "
    "tell some rows' classes without error, so their coefficients grow without end. The "
    "returned ones are finite, but their size means nothing. Penalise them with a finite C.",
    Stop.ROUNDING: "The optimum was lost in rounding the coefficients, because the values of a "
    "feature lie far from zero for their spread. Centre X, or pass it as float64.",
}


def warn_unless_converged(stop: Stop, where: str = "") -> None:
    if stop != Stop.CONVERGED:
        warn(where + _ADVICE[stop], ConvergenceWarning)


def warn_of_shortfalls(stops: list[Stop]) -> None:
    """One warning for each way in which some of many fits fell short."""
    for stop, count in Counter(stops).items():
        warn_unless_converged(stop, f"In {count} of {len(stops)} fits: ")


class History:
    def __init__(self) -> None:
        self._start = time.perf_counter()
        self._entries: list[tuple[float, float]] = []

    def add(self, objective: float) -> None:
        self._entries.append((objective, time.perf_counter() - self._start))

    def as_arrays(self) -> dict[str, Array]:
        objective, seconds = np.array(self._entries).reshape(-1, 2).T.copy()
        return {"objective": objective, "seconds": seconds}


@contextmanager
def progress_bar(verbose: int, unit: str, total: int | None = None) -> Iterator[Any]:
    """A bar, or None: even a disabled one would slow a small fit."""
    if not verbose:
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(desc="cmlr", unit=unit, total=total) as bar:
        yield bar
