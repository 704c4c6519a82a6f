"""From the arguments of a fit to a checked batch."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._types import Array
from .batch import Batch
from .design import Design
from .labels import (
    as_target,
    by_class,
    check_classes,
    codes_among,
    column_names,
    encode,
    has_stated_classes,
    recoded,
    settled_classes,
)
from .matrices import as_finite


def as_batch(
    design: Design,
    y: Any,
    sample_weight: Any = None,
    offset: Any = None,
    classes: Array | None = None,
) -> tuple[Batch, Array]:
    """The batch and its classes. Its features are checked for NaN when they are summarised."""
    n_rows = len(design.rows)
    target = as_target(y)
    if len(target) != n_rows:
        raise ValueError(  # programs look for scikit-learn's opening words
            "Found input variables with inconsistent numbers of rows: "
            f"y has {len(target)} rows, but X has {n_rows}."
        )
    weight = as_weights(sample_weight, n_rows)
    if target.ndim == 2:
        if classes is None:
            Counts.of(target).check()
        classes = _column_classes(y, target, classes)
        target, totals = as_shares(by_class(y, target, classes))
        weight = weight * totals
    elif classes is None:
        found, target = encode(target)
        classes = settled_classes(found, has_stated_classes(y))
        target = target if len(classes) == len(found) else recoded(classes, found, target)
    else:
        target = codes_among(classes, target)
    if offset is not None:
        offset = np.require(as_offset(offset, classes), np.float64, ("C", "A"))
        if offset.shape != (n_rows, len(classes)):
            raise ValueError(
                f"offset has shape {offset.shape}, but there are {n_rows} rows "
                f"and {len(classes)} classes."
            )
    return Batch(design, target, weight, offset), classes


class Counts(NamedTuple):
    """What tells a matrix y of counts from one of several labels in a row."""

    is_binary: bool = True  # whether all its entries are 0 or 1
    has_several: bool = False  # whether some row sums to more than one

    @classmethod
    def of(cls, target: Array) -> "Counts":
        if target.ndim == 1:
            return cls()
        counts = as_finite(target, "y")
        return cls(bool(((counts == 0) | (counts == 1)).all()), bool((counts.sum(1) > 1).any()))

    def merged(self, other: "Counts") -> "Counts":
        return Counts(self.is_binary and other.is_binary, self.has_several or other.has_several)

    def check(self) -> None:
        if self.is_binary and self.has_several:
            raise ValueError(
                "y is a matrix of 0 and 1 with several labels in a row, but in this model the "
                "classes exclude each other. For multi-label data, wrap the estimator in "
                "sklearn.multiclass.OneVsRestClassifier. If these are counts, divide each row by "
                "its sum, and pass the sums as sample_weight."
            )


def as_offset(offset: Any, classes: Array) -> Array:
    return by_class(offset, as_finite(offset, "offset"), classes)


def check_column_order(y: Any, given: Any, classes: Array) -> None:
    """A caller who lists the classes of a bare matrix y means its columns in that order."""
    is_bare = np.ndim(y) == 2 and np.shape(y)[1] > 1 and column_names(y) is None
    if is_bare and np.asarray(given).tolist() != classes.tolist():
        raise ValueError(
            "y is a matrix without column names, so classes and the columns of y must be in the "
            f"order {classes.tolist()}. For another order, pass y as a data frame whose columns "
            "are named for the classes."
        )


def classes_of(y: Any) -> Array:
    target = as_target(y)
    return encode(target)[0] if target.ndim == 1 else _column_classes(y, target, None)


def _column_classes(y: Any, target: Array, classes: Array | None) -> Array:
    names = column_names(y)
    if classes is None:
        classes = np.arange(target.shape[1]) if names is None else np.asarray(names)
        check_classes(classes)
        if len(set(classes.tolist())) < len(classes):
            raise ValueError("y has two columns of the same name.")
    elif names is not None and set(names) != set(classes.tolist()):
        raise ValueError(f"The columns of y are not the classes {classes.tolist()}.")
    if target.shape[1] != len(classes):
        raise ValueError(f"y has {target.shape[1]} columns, but there are {len(classes)} classes.")
    return classes


def as_shares(counts: Array) -> tuple[Array, Array]:
    """Rows of counts or probabilities, as shares that sum to one and the rows' totals."""
    counts = np.require(as_finite(counts, "y"), np.float64, ("C", "A"))
    if (counts < 0).any():
        raise ValueError("y is a matrix of counts or probabilities, but has a negative entry.")
    totals = counts.sum(axis=1)
    return counts / np.where(totals > 0, totals, 1)[:, None], totals


def as_weights(sample_weight: Any, n_rows: int) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    weight = as_finite(sample_weight, "sample_weight")
    if weight.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight has shape {weight.shape}, but X has {n_rows} rows.")
    if (weight < 0).any():
        raise ValueError(f"sample_weight has a negative entry, {weight.min()}.")
    return np.require(np.broadcast_to(weight, n_rows), np.float64, ("C", "A"))


def class_weights(class_weight: Any, classes: Array, totals: Array) -> Array:
    """A factor per class, given each class's total sample weight."""
    factors = np.ones(len(classes))
    if isinstance(class_weight, Mapping):
        labels = classes.tolist()
        unknown, unnamed = class_weight.keys() - set(labels), set(labels) - class_weight.keys()
        # A spare name alone is no mistake: a class may be missing from a training fold.
        if unknown and unnamed:
            raise ValueError(f"class_weight names {unknown}, but the classes are {labels}.")
        factors = as_finite([class_weight.get(label, 1.0) for label in labels], "class_weight")
        if factors.ndim != 1 or (factors < 0).any():
            raise ValueError("class_weight must map each class to a number, not below zero.")
    elif class_weight == "balanced":
        is_used = totals > 0
        factors[is_used] = totals.sum() / (is_used.sum() * totals[is_used])
    return factors
