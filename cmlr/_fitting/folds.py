"""Cross-validation: a path on each training fold, scored on the rows that it holds out."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from .._data.batch import Batch
from .._data.checks import class_weights
from .._data.design import as_design
from .._data.features import Features
from .._native import likelihood
from .._native.sweep import Weights
from .._objective.reducer import InMemory
from .._objective.workers import working
from .._solvers.descent import Stop
from .._types import Array, MatrixLike
from .problem import Coefficients, Problem
from .settings import Settings
from .survey import Survey
from .tracing import trace

# Scores coefficients on the user's own rows: (features, coefficients, rows, codes, weights).
Judge = Callable[[Features, Coefficients, Array, Array, Array], float]


class AbandonedError(Exception):
    """Ends a fold's thread once another has failed or the user has interrupted."""


@dataclass
class Folds:
    X: MatrixLike
    y: Any
    feature_map: Any
    features: Features
    batch: Batch
    classes: Array
    judge: Judge | None  # None is the negative log-loss, which needs no detour through X
    n_jobs: int  # for each fold
    abandoned: threading.Event = field(default_factory=threading.Event)
    stops: list[Stop] = field(default_factory=list)
    left_out: set[int] = field(default_factory=set)  # classes that some training fold lacks

    def scores(self, settings: Settings, Cs: Array, train: Array, test: Array) -> Iterator[float]:
        """One for each C; NaN if the fold has nothing to learn from or to score."""
        features, batch = self._seen_from(train)
        n_classes, training = len(self.classes), batch.take(train)
        totals = training.class_totals(n_classes)
        is_known = totals * class_weights(settings.class_weight, self.classes, totals) > 0
        rows, codes, weights = self._scorable(batch.take(test), is_known)
        if is_known.sum() < 2 or not len(rows):
            yield from [np.nan] * len(Cs)
            return
        held_out = batch.take(test[rows])._replace(target=codes, weight=weights / weights.sum())
        with working(self.n_jobs) as workers:
            survey = Survey.of(InMemory(training, workers), self.classes, workers)
            problem = Problem(survey, settings, Cs[0])
            for solution in trace(problem, Cs, self._watch):
                self.stops.append(solution.stop)
                coefficients = problem.to_user(solution.point.theta)
                if self.judge:
                    yield self.judge(features, coefficients, test[rows], codes, weights)
                else:
                    theta = np.vstack([coefficients[0].T, coefficients[1]]).astype(np.float64, "C")
                    packed = Weights(theta, survey.n_columns, n_classes)
                    yield -likelihood.loss_and_gradient(held_out, packed, None)

    def _seen_from(self, train: Array) -> tuple[Features, Batch]:
        """A transformer that had seen the held-out rows would flatter their scores."""
        if not hasattr(self.feature_map, "fit"):
            return self.features, self.batch
        X, y = _safe_indexing(self.X, train), _safe_indexing(self.y, train)
        features, _ = Features.learn(X, y, self.feature_map)
        return features, self.batch._replace(design=as_design(features.matrix(self.X)))

    def _scorable(self, batch: Batch, is_known: Array) -> tuple[Array, Array, Array]:
        """A row, a class code and a weight for each label that the fit could have learned."""
        if batch.target.ndim == 1:
            rows, codes, weights = np.arange(batch.n_rows), batch.target, batch.weight
        else:
            rows, codes = batch.target.nonzero()
            weights = batch.weight[rows] * batch.target[rows, codes]
        self.left_out.update(np.unique(codes[(weights > 0) & ~is_known[codes]]).tolist())
        kept = (weights > 0) & is_known[codes]
        return rows[kept], codes[kept].astype(np.int32), weights[kept]

    def _watch(self, *_: object) -> None:
        if self.abandoned.is_set():
            raise AbandonedError
