from .._types import Array

class Matrix:
    def to_array(self) -> Array: ...
