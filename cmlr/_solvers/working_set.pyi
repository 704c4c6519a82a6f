from .._types import Array
from .monitor import Monitor
from .objective import Objective

class WorkingSet:
    theta: Array
    value: float
    gradient: Array
    relative_gap: float
    separating_direction: Array
    def __init__(self, objective: Objective, monitor: Monitor, phase: float) -> None: ...
    def solve(self, start: Array, tol: float) -> int: ...
    def follow(self, last_position: float, position: float, tol: float) -> int: ...
    def in_use(self) -> tuple[Array | None, Array]: ...
