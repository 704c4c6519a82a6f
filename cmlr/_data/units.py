"""The solver's units, in which weights sum to one and no column is extreme or far from zero.

Its coefficients theta are (n_columns + 1, n_vectors). The intercepts come last, and stay zero if
they are not fitted.
"""

from typing import NamedTuple

import numpy as np

from .._types import ABSENT, Array
from .batch import Batch
from .design import Design


class Units(NamedTuple):
    shift: Array  # (n_columns,), chosen so that shifting rounds nothing
    scale: Array  # (n_columns,), powers of two, so that scaling rounds nothing
    reach: Array  # (n_columns,), the largest size of a value in these units
    class_weight: Array  # (n_classes,), already divided by the total weight
    is_present: Array  # (n_classes,), the classes that the solver sees
    fit_intercept: bool

    @property
    def has_vector(self) -> Array:
        """Which of the user's coefficient rows the solver sees. Two classes share one."""
        return self.is_present[1:] if len(self.is_present) == 2 else self.is_present

    @property
    def n_solver_vectors(self) -> int:
        return int(np.count_nonzero(self.has_vector))

    def applied(self, design: Design) -> Design:
        if self.shift.any() or (self.scale != 1).any():
            return design._replace(shift=self.shift, scale=self.scale)
        return design

    def convert(self, batch: Batch) -> Batch:
        design, target, offset = self.applied(batch.design), batch.target, batch.offset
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

    def to_solver(self, coef: Array, intercept: Array) -> Array:
        kept = self.has_vector
        coef = coef[kept].astype(np.float64)
        theta = np.zeros((len(self.scale) + 1, len(coef)))
        theta[:-1] = coef.T / self.scale[:, None]
        if self.fit_intercept:
            theta[-1] = intercept[kept] + np.einsum("kj,j->k", coef, self.shift)
        return theta

    def with_absent(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        """The solver's vectors among those of all the classes."""
        kept = self.has_vector
        if len(kept) == len(coef):
            return coef, intercept
        every_coef = np.zeros((len(kept), coef.shape[1]), coef.dtype)
        every_intercept = np.full(len(kept), ABSENT[coef.dtype.type], coef.dtype)
        every_coef[kept], every_intercept[kept] = coef, intercept
        return every_coef, every_intercept
