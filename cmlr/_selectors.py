"""What scikit-learn's feature selectors need to see of an estimator.

`SelectFromModel` and `RFE` take column j of `coef_` for column j of X, and a lasso for one only if
`penalty` says "l1". An estimator has no way to tell them otherwise, and they would choose the wrong
columns without an error. So these two attributes answer the selectors in the selectors' terms.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ._data.schema import Schema
from ._types import Array, Imputation


class SeenBySelectors:
    """A plain attribute, except that a selector reads `view(estimator)` in its place."""

    def __init__(self, view: Callable[[Any], Any]) -> None:
        self._view = view

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        if estimator is None:
            return self
        if self._name not in vars(estimator):
            raise AttributeError(f"{type(estimator).__name__} has no attribute {self._name!r}.")
        if sys._getframe(1).f_globals.get("__name__", "").startswith("sklearn.feature_selection"):
            return self._view(estimator)
        return vars(estimator)[self._name]

    def __set__(self, estimator: Any, value: Any) -> None:
        vars(estimator)[self._name] = value

    def __delete__(self, estimator: Any) -> None:
        del vars(estimator)[self._name]


def by_column(coef: Array, imputation: Imputation | None, schema: Schema | None) -> Array:
    """The largest size among the coefficients of each column's levels and its indicator."""
    sizes = np.abs(coef)
    if imputation:
        features = imputation["features"]
        sizes[:, features] = np.maximum(sizes[:, features], np.abs(imputation["coef"]))
    return np.maximum.reduceat(sizes, schema.first_features(), axis=1) if schema else sizes
