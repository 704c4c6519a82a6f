from typing import Any

from .._loss.reducer import Reducer
from .._penalties.penalty import Penalty
from .._runtime.matrix import Matrix
from .._types import Array

class Counters:
    def as_dict(self) -> dict[str, Any]: ...

class Objective:
    counters: Counters
    penalty: Penalty
    def __init__(
        self, reducer: Reducer, penalty: Penalty, n_vectors: int, fit_intercept: bool
    ) -> None: ...

class Point:
    value: float
    gradient: Matrix
    @staticmethod
    def at(objective: Objective, theta: Array) -> Point: ...
