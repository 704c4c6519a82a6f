"""One optimum among many: the one whose coefficients have the least sum of squares.

Without a ridge, the optimum is seldom unique. A lasso on an even count of classes can move all of a
feature's coefficients some way together, and so can one on a column's levels. Where the solver
stops then depends on the order of the rows and on the start.
"""

from typing import NamedTuple

import numpy as np

from .._data.batch import Batch
from .._data.columns import power_sums
from .._data.units import Units
from .._penalties.request import Request
from .._penalties.shifts import Shifts
from .._runtime.pool import ThreadPool
from .._types import Array
from .dataset import Dataset


class Canonical:
    def __init__(
        self, dataset: Dataset, request: Request, units: Units, is_penalised: bool
    ) -> None:
        weight = request.factor * request.spread * is_penalised
        is_free = (weight == 0) | (request.l1_ratio == 1 and request.groups is None)
        n_vectors, self._shift = units.n_solver_vectors, units.shift
        self._blocks = one_hot_blocks(dataset, is_free) if units.fit_intercept else []
        is_grouped = request.grouped and n_vectors > 1
        # Among an odd count of classes, the lasso has one best shift: that to their median.
        has_ties = (weight == 0) | (n_vectors % 2 == 0 and not is_grouped)
        self._is_alone = is_free & has_ties & (n_vectors > 1)
        self._in_block = np.full(len(weight), -1)
        for at, block in enumerate(self._blocks):
            self._is_alone[block], self._in_block[block] = False, at
        most_levels = max(map(len, self._blocks), default=1)
        self.has_choices = bool(self._blocks or self._is_alone.any())
        self._shifts = Shifts(
            weight, units.scale, request.bounds_in(units), n_vectors, is_grouped, most_levels
        )

    def of(self, theta: Array, columns: Array | None) -> tuple[Array, Array | None]:
        """theta has rows for these columns, or for all. The result may need more of them."""
        if columns is None:
            used, theta = np.arange(len(theta) - 1, dtype=np.int32), np.array(theta, np.float64)
            blocks = self._blocks
        else:
            blocks = [self._blocks[at] for at in np.unique(self._in_block[columns]) if at >= 0]
            used = np.unique(np.concatenate([columns, *blocks]))
            narrow, theta = theta, np.zeros((len(used) + 1, theta.shape[1]))
            theta[np.searchsorted(used, columns)], theta[-1] = narrow[:-1], narrow[-1]
        self._shifts.settle_each(theta, used, self._is_alone.view(np.uint8))
        for block in blocks:
            added = self._shifts.settle_levels(theta, used.searchsorted(block).astype("i4"), block)
            theta[-1] -= added * (1 - self._shift[block].sum())
        return theta, None if columns is None else used


def one_hot_blocks(dataset: Dataset, is_eligible: Array) -> list[Array]:
    """Runs of columns that sum to one in every row: a frame's levels, or dummies in an array."""
    (low, high, counts), n_rows = dataset.statistics.columns, dataset.statistics.n_rows
    if not (is_candidate := is_eligible & (low >= 0) & (high == 1)).any():
        return []
    order = _with_indicators_beside_levels(dataset)
    order = order[counts[order] > 0]
    # A column that is no candidate has too many ones for any run.
    totals = np.append(0, np.where(is_candidate, counts, n_rows + 1)[order].cumsum())
    ends = np.searchsorted(totals, totals + n_rows).clip(max=len(order))
    starts = np.flatnonzero(totals[ends] == totals + n_rows)
    if not len(starts):
        return []
    # Such a run has as many ones as there are rows. Sums under random weights show if each has one.
    sums = dataset.source.reduce(RandomSums(2 ** min(52 - n_rows.bit_length(), 32)))
    totals = np.append(0, np.where(is_candidate, sums[:-1], 0)[order].astype(np.int64).cumsum())
    blocks, end = [], 0
    for start in starts[totals[ends[starts]] - totals[starts] == sums[-1]].tolist():
        if start >= end:
            end = ends[start]
            blocks.append(order[start:end].astype(np.int32))
    return blocks


def _with_indicators_beside_levels(dataset: Dataset) -> Array:
    """The columns, with the indicator of a missing level moved to just before the levels."""
    if not (dataset.imputer and dataset.moments):
        return np.arange(dataset.n_columns)
    features = dataset.imputer.features
    place = np.arange(dataset.n_features + len(features), dtype=np.float64)
    is_level = dataset.moments.is_level[features]
    place[dataset.n_features :][is_level] = features[is_level] - 0.5
    return (place if dataset.used is None else place[dataset.used]).argsort()


class RandomSums(NamedTuple):
    """The job that sums each column, and last a column of ones, under random whole weights."""

    largest: int  # so small that the sums are exact

    def over(self, batch: Batch, pool: ThreadPool) -> Array:
        design = batch.without_weightless_rows().design
        weight = np.random.default_rng(0).integers(self.largest, size=len(design.rows)) + 1.0
        zeros = np.zeros(design.n_columns)
        return np.append(power_sums(design, weight, zeros, zeros + 1, pool)[3], weight.sum())

    @staticmethod
    def merge(answer: Array, more: Array) -> Array:
        return answer + more
