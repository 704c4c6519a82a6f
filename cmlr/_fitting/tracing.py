"""Fits along rising C, each started from a forecast out of those before."""

import math
from collections.abc import Iterator

import numpy as np

from .._types import Array
from .problem import Problem, Solution

NEAR = 3  # within this factor of C, a solution says much of the next
FURTHEST = 2  # the longest forecast, in lengths of the move that it extends


def trace(problem: Problem, Cs: Array) -> Iterator[Solution]:
    """The problem stays at each solution's C until the next is asked for."""
    monitor, solutions = problem.monitor(), list[Solution]()
    method, max_iter = problem.method(monitor), monitor.steps_left
    for at, C in enumerate(Cs):
        problem.move_to(C)
        monitor.steps_left = max_iter
        start = _forecast(solutions, Cs[: at + 1]) if solutions else problem.start()
        is_near = bool(solutions) and NEAR * Cs[at - 1] > C
        solution = problem.solve(method, problem.penalty.admit(start), is_near=is_near)
        solutions = [*solutions[-1:], solution]
        yield solution


def _forecast(solutions: list[Solution], Cs: Array) -> Array:
    """Straight on in log C, but through no zero."""
    last = solutions[-1].theta.copy()
    if len(solutions) < 2 or not Cs[-3] < Cs[-2] < Cs[-1] < NEAR * Cs[-2]:
        return last
    ahead = min(math.log(Cs[-1] / Cs[-2]) / math.log(Cs[-2] / Cs[-3]), FURTHEST)
    used = np.flatnonzero(last != 0)
    values = last.ravel()[used]
    moved = values + ahead * (values - solutions[0].theta.ravel()[used])
    is_sparse = len(used) < last[:-1].size
    last.ravel()[used] = np.where(moved * values > 0, moved, 0) if is_sparse else moved
    return last
