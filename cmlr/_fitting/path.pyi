from collections.abc import Callable, Iterator
from typing import Any

from .._solvers.solution import Solution
from .._types import Array
from .problem import Problem

def trace(problem: Problem, Cs: Array) -> Iterator[Solution]: ...
def collect(
    problem: Problem,
    Cs: Array,
    may_end: bool,
    max_features: int | None,
    report: Callable[[], Any] | None,
) -> list[tuple[Any, ...]]: ...
