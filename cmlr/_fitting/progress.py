"""What a fit shows of itself: its history, a progress bar and, if it fell short, a warning."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from .._solvers.monitor import Monitor
from .._solvers.solution import Stop
from .._types import Array
from .._warn import warn

_ADVICE = {
    Stop.MAX_ITER: "The fit reached max_iter before the optimum. Raise max_iter.",
    Stop.STALLED: "Rounding errors stopped the fit before it could prove the optimum. "
    "Raise tol, lower C, or look for extreme values in X.",
    Stop.DIVERGED: "Gradient ascent diverged. Lower step, or leave it out for a line search.",
    Stop.SEPARATION: "There is no finite optimum, because of separation: unpenalised features "
    "predict the classes of some rows perfectly, so their coefficients grow without end. The "
    "returned ones are finite, but their size means nothing. Penalise them with a finite C.",
    Stop.ROUNDING: "Rounding the coefficients took them further from the optimum than tol allows. "
    "Centre any column whose mean is far larger than its spread, pass X as float64, or raise tol.",
}


def warn_unless_converged(stop: Stop, where: str = "") -> None:
    if stop != Stop.CONVERGED:
        warn(where + _ADVICE[stop], ConvergenceWarning)


def warn_of_shortfalls(stops: list[Stop]) -> None:
    """One warning for each way in which some of many fits fell short."""
    for stop, count in Counter(stops).items():
        warn_unless_converged(stop, f"In {count} of {len(stops)} fits: ")


class History:
    """A fit's steps, timed from when this was made."""

    def __init__(self) -> None:
        self._start = time.perf_counter()

    def follow(self, monitor: Monitor) -> Monitor:
        """Take the steps from a monitor that was made just now."""
        self._monitor, self._delay = monitor, time.perf_counter() - self._start
        return monitor

    def as_arrays(self, scale: float) -> dict[str, Array]:
        values, seconds = self._monitor.values.to_array(), self._monitor.seconds.to_array()
        return {"objective": scale * values, "seconds": self._delay + seconds}


@contextmanager
def progress_bar(verbose: int, unit: str, total: int | None = None) -> Iterator[Any]:
    """A bar, or None: even a disabled one would slow a small fit."""
    if not verbose:
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(desc="cmlr", unit=unit, total=total) as bar:
        yield bar
