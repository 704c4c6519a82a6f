"""The first passes over the rows: what imputing, standardising and the units rest on."""

from typing import NamedTuple

import numpy as np

from .._data.batch import Batch
from .._data.columns import summarise
from .._data.moments import Moments
from .._runtime.pool import ThreadPool
from .._types import Array


class Statistics(NamedTuple):
    """Of the rows that have weight."""

    columns: Array  # (3, n_columns): least, greatest, and count of non-zeros or NaN
    class_totals: Array  # of the weights
    class_counts: Array  # of the rows
    n_rows: int
    n_stored: float
    any_sparse: bool
    all_float32: bool


class Summarise(NamedTuple):
    """The job that finds them. NaN or infinity spoils a count, even from a weightless row."""

    n_classes: int

    def over(self, batch: Batch, pool: ThreadPool) -> Statistics:
        weighty = batch.without_weightless_rows()
        design, columns = weighty.design, summarise(weighty.design, pool)
        if weighty is not batch:
            columns[2] += (
                0 * summarise(batch.design.take(np.flatnonzero(batch.weight == 0)), pool)[2]
            )
        return Statistics(
            columns,
            weighty.class_totals(self.n_classes),
            weighty._replace(weight=np.ones(weighty.n_rows)).class_totals(self.n_classes),
            weighty.n_rows,
            weighty.n_rows * design.row_length,
            design.storage.is_sparse,
            design.storage.is_float32,
        )

    @staticmethod
    def merge(answer: Statistics, more: Statistics) -> Statistics:
        for row, fold in enumerate((np.minimum, np.maximum, np.add)):
            fold(answer.columns[row], more.columns[row], out=answer.columns[row])
        return Statistics(
            answer.columns,
            answer.class_totals + more.class_totals,
            answer.class_counts + more.class_counts,
            answer.n_rows + more.n_rows,
            answer.n_stored + more.n_stored,
            answer.any_sparse or more.any_sparse,
            answer.all_float32 and more.all_float32,
        )


class Measure(NamedTuple):
    """The job that finds the moments."""

    is_weighted: bool = True

    def over(self, batch: Batch, pool: ThreadPool) -> Moments:
        weight = batch.weight if self.is_weighted else np.ones(batch.n_rows)
        return Moments.of(batch._replace(weight=weight), pool)

    @staticmethod
    def merge(answer: Moments, more: Moments) -> Moments:
        return answer.plus(more)
