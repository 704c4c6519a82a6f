"""One fit or one update, watched from start to end."""

import math
from typing import NamedTuple

from .._solvers.monitor import Monitor
from .._solvers.stop import Stop
from .._types import Array
from . import online
from .checkpoint import Checkpoint
from .dataset import Dataset
from .problem import Coefficients, Problem, Solution
from .progress import History, progress_bar
from .record import Record
from .settings import Settings
from .span import start_in_span


class Fit(NamedTuple):
    classes: Array
    coef: Array
    intercept: Array
    gap: float
    stop: Stop
    history: dict[str, Array]
    record: Record | None


def fit(
    dataset: Dataset,
    settings: Settings,
    C: float,
    history: History,
    warm: Coefficients | None = None,
    checkpoint: Checkpoint | None = None,
) -> Fit:
    problem = Problem(dataset, settings, C)
    monitor = history.follow(problem.monitor())
    warm = (checkpoint and checkpoint.resume(problem)) or warm or start_in_span(problem, monitor)
    solution, gradient = _solve(problem, problem.start(warm), monitor, checkpoint)
    record = online.record_of_fit(problem, solution, gradient)
    steps = history.as_arrays(problem.user_scale)
    return Fit(dataset.classes, *problem.deliver(solution), steps, record)


def _solve(
    problem: Problem, start: Array, monitor: Monitor, checkpoint: Checkpoint | None
) -> tuple[Solution, Array]:
    """The solution and its gradient."""
    method = problem.method(monitor)
    with progress_bar(problem.settings.verbose, " steps") as bar:

        def watch(gap: float) -> None:
            if checkpoint:
                checkpoint.note(lambda: problem.to_user(method.theta))
            if bar is not None:
                bar.set_postfix_str(f"gap about {gap:.0e}", refresh=False)
                bar.update()

        monitor.watch = watch if checkpoint or bar is not None else None
        try:
            return problem.solve(method, start), method.gradient
        finally:
            monitor.watch = None  # it would hold the solver's memory in a cycle
            if checkpoint:
                checkpoint.save()


def update(
    dataset: Dataset,
    settings: Settings,
    C: float,
    history: History,
    past: tuple[Coefficients, Record] | None,
) -> Fit:
    problem = Problem(dataset, settings, C, is_partial=True)
    if past:
        problem.dtype = past[0][0].dtype.type
    solution, record = online.update(problem, past, history.follow(problem.monitor()))
    coefficients, steps = problem.to_user(solution.theta), history.as_arrays(problem.user_scale)
    return Fit(dataset.classes, *coefficients, math.nan, solution.stop, steps, record)
