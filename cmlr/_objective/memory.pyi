from .._native.team import Team
from .._types import Array

class Memory:
    def __init__(
        self,
        team: Team,
        anchor: Array,
        loss: float,
        gradient: Array,
        total: Array,
        mean: Array,
        scatter: Array,
        coupled: Array | None,
    ) -> None: ...
