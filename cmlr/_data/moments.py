"""The weighted mean and standard deviation of each feature, which merge between sets of rows."""

from typing import NamedTuple

import numpy as np

from .._runtime.pool import ThreadPool
from .._types import Array
from .batch import Batch
from .columns import power_sums


class Moments(NamedTuple):
    """Of the values that are not missing.

    A missing level is a zero in all its column's features, and also counts as a missing value in
    the first of them.
    """

    n_rows: int
    weight: float  # of all the rows
    present: Array  # the weight of the rows that have a value
    missing: Array  # and of those in which it is missing
    mean: Array
    deviation: Array
    is_level: Array

    @classmethod
    def of(cls, batch: Batch, pool: ThreadPool) -> "Moments":
        """In two passes, so that a column far from zero loses no digits."""
        batch = batch.without_weightless_rows()
        design, d, is_level = batch.design, batch.design.n_columns, batch.design.is_level
        with np.errstate(all="ignore"):  # infinity is refused later, with its column's name
            total = float(batch.weight.sum())
            share = batch.weight / total
            n_stored, stored, missing, first, _, size = power_sums(
                design, share, np.zeros(d), np.ones(d), pool
            )
            zeros = np.where(n_stored < batch.n_rows, np.maximum(1 - stored - missing, 0), 0)
            zeros += missing * is_level
            present = stored + zeros
            centre, size = _ratio(first, present), np.maximum(size, 1e-300)
            *_, first, second, _ = power_sums(design, share, centre, 1 / size, pool)
            first = _ratio(first - zeros * (centre / size), present)
            second = _ratio(second + zeros * (centre / size) ** 2, present)
            mean, deviation = centre + size * first, size * np.sqrt((second - first**2).clip(0))
            weights = total, total * present, total * missing
        return cls(batch.n_rows, *weights, mean, deviation, is_level)

    def plus(self, other: "Moments") -> "Moments":
        """By the pairwise update of Chan, Golub and LeVeque (1979), with no squares to overflow."""
        with np.errstate(all="ignore"):
            present, apart = self.present + other.present, other.mean - self.mean
            own, share = _ratio(self.present, present), _ratio(other.present, present)
            within = np.hypot(np.sqrt(own) * self.deviation, np.sqrt(share) * other.deviation)
            return Moments(
                self.n_rows + other.n_rows, self.weight + other.weight, present,
                self.missing + other.missing, self.mean + share * apart,
                np.hypot(within, np.sqrt(own * share) * apart), self.is_level,
            )  # fmt: skip

    @property
    def fill(self) -> Array:
        """What a missing value counts as: the mean, or no level."""
        return np.where(self.is_level | ~np.isfinite(self.mean), 0, self.mean)

    @property
    def filled_deviation(self) -> Array:
        return self.deviation * np.sqrt(self.present / self.weight)

    @property
    def is_constant(self) -> Array:
        """But for rounding noise, which must not grow."""
        return self.filled_deviation <= self.n_rows * np.finfo(np.float64).eps * np.abs(self.mean)

    @property
    def scale(self) -> Array:
        """What standardising divides by."""
        return np.where(self.is_level | self.is_constant, 1, self.filled_deviation)

    @property
    def disparity(self) -> float:
        """The most by which standardising changes one feature's penalty against another's."""
        scales = self.scale[~self.is_constant].tolist() or [1]
        return max(scales) / min(scales)


def _ratio(part: Array, whole: Array) -> Array:
    return np.where(whole > 0, part / whole, 0)
