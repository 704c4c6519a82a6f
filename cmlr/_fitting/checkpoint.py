"""A model file that keeps a long fit's latest coefficients, so that it can resume."""

import os
import time
from collections.abc import Callable

import numpy as np

from .._types import Array, FilePath
from ..model import Model, load
from .problem import Coefficients, Problem

INTERVAL = 30  # seconds


class Checkpoint:
    def __init__(self, path: FilePath, problem: Problem) -> None:
        self._path, self._problem = path, problem
        self._latest: Callable[[], Array] | None = None
        self._saved_at = -np.inf  # the first step saves, so that a bad path shows early

    def resume(self) -> Coefficients | None:
        if not os.path.exists(self._path):
            return None
        model, survey = load(self._path), self._problem.survey
        has_same_classes = np.array_equal(model.classes, survey.classes)
        if not has_same_classes or model.coef.shape[1] != survey.n_columns:
            raise ValueError(
                f"The checkpoint {self._path} has other classes or features than this data."
            )
        vectors = slice(-self._problem.n_vectors, None)
        return model.coef[vectors], model.intercept[vectors]

    def note(self, theta: Callable[[], Array]) -> None:
        self._latest = theta
        if time.monotonic() - self._saved_at > INTERVAL:
            self.save()

    def save(self) -> None:
        if self._latest:
            coef, intercept = self._problem.to_user(self._latest())
            Model(coef, intercept, self._problem.survey.classes).save(self._path)
            self._latest, self._saved_at = None, time.monotonic()
