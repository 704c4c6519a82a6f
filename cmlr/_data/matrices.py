"""Any numeric matrix, as a dense or a CSR array for the kernels. SciPy is never imported for it."""

import sys
from copy import copy
from typing import Any

import numpy as np

from .._types import Array, MatrixLike
from .narrow import BFLOAT16, NARROW, as_stored, is_tensor, widened
from .records import WrongTypeError

MAX_CLASSES = 2**20
FLOATS = np.dtype(np.float64), np.dtype(np.float32)


def is_sparse(X: object) -> bool:
    # Nobody holds a sparse array before SciPy is loaded, and loading it takes long.
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(X)


def is_dask(X: object) -> bool:
    """An xarray has Dask's methods even if it is in memory, which only Dask can tell."""
    dask = hasattr(type(X), "__dask_graph__") and sys.modules.get("dask")
    return bool(dask and dask.is_dask_collection(X))


def plain_arrow(column: Any) -> Any:
    """Arrow can compute little on views of text, and overlooks a null inside a dictionary."""
    arrow, kind = sys.modules["pyarrow"], column.type
    if not arrow.types.is_dictionary(kind):
        return column.cast(arrow.large_string()) if str(kind) == "string_view" else column
    if str(kind.value_type) == "string_view":
        column = column.cast(arrow.dictionary(kind.index_type, arrow.large_string()))
    if any(chunk.dictionary.null_count for chunk in getattr(column, "chunks", [column])):
        return column.cast(column.type.value_type).dictionary_encode()
    return column


def _as_stored(values: Any, name: str) -> Array:
    """With NaN or None for each missing value, which the libraries' own conversions do not give.

    Arrow's turns a null among dictionary codes into one of the values, and pandas' keeps its NA.
    """
    if hasattr(getattr(values, "type", None), "index_type"):
        values = plain_arrow(values)
        values = values.cast(values.type.value_type)
    elif hasattr(values, "to_arrow") and str(getattr(values, "dtype", "")).endswith("Int128"):
        values = values.to_list()  # polars cannot convert them
    array = as_stored(values, name)
    if array.dtype == object and hasattr(values, "iloc"):
        return np.where(values.isna(), np.array(None), array)
    return array


def as_array(values: Any, name: str) -> Array:
    array = _as_stored(values, name)
    return widened(array) if array.dtype == BFLOAT16 else array


def as_numbers(values: Any, name: str, keeps_narrow: bool = False) -> Array:
    """A float32 array if it is one already, else a float64 array."""
    if is_sparse(values):
        raise ValueError(f"{name} must be dense, not a sparse array.")
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries. Fill them or drop their rows.")
    values = as_stored(values, name) if is_tensor(values) else values
    try:
        array = _as_stored(values, name) if keeps_narrow else as_array(values, name)
        if keeps_narrow and array.dtype in NARROW:
            return array
        if array.dtype.kind not in "cmM":
            return array.astype(np.float32 if array.dtype.char == "f" else np.float64, copy=False)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a regular array of numbers: {error}") from None
    except TypeError as error:
        raise WrongTypeError(
            f"{name} must hold numbers, with NaN for any missing value: {error}"
        ) from None
    problem = (
        "Complex data not supported" if array.dtype.kind == "c" else "Convert times to numbers"
    )
    raise ValueError(f"{name} has dtype {array.dtype}. {problem}.")


def as_finite(values: Any, name: str) -> Array:
    array = as_numbers(values, name)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return array


def as_matrix(X: MatrixLike, name: str = "X") -> Any:
    """X as a 2-D array of floats or narrow numbers, or a CSR array, copied only if it must be.

    Whoever reads the result checks that its values are finite and, if it is CSR, its structure.
    """
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype in FLOATS:
        return X
    if hasattr(X, "columns") and "category" in map(str, getattr(X, "dtypes", ())):
        raise ValueError(
            f"{name} has a categorical column. That needs a fit on columns with text names."
        )
    matrix = X if is_sparse(X) else as_numbers(X, name, keeps_narrow=True)
    if matrix.ndim != 2:
        raise ValueError(
            f"{name} must be 2-D, with a row per sample, but has shape {matrix.shape}. "
            "Reshape your data: X.reshape(1, -1) is one row and X.reshape(-1, 1) one feature."
        )
    if isinstance(matrix, np.ndarray):
        return matrix
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"{name} has dtype {matrix.dtype}. Complex data not supported.")
    if matrix.format != "csr":
        check_structure(matrix)  # SciPy's conversions trust the indices
        matrix = matrix.tocsr()
    return matrix if matrix.dtype.itemsize <= 8 else _narrowed(matrix)


def _narrowed(matrix: Any) -> Any:
    """SciPy's own `astype` would sort the caller's indices in place."""
    narrow = copy(matrix)
    narrow.data = matrix.data.astype(np.float64)
    return narrow


def take_rows(X: MatrixLike, rows: Array) -> MatrixLike:
    """Of anything that a user may pass for X or y, in the same form."""
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if is_sparse(X):
        return X.tocsr()[rows]
    if hasattr(X, "take") and not (isinstance(X, np.ndarray) or is_tensor(X)):  # Arrow's types
        return X.take(rows)
    return X[rows] if hasattr(X, "__getitem__") else np.asarray(X)[rows]


def check_structure(X: Any) -> None:
    """Refuse a sparse array whose indices could lead outside its memory."""
    if X.format == "coo":
        for axis, length in zip(X.coords, X.shape, strict=True):
            _check_indices(axis, len(X.data), length)
    if X.format not in ("csr", "csc", "bsr"):
        return
    n_lines, length = X.shape[::-1] if X.format == "csc" else X.shape
    if X.format == "bsr":
        n_lines, length = n_lines // X.blocksize[0], length // X.blocksize[1]
    indptr = X.indptr
    if indptr.shape != (n_lines + 1,) or indptr[0] != 0 or indptr[-1] > len(X.data):
        raise _malformed("its indptr does not fit its shape and its values")
    if (indptr[1:] < indptr[:-1]).any():
        raise _malformed("its indptr decreases")
    _check_indices(X.indices, len(X.data), length)


def _check_indices(indices: Array, n_stored: int, length: int) -> None:
    if indices.shape != (n_stored,):
        raise _malformed(f"it has {indices.size} indices for {n_stored} values")
    if n_stored and not 0 <= indices.min() <= indices.max() < length:
        raise _malformed(f"its indices are not all in the range 0 to {length - 1}")


def _malformed(cause: str) -> ValueError:
    return ValueError(f"X is a malformed sparse array: {cause}.")
