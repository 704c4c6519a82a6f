from typing import Any

from .._native.team import Team
from .reducer import Reducer

class Remote(Reducer):
    def __init__(
        self,
        source: Any,
        team: Team,
        n_rows: int,
        n_columns: int,
        n_classes: int,
        row_length: float,
        is_sparse: bool,
    ) -> None: ...
