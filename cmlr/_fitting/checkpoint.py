"""A model file that keeps a long fit's latest coefficients, so that it can resume."""

import os
import time
from collections.abc import Callable

import numpy as np

from .._data.features import Features
from .._types import FilePath
from ..model import Model, load
from .problem import Coefficients, Problem

INTERVAL = 30  # seconds


class Checkpoint:
    def __init__(self, path: FilePath, features: Features, unseen: str) -> None:
        self._path, self._unseen = path, unseen
        self._schema = features.schema if features.feature_map is None else None
        self._latest: Callable[[], Coefficients] | None = None
        self._saved_at = -np.inf  # the first step saves, so that a bad path shows early

    def resume(self, problem: Problem) -> Coefficients | None:
        self._classes = problem.dataset.classes
        if not os.path.exists(self._path):
            return None
        model, names = load(self._path), self._schema and tuple(self._schema.feature_names())
        has_same_width = model.coef.shape[1] == problem.dataset.n_columns
        has_same_features = has_same_width and model.feature_names == names
        if not (has_same_features and np.array_equal(model.classes, self._classes)):
            raise ValueError(
                f"The checkpoint {self._path} has other classes or features than this data."
            )
        vectors = slice(-problem.n_vectors, None)
        return model.coef[vectors], model.intercept[vectors]

    def note(self, latest: Callable[[], Coefficients]) -> None:
        self._latest = latest
        if time.monotonic() - self._saved_at > INTERVAL:
            self.save()

    def save(self) -> None:
        if self._latest:
            names, levels = self._schema or (None, None)
            described = *self._latest(), self._classes
            Model(*described, columns=names, categories=levels, unseen=self._unseen).save(
                self._path
            )
            self._latest, self._saved_at = None, time.monotonic()
