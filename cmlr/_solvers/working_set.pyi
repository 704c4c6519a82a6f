from .._objective.objective import Objective
from .._types import Array
from .monitor import Monitor

class WorkingSet:
    theta: Array
    value: float
    gradient: Array
    relative_gap: float
    separating_direction: Array
    def __init__(self, objective: Objective, monitor: Monitor, phase: float) -> None: ...
    def solve(
        self, start: Array, tol: float, is_near: bool = False, ceiling: float = ...
    ) -> int: ...
