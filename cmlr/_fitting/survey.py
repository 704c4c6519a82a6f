"""The first pass over the rows, and the units that it suggests."""

from typing import NamedTuple

import numpy as np

from .._data.checks import class_weights
from .._data.units import Units
from .._objective.reducer import InMemory, Reducer
from .._objective.sums import Summarise, Summary
from .._objective.workers import Workers
from .._types import Array
from .settings import Settings


class Survey(NamedTuple):
    reducer: Reducer
    summary: Summary
    classes: Array
    workers: Workers

    @classmethod
    def of(cls, reducer: Reducer, classes: Array, workers: Workers) -> "Survey":
        summary = reducer.reduce(Summarise(len(classes)))
        if not summary.n_rows:
            raise ValueError("sample_weight is zero for every row. Some weight must be above zero.")
        if isinstance(reducer, InMemory):
            reducer, summary = reducer.compacted(summary)
        return cls(reducer, summary, classes, workers)

    @property
    def n_columns(self) -> int:
        return len(self.summary.typical)

    def weigh_classes(self, settings: Settings) -> tuple[Array, Array]:
        """Each class's factor, and its total weight with that factor."""
        with np.errstate(over="ignore", invalid="ignore"):
            factors = class_weights(settings.class_weight, self.classes, self.summary.class_totals)
            totals = factors * self.summary.class_totals
            total = totals.sum()
        if total and not 1e-300 < total < 1e300:
            raise ValueError(f"sample_weight and class_weight sum to {total:g}. Rescale them.")
        return factors, totals

    def units(
        self, class_weight: Array, is_present: Array, fit_intercept: bool, least_spread: Array
    ) -> Units:
        """`least_spread` keeps the penalty on a narrow column within the range of float32."""
        summary = self.summary
        low, high, n_non_zero = summary.columns
        # Sparse storage shifts only what it stores, so a column that has zeros must stay put.
        may_shift = (n_non_zero == summary.n_rows) | (not summary.any_sparse)
        shift = np.where(may_shift & fit_intercept, summary.typical, 0)
        with np.errstate(over="ignore"):
            spread = np.maximum(np.maximum(high - shift, shift - low), least_spread)
        if not (spread < 1e300).all():
            raise ValueError(f"Column {spread.argmax()} of X has values beyond 1e300. Rescale it.")
        scale = np.ldexp(1.0, -np.maximum(np.frexp(spread)[1], -1000))
        return Units(shift, scale, class_weight, is_present, fit_intercept)
