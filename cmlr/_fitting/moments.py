"""The features' means and standard deviations, for a fit that did not need them itself."""

from typing import NamedTuple

import numpy as np

from .._data.batch import Batch
from .._data.units import Units
from .._objective.arrays import power_means
from .._runtime.pool import ThreadPool
from .._sources.resident import Resident
from .._types import Array
from .dataset import Dataset

# A model with more features gets their moments only if those would not be most of its file.
MOST_MOMENTS = 2**12


def moments_of(dataset: Dataset, units: Units) -> Array:
    """In the solver's units one pass will do, as no column lies far from zero."""
    if (moments := dataset.feature_moments) is not None:
        return moments
    mean, square = dataset.source.reduce(PowerMeans(units, dataset.statistics.class_totals.sum()))
    deviation = np.sqrt(np.maximum(square - mean * mean, 0))
    moments = np.zeros((2, dataset.n_all_columns))
    columns = slice(None) if dataset.used is None else dataset.used
    moments[:, columns] = mean / units.scale + units.shift, deviation / units.scale
    return moments


class PowerMeans(NamedTuple):
    """The job that finds each column's weighted mean and mean square."""

    units: Units
    total_weight: float

    def over(self, batch: Batch, pool: ThreadPool) -> Array:
        design, codes = self.units.applied(batch.design), np.zeros(batch.n_rows, np.int32)
        rows = Batch(design, codes, batch.weight / self.total_weight).without_weightless_rows()
        return power_means(Resident(rows, 2, pool))

    @staticmethod
    def merge(answer: Array, more: Array) -> Array:
        return answer + more
