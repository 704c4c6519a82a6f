"""A file that keeps a long fit's latest coefficients, so that it can resume."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._serving.atomic import replacing
from .._serving.file import CHECKPOINT_MAGIC
from .._types import FilePath
from .._warn import warn
from ..model import Model, described_model, load
from .dataset import Parameters
from .problem import Coefficients, Problem

INTERVAL = 30  # seconds


class Location(NamedTuple):
    path: FilePath
    is_model: bool  # false if scoring needs more than the coefficients: a feature map or an offset


class Checkpoint:
    def __init__(self, location: Location, problem: Problem) -> None:
        self._path, self._problem = location.path, problem
        self._prefix = b"" if location.is_model else CHECKPOINT_MAGIC
        self._latest: Callable[[], Coefficients] | None = None
        self._saved_at: float | None = None

    def resume(self) -> Parameters | None:
        if not os.path.exists(self._path):
            return None
        dataset, model = self._problem.dataset, self._read()
        names = dataset.schema and tuple(dataset.schema.feature_names())
        has_same_width = model.coef.shape[1] == dataset.n_features
        has_same_features = has_same_width and model.feature_names == names
        if not (has_same_features and np.array_equal(model.classes, dataset.classes)):
            raise ValueError(
                f"The checkpoint {self._path} has other classes or features than this data. "
                "Delete it to start afresh, or give another path."
            )
        vectors = slice(-self._problem.n_vectors, None)
        return Parameters(model.coef[vectors], model.intercept[vectors], model.imputation)

    def note(self, latest: Callable[[], Coefficients]) -> None:
        """The first step is saved at once, so that a bad path stops the fit early."""
        self._latest = latest
        if self._saved_at is None:
            self._write(latest())
        elif time.monotonic() - self._saved_at > INTERVAL:
            self.save()

    def save(self, coefficients: Coefficients | None = None) -> None:
        """These, or the last that were noted. A full disk must not cost the work that is done."""
        try:
            if coefficients := coefficients or (self._latest and self._latest()):
                self._write(coefficients)
        except OSError as error:
            warn(f"The fit goes on, but its checkpoint could not be saved: {error}", UserWarning)

    def _read(self) -> Model:
        with Path(self._path).open("rb") as file:
            has_prefix = file.read(len(CHECKPOINT_MAGIC)) == CHECKPOINT_MAGIC
            return Model._decode(file.read(), str(self._path)) if has_prefix else load(self._path)

    def _write(self, coefficients: Coefficients) -> None:
        self._latest, self._saved_at = None, time.monotonic()
        dataset, unseen = self._problem.dataset, self._problem.settings.unseen
        parameters, moments = dataset.split(*coefficients), dataset.feature_moments
        model = described_model(*parameters, moments, dataset.classes, dataset.schema, unseen)
        with replacing(self._path) as out:
            out.writelines([self._prefix, model.to_bytes()])
