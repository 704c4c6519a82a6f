from collections.abc import Callable
from typing import Any

from .._solvers.solution import Solution
from .._types import Array
from .problem import Coefficients, Problem

class Tracer:
    problem: Problem
    n_steps: int
    def __init__(
        self, problem: Problem, warm: Coefficients | None = None, needs_proof: bool = True
    ) -> None: ...
    def at(self, C: float) -> Solution: ...

def collect(
    problem: Problem,
    Cs: Array,
    may_end: bool,
    max_features: int | None,
    report: Callable[[], Any] | None,
) -> list[tuple[Any, ...]]: ...
