from .._solvers.subproblem import Subproblem
from .._types import Array

def descend(
    problem: Subproblem, x: Array, slope: Array, pulled: Array, most: int, share: float
) -> tuple[bool, float]: ...
