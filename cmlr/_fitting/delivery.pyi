from collections.abc import Callable

from .._data.units import Units
from .._penalties.request import Request
from .._runtime.pool import ThreadPool
from .._solvers.solution import Solution, Stop
from .._types import Array

class Delivery:
    def __init__(
        self, units: Units, request: Request, dtype: type, tol: float, pool: ThreadPool
    ) -> None: ...
    def deliver(
        self, solution: Solution, rounded_value: Callable[[Solution], float]
    ) -> tuple[Array, Array, float, Stop]: ...
    def rounded(self, theta: Array, columns: Array | None) -> tuple[Array, Array, float]: ...
