from collections.abc import Callable

from .._native.buffer import Vector
from .._native.team import Team

class Monitor:
    steps_left: int
    values: Vector
    seconds: Vector
    watch: Callable[[float], None] | None
    def __init__(self, team: Team, max_iter: int) -> None: ...
