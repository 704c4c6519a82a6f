"""Files of lines such as `-1 3:0.5 8:1`, which scikit-learn parses."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from .._data.design import MAX_FEATURES
from .._data.values import as_level
from .._warn import warn
from ..model import Model
from .reading import open_bytes, reading
from .table import Header, Piece, pa

TARGET = "label"
PIECE_LINES = 2**13
INDEX_ZERO = re.compile(rb"\s*[^\s#]+\s+(qid:\S+\s+)?0+:")  # it can only come first in its line


def read_whole(path: str) -> tuple[Piece, Any, list[str] | None]:
    """The labels and the sparse rows. The first index is 1, unless 0 occurs.

    In that case the columns get their indices for names, since a later file may have no 0.
    """
    pieces, parts = zip(*_read(path, PIECE_LINES), strict=True)
    indices = np.concatenate([part.indices for part in parts])
    if not len(indices):
        raise ValueError(f"{path} has no values.")
    columns = range(min(indices.min(), 1), indices.max() + 1)
    if len(columns) > MAX_FEATURES:
        raise ValueError(f"{path} has {len(columns):,} features; the limit is {MAX_FEATURES:,}.")
    X = sparse.vstack([_in_columns(part, columns) for part in parts], format="csr")
    return Piece.joined(pieces), X, None if columns.start else list(map(str, columns))


def read_for(model: Model, path: str, most_rows: int) -> Iterator[tuple[Piece, Any]]:
    """The labels, and the rows in the model's columns."""
    d = model.coef.shape[1]
    if model.columns is None:
        with reading(path), open_bytes(path) as file:
            first = 0 if any(map(INDEX_ZERO.match, file)) else 1
    elif model.categories or model.columns != tuple(map(str, range(d))):
        raise ValueError("This model's columns have names, so it cannot score a libsvm file.")
    else:
        first = 0
    for piece, part in _read(path, min(most_rows, PIECE_LINES)):
        if part.indices.max(initial=0) >= first + d:
            warn(f"The model has no index above {first + d - 1}. They count as zero.", UserWarning)
        yield piece, _in_columns(part, range(first, first + d))


def _in_columns(part: Any, columns: range) -> Any:
    part.resize(part.shape[0], columns.stop)
    return part[:, columns.start :]


def _read(path: str, n_lines: int) -> Iterator[tuple[Piece, Any]]:
    """At least one piece. An index is its column's position."""
    header, n_read = Header([TARGET]), 0
    with reading(path), open_bytes(path) as file:
        while True:
            lines = list(islice(file, n_lines))
            try:
                X, y = load_svmlight_file(io.BytesIO(b"".join(lines)), zero_based=True)
            except (ValueError, OverflowError) as error:
                raise ValueError(f"Cannot read {path} as libsvm: {error}") from None
            labels = pa.array(list(map(as_level, y.tolist())), pa.string())
            numbers = n_read + 1 + np.arange(len(y))
            yield Piece(header, [labels], numbers, np.ones(len(y))), sparse.csr_array(X)
            n_read += len(y)
            if len(lines) < n_lines:
                return
