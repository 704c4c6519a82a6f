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
        starts: Array | None = None,
    ) -> None: ...
    def has_free_columns(self) -> bool: ...
    def open_sides(self) -> tuple[Array, Array]: ...
    def admit(self, theta: Array) -> Array: ...
    def remove_from(self, theta: Array, gradient: Array) -> tuple[float, Array]: ...
