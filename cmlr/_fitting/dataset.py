"""A fit's rows, with their column statistics and the units that those suggest."""

from typing import NamedTuple

import numpy as np

from .._data.checks import class_weights
from .._data.imputation import Imputer
from .._data.missing import not_finite_error
from .._data.moments import Moments
from .._data.schema import Schema
from .._data.units import Units
from .._runtime.pool import ThreadPool
from .._sources.source import InMemory, Source
from .._sources.statistics import Measure, Statistics, Summarise
from .._types import Array, Imputation
from .settings import Settings

# Within this factor of one, a column's squares and their sums are safe in float32. X then needs no
# scaling, and the kernels can read it where it lies.
MODERATE = 2.0**20


class Parameters(NamedTuple):
    """A model's numbers, as the estimator holds them."""

    coef: Array
    intercept: Array
    imputation: Imputation | None


class Dataset(NamedTuple):
    source: Source  # its columns are the features, and then any indicators of gaps
    statistics: Statistics
    classes: Array
    pool: ThreadPool
    schema: Schema | None
    moments: Moments | None
    imputer: Imputer | None

    @classmethod
    def prepared(
        cls,
        source: Source,
        classes: Array,
        pool: ThreadPool,
        schema: Schema | None,
        settings: Settings,
    ) -> "Dataset":
        """Measured and imputed, if the settings ask for that."""
        if not (settings.standardize or settings.missing == "impute"):
            return cls.of(source, classes, pool, schema)
        moments, imputer = source.reduce(Measure()), None
        if settings.missing == "impute":
            imputer = Imputer(moments.fill, np.flatnonzero(moments.missing))
        return cls.of(source, classes, pool, schema, moments, imputer)

    @classmethod
    def of(
        cls,
        source: Source,
        classes: Array,
        pool: ThreadPool,
        schema: Schema | None = None,
        moments: Moments | None = None,
        imputer: Imputer | None = None,
    ) -> "Dataset":
        source = source.mapped(imputer.apply) if imputer else source
        statistics = source.reduce(Summarise(len(classes)))
        if np.isnan(statistics.columns[2].sum()):
            n_missing = source.reduce(Measure(is_weighted=False)).missing
            raise not_finite_error(n_missing, np.isnan(statistics.columns[2]), schema)
        if not statistics.n_rows:
            raise ValueError("sample_weight is zero for every row. Some weight must be above zero.")
        if isinstance(source, InMemory):
            source, statistics = source.compacted(statistics)
        return cls(source, statistics, classes, pool, schema, moments, imputer)

    @property
    def n_columns(self) -> int:
        return self.statistics.columns.shape[1]

    @property
    def n_features(self) -> int:
        return len(self.imputer.fill) if self.imputer else self.n_columns

    @property
    def feature_moments(self) -> Array | None:
        """The features' means above their standard deviations, if they were measured."""
        return self.moments and np.array([self.moments.mean, self.moments.filled_deviation])

    def split(self, coef: Array, intercept: Array, columns: Array | None = None) -> Parameters:
        """From the coefficients of these columns, or of all."""
        coef, imputation = self.imputer.split(coef, columns) if self.imputer else (coef, None)
        return Parameters(coef, intercept, imputation)

    def join(self, parameters: Parameters) -> tuple[Array, Array]:
        """The coefficients of all the columns, and the intercepts."""
        coef, intercept, imputation = parameters
        return self.imputer.join(coef, imputation) if self.imputer else coef, intercept

    def weigh_classes(self, settings: Settings) -> tuple[Array, Array]:
        """Each class's factor, and its total weight with that factor."""
        unweighted = self.statistics.class_totals
        with np.errstate(over="ignore", invalid="ignore"):
            factors = class_weights(settings.class_weight, self.classes, unweighted)
            totals = factors * unweighted
            total = totals.sum()
        if total and not 1e-300 < total < 1e300:
            raise ValueError(f"sample_weight and class_weight sum to {total:g}. Rescale them.")
        return factors, totals

    def units(
        self, class_weight: Array, is_present: Array, fit_intercept: bool, least_spread: Array
    ) -> Units:
        """`least_spread` keeps the penalty on a narrow column within the range of float32."""
        low, high, n_non_zero = self.statistics.columns
        with np.errstate(over="ignore", invalid="ignore"):
            # A column is shifted if it lies further from zero than it is wide, so that no value
            # loses a digit (Sterbenz's lemma). Sparse storage could not shift its zeros anyway.
            is_far = (np.maximum(low, -high) > high - low) & (n_non_zero == self.statistics.n_rows)
            shift = np.where(is_far & fit_intercept, low / 2 + high / 2, 0)
            reach = np.maximum(np.maximum(high - shift, shift - low), 0)
        spread = np.maximum(reach, least_spread)
        if not spread.max() < 1e300:
            raise ValueError(f"Column {spread.argmax()} of X has values beyond 1e300. Rescale it.")
        scale = np.ldexp(1.0, -np.maximum(np.frexp(spread)[1], -1000))
        scale[(scale < MODERATE) & (scale > 1 / MODERATE)] = 1
        return Units(shift, scale, reach * scale, class_weight, is_present, fit_intercept)
