from collections.abc import Callable
from typing import Any

from .._runtime.buffer import Vector
from .._runtime.pool import ThreadPool

class Monitor:
    latest: Any
    values: Vector
    seconds: Vector
    watch: Callable[[float], None] | None
    def __init__(self, pool: ThreadPool, max_iter: int) -> None: ...
