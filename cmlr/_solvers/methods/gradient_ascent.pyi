from ..._types import Array
from ..objective import Objective

class GradientAscent:
    def __init__(self, objective: Objective, shift: Array, scale: Array, step: float) -> None: ...
