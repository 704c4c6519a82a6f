"""A model file that keeps a long fit's latest coefficients, so that it can resume."""

import os
import time
from collections.abc import Callable

import numpy as np

from .._types import FilePath
from ..model import described_model, load
from .dataset import Parameters
from .problem import Coefficients, Problem

INTERVAL = 30  # seconds


class Checkpoint:
    def __init__(self, path: FilePath, problem: Problem) -> None:
        self._path, self._problem = path, problem
        self._latest: Callable[[], Coefficients] | None = None
        self._saved_at = -np.inf  # the first step saves, so that a bad path shows early

    def resume(self) -> Parameters | None:
        if not os.path.exists(self._path):
            return None
        dataset, model = self._problem.dataset, load(self._path)
        names = dataset.schema and tuple(dataset.schema.feature_names())
        has_same_width = model.coef.shape[1] == dataset.n_features
        has_same_features = has_same_width and model.feature_names == names
        if not (has_same_features and np.array_equal(model.classes, dataset.classes)):
            raise ValueError(
                f"The checkpoint {self._path} has other classes or features than this data."
            )
        vectors = slice(-self._problem.n_vectors, None)
        return Parameters(model.coef[vectors], model.intercept[vectors], model.imputation)

    def note(self, latest: Callable[[], Coefficients]) -> None:
        self._latest = latest
        if time.monotonic() - self._saved_at > INTERVAL:
            self.save()

    def save(self) -> None:
        if self._latest:
            dataset, unseen = self._problem.dataset, self._problem.settings.unseen
            parameters, moments = dataset.split(*self._latest()), dataset.feature_moments
            model = described_model(*parameters, moments, dataset.classes, dataset.schema, unseen)
            model.save(self._path)
            self._latest, self._saved_at = None, time.monotonic()
