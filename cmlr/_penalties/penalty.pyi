from .._runtime.pool import ThreadPool
from .._types import Array

class Penalty:
    def __init__(
        self,
        pool: ThreadPool,
        n_vectors: int,
        ridge: Array,
        lasso: Array,
        bounds: tuple[Array, Array] | None = None,
    ) -> None: ...
    def weaken(self, factor: float) -> None: ...
    def admit(self, theta: Array) -> Array: ...
    def remove_from(self, theta: Array, gradient: Array) -> tuple[float, Array]: ...
