"""The first pass over the rows: what the solver's units rest on."""

from typing import NamedTuple

import numpy as np

from .._data.batch import Batch
from .._data.checks import column_summary
from .._native.team import Team
from .._types import Array


class Statistics(NamedTuple):
    """Of the rows that have weight."""

    columns: Array  # (3, n_columns): least, greatest, count of non-zeros
    class_totals: Array
    n_rows: int
    n_stored: float
    any_sparse: bool
    all_float32: bool


class Summarise(NamedTuple):
    """The job that finds them. It refuses NaN and infinity, also in weightless rows."""

    n_classes: int

    def over(self, batch: Batch, team: Team) -> Statistics:
        if not batch.weight.all():
            column_summary(batch.design.take(np.flatnonzero(batch.weight == 0)), team)
            batch = batch.without_weightless_rows()
        design = batch.design
        return Statistics(
            column_summary(design, team),
            batch.class_totals(self.n_classes),
            batch.n_rows,
            batch.n_rows * design.row_length,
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
            answer.n_rows + more.n_rows,
            answer.n_stored + more.n_stored,
            answer.any_sparse or more.any_sparse,
            answer.all_float32 and more.all_float32,
        )
