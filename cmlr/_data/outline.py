"""What all the pieces of a table must agree on before any of them can be read."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from .._types import Array, MatrixLike
from .batch import Batch
from .checks import as_batch, classes_of
from .design import as_design
from .features import Features
from .frames import as_frame, blank_columns
from .labels import as_classes


class Outline(NamedTuple):
    features: Features
    classes: Array
    width: int | None  # of the matrix, unless its columns have names
    blank: frozenset[str]  # the columns that have had no value, and so may yet hold categories

    @classmethod
    def of(cls, X: MatrixLike, y: Any, feature_map: Any, classes: Array | None = None) -> "Outline":
        features, matrix = Features.learn(X, y, feature_map)
        width = None if features.named else matrix.shape[1]
        blank = blank_columns(as_frame(X)) if features.named else frozenset()
        return cls(features, classes_of(y) if classes is None else classes, width, blank)

    def merged(self, other: "Outline") -> "Outline":
        features, schema = self.features, self.features.schema
        if schema and other.features.schema:
            features = features._replace(
                schema=schema.merged(other.features.schema, self.blank | other.blank)
            )
        merged = self._replace(features=features, blank=self.blank & other.blank)
        if np.array_equal(self.classes, other.classes):
            return merged
        is_alike = len({c.dtype.kind in "biuf" for c in (self.classes, other.classes)}) == 1
        both = np.concatenate([self.classes, other.classes], dtype=None if is_alike else object)
        return merged._replace(classes=as_classes(both))

    def batch(self, X: MatrixLike, y: Any, weight: Any = None, offset: Any = None) -> Batch:
        design = as_design(self.features.matrix(X))
        if self.width not in (None, design.n_columns):
            raise ValueError(
                f"X has {design.n_columns} features, but the first rows had {self.width}."
            )
        return as_batch(design, y, weight, offset, self.classes)[0]


def check_needs_no_fit(feature_map: Any) -> None:
    try:
        if hasattr(feature_map, "fit"):
            check_is_fitted(clone(feature_map))
    except (NotFittedError, TypeError):
        raise ValueError(
            "This feature_map must be fitted, which needs all the rows at once. Fit it first, and "
            "pass it in sklearn.frozen.FrozenEstimator or pass its transform method."
        ) from None


def has_rows(X: MatrixLike) -> bool:
    shape = getattr(X, "shape", None)
    return (shape[0] if shape else len(X)) > 0
