"""Reducers run sums over all the rows, wherever those are. This one holds them in memory."""

from functools import reduce
from typing import Protocol

import numpy as np

from .._data.batch import Batch
from .._data.units import Units
from .._native.storage import Coded
from .._types import Array
from .sums import LossAndGradient, Sum, Summary, Totals
from .workers import Workers, pieces

# Dense data with fewer non-zeros than this is fitted as CSR. Its passes break even between half
# of this and all of it (benchmarks/passes.py), and its Hessian costs far less.
SPARSE_BELOW = 0.2
# The float32 copy is a gain in speed only, so larger data goes without it.
MAX_COPIED_VALUES = 2**29


class Reducer(Protocol):
    def reduce(self, job: Sum[Totals]) -> Totals: ...

    def in_units(self, units: Units, summary: Summary) -> "Reducer":
        """The same rows, as the solver sees them."""
        ...


def reduce_batch(job: Sum[Totals], batch: Batch, workers: Workers) -> Totals:
    ranges = pieces(batch.n_rows, *job.cost(batch))
    if len(ranges) == 1:
        return job.over(batch)
    return reduce(job.merge, workers.map(lambda rows: job.over(batch.take(rows)), ranges))


class InMemory:
    def __init__(self, batch: Batch, workers: Workers, may_copy: bool = False) -> None:
        self.batch, self.workers = batch, workers
        self._coarse = None if may_copy else batch

    def reduce(self, job: Sum[Totals]) -> Totals:
        if job.is_float32 and self._coarse is None and isinstance(job, LossAndGradient):
            self._coarse = self._copy(np.float32, self.batch.design.storage.is_sparse)
        batch = self._coarse if job.is_float32 and self._coarse else self.batch
        return reduce_batch(job, batch, self.workers)

    def in_units(self, units: Units, summary: Summary) -> "InMemory":
        design = self.batch.design
        is_lean = design.is_memory_mapped or isinstance(design.storage, Coded)
        may_copy = not is_lean and summary.n_stored <= MAX_COPIED_VALUES
        return InMemory(units.convert(self.batch), self.workers, may_copy)

    def restricted(self, columns: Array) -> tuple["InMemory", float]:
        """A copy of some columns, and the mean count of values that its rows store."""
        batch = self._copy(np.float64, self.batch.design.storage.is_sparse, columns)
        return InMemory(batch, self.workers, may_copy=True), batch.design.row_length

    def compacted(self, summary: Summary) -> tuple["InMemory", Summary]:
        """These rows as CSR if they are dense but mostly zero, with their summary."""
        n_non_zero = summary.columns[2].sum()
        if (
            summary.any_sparse
            or n_non_zero >= SPARSE_BELOW * summary.n_stored
            or self.batch.design.is_memory_mapped
        ):
            return self, summary
        dtype = np.float32 if self.batch.design.storage.is_float32 else np.float64
        compact = InMemory(self._copy(dtype, sparse=True), self.workers)
        return compact, summary._replace(any_sparse=True, n_stored=n_non_zero)

    def _copy(self, dtype: type, sparse: bool, columns: Array | None = None) -> Batch:
        design = self.batch.design
        copy = design.sparse_copy if sparse else design.dense_copy
        ranges = pieces(self.batch.n_rows, self.batch.n_rows * design.row_length)
        return self.batch._replace(design=copy(dtype, columns, ranges, self.workers.map))
