from .._types import Array

class Vector:
    def to_array(self) -> Array: ...
