"""Fits along rising C, each started from a forecast out of those before."""

import math
from collections.abc import Iterator

import numpy as np

from .._solvers.descent import Budget, Watcher
from .._solvers.minimise import Solution, minimise
from .._types import Array
from .problem import Problem


def trace(problem: Problem, Cs: Array, watch: Watcher | None = None) -> Iterator[Solution]:
    settings, solutions = problem.settings, list[Solution]()
    random = settings.random_numbers()
    for at, C in enumerate(Cs):
        objective, budget = problem.objective(C), Budget(settings.max_iter, random, watch)
        start = _forecast(solutions, Cs[: at + 1]) if solutions else problem.prior()
        near = solutions[-1] if solutions and 3 * Cs[at - 1] > C else None
        solution = minimise(objective, objective.penalty.clip(start), budget, problem.tol, near)
        solutions = [*solutions[-1:], solution]
        yield solution


def _forecast(solutions: list[Solution], Cs: Array) -> Array:
    """Straight on in log C, but through no zero."""
    last = solutions[-1].point.theta.astype(np.float64)
    if len(solutions) < 2 or not Cs[-3] < Cs[-2] < Cs[-1] < 3 * Cs[-2]:
        return last
    ahead = min(math.log(Cs[-1] / Cs[-2]) / math.log(Cs[-2] / Cs[-3]), 2)
    used = np.flatnonzero(last != 0)
    values = last.ravel()[used]
    moved = values + ahead * (values - solutions[0].point.theta.ravel()[used])
    last.ravel()[used] = np.where(moved * values > 0, moved, 0) if len(used) < last.size else moved
    return last
