from .._native.matrix import Matrix
from .._penalties.penalty import Penalty
from .._types import Array
from .memory import Memory
from .reducer import Reducer

class Objective:
    def __init__(
        self,
        reducer: Reducer,
        penalty: Penalty,
        n_vectors: int,
        fit_intercept: bool,
        memory: Memory | None = None,
    ) -> None: ...

class Point:
    value: float
    gradient: Matrix
    @staticmethod
    def at(objective: Objective, theta: Array) -> Point: ...
