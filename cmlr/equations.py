"""The model's equations, run by the same kernels as the estimator."""

from typing import Any

import numpy as np

from ._data.checks import as_batch
from ._data.columns import summarise
from ._data.design import as_design
from ._data.matrices import as_finite, as_matrix
from ._loss.equations import evaluate_small
from ._objective.arrays import loss_at
from ._runtime.threads import working
from ._serving import scorer
from ._sources.resident import Resident
from ._types import Array, MatrixLike


def softmax(scores: MatrixLike) -> Array:
    """Each row's probabilities, which no size of score can overflow.

    Parameters
    ----------
    scores : array of shape (n_rows, n_classes)
        Finite numbers.

    Returns
    -------
    ndarray of shape (n_rows, n_classes)
    """
    scores = as_finite(scores, "scores")
    if scores.ndim != 2 or not scores.shape[1]:
        raise ValueError(f"scores must have shape (n_rows, n_classes), not {scores.shape}.")
    no_features = np.empty((len(scores), 0), scores.dtype)
    n_classes = scores.shape[1]
    coef, intercept = np.empty((n_classes, 0), scores.dtype), np.zeros(n_classes)
    return scorer.score(scorer.PROBA, coef, intercept, n_classes, no_features, scores)


def log_likelihood(W: MatrixLike, X: MatrixLike, y: Any, sample_weight: Any = None) -> float:
    """The sum over rows of `sample_weight * log softmax(W @ x)[y]`.

    Parameters
    ----------
    W : array of shape (n_classes, n_features)
        The coefficients. For intercepts, give X a column of ones.
    X : array or sparse array of shape (n_rows, n_features)
        The rows.
    y : array of shape (n_rows,) or (n_rows, n_classes)
        Each row's class as its position, or its counts of the classes.
    sample_weight : array of shape (n_rows,), optional
        How many times each row counts.

    Returns
    -------
    float
    """
    return _evaluate(W, X, y, sample_weight, with_gradient=False)[0]


def gradient(W: MatrixLike, X: MatrixLike, y: Any, sample_weight: Any = None) -> Array:
    """The gradient of `log_likelihood` in W, which points uphill.

    Parameters
    ----------
    W : array of shape (n_classes, n_features)
        The coefficients. For intercepts, give X a column of ones.
    X : array or sparse array of shape (n_rows, n_features)
        The rows.
    y : array of shape (n_rows,) or (n_rows, n_classes)
        Each row's class as its position, or its counts of the classes.
    sample_weight : array of shape (n_rows,), optional
        How many times each row counts.

    Returns
    -------
    ndarray of shape (n_classes, n_features)

    Examples
    --------
    >>> import cmlr
    >>> cmlr.gradient([[0.0], [0.0]], [[2.0]], [1]).tolist()
    [[-1.0], [1.0]]
    """
    return _evaluate(W, X, y, sample_weight, with_gradient=True)[1]


def _evaluate(W: Any, X: Any, y: Any, sample_weight: Any, with_gradient: bool) -> tuple[float, Any]:
    if found := evaluate_small(W, X, y, sample_weight, with_gradient):
        return found
    W, design = as_finite(W, "W"), as_design(as_matrix(X))
    if W.ndim != 2 or W.shape[1] != design.n_columns or not len(W):
        raise ValueError(f"W has shape {W.shape}, not (n_classes, {design.n_columns}).")
    batch, _ = as_batch(design, y, sample_weight, classes=np.arange(len(W)))
    dtype = W.dtype if design.storage.is_float32 else np.float64
    theta = np.vstack([W.T, np.zeros(len(W))], dtype=dtype)
    with working(None) as pool:
        loss, gradient = loss_at(Resident(batch, len(W), pool), theta, with_gradient)
        if not (np.isfinite(loss) and (gradient is None or np.isfinite(gradient).all())):
            if np.isnan(n_non_zero := summarise(design, pool)[2]).any():
                raise ValueError(
                    f"X contains NaN or infinity, in column {np.isnan(n_non_zero).argmax()}."
                )
            raise ValueError("The result overflows: W, X or sample_weight is too large.")
    return -loss, np.negative(gradient[:-1].T, order="C") if with_gradient else None
