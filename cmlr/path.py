"""The fits for a whole range of penalties."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, overload

import numpy as np
from scipy.sparse import csr_array

from ._data.checks import as_batch
from ._data.design import as_design
from ._data.features import Features
from ._data.schema import Schema
from ._feature_maps import as_feature_map
from ._fitting.dataset import Dataset, Parameters
from ._fitting.moments import MOST_MOMENTS, moments_of
from ._fitting.path import collect
from ._fitting.problem import Problem
from ._fitting.progress import progress_bar, warn_of_shortfalls
from ._fitting.settings import Settings
from ._pickles import State, with_version, without_version
from ._runtime.threads import working
from ._selection.grid import grid_of
from ._sources.source import InMemory
from ._types import Array, Imputation, MatrixLike
from .estimator import SoftmaxRegression
from .model import Model, described_model

DEFAULT_COUNT = 100


class _Entries(NamedTuple):
    """The non-zeros of a coef with their rows and columns, or else all its values."""

    values: Array
    positions: Array | None
    shape: tuple[int, int]

    def as_array(self) -> Any:
        if self.positions is None:
            return self.values
        coef = csr_array((self.values, tuple(self.positions)), shape=self.shape)
        return coef if 2 * coef.nnz < math.prod(self.shape) else coef.toarray()


class Path(Sequence[Model]):
    """What `regularization_path` returns: a `Model` for each value of `Cs`, made on demand.

    Attributes
    ----------
    Cs, objectives, gaps, converged, n_features_used : array
        An entry for each fit. A gap is as the estimator's `gap_`. The indicator of a column's
        missing values counts as a feature.
    coefs, intercepts, imputations : sequence
        The estimator's `coef_`, `intercept_` and `imputation_`, for each fit.
    classes, columns, categories, moments, needs_offset, feature_map
        What all the fits share. With a feature map, the columns are those of its result.
    """

    Cs: Array
    intercepts: Array
    imputations: list[Imputation | None]
    moments: Array | None
    _shows_standardized = True  # an older pickle has moments only where that was so
    objectives: Array
    gaps: Array
    converged: Array
    n_features_used: Array
    classes: Array
    columns: Sequence[str] | None
    categories: dict[str, Sequence[str]]
    needs_offset: bool
    feature_map: Any
    _raw: tuple[int | None, list[str] | None]  # the count and the names of the columns of X
    _entries: Sequence[tuple[Any, ...]]

    def __init__(self, **attributes: Any) -> None:
        vars(self).update(attributes)

    @cached_property
    def coefs(self) -> list[Any]:
        """Each fit's coefficients: a sparse array if most are zero."""
        # SciPy takes longer over a sparse array than a point of a small path takes.
        return [_Entries(*entries).as_array() for entries in self._entries]

    def __getstate__(self) -> State:
        state = {"coefs": self.coefs} | vars(self)
        return with_version({name: value for name, value in state.items() if name != "_entries"})

    def __setstate__(self, state: State) -> None:
        """Paths that release 1.0 pickled lack some attributes."""
        state = without_version(state)
        count = len(state["Cs"])
        vars(self).update(gaps=np.full(count, np.nan), imputations=[None] * count, moments=None)
        self.feature_map = None
        vars(self).update(state)

    @property
    def feature_names(self) -> list[str] | None:
        """After a fit on a data frame, a name for each feature."""
        return (
            None if self.columns is None else Schema(self.columns, self.categories).feature_names()
        )

    def __len__(self) -> int:
        return len(self.Cs)

    @overload
    def __getitem__(self, at: int) -> Model: ...
    @overload
    def __getitem__(self, at: slice) -> list[Model]: ...
    def __getitem__(self, at: int | slice) -> Model | list[Model]:
        if isinstance(at, slice):
            return [self[each] for each in range(len(self))[at]]
        coef = self.coefs[at]
        if self.needs_offset:
            raise ValueError(
                "A Model takes no offset, but this path was fitted with one. Use the path's "
                "coefs and intercepts instead."
            )
        coef = coef if isinstance(coef, np.ndarray) else coef.toarray()
        parameters = coef, self.intercepts[at], self.imputations[at]
        schema = None if self.columns is None else Schema(self.columns, self.categories)
        if self.feature_map is None:
            return described_model(*parameters, self.moments, self.classes, schema, "error")
        count, names = self._raw
        mapped = schema if self.categories else None
        features = Features(count, Schema(names, {}) if names else None, self.feature_map, mapped)
        fit = SoftmaxRegression()._holding(
            features, self.classes, Parameters(*parameters), moments_=self.moments
        )
        return fit.to_model()

    def __repr__(self) -> str:
        return f"<cmlr.Path: {len(self)} fits, C from {self.Cs[0]:.3g} to {self.Cs[-1]:.3g}>"


