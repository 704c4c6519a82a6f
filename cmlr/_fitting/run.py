"""One fit or one update, watched from start to end."""

from collections.abc import Callable
from typing import NamedTuple

from .._solvers.descent import Stop
from .._types import Array
from . import online
from .checkpoint import Checkpoint
from .problem import Coefficients, Problem
from .progress import History, progress_bar
from .settings import Settings
from .survey import Survey


class Fit(NamedTuple):
    classes: Array
    coef: Array
    intercept: Array
    stop: Stop
    history: dict[str, Array]
    record: online.Record | None


def fit(
    survey: Survey,
    settings: Settings,
    C: float,
    history: History,
    warm: Coefficients | None = None,
    checkpoint: Checkpoint | None = None,
) -> Fit:
    problem = Problem(survey, settings, C)
    start = (checkpoint and checkpoint.resume(problem)) or warm
    with progress_bar(settings.verbose, " steps") as bar:

        def watch(value: float, gap: float, theta: Callable[[], Array]) -> None:
            history.add(problem.in_user_scale(value, C))
            if checkpoint:
                checkpoint.note(lambda: problem.to_user(theta()))
            if bar is not None:
                bar.set_postfix_str(f"gap {gap:.0e}", refresh=False)
                bar.update()

        try:
            solution = problem.solve(C, start, watch)
        finally:
            if checkpoint:
                checkpoint.save()
    record = online.record_of_fit(problem, problem.objective(C), solution.point)
    return Fit(survey.classes, *problem.deliver(solution, C), history.as_arrays(), record)


def update(
    survey: Survey,
    settings: Settings,
    C: float,
    history: History,
    past: tuple[Coefficients, online.Record] | None,
) -> Fit:
    problem = Problem(survey, settings, C, is_partial=True)
    if past:
        problem.dtype = past[0][0].dtype.type
    solution, record = online.update(
        problem, C, past, lambda value, *_: history.add(problem.in_user_scale(value, C))
    )
    coefficients = problem.to_user(solution.point.theta)
    return Fit(survey.classes, *coefficients, solution.stop, history.as_arrays(), record)
