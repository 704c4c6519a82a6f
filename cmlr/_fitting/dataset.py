"""A fit's rows, with their column statistics and the units that those suggest."""

from typing import Any, NamedTuple

import numpy as np

from .._data.batch import Batch
from .._data.checks import class_weights
from .._data.copies import compacted, to_csr
from .._data.design import Design, as_design
from .._data.imputation import Imputer
from .._data.matrices import as_numbers
from .._data.missing import not_finite_error
from .._data.moments import Moments
from .._data.ranges import units_for
from .._data.schema import Schema
from .._data.units import Units
from .._runtime.pool import ThreadPool
from .._sources.source import InMemory, Source
from .._sources.statistics import Measure, Statistics, Summarise
from .._types import Array, Imputation
from .settings import Settings

# Leaving out empty columns takes a copy of X, which pays with this many of their coefficients for
# each of its values.
EMPTY_PER_VALUE = 0.25


class Parameters(NamedTuple):
    """A model's numbers, as the estimator holds them."""

    coef: Array
    intercept: Array
    imputation: Imputation | None


class Dataset(NamedTuple):
    source: Source  # its columns are the features, and then any indicators of missing values
    statistics: Statistics
    classes: Array
    pool: ThreadPool
    schema: Schema | None
    moments: Moments | None
    imputer: Imputer | None
    n_all_columns: int
    used: Array | None = None  # the columns that the source has, if it leaves out or moves some
    groups: Array | None = None  # under grouped="columns": for each column, its group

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
        moments = imputer = None
        if settings.standardize or settings.missing == "impute":
            moments = source.reduce(Measure())
            if settings.missing == "impute":
                imputer = Imputer.of(moments, moments.fill, np.flatnonzero(moments.missing))
        dataset = cls.of(source, classes, pool, schema, moments, imputer)
        if dataset.statistics.any_sparse and not _excludes_zero(settings.bounds):
            dataset = dataset._without_empty_columns()
        return dataset._in_groups() if settings.grouped == "columns" else dataset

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
        n_columns = statistics.columns.shape[1]
        return cls(source, statistics, classes, pool, schema, moments, imputer, n_columns)

    @property
    def n_columns(self) -> int:
        return self.statistics.columns.shape[1]

    @property
    def n_features(self) -> int:
        return len(self.imputer.fill) if self.imputer else self.n_all_columns

    @property
    def feature_moments(self) -> Array | None:
        """The features' means above their standard deviations, if they were measured."""
        return self.moments and np.array([self.moments.mean, self.moments.filled_deviation])

    def narrow(self, batch: Batch) -> Batch:
        """Other rows of the features, with the source's columns."""
        batch = self.imputer.apply(batch) if self.imputer else batch
        return (
            batch if self.used is None else Selecting.of(self.used, self.n_all_columns).apply(batch)
        )

    def features_of(
        self, coef: Array, columns: Array | None
    ) -> tuple[Array, Array | None, Imputation | None]:
        """From the coefficients of some of the source's columns, or of all: those of the features
        among them, which features these are, and the imputation."""
        if self.used is not None:
            columns = self.used if columns is None else self.used[columns]
            if self.groups is not None:
                coef, columns = coef.take(columns.argsort(), axis=1), np.sort(columns)
        if not self.imputer:
            return coef, columns, None
        coef, imputation = self.imputer.split(coef, columns)
        return coef, None if columns is None else columns[: coef.shape[1]], imputation

    def split(self, coef: Array, intercept: Array) -> Parameters:
        some, features, imputation = self.features_of(coef, None)
        if features is None:
            return Parameters(some, intercept, imputation)
        coef = np.zeros((len(some), self.n_features), some.dtype)
        coef[:, features] = some
        return Parameters(coef, intercept, imputation)

    def join(self, parameters: Parameters) -> tuple[Array, Array]:
        """The coefficients of the source's columns, and the intercepts."""
        coef, intercept, imputation = parameters
        coef = self.imputer.join(coef, imputation) if self.imputer else coef
        return coef if self.used is None else coef[:, self.used], intercept

    def _without_empty_columns(self) -> "Dataset":
        """Their coefficients are zero, yet would fill every array of the solver."""
        statistics, n_vectors = self.statistics, len(self.classes) - (len(self.classes) == 2)
        used = np.flatnonzero(statistics.columns[2]).astype(np.int32)
        n_empty = (self.n_columns - len(used)) * n_vectors
        if not len(used) or n_empty < EMPTY_PER_VALUE * statistics.n_stored:
            return self
        statistics = statistics._replace(columns=statistics.columns.take(used, axis=1))
        dataset = self._replace(statistics=statistics, used=used)
        return dataset._replace(source=self.source.mapped(Selecting.of(used, self.n_columns).apply))

    def _in_groups(self) -> "Dataset":
        """A penalty's groups are runs of columns, so an indicator moves next to its feature."""
        groups = self.schema.feature_groups() if self.schema else np.arange(self.n_features)
        groups = np.append(groups, groups[self.imputer.features]) if self.imputer else groups
        used = np.arange(self.n_columns, dtype=np.int32) if self.used is None else self.used
        if (np.diff(groups[used]) >= 0).all():
            return self._replace(groups=groups)
        order = groups[used].argsort(kind="stable")
        columns = self.statistics.columns.take(order, axis=1)
        statistics = self.statistics._replace(columns=columns, any_sparse=True)
        source = self.source.mapped(Selecting.of(order.astype(np.int32), self.n_columns).apply)
        return self._replace(source=source, statistics=statistics, used=used[order], groups=groups)

    def weigh_classes(self, settings: Settings) -> tuple[Array, Array]:
        """Each class's factor, and its total weight with that factor."""
        unweighted = self.statistics.class_totals
        with np.errstate(over="ignore", invalid="ignore"):
            factors = class_weights(settings.class_weight, self.classes, unweighted)
            totals = factors * unweighted
            total = totals.sum()
        if total and not 1e-300 < total < 1e300:
            raise ValueError(
                f"The rows' weights, sample_weight times class_weight, sum to {total:g}, which is "
                "too extreme to compute with. Rescale them."
            )
        return factors, totals

    def units(
        self, class_weight: Array, is_present: Array, fit_intercept: bool, least_spread: Array
    ) -> Units:
        columns, n_rows = self.statistics.columns, self.statistics.n_rows
        try:
            shift, scale, reach = units_for(columns, n_rows, fit_intercept, least_spread)
        except OverflowError as error:
            feature = int(error.args[0] if self.used is None else self.used[error.args[0]])
            name = self.schema.feature_columns()[feature] if self.schema else feature
            raise ValueError(f"Column {name!r} of X has values beyond 1e300. Rescale it.") from None
        return Units(shift, scale, reach, class_weight, is_present, fit_intercept)


class Selecting(NamedTuple):
    """The step that keeps some columns, in the given order, as sparse rows."""

    columns: Array
    positions: Array  # of every column among those, or -1

    @classmethod
    def of(cls, columns: Array, count: int) -> "Selecting":
        positions = np.full(count, -1, np.int32)
        positions[columns] = np.arange(len(columns))
        return cls(columns, positions)

    def apply(self, batch: Batch) -> Batch:
        if (np.diff(self.columns) > 0).all():
            return batch._replace(design=Design.of(compacted(batch.design, ThreadPool(), *self)))
        rows = to_csr(batch.design, ThreadPool())
        return batch._replace(design=as_design(rows[:, self.columns]))


def _excludes_zero(bounds: Any) -> bool:
    low, high = (0 if bound is None else as_numbers(bound, "bounds") for bound in bounds or (0, 0))
    return bool(np.any(low > 0) or np.any(high < 0))
