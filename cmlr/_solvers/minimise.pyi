from typing import Any

from .._objective.objective import Objective
from .._types import Array
from .certificate.separation import Separation
from .monitor import Monitor
from .path.continuation import Continuation
from .solution import Solution

def minimise(
    objective: Objective,
    start: Array | Continuation,
    tol: float,
    monitor: Monitor,
    *,
    phase: float = 0,
    method: Any = None,
    separation: Separation | None = None,
    needs_proof: bool = True,
) -> Solution: ...
