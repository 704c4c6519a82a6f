"""Fits along rising C, each started from a forecast out of those before."""

from collections.abc import Iterator

import numpy as np

from .._solvers.stop import BY_OUTCOME
from .._solvers.working_set import WorkingSet
from .._types import Array
from .problem import Problem, Solution


def trace(problem: Problem, Cs: Array) -> Iterator[Solution]:
    """The problem stays at each solution's C until the next is asked for."""
    monitor, positions = problem.monitor(), np.log(Cs).tolist()
    method = WorkingSet(problem.objective, monitor, problem.settings.random_phase())
    max_iter = monitor.steps_left
    for at, C in enumerate(Cs.tolist()):
        if at:
            problem.move_to(C)
            monitor.steps_left = max_iter
            outcome = method.follow(positions[at - 1], positions[at], problem.solver_tol)
        else:
            outcome = method.solve(problem.start(), problem.solver_tol)
        columns, theta = method.in_use()
        stop = BY_OUTCOME[outcome]
        yield problem.canonical(Solution(theta, method.value, method.relative_gap, stop, columns))
