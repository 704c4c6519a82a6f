"""The solver's units, in which features lie within about [-1, 1] and weights sum to one.

Its coefficients theta are (n_columns + fit_intercept, n_vectors), with the intercepts last.
"""

from typing import NamedTuple

import numpy as np

from .._types import Array
from .batch import Batch

# The intercept of a class with no weight: its probability rounds to zero in either precision.
ABSENT = -1e4


class Units(NamedTuple):
    shift: Array  # (n_columns,)
    scale: Array  # (n_columns,), powers of two, so that scaling rounds nothing
    class_weight: Array  # (n_classes,), already divided by the total weight
    is_present: Array  # (n_classes,), the classes that the solver sees
    fit_intercept: bool

    def convert(self, batch: Batch) -> Batch:
        design = batch.design._replace(shift=self.shift, scale=self.scale)
        target, offset = batch.target, batch.offset
        if target.ndim == 1:
            factor = self.class_weight[target]
        else:
            factor = np.einsum("ik,k->i", target, self.class_weight)
            target = target * self.class_weight / np.where(factor > 0, factor, 1)[:, None]
        if not self.is_present.all():
            codes = np.cumsum(self.is_present, dtype=np.int32) - np.int32(1)
            target = codes[target] if target.ndim == 1 else target.compress(self.is_present, 1)
            offset = None if offset is None else offset.compress(self.is_present, 1)
        return Batch(design, target, batch.weight * factor, offset).without_weightless_rows()

    def has_vector(self, n_vectors: int) -> Array:
        """Which of the user's coefficient rows the solver sees."""
        return self.is_present[-n_vectors:]

    def to_solver(self, coef: Array, intercept: Array) -> Array:
        kept = self.has_vector(len(coef))
        coef = coef[kept].astype(np.float64)
        rows = [coef.T / self.scale[:, None]]
        if self.fit_intercept:
            rows.append(intercept[kept] + np.einsum("kj,j->k", coef, self.shift))
        return np.ascontiguousarray(np.vstack(rows))

    def along_raw_gradient(self, gradient: Array) -> Array:
        """How theta moves when the user's coefficients move by their own gradient."""
        n_columns = len(self.scale)
        scale, shift, by_intercept = self.scale[:, None], self.shift[:, None], gradient[n_columns:]
        by_coef = gradient[:n_columns] / scale + shift * by_intercept.sum(axis=0)
        return np.vstack([by_coef / scale, by_intercept + (shift * by_coef).sum(axis=0)])

    def to_user(self, theta: Array, n_vectors: int, dtype: type) -> tuple[Array, Array]:
        """coef (n_vectors, n_columns) and intercept (n_vectors,)."""
        kept, n_columns = self.has_vector(n_vectors), len(self.scale)
        coef: Array = np.zeros((n_vectors, n_columns), dtype)
        intercept = np.where(kept, 0.0, ABSENT)
        vectors = slice(None) if kept.all() else kept
        for first in range(0, n_columns, 1024):  # in bands, to keep the transposition in cache
            band = slice(first, min(first + 1024, n_columns))
            coef[vectors, band] = theta[band].T * self.scale[band]
        if self.fit_intercept:
            # From the rounded coefficients, so that the intercept makes up for their rounding.
            intercept[kept] = theta[-1] - np.einsum("kj,j->k", coef, self.shift)[kept]
            if n_vectors == len(self.is_present):
                intercept[kept] -= intercept[kept].mean()
        return coef, intercept.astype(dtype)
