"""Fits along rising C, each started from a forecast out of those before."""

import math
from collections.abc import Iterator

import numpy as np

from .._solvers.stop import Stop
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
        is_near = bool(solutions) and NEAR * Cs[at - 1] > C
        solution = None
        if len(solutions) > 1 and is_near and Cs[at - 2] < Cs[at - 1] < C:
            # A forecast can upset two large coefficients that cancel, and be far worse than none.
            start = problem.penalty.admit(_forecast(solutions, Cs[: at + 1]))
            ceiling = solutions[-1].value * (1 + problem.tol)
            solution = problem.solve(method, start, is_near=True, ceiling=ceiling)
        if solution is None or solution.stop == Stop.DIVERGED:
            start = solutions[-1].theta if solutions else problem.start()
            solution = problem.solve(method, start, is_near=is_near)
        solutions = [*solutions[-1:], solution]
        yield solution


def _forecast(solutions: list[Solution], Cs: Array) -> Array:
    """Straight on in log C, but through no zero."""
    last = solutions[-1].theta.copy()
    ahead = min(math.log(Cs[-1] / Cs[-2]) / math.log(Cs[-2] / Cs[-3]), FURTHEST)
    used = np.flatnonzero(last != 0)
    values = last.ravel()[used]
    moved = values + ahead * (values - solutions[0].theta.ravel()[used])
    is_sparse = len(used) < last[:-1].size
    last.ravel()[used] = np.where(moved * values > 0, moved, 0) if is_sparse else moved
    return last
