"""The design matrix: one interface over every kind of storage."""

import mmap
from typing import Any, NamedTuple

import numpy as np

from .._types import Array
from .columns import columns_rise
from .matrices import as_numbers, check_structure
from .schema import Table
from .storage import Coded, Dense, Sparse, Storage

# With the limit on classes, this keeps every BLAS size and column index within 32 bits.
MAX_FEATURES = 2**28


class Design(NamedTuple):
    """Some rows of a stored matrix x, read as (x - shift) * scale. It is a view: nothing moves."""

    storage: Storage
    rows: range | Array
    shift: Array | None = None
    scale: Array | None = None

    @classmethod
    def of(cls, storage: Storage) -> "Design":
        return cls(storage, range(storage.n_rows))

    @property
    def n_columns(self) -> int:
        return self.storage.n_columns

    @property
    def row_length(self) -> float:
        """The mean count of stored values in a row."""
        return self.storage.n_stored / max(self.storage.n_rows, 1)

    @property
    def is_sparse_matrix(self) -> bool:
        """Unlike the storage's `is_sparse`, this is false for a table with levels."""
        return isinstance(self.storage, Sparse)

    @property
    def is_memory_mapped(self) -> bool:
        owner = self.storage.parts[0]
        while isinstance(owner, np.ndarray):
            owner = owner.base
        return isinstance(owner, mmap.mmap)

    @property
    def item_size(self) -> int:
        """The bytes of a stored value."""
        return getattr(self.storage.parts[0], "itemsize", 4 if self.storage.is_float32 else 8)

    @property
    def is_row_major(self) -> bool:
        """Whether it is dense, and each row lies in one piece."""
        X = self.storage.parts[0]
        return isinstance(self.storage, Dense) and X.strides[1] == X.itemsize

    @property
    def is_level(self) -> Array:
        """For each column."""
        if not isinstance(self.storage, Coded):
            return np.zeros(self.n_columns, bool)
        n_levels = self.storage.parts[2]
        return np.repeat(n_levels > 0, n_levels.clip(1))

    def take(self, rows: slice | Array) -> "Design":
        if isinstance(rows, slice):
            return Design(self.storage, self.rows[rows], self.shift, self.scale)
        chosen = rows + self.rows.start if isinstance(self.rows, range) else self.rows[rows]
        return Design(self.storage, chosen.astype(np.int64, copy=False), self.shift, self.scale)


def as_design(matrix: Any) -> Design:
    """The design of a result of `as_matrix`, or of a `Table`."""
    n_rows, n_columns = matrix.shape
    if not (n_rows and n_columns):
        lacking = "feature(s)" if n_rows else "sample(s)"
        raise ValueError(
            f"X has 0 {lacking} (shape={matrix.shape}) while a minimum of 1 is required."
        )
    if n_columns > MAX_FEATURES:
        raise ValueError(f"X has {n_columns:,} features; the limit is {MAX_FEATURES:,}.")
    if isinstance(matrix, np.ndarray):
        return Design.of(Dense(matrix))
    if isinstance(matrix, Table):
        return Design.of(Coded(*matrix))
    check_structure(matrix)
    indptr = np.require(matrix.indptr, np.int64, ("C", "A"))
    indices = np.require(matrix.indices, np.int32, ("C", "A"))
    values = np.require(as_numbers(matrix.data, "X"), requirements=("C", "A"))
    if columns_rise(indices, indptr):
        return Design.of(Sparse(values, indices, indptr, n_columns))
    tidy = type(matrix)((values, indices, indptr), shape=matrix.shape, copy=True)
    tidy.sum_duplicates()
    return as_design(tidy)
