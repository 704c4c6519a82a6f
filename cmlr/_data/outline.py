"""What all the pieces of a table must agree on before any of them can be read."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from .._sklearn import check_can_transform
from .._types import Array, MatrixLike
from .batch import Batch
from .checks import Counts, as_batch, classes_of
from .design import as_design
from .features import Features, frame_with_levels
from .frames import as_frame
from .labels import as_classes, as_target, has_stated_classes, settled_classes
from .matrices import as_matrix
from .scan import Scan


class Outline(NamedTuple):
    features: Features
    classes: Array
    width: int | None  # of the matrix, unless its columns have names

    def batch(self, X: MatrixLike, y: Any, weight: Any = None, offset: Any = None) -> Batch:
        design = as_design(self.features.matrix(X))
        if self.width not in (None, design.n_columns):
            raise ValueError(
                f"X has {design.n_columns} features, but the first rows had {self.width}."
            )
        return as_batch(design, y, weight, offset, self.classes)[0]


class Draft(NamedTuple):
    """What some of the pieces say about the outline."""

    features: Features  # with no levels yet
    width: int | None
    scan: Scan | None  # of a frame, or of a feature map's result if that has levels
    labels: Array
    is_stated: bool  # whether those labels are the classes just as they are spelled
    counts: Counts

    @classmethod
    def of(cls, X: MatrixLike, y: Any, feature_map: Any, classes: Array | None = None) -> "Draft":
        target = as_target(y)
        is_stated = classes is not None or target.ndim == 2 or has_stated_classes(y)
        labels = classes_of(y) if classes is None else classes
        if feature_map is None:
            frame = as_frame(X)
            features, result = Features(len(frame.columns) if frame is not None else None, None), X
        else:
            features, result = Features.with_map(X, y, feature_map)
            frame = frame_with_levels(result)
        if frame is not None:
            return cls(features, None, Scan.of_piece(frame), labels, is_stated, Counts.of(target))
        width = as_matrix(
            result, "X" if feature_map is None else "The result of feature_map"
        ).shape[1]
        features = Features(width, None) if feature_map is None else features
        return cls(features, width, None, labels, is_stated, Counts.of(target))

    def merged(self, other: "Draft") -> "Draft":
        scan = self.scan.merged(other.scan) if self.scan and other.scan else self.scan
        merged = self._replace(scan=scan, counts=self.counts.merged(other.counts))
        if np.array_equal(self.labels, other.labels):
            return merged
        is_alike = len({c.dtype.kind in "biuf" for c in (self.labels, other.labels)}) == 1
        both = np.concatenate([self.labels, other.labels], dtype=None if is_alike else object)
        return merged._replace(labels=as_classes(both))

    def outline(self) -> Outline:
        """Once every piece has had its say."""
        self.counts.check()
        features = self.features
        if self.scan and features.feature_map is None:
            features = features._replace(schema=self.scan.schema())
        elif self.scan:
            features = features._replace(mapped=self.scan.schema())
        return Outline(features, settled_classes(self.labels, self.is_stated), self.width)


def check_needs_no_fit(feature_map: Any) -> None:
    if isinstance(feature_map, str):
        raise ValueError(
            "A formula learns its levels and knots from all the rows at once, so it needs fit "
            "with X in memory. For batches or Dask, give feature_map a function or a fitted "
            "transformer."
        )
    try:
        if hasattr(feature_map, "fit"):
            check_can_transform(clone(feature_map))
    except (NotFittedError, TypeError):
        raise ValueError(
            "This feature_map must be fitted, which needs all the rows at once. Fit it first, and "
            "pass it in sklearn.frozen.FrozenEstimator or pass its transform method."
        ) from None


def has_rows(X: MatrixLike) -> bool:
    shape = getattr(X, "shape", None)
    return (shape[0] if shape else len(X)) > 0
