from .._data.batch import Batch
from .._loss.reducer import Reducer
from .._runtime.pool import ThreadPool

class Resident(Reducer):
    def __init__(
        self,
        batch: Batch,
        n_classes: int,
        pool: ThreadPool,
        may_copy_all: bool = False,
        may_copy_some: bool = False,
        lends_rows: bool = False,
    ) -> None: ...
