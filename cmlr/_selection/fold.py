"""One fold: fits on its training rows, scored on the rows that it holds out."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._data.batch import Batch
from .._data.checks import class_weights
from .._data.design import as_design
from .._data.features import Features
from .._data.matrices import take_rows
from .._fitting.dataset import Dataset, Parameters
from .._fitting.path import Tracer
from .._fitting.problem import Coefficients, Problem
from .._fitting.settings import Settings
from .._objective.arrays import loss_at
from .._runtime.pool import ThreadPool
from .._solvers.solution import Solution, Stop
from .._sources.resident import Resident
from .._sources.source import InMemory
from .._types import Array, MatrixLike

# Scores a fit on the user's own rows: (features, parameters, rows, codes, weights).
FoldScorer = Callable[[Features, Parameters, Array, Array, Array], float]


class Rows(NamedTuple):
    """What all the folds share."""

    X: MatrixLike
    y: Any
    feature_map: Any  # as the user gave it
    features: Features
    batch: Batch
    classes: Array
    scorer: FoldScorer | None  # None is the negative log-loss, which needs no detour through X


class Candidate(NamedTuple):
    """A penalty but for its C, which is at least `least_C`."""

    settings: Settings
    least_C: float
    needs_proof: bool = True
    keeps_fits: bool = False


class Outcome(NamedTuple):
    """Of one fit. The numbers are NaN if the fold has nothing to learn from or to score."""

    score: float = np.nan
    log_loss: float = np.nan
    training_loss: float = np.nan
    n_features_used: float = np.nan
    n_steps: int = 0
    stop: Stop = Stop.CONVERGED
    parameters: Parameters | None = None


class Fold:
    """It keeps its data and its solver from one C to the next, until it is released."""

    def __init__(
        self, rows: Rows, train: Array, test: Array, settings: Settings,
        make_pool: Callable[[], ThreadPool],
    ) -> None:  # fmt: skip
        """The `settings` say how the data is prepared."""
        self._rows, self._train, self._test = rows, train, test
        self._settings, self._make_pool = settings, make_pool
        training, held_out = rows.batch.take(train), rows.batch.take(test)
        totals = training.class_totals(len(rows.classes))
        is_known = totals * class_weights(settings.class_weight, rows.classes, totals) > 0
        scored, codes, weights = _labels_of(held_out)
        self.left_out = set(codes[~is_known[codes]].tolist())  # classes that training lacks
        kept = is_known[codes] & (is_known.sum() > 1)
        self._scored, self._codes, self._weights = scored[kept], codes[kept], weights[kept]
        self.weight = float(self._weights.sum())
        self._dataset: Dataset | None = None
        self._candidate: Candidate | None = None
        self._tracer: Tracer | None = None
        self._warm: Coefficients | None = None
        self._features: Any
        self._labelled: Any  # the held-out rows that are scored
        self._held_out: Any  # the same in the solver's units
        self._latest: Any

    def fit(self, candidate: Candidate, C: float) -> Outcome:
        if not self.weight:
            return Outcome()
        tracer = self._tracer_for(candidate)
        self._latest = solution = tracer.at(C)
        problem, scorer = tracer.problem, self._rows.scorer
        log_loss = loss_at(self._held_out, solution.widened(problem.dataset.n_columns), False)[0]
        score, parameters = -log_loss, None
        if scorer or candidate.keeps_fits:
            parameters = problem.dataset.split(*_coefficients(problem, solution))
        if scorer and parameters:
            scored = self._test[self._scored]
            score = scorer(self._features, parameters, scored, self._codes, self._weights)
        n_used = int(np.count_nonzero(solution.theta[:-1].any(axis=1)))
        return Outcome(
            score, log_loss, solution.loss, n_used, tracer.n_steps, solution.stop,
            parameters if candidate.keeps_fits else None,
        )  # fmt: skip

    def release(self, will_go_on: bool = False) -> None:
        """Free all but the coefficients, from which a later fit can start."""
        if will_go_on and self._tracer:
            self._warm = _coefficients(self._tracer.problem, self._latest)
        if self._dataset:
            self._dataset.pool.close()
        self._dataset = self._tracer = self._latest = None
        self._features = self._labelled = self._held_out = None

    def _tracer_for(self, candidate: Candidate) -> Tracer:
        if candidate is not self._candidate:
            self._candidate, self._tracer, self._warm = candidate, None, None
        if not self._tracer:
            dataset = self._dataset or self._prepare()
            problem = Problem(dataset, candidate.settings, candidate.least_C)
            units = problem.units._replace(class_weight=np.ones(len(dataset.classes)))
            n_classes = int(units.is_present.sum())
            self._held_out = Resident(units.convert(self._labelled), n_classes, dataset.pool)
            self._tracer = Tracer(problem, self._warm, candidate.needs_proof)
        return self._tracer

    def _prepare(self) -> Dataset:
        rows, pool = self._rows, self._make_pool()
        features, training = rows.features, rows.batch.take(self._train)
        held_out = rows.batch.take(self._test)
        if hasattr(rows.feature_map, "fit"):  # one that had seen the held-out rows would flatter
            X, y = take_rows(rows.X, self._train), take_rows(rows.y, self._train)
            features, matrix = Features.learn(X, y, rows.feature_map)
            training = training._replace(design=as_design(matrix))
            matrix = features.matrix(take_rows(rows.X, self._test), "ignore")
            held_out = held_out._replace(design=as_design(matrix))
        source = InMemory(training, pool)
        dataset = Dataset.prepared(source, rows.classes, pool, features.named, self._settings)
        held_out = held_out.take(self._scored)
        held_out = held_out._replace(target=self._codes, weight=self._weights / self.weight)
        self._features, self._labelled = features, dataset.narrow(held_out)
        self._dataset = dataset
        return dataset


def _coefficients(problem: Problem, solution: Solution) -> Coefficients:
    return problem.to_user(solution.widened(problem.dataset.n_columns))


def _labels_of(batch: Batch) -> tuple[Array, Array, Array]:
    """A row, a class code and a weight for each label that has weight."""
    if batch.target.ndim == 1:
        rows, codes, weights = np.arange(batch.n_rows), batch.target, batch.weight
    else:
        rows, codes = batch.target.nonzero()
        weights = batch.weight[rows] * batch.target[rows, codes]
    kept = weights > 0
    return rows[kept], codes[kept].astype(np.int32), weights[kept]
