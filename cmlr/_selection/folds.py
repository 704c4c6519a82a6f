"""Cross-validation: a path on each training fold, scored on the rows that it holds out."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._data.batch import Batch
from .._data.checks import class_weights
from .._data.design import as_design
from .._data.features import Features
from .._data.matrices import take_rows
from .._fitting.dataset import Dataset, Parameters
from .._fitting.path import trace
from .._fitting.problem import Problem
from .._fitting.settings import Settings
from .._objective.arrays import loss_at
from .._runtime.threads import working
from .._solvers.solution import Stop
from .._sources.resident import Resident
from .._sources.source import InMemory
from .._types import Array, MatrixLike

# Scores a fit on the user's own rows: (features, parameters, rows, codes, weights).
FoldScorer = Callable[[Features, Parameters, Array, Array, Array], float]


class Outcome(NamedTuple):
    """Of one fit on one fold."""

    score: float
    weight: float  # of the rows that were scored
    n_features_used: float


def mean_and_error(scores: Array, weights: Array) -> tuple[Array, Array]:
    """Over the last axis, for the folds that have every score. Each counts by its weight, so that
    each held-out row does, as in cv.glmnet."""
    is_usable = np.isfinite(scores).all(axis=(0, 1))
    if not is_usable.any():
        raise ValueError("No fold could be scored: each lacks a second class or a finite score.")
    scores, weights = scores[..., is_usable], weights[is_usable]
    mean = np.average(scores, -1, weights)
    variance = np.average((scores - mean[..., None]) ** 2, -1, weights)
    return mean, np.sqrt(variance / max(len(weights) - 1, 1))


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
    scorer: FoldScorer | None  # None is the negative log-loss, which needs no detour through X
    n_jobs: int  # for each fold
    abandoned: threading.Event = field(default_factory=threading.Event)
    stops: list[Stop] = field(default_factory=list)
    left_out: set[int] = field(default_factory=set)  # classes that some training fold lacks

    def outcomes(
        self, settings: Settings, Cs: Array, train: Array, test: Array
    ) -> Iterator[Outcome]:
        """One for each C. The score is NaN if the fold has nothing to learn from or to score."""
        features, training, held_out = self._split(train, test)
        n_classes = len(self.classes)
        totals = training.class_totals(n_classes)
        is_known = totals * class_weights(settings.class_weight, self.classes, totals) > 0
        rows, codes, weights = self._scorable(held_out, is_known)
        if is_known.sum() < 2 or not len(rows):
            yield from [Outcome(np.nan, 0, np.nan)] * len(Cs)
            return
        held_out = held_out.take(rows)._replace(target=codes, weight=weights / weights.sum())
        with working(self.n_jobs, self._check) as pool:
            source = InMemory(training, pool)
            dataset = Dataset.prepared(source, self.classes, pool, features.named, settings)
            problem = Problem(dataset, settings, Cs[0])
            reducer = Resident(dataset.narrow(held_out), n_classes, pool)
            for solution in trace(problem, Cs):
                self._check()
                self.stops.append(solution.stop)
                coefficients = problem.to_user(solution.widened(dataset.n_columns))
                if self.scorer:
                    score = self.scorer(
                        features, dataset.split(*coefficients), test[rows], codes, weights
                    )
                else:
                    theta = np.vstack([coefficients[0].T, coefficients[1]]).astype(np.float64)
                    score = -loss_at(reducer, theta, with_gradient=False)[0]
                n_used = coefficients[0].any(axis=0).sum()
                yield Outcome(score, weights.sum(), n_used)

    def _split(self, train: Array, test: Array) -> tuple[Features, Batch, Batch]:
        """A transformer that had seen the held-out rows would flatter their scores."""
        training, held_out = self.batch.take(train), self.batch.take(test)
        if not (hasattr(self.feature_map, "fit") and len(train) and len(test)):
            return self.features, training, held_out
        X, y = take_rows(self.X, train), take_rows(self.y, train)
        features, matrix = Features.learn(X, y, self.feature_map)
        held_out = held_out._replace(design=as_design(features.matrix(take_rows(self.X, test))))
        return features, training._replace(design=as_design(matrix)), held_out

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

    def _check(self) -> None:
        if self.abandoned.is_set():
            raise AbandonedError
