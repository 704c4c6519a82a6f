"""Taking over a linear classifier of scikit-learn."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .._data.matrices import is_sparse
from .._types import Array


def parts_of(estimator: Any) -> tuple[Array, Array, Array]:
    for needed in "coef_", "intercept_", "classes_", "predict_proba":
        if not hasattr(estimator, needed):
            raise ValueError(
                f"This {type(estimator).__name__} has no {needed}. "
                "Pass a fitted linear classifier whose probabilities are a softmax."
            )
    coef = estimator.coef_.toarray() if is_sparse(estimator.coef_) else np.asarray(estimator.coef_)
    return coef, np.broadcast_to(estimator.intercept_, len(coef)), estimator.classes_


def check_agreement(
    estimator: Any, coef: Array, intercept: Array, predict_proba: Callable[[Array], Array]
) -> None:
    """Compare on rows whose scores are moderate: one-versus-rest differs most there."""
    some = slice(-8, None)
    wanted = np.random.default_rng(0).normal(size=(len(coef[some]), 6)) - intercept[some, None]
    rows = np.linalg.lstsq(coef[some].astype(np.float64), wanted, rcond=1e-6)[0].T
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of missing feature names
        theirs = estimator.predict_proba(rows)
    ours = predict_proba(rows)
    if np.shape(theirs) != ours.shape or not np.allclose(theirs, ours, rtol=1e-3, atol=1e-12):
        raise ValueError(
            f"The probabilities of this {type(estimator).__name__} are not the softmax of its "
            "scores. A one-versus-rest model, for one, cannot be converted."
        )
