from .._data.records import Rows
from .handle import Handle
from .reader import Reader

class Featuriser:
    def __init__(self, handle: Handle, reader: Reader, is_whole: bool) -> None: ...
    def features(self, X: object, n_jobs: int | None) -> Rows: ...
