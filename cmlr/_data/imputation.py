"""Missing values: each counts as its feature's fill, and sets an indicator if the feature has one.

The solver sees the indicators as further features. Users see their coefficients apart from `coef_`.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._runtime.pool import ThreadPool
from .._types import Array, Imputation
from .batch import Batch
from .columns import summarise
from .design import Design, as_design
from .moments import Moments
from .narrow import HALVES, widened
from .records import MISSING, NO_LEVEL
from .storage import Coded, Dense, Sparse, Storage


class Imputer(NamedTuple):
    fill: Array  # (n_features,)
    features: Array  # rising: those that have an indicator
    shares: Array  # for each of those, the share of the rows in which it is missing

    @classmethod
    def of(cls, moments: Moments, fill: Array, features: Array) -> "Imputer":
        return cls(fill, features, moments.missing[features] / moments.weight)

    def apply(self, batch: Batch) -> Batch:
        """The rows with missing values filled, in the same kind of storage. That takes a copy."""
        storage, rows = batch.design.storage, batch.design.rows
        if not (len(self.features) or _has_missing(storage)):
            return batch
        chosen = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
        kinds: dict[type, Any] = {Dense: self._dense, Sparse: self._sparse, Coded: self._coded}
        return batch._replace(design=kinds[type(storage)](chosen, *storage.parts))

    def split(self, coef: Array, columns: Array | None = None) -> tuple[Array, Imputation]:
        """The features' coefficients and the imputation, from the solver's for these columns."""
        d, of_indicators = len(self.fill), np.zeros((len(coef), len(self.features)), coef.dtype)
        n_own = d if columns is None else np.searchsorted(columns, d)
        of_indicators[:, slice(None) if columns is None else columns[n_own:] - d] = coef[:, n_own:]
        return np.ascontiguousarray(coef[:, :n_own]), self._asdict() | {"coef": of_indicators}

    def join(self, coef: Array, imputation: Imputation | None) -> Array:
        """The reverse, for the result of any fit. An indicator that it lacked starts at zero."""
        of_indicators = np.zeros((len(coef), len(self.features)), coef.dtype)
        if imputation is not None:
            _, here, there = np.intersect1d(
                self.features, imputation["features"], return_indices=True
            )
            of_indicators[:, here] = imputation["coef"][-len(coef) :, there]
        return np.hstack([coef, of_indicators])

    def _dense(self, rows: Any, X: Array) -> Design:
        X, d = widened(X[rows]), len(self.fill)
        X = X if X.dtype.kind == "f" else X.astype(np.float64)
        filled, is_missing = np.empty((len(X), d + len(self.features)), X.dtype), np.isnan(X)
        filled[:, :d], filled[:, d:] = X, is_missing[:, self.features]
        np.copyto(filled[:, :d], self.fill, where=is_missing)
        return Design.of(Dense(filled))

    def _sparse(self, rows: Any, values: Array, indices: Array, indptr: Array, d: int) -> Design:
        X = sparse.csr_array((values, indices, indptr), (len(indptr) - 1, d))[rows]
        is_missing, pattern = np.isnan(X.data), (X.indices, X.indptr)
        filled = np.where(is_missing, self.fill[X.indices], X.data).astype(X.dtype, copy=False)
        indicators = sparse.csr_array((is_missing.astype(X.dtype), *pattern), X.shape)[
            :, self.features
        ]
        indicators.eliminate_zeros()
        parts = [sparse.csr_array((filled, *pattern), X.shape), indicators]
        return as_design(sparse.hstack(parts, format="csr"))

    def _coded(self, rows: Any, numbers: Array, codes: Array, n_levels: Array) -> Design:
        """An indicator is a column of one level."""
        numbers, codes, is_coded = numbers[rows], codes[rows], n_levels > 0
        first_features = n_levels.clip(1).cumsum() - n_levels.clip(1)
        is_missing = np.empty((len(codes), len(n_levels)), bool)
        is_missing[:, is_coded], is_missing[:, ~is_coded] = codes == MISSING, np.isnan(numbers)
        numbers = np.where(np.isnan(numbers), self.fill[first_features[~is_coded]], numbers)
        is_set = is_missing[:, np.searchsorted(first_features, self.features)]
        indicators = np.where(is_set, np.int32(0), np.int32(NO_LEVEL))
        codes = np.hstack([np.maximum(codes, NO_LEVEL), indicators])
        n_levels = np.append(n_levels, np.ones(len(self.features), np.int32))
        return Design.of(Coded(numbers, codes, n_levels))


def _has_missing(storage: Storage) -> bool:
    if (X := storage.parts[0]).dtype in HALVES:  # NumPy would take far longer
        return bool(np.isnan(summarise(Design.of(storage), ThreadPool())[2]).any())
    has_no_level = isinstance(storage, Coded) and storage.parts[1].min(initial=0) == MISSING
    return has_no_level or bool(np.isnan(X.min(initial=0)))
