from ..._objective.objective import Objective
from ..._types import Array

class GradientAscent:
    def __init__(self, objective: Objective, shift: Array, scale: Array, step: float) -> None: ...
