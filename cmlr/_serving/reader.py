"""The raw columns and texts of X, for a model that computes its features."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._data.frame import Frame, check_has_columns
from .._data.matrices import as_matrix, is_sparse
from .._data.narrow import widened
from .._data.records import Rows, are_records, values_in
from .._data.schema import Schema, Table

Texts = tuple[tuple[Any, ...], ...]  # by column
MOST_EXPANDED = 2**28  # values of a sparse X


class Reader:
    """It reads the `needed` columns. Its schema reads those of them that are not `texts`."""

    def __init__(self, schema: Schema, needed: set[str], texts: set[str], unseen: str) -> None:
        self.schema = schema._replace(unused=frozenset(schema.names) - needed | texts)
        self.texts, self._unseen = [name for name in schema.names if name in texts & needed], unseen
        self._has_texts = bool(texts)
        self._takes_text = len(texts) == 1 and not self.schema.used
        self.reads_one_text = self._takes_text and bool(self.texts)

    def read(self, X: Any) -> tuple[Rows | None, Texts]:
        if are_records(X):
            rows = self.schema.lookup.encode(X, self._unseen == "ignore")
            return rows, tuple(values_in(X, name) for name in self.texts)
        if frame := Frame.of(X):
            check_has_columns(frame.names, self.texts)
            rows = self._as_rows(self.schema.rows(frame, self._unseen))
            return rows, tuple(tuple(frame.values(name)) for name in self.texts)
        if isinstance(X, list | tuple) and not X:
            return self._zeros(0), ((),) * len(self.texts)
        if self._takes_text:
            texts = _as_texts(X)
            return (None, (texts,)) if self.texts else (self._zeros(len(texts)), ())
        if self.schema.levels or self._has_texts:
            names = list(self.schema.names)
            raise ValueError(f"X must be a data frame or records, with the columns {names}.")
        return self._as_rows(_as_dense(X)), ()

    def _zeros(self, n_rows: int) -> Rows:
        return self.schema.lookup.encode([{}] * n_rows, True) if n_rows else Rows(0, 0, 0)

    def _as_rows(self, found: Any) -> Rows:
        if isinstance(found, Rows):
            return found
        if found.shape[1] != len(self.schema.names):
            raise ValueError(
                f"X has {found.shape[1]} columns, but the model computes its features from "
                f"{len(self.schema.names)}."
            )
        codes = np.empty((len(found), 0), np.int32)
        return Table(found, codes, self.schema.lookup.n_levels).as_rows()


def _as_dense(X: Any) -> Any:
    matrix = as_matrix(X)
    if is_sparse(matrix) and matrix.shape[0] * matrix.shape[1] > MOST_EXPANDED:
        raise ValueError(
            "X is sparse, and too large to be made dense, which this model needs to compute its "
            "features. Score X in smaller pieces."
        )
    return matrix.toarray() if is_sparse(matrix) else widened(matrix)


def _as_texts(X: Any) -> tuple[Any, ...]:
    if isinstance(X, str | bytes):
        return (X,)
    shape = getattr(X, "shape", (0,))
    if not isinstance(X, Iterable) or shape[1:] not in ((), (1,)):
        raise ValueError(f"X must be a text or a list of texts; got a {type(X).__name__}.")
    X = np.asarray(X, object).ravel() if len(shape) == 2 else X
    return tuple(next((getattr(X, n)() for n in ("to_pylist", "tolist") if hasattr(X, n)), X))
