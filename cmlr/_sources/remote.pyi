from typing import Any

from .._loss.reducer import Reducer
from .._runtime.pool import ThreadPool

class Remote(Reducer):
    def __init__(
        self,
        source: Any,
        pool: ThreadPool,
        n_rows: int,
        n_columns: int,
        n_classes: int,
        row_length: float,
        is_sparse: bool,
    ) -> None: ...
