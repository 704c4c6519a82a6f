from .._types import Array

class Weights:
    n_columns: int
    n_classes: int
    width: int
    is_float32: bool
    def __init__(self, theta: Array, n_columns: int, n_classes: int) -> None: ...
    def zeros(self) -> Array: ...
