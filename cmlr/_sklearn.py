"""The installed scikit-learn, whose releases differ in small ways."""

from typing import Any

import sklearn
from sklearn.utils.validation import check_is_fitted

RELEASE = tuple(map(int, sklearn.__version__.split(".")[:2]))


def check_can_transform(step: Any) -> None:
    """Hashing learns nothing, though the oldest releases call it unfitted for that."""
    if type(step).__name__ != "HashingVectorizer":
        check_is_fitted(step)
