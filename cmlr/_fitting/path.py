"""Fits along rising C, each started from a forecast out of those before."""

from collections.abc import Iterator

from .._solvers.path.continuation import Continuation
from .._solvers.solution import Solution
from .._types import Array
from .problem import Problem


def trace(problem: Problem, Cs: Array) -> Iterator[Solution]:
    """The problem stays at each solution's C until the next is asked for."""
    monitor, path = problem.monitor(), Continuation(problem.start())
    max_iter = monitor.steps_left
    for C in Cs.tolist():
        problem.move_to(C)
        monitor.steps_left = max_iter
        yield problem.canonical(problem.solve(path.at(C), monitor))
