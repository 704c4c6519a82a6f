from .._types import Array
from .monitor import Monitor
from .objective import Objective

class GradientAscent:
    theta: Array
    value: float
    gradient: Array
    relative_gap: float
    def __init__(
        self, objective: Objective, monitor: Monitor, shift: Array, scale: Array, step: float
    ) -> None: ...
    def solve(self, start: Array, tol: float) -> int: ...
