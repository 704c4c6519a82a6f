"""One fit or one update, watched from start to end."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ._fitting.checkpoint import Checkpoint, Location
from ._fitting.dataset import Dataset, Parameters
from ._fitting.moments import moments_of
from ._fitting.problem import Coefficients, Problem
from ._fitting.progress import History, progress_bar
from ._fitting.settings import Settings
from ._fitting.span import start_in_span
from ._online import update as online
from ._online.state import OnlineState, refilled, widened
from ._solvers.monitor import Monitor
from ._solvers.solution import Solution, Stop
from ._types import Array


class Fit(NamedTuple):
    classes: Array
    parameters: Parameters
    moments: Array | None
    gap: float
    stop: Stop
    history: dict[str, Array]
    online_state: OnlineState | None
    work: dict[str, Any]  # the solver's counters


def fit(
    dataset: Dataset,
    settings: Settings,
    C: float,
    history: History,
    warm: Parameters | None = None,
    location: Location | None = None,
    may_update: bool = True,
) -> Fit:
    problem = Problem(dataset, settings, C)
    monitor = history.follow(problem.monitor())
    checkpoint = location and Checkpoint(location, problem)
    warm = (checkpoint and checkpoint.resume()) or warm
    if warm and warm.coef.shape == (problem.n_vectors, dataset.n_features):
        start = problem.start(dataset.join(warm))
    else:
        start = problem.start(start_in_span(problem, monitor))
    solution = _solve(problem, start, monitor, checkpoint)
    state = online.state_of_fit(problem, solution) if may_update else None
    steps = history.as_arrays(problem.user_scale)
    coef, intercept, gap, stop = problem.delivery.deliver(
        problem.canonical(solution), problem.rounded_value
    )
    if checkpoint:
        checkpoint.save((coef, intercept))
    parameters = dataset.split(coef, intercept)
    return Fit(
        dataset.classes,
        parameters,
        moments_of(dataset, problem.units),
        gap,
        stop,
        steps,
        state,
        problem.objective.counters.as_dict(),
    )


def _solve(
    problem: Problem, start: Array, monitor: Monitor, checkpoint: Checkpoint | None
) -> Solution:
    with progress_bar(problem.settings.verbose, " steps") as bar:

        def watch(gap: float) -> None:
            if checkpoint:
                checkpoint.note(partial(_latest, problem, monitor.latest))
            if bar is not None:
                bar.set_postfix_str(f"gap about {gap:.0e}", refresh=False)
                bar.update()

        monitor.watch = watch if checkpoint or bar is not None else None
        try:
            return problem.solve(start, monitor)
        except BaseException:
            if checkpoint:
                checkpoint.save()
            raise
        finally:
            monitor.watch = None  # it would hold the solver's memory in a cycle


def _latest(problem: Problem, theta: Callable[[], Array]) -> Coefficients:
    return problem.to_user(theta())


def update(
    dataset: Dataset,
    settings: Settings,
    C: float,
    history: History,
    past: tuple[Parameters, OnlineState] | None,
) -> Fit:
    earlier = None
    if past:
        parameters, state = past[0], widened(past[1])
        if dataset.imputer and parameters.imputation:
            state = refilled(state, dataset.imputer.fill - parameters.imputation["fill"])
        earlier = dataset.join(parameters), state
    dataset = online.with_earlier_values(dataset, earlier and earlier[1])
    problem = Problem(dataset, settings, C, True, past[0].coef.dtype.type if past else None)
    solution, state, work = online.update(problem, earlier, history.follow(problem.monitor()))
    parameters, moments = dataset.split(*problem.to_user(solution.theta)), dataset.feature_moments
    steps = history.as_arrays(problem.user_scale)
    return Fit(dataset.classes, parameters, moments, math.nan, solution.stop, steps, state, work)