def regularization_path(
    X: MatrixLike,
    y: Any,
    *,
    Cs: Any = None,
    max_features: int | None = None,
    l1_ratio: float = 1.0,
    feature_map: Any = None,
    grouped: bool | str = False,
    penalty_factor: Any = None,
    bounds: Any = None,
    standardize: bool = False,
    missing: str = "error",
    fit_intercept: bool = True,
    class_weight: Any = None,
    sample_weight: Any = None,
    offset: MatrixLike = None,
    tol: float | None = None,
    max_iter: int = 2000,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: Any = 0,
) -> Path:
    """Fit each C in rising order, every one to the optimum or with a warning.

    Parameters
    ----------
    X : array, sparse array or data frame
        The rows, (n_rows, n_columns). A frame's text columns are categories.
    y : array of shape (n_rows,) or (n_rows, n_classes)
        A label for each row, or its counts or probabilities of the classes.
    Cs : int or array, optional
        The values, or a count for a grid that starts where the first coefficient leaves zero. By
        default the count is 100, and the path ends once the loss has all but stopped falling.
    max_features : int, optional
        End the path before a fit that uses more features.
    l1_ratio : float, default=1.0
        0 is ridge, 1 the lasso, and between them lies the elastic net.
    feature_map, grouped, penalty_factor, bounds, standardize, missing, fit_intercept, class_weight
        As for `SoftmaxRegression`.
    sample_weight : array of shape (n_rows,), optional
        How many times each row counts.
    offset : array of shape (n_rows, n_classes), optional
        Added to the scores.
    tol, max_iter, n_jobs, verbose, random_state
        As for `SoftmaxRegression`. The first two hold for each fit.

    Returns
    -------
    Path

    Examples
    --------
    >>> import cmlr
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> path = cmlr.regularization_path(X, y, Cs=20, standardize=True)
    >>> len(path), int(path.n_features_used[0]), path[-1].predict(X[:1]).tolist()
    (20, 0, [0])
    """
    settings = Settings.of(**locals())
    features, matrix = Features.learn(X, y, as_feature_map(feature_map, X, "error"))
    batch, classes = as_batch(as_design(matrix), y, sample_weight, offset)
    with working(n_jobs) as pool:
        dataset = Dataset.prepared(InMemory(batch, pool), classes, pool, features.named, settings)
        may_end, Cs = Cs is None, grid_of(DEFAULT_COUNT if Cs is None else Cs, dataset, settings)
        problem, moments = Problem(dataset, settings, Cs[0]), dataset.feature_moments
        if dataset.n_features <= MOST_MOMENTS:
            moments = moments_of(dataset, problem.units)
        with progress_bar(verbose, " fits", len(Cs)) as bar:
            fits = collect(problem, Cs, may_end, max_features, None if bar is None else bar.update)
    coefs, intercepts, imputations, n_used, objectives, gaps, stops = zip(*fits, strict=True)
    warn_of_shortfalls(list(stops))
    named = features.of_matrix(dataset.n_features)
    columns, categories, *_ = named or (None, {})
    return Path(
        Cs=Cs[: len(fits)],
        _entries=coefs,
        intercepts=np.array(intercepts),
        imputations=list(imputations),
        moments=moments,
        _shows_standardized=dataset.moments is not None,
        objectives=np.array(objectives),
        gaps=np.array(gaps),
        converged=np.array([stop == "converged" for stop in stops]),
        n_features_used=np.array(n_used),
        classes=classes,
        columns=columns,
        categories=dict(categories),
        needs_offset=offset is not None,
        feature_map=features.feature_map,
        _raw=(features.n_columns, features.schema and list(features.schema.names)),
        _work=problem.objective.counters.as_dict(),
    )
