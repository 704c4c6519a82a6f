"""scikit-learn's scorers, applied to the held-out rows of a fold."""

from inspect import isfunction
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils import indexable

from .._classifier import Classifier
from .._data.checks import as_batch
from .._data.design import as_design
from .._data.features import Features
from .._data.matrices import is_dask, take_rows
from .._fitting.dataset import Parameters
from .._serving.file import plain_classes
from .._types import Array, MatrixLike
from .fold import Rows


def rows_to_validate(
    X: MatrixLike, y: Any, sample_weight: Any, offset: MatrixLike, feature_map: Any, scoring: Any
) -> Rows:
    if is_dask(X):
        raise ValueError("Cross-validation needs X in memory. Compute it, or a sample of it.")
    features, matrix = Features.learn(X, y, feature_map)
    batch, classes = as_batch(as_design(matrix), y, sample_weight, offset)
    if not batch.weight.any():
        raise ValueError("sample_weight is zero for every row. Some weight must be above zero.")
    X, is_own = indexable(X)[0], isinstance(scoring, str) and scoring == "neg_log_loss"
    scorer = None if is_own else HeldOutScorer(scoring, X, batch.offset, classes)
    return Rows(X, y, feature_map, features, batch, classes, scorer)


class HeldOutScorer:
    """Scorers take the columns of probabilities to be in the labels' sorted order, so they are."""

    def __init__(self, scoring: Any, X: MatrixLike, offset: Array | None, classes: Array) -> None:
        is_metric = isfunction(scoring) and scoring.__module__.startswith("sklearn.metrics")
        if is_metric or not (callable(scoring) or scoring in get_scorer_names()):
            raise ValueError(
                f"scoring must be a scorer or the name of one; got {scoring!r}. "
                "sklearn.metrics.make_scorer turns a metric into a scorer."
            )
        self._scorer, self._X, self._offset = get_scorer(scoring), X, offset
        self._classes, self._order = plain_classes(classes), classes.argsort()

    def __call__(
        self, features: Features, parameters: Parameters, rows: Array, codes: Array, weights: Array
    ) -> float:
        model = _FoldModel()._holding(
            features, self._classes[self._order], self._sorted(parameters)
        )
        try:
            return self._score(model, rows, codes, weights)
        except ValueError as error:
            if not len(absent := np.setdiff1d(np.arange(len(self._classes)), codes)):
                raise
            cause = str(error)
        # Scorers of probabilities want every class in y. A weightless row stands for each.
        more = 0, len(absent)
        padded = np.pad(rows, more, "edge"), np.append(codes, absent), np.pad(weights, more)
        try:
            return self._score(model, *padded)
        except ValueError:
            raise ValueError(
                f"scoring fails on a fold that lacks the classes {self._classes[absent].tolist()}. "
                f"Use fewer folds, or another scorer. It says: {cause}"
            ) from None

    def _score(self, model: "_FoldModel", rows: Array, codes: Array, weights: Array) -> float:
        model.offset = None if self._offset is None else self._offset[rows][:, self._order]
        extra = {"sample_weight": weights} if np.ptp(weights) else {}
        try:
            return self._scorer(model, take_rows(self._X, rows), self._classes[codes], **extra)
        except TypeError as error:
            if not (extra and "sample_weight" in str(error)):
                raise
            raise ValueError(
                "The rows have weights, so scoring must take sample_weight, but it does not: "
                f"{error}"
            ) from None

    def _sorted(self, parameters: Parameters) -> Parameters:
        def reordered(values: Array) -> Array:
            """Two classes have one row, which a swap negates."""
            return values[self._order] if len(values) > 1 else -values if self._order[0] else values

        coef, intercept, imputation = parameters
        imputation = imputation and imputation | {"coef": reordered(imputation["coef"])}
        return Parameters(reordered(coef), reordered(intercept), imputation)


class _FoldModel(Classifier):
    """What a scorer sees. It has the held-out rows' offset, which no scorer would pass."""

    unseen = "ignore"  # a held-out row may have a level that its fold's feature map did not make
    n_jobs = 1  # the folds already share the threads
    offset: Array | None

    def _score(self, kind: int, X: MatrixLike, offset: MatrixLike, k: int | None = None) -> Any:
        return super()._score(kind, X, self.offset, k)
