from typing import Any

from .._types import Array

class Storage:
    n_rows: int
    n_columns: int
    n_stored: int
    is_sparse: bool
    is_float32: bool
    parts: tuple[Any, ...]

class Dense(Storage):
    def __init__(self, array: Array) -> None: ...

class Sparse(Storage):
    def __init__(self, values: Array, indices: Array, indptr: Array, n_columns: int) -> None: ...

class Coded(Storage):
    def __init__(self, numbers: Array, codes: Array, n_levels: Array) -> None: ...
