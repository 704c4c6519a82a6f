"""Class labels of any sortable type, and their codes."""

from decimal import Decimal
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from .._types import Array
from .._warn import warn
from .matrices import MAX_CLASSES, as_array, is_sparse
from .values import Vocabulary, doubtful_labels, one_spelling


def column_names(values: Any) -> list[Any] | None:
    """Of any type. Arrow's `columns` are the values themselves."""
    names = getattr(
        values, "column_names" if hasattr(type(values), "column_names") else "columns", None
    )
    return None if names is None else list(names)


def by_class(values: Any, matrix: Array, classes: Array) -> Array:
    """The matrix of `values`, in the classes' order if its columns are named for them."""
    names, labels = column_names(values), classes.tolist()
    if names is None or names == labels or len(names) != len(labels) or set(names) != set(labels):
        return matrix
    position = {name: at for at, name in enumerate(names)}
    return matrix[:, [position[label] for label in labels]]


def as_target(y: Any) -> Array:
    """y as a vector of labels or a matrix with a column per class."""
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    if is_sparse(y) or np.ma.is_masked(y):
        raise ValueError("y must be a plain array, not a sparse or masked one.")
    target = as_array(y, "y")
    if target.dtype.kind == "T":  # NumPy's own sorting of these would drop a missing one
        target = target.astype(object)
    if target.dtype.kind == "U" and isinstance(y, list | tuple):
        _sorted_labels(np.asarray(y, object).ravel())  # NumPy spells NaN and 1 as text among text
    if target.ndim == 2 and target.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
        warn(message, DataConversionWarning)
        target = target[:, 0]
    if target.ndim not in (1, 2):
        raise ValueError(f"y must hold a label per row, but has shape {target.shape}.")
    return target


def encode(labels: Array) -> tuple[Array, Array]:
    """The sorted classes, and each label's position among them."""
    if labels.dtype.kind in "iu" and len(labels) and 0 <= labels.min() <= labels.max() < 2**16:
        # Counting is linear, where sorting would be a good part of a fast fit.
        is_used = np.bincount(labels.astype(np.intp, copy=False)) > 0
        positions = np.cumsum(is_used, dtype=np.int32) - np.int32(1)
        return np.flatnonzero(is_used).astype(labels.dtype), positions[labels]
    codes: Array
    if labels.dtype == object:
        distinct = _sorted_labels(labels)
        position = {label: code for code, label in enumerate(distinct)}
        codes = np.fromiter(map(position.__getitem__, labels), np.int32, len(labels))
        classes = np.fromiter(distinct, object, len(distinct))
    else:
        classes, codes = np.unique(labels, return_inverse=True)
    check_classes(classes)
    return classes, codes.astype(np.int32, copy=False)


def as_classes(labels: Any) -> Array:
    """The sorted, distinct labels."""
    target = as_target(labels)
    if target.ndim != 1:
        raise ValueError(f"classes must be a list of labels, but has shape {target.shape}.")
    return encode(target)[0]


class StatedLabels(np.ndarray):
    """A view that marks labels as being the classes just as they are spelled."""


def has_stated_classes(y: Any) -> bool:
    """Whether y is so marked, or has a categorical type in pandas, polars or Arrow."""
    if isinstance(y, StatedLabels):
        return True
    kind = getattr(y, "type", None) or getattr(y, "dtype", None)
    return type(kind).__name__ in ("CategoricalDtype", "Categorical", "Enum", "DictionaryType")


def settled_classes(found: Array, is_stated: bool, where: str = "y") -> Array:
    """The classes among the different labels of a fit. Only texts can be two spellings of one."""
    if found.dtype.kind not in "UO" or not all(isinstance(label, str) for label in found):
        return found
    texts = found.tolist()
    if not all(map(str.strip, texts)):
        raise ValueError(f"{where} contains a missing label (an empty text).")
    if is_stated:
        return found
    remedy = "give it a categorical type, as pandas.Categorical does"
    if doubtful := doubtful_labels(texts):
        raise ValueError(
            f"{where} has the label {doubtful[0]!r}, which may stand for a missing one. If it "
            f"does, leave those rows out. If it is a class, {remedy}."
        )
    classes = one_spelling(texts, where, remedy)
    return found[[classes[text] == text for text in texts]]


def check_classes(classes: Array) -> None:
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes; the limit is {MAX_CLASSES:,}.")
    if classes.dtype.kind in "mM" and np.isnat(classes).any():
        raise ValueError("y contains a missing label (NaT).")
    for label in classes.tolist() if classes.dtype.kind in "fcO" else ():
        if isinstance(label, float) and not np.isfinite(label):
            raise ValueError("y contains NaN or infinity.")
        if isinstance(label, complex) or (isinstance(label, float | Decimal) and label % 1):
            raise ValueError(f"Unknown label type: y is continuous, with values such as {label}.")


def _sorted_labels(labels: Array) -> list[Any]:
    try:
        distinct = set(labels)
        if any(label is None or label != label for label in distinct):
            raise ValueError("y contains a missing label (None or NaN).")
        return sorted(distinct)
    except TypeError as error:
        kinds = ", ".join(sorted({type(label).__name__ for label in labels}))
        raise ValueError(
            f"The labels in y must be of one sortable type, and none missing. Found: {kinds}."
        ) from error


def positions_among(classes: Array, labels: Array) -> Array:
    """Of each of some different labels, or -1. A text may be another spelling of a class."""
    known = classes.tolist()
    position = {label: code for code, label in enumerate(known)}
    vocabulary = Vocabulary([label for label in known if isinstance(label, str)])

    def find(label: Any) -> int:
        if label in position or not isinstance(label, str):
            return position.get(label, -1)
        return -1 if (at := vocabulary.find(label)) is None else position[vocabulary.known[at]]

    return np.array(list(map(find, labels.tolist())), np.int32)


def codes_among(classes: Array, labels: Array) -> Array:
    """Each label's position among classes that are already fixed."""
    return recoded(classes, *encode(labels))


def recoded(classes: Array, found: Array, codes: Array) -> Array:
    """From positions among the labels that were found."""
    positions = positions_among(classes, found)
    if (positions < 0).any():
        label = found.tolist()[positions.argmin()]
        raise ValueError(f"y has the label {label!r}, which is not one of the classes.")
    return positions[codes]
