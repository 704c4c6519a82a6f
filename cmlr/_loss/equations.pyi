from typing import Any

def evaluate_small(
    W: object, X: object, y: object, weight: object, with_gradient: bool
) -> tuple[float, Any] | None: ...
