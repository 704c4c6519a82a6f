"""The training rows and the held-out rows of each fold."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, StratifiedGroupKFold, StratifiedKFold, check_cv

from .._data.batch import Batch
from .._data.matrices import as_array
from .._data.values import is_missing
from .._types import Array, MatrixLike

Split = tuple[Array, Array]


def splits_of(cv: Any, X: MatrixLike, batch: Batch, groups: Any, seed: int | None) -> list[Split]:
    """With no seed, a count of folds takes the rows in their order."""
    codes = batch.target if batch.target.ndim == 1 else batch.target.argmax(axis=1)
    everything = np.arange(len(codes))
    if groups is not None and any(map(is_missing, np.asarray(groups, object).ravel())):
        raise ValueError("groups has a missing value. Give each such row a group, or drop it.")
    try:
        with warnings.catch_warnings():  # the folds give their own warning for a rare class
            warnings.filterwarnings("ignore", "The least populated class")
            splits = _splitter(cv, codes, groups is not None, seed).split(X, codes, groups)
            found = [(everything[train], everything[test]) for train, test in splits]
    except IndexError as error:
        raise ValueError(f"cv gives rows that X does not have: {error}") from None
    except TypeError as error:
        raise ValueError(
            f"cv must give pairs (training rows, held-out rows), or a fold for each row: {error}"
        ) from None
    if not found:
        raise ValueError(
            "cv gives no splits. If it is an iterator, it may already be exhausted: pass a list."
        )
    return found


def _splitter(cv: Any, codes: Array, has_groups: bool, seed: int | None) -> Any:
    if cv is None or isinstance(cv, Integral):
        # Tables often come sorted by a column, and unshuffled folds would then extrapolate.
        kind = StratifiedGroupKFold if has_groups else StratifiedKFold
        count = min(5 if cv is None else int(cv), max(np.bincount(codes).max(), 2))
        return kind(count) if seed is None else kind(count, shuffle=True, random_state=seed % 2**32)
    if hasattr(cv, "__len__") and len(cv) == len(codes) and np.isscalar(next(iter(cv))):
        names, folds = np.unique(as_array(cv, "cv"), return_inverse=True)
        return PredefinedSplit(folds - (names[0] == -1))  # rows of fold -1 are never held out
    return check_cv(cv)
