from .._runtime.pool import ThreadPool
from .._types import Array

class QuadraticSurrogate:
    def __init__(
        self,
        pool: ThreadPool,
        anchor: Array,
        loss: float,
        gradient: Array,
        total: Array,
        mean: Array,
        scatter: Array,
        coupled: Array | None,
    ) -> None: ...
