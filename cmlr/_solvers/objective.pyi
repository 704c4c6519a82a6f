from .._loss.reducer import Reducer
from .._online.surrogate import QuadraticSurrogate
from .._penalties.penalty import Penalty
from .._runtime.matrix import Matrix
from .._types import Array

class Objective:
    def __init__(
        self,
        reducer: Reducer,
        penalty: Penalty,
        n_vectors: int,
        fit_intercept: bool,
        memory: QuadraticSurrogate | None = None,
    ) -> None: ...

class Point:
    value: float
    gradient: Matrix
    @staticmethod
    def at(objective: Objective, theta: Array) -> Point: ...
