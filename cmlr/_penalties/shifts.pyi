from .._types import Array

class Shifts:
    def __init__(
        self,
        weight: Array,
        scale: Array,
        bounds: tuple[Array, Array] | None,
        n_vectors: int,
        is_grouped: bool,
        most_levels: int,
    ) -> None: ...
    def settle_each(self, theta: Array, columns: Array, is_chosen: Array) -> None: ...
    def settle_levels(self, theta: Array, rows: Array, columns: Array) -> Array: ...
