"""Sources hold a fit's rows, and run jobs over them. This one holds them in memory."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

from .._data.batch import Batch
from .._data.copies import compacted
from .._data.design import Design
from .._data.storage import Coded
from .._data.units import Units
from .._loss.reducer import Reducer
from .._runtime.pool import ThreadPool
from .remote import Remote
from .resident import Resident
from .statistics import Statistics

# Dense data with fewer non-zeros than this is fitted as CSR. Its passes break even between half
# of this and all of it (benchmarks/passes.py), and its Hessian costs far less.
SPARSE_BELOW = 0.2
SPARSE_VALUE = 12  # bytes, at most. Narrow numbers stay dense if CSR would be the larger.
# The float32 copy is a gain in speed only, so larger data goes without it. Nor are its rows read
# out of order, as they may lie on a disk.
MAX_COPIED_VALUES = 2**29

Answer = TypeVar("Answer")


class Job(Protocol[Answer]):
    """A question whose answers for any split of the rows merge."""

    def over(self, batch: Batch, pool: ThreadPool) -> Answer:
        """For a batch that has rows."""

    def merge(self, answer: Answer, more: Answer) -> Answer:
        """It may write to the first."""


class Source(Protocol):
    def reduce(self, job: Job[Answer]) -> Answer: ...

    def mapped(self, step: Callable[[Batch], Batch]) -> "Source":
        """The rows that a step makes of these."""

    def reducer(self, units: Units, statistics: Statistics, pool: ThreadPool) -> Reducer:
        """The same rows, as the solver sees them."""


class InMemory(NamedTuple):
    batch: Batch
    pool: ThreadPool

    def reduce(self, job: Job[Answer]) -> Answer:
        return job.over(self.batch, self.pool)

    def mapped(self, step: Callable[[Batch], Batch]) -> "InMemory":
        return InMemory(step(self.batch), self.pool)

    def reducer(self, units: Units, statistics: Statistics, pool: ThreadPool) -> Reducer:
        design = self.batch.design
        may_copy_some = not design.is_memory_mapped
        is_lean = isinstance(design.storage, Coded) or statistics.n_stored > MAX_COPIED_VALUES
        is_narrow = design.is_row_major and design.item_size < 4  # so as quick to read as a copy
        may_copy_all = may_copy_some and not (is_lean or is_narrow)
        lends_rows = may_copy_all or (design.is_row_major and not is_lean)
        batch, n_classes = units.convert(self.batch), int(units.is_present.sum())
        return Resident(batch, n_classes, pool, may_copy_all, may_copy_some, lends_rows)

    def compacted(self, statistics: Statistics) -> tuple["InMemory", Statistics]:
        """These rows as CSR if they are dense but mostly zero, with their statistics."""
        n_non_zero, design = statistics.columns[2].sum(), self.batch.design
        share = min(SPARSE_BELOW, design.item_size / SPARSE_VALUE)
        is_full = n_non_zero >= share * statistics.n_stored
        if statistics.any_sparse or is_full or design.is_memory_mapped:
            return self, statistics
        batch = self.batch._replace(design=Design.of(compacted(design, self.pool)))
        return InMemory(batch, self.pool), statistics._replace(any_sparse=True, n_stored=n_non_zero)


def remote(source: Source, units: Units, statistics: Statistics, pool: ThreadPool) -> Reducer:
    """The reducer for a source that only Python can reach."""
    n_rows, n_classes = statistics.n_rows, int(units.is_present.sum())
    sizes = n_rows, len(units.scale), n_classes, statistics.n_stored / n_rows
    return Remote(source.mapped(units.convert), pool, *sizes, statistics.any_sparse)
