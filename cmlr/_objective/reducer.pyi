from .._data.batch import Batch
from .._native.team import Team

class Reducer: ...

class Resident(Reducer):
    def __init__(
        self,
        batch: Batch,
        n_classes: int,
        team: Team,
        may_copy_all: bool = False,
        may_copy_some: bool = False,
    ) -> None: ...

class Joined(Reducer):
    def __init__(self, first: Reducer, second: Reducer) -> None: ...
