"""Files of lines such as `-1 3:0.5 8:1`, which scikit-learn parses."""

import io
from argparse import Namespace
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from ..._data.design import MAX_FEATURES
from ..._data.values import as_level, missing_codes
from ..._warn import warn
from ...model import Model
from .conventions import Conventions
from .formats import open_bytes, reading
from .table import Header, Piece, pa

TARGET = "label"
PIECE_LINES = 2**13


def read_whole(options: Namespace) -> tuple[Piece, Any, int]:
    """The labels, the sparse rows and the first index. By default that is 1, unless 0 occurs."""
    path, first = options.table, options.first_index
    pieces, parts = zip(*_read(path, PIECE_LINES, options.na), strict=True)
    indices = np.concatenate([part.indices for part in parts])
    if not len(indices):
        raise ValueError(f"{path} has no values.")
    if first == 1 and indices.min() == 0:
        raise ValueError(f"{path} has the index 0, so --first-index cannot be 1.")
    columns = range(min(int(indices.min()), 1) if first is None else first, indices.max() + 1)
    if len(columns) > MAX_FEATURES:
        raise ValueError(f"{path} has {len(columns):,} features; the limit is {MAX_FEATURES:,}.")
    X = sparse.vstack([_in_columns(part, columns) for part in parts], format="csr")
    return Piece.joined(pieces), X, columns.start


def read_for(model: Model, options: Namespace, most_rows: int) -> Iterator[tuple[Piece, Any]]:
    """The labels, and the rows in the model's columns."""
    first = _first_index(model, options)
    columns = range(first, first + model.coef.shape[1])
    for piece, part in _read(options.table, min(most_rows, PIECE_LINES), options.na):
        if part.nnz and not (part.indices.min() in columns and part.indices.max() in columns):
            warn(
                f"The file has feature indices outside the model's range, which is from {first} "
                f"to {columns[-1]}. Their values are ignored, since the fit saw none there.",
                UserWarning,
            )
        yield piece, _in_columns(part, columns)


def _first_index(model: Model, options: Namespace) -> int:
    d = model.coef.shape[1]
    # Release 1.1 named the columns by their indices if those started at zero.
    is_from_zero = model.columns == tuple(map(str, range(d))) and not model.categories
    if model.columns and not is_from_zero:
        raise ValueError("This model's columns have names, so it cannot score a libsvm file.")
    for first in (
        options.first_index,
        Conventions.of(model).first_index,
        0 if is_from_zero else None,
    ):
        if first is not None:
            return first
    ends = set[int]()
    for _, part in _read(options.table, PIECE_LINES, ()):
        ends.update({0, d}.intersection(part.indices.tolist()))
    if len(ends) != 1:
        raise ValueError(
            f"Neither the model nor {options.table} shows whether the first feature has the index "
            "0 or 1. Give that with --first-index."
        )
    return min(ends.pop(), 1)


def _in_columns(part: Any, columns: range) -> Any:
    part.resize(part.shape[0], columns.stop)
    return part[:, columns.start :]


def _read(path: str, n_lines: int, missing_values: Sequence[str]) -> Iterator[tuple[Piece, Any]]:
    """At least one piece. An index is its column's position."""
    if 0 in (codes := missing_codes(missing_values)):
        raise ValueError("A libsvm file leaves out its zeros, so 0 cannot mean a missing value.")
    header, n_rows, n_read = Header([TARGET]), 0, 0
    with reading(path), open_bytes(path) as file:
        while True:
            lines = list(islice(file, n_lines))
            X, y = _parsed(lines, path, n_read)
            X.data[np.isin(X.data, codes)] = np.nan
            labels = pa.array(list(map(as_level, y.tolist())), pa.string())
            numbers = n_rows + 1 + np.arange(len(y))
            yield Piece(header, [labels], numbers, np.ones(len(y))), sparse.csr_array(X)
            n_rows, n_read = n_rows + len(y), n_read + len(lines)
            if len(lines) < n_lines:
                return


def _parsed(lines: list[bytes], path: str, n_before: int) -> Any:
    """The parser does not say where it failed, so halving the lines finds the place."""
    try:
        return load_svmlight_file(io.BytesIO(b"".join(lines)), zero_based=True)
    except (ValueError, OverflowError) as error:
        cause = error
    if half := len(lines) // 2:
        _parsed(lines[:half], path, n_before)
        _parsed(lines[half:], path, n_before + half)
    raise ValueError(f"Cannot read line {n_before + 1:,} of {path} as libsvm: {cause}")
