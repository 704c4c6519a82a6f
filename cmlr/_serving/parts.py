"""A model's numbers, checked against each other."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._data.matrices import as_finite, as_numbers
from .._data.records import is_number
from .._data.values import as_level, plain
from .._types import Array, Imputation

MAX_COEFFICIENTS, MAX_MISSING_VALUES = 2**30, 64  # the limits of libcmlr
IMPUTATION_KEYS = {"fill", "features", "coef", "shares"}


def checked_weights(coef: Any, intercept: Any, scale: Array | None = None) -> tuple[Array, Array]:
    """With a scale for each feature, coef is int8."""
    if math.prod(getattr(coef, "shape", ())) > MAX_COEFFICIENTS:
        raise ValueError(f"coef has shape {coef.shape}; the limit is {MAX_COEFFICIENTS:,} numbers.")
    coef = as_finite(coef, "coef") if scale is None else coef
    dtype = coef.dtype if scale is None else scale.dtype
    if coef.ndim != 2 or not coef.size:
        raise ValueError(f"coef must have shape (n_classes, n_features), not {coef.shape}.")
    with np.errstate(over="ignore"):
        intercept = as_finite(0 if intercept is None else intercept, "intercept")
        intercept = as_finite(intercept.astype(dtype), "intercept")
    intercept = intercept if intercept.ndim else intercept.repeat(len(coef))
    if intercept.shape != (len(coef),):
        raise ValueError(f"intercept has shape {intercept.shape}, but coef has {len(coef)} rows.")
    if len(coef) == 1:
        coef, intercept = np.insert(coef, 0, 0, axis=0), np.insert(intercept, 0, 0)
    return np.require(coef, requirements=("C", "A")), intercept


def checked_imputation(imputation: Any, shape: tuple[int, int]) -> Imputation | None:
    """A copy. As with coef, one row for two classes becomes two."""
    if imputation is None:
        return None
    if not hasattr(imputation, "keys") or {*imputation, "shares"} != IMPUTATION_KEYS:
        raise ValueError(
            "imputation must be a dict of 'fill', 'features', 'coef' and maybe 'shares'."
        )
    fill = as_numbers(imputation["fill"], "The imputation's fill").astype(np.float64)
    coef = as_finite(imputation["coef"], "The imputation's coef").astype(np.float64)
    features = as_finite(imputation["features"], "The imputation's features")
    if coef.shape[:1] == (1,) and shape[0] == 2:
        coef = np.insert(coef, 0, 0, axis=0)
    if fill.shape != shape[1:] or np.isinf(fill).any():
        raise ValueError(f"The imputation's fill must be {shape[1]} numbers, none infinite.")
    if features.ndim != 1 or coef.shape != (shape[0], len(features)):
        raise ValueError("The imputation's coef must have shape (n_classes, len(features)).")
    if (np.diff([-1, *features, shape[1]]) < 1).any() or (features % 1).any():
        raise ValueError(
            f"The imputation's features must be positions of features, from 0 to {shape[1] - 1}, "
            "in rising order and without repeats."
        )
    checked = {"fill": fill, "features": features.astype(np.intp), "coef": coef}
    if "shares" in imputation:
        checked["shares"] = shares = as_finite(imputation["shares"], "shares").astype(np.float64)
        if shares.shape != features.shape or (shares < 0).any():
            raise ValueError("The imputation's shares must be one share for each of its features.")
    return checked


def checked_moments(moments: Any, n_features: int) -> Array | None:
    """A copy."""
    if moments is None:
        return None
    moments = as_finite(moments, "moments").astype(np.float64)
    if moments.shape != (2, n_features) or (moments[1] < 0).any():
        raise ValueError(
            f"moments must have shape (2, {n_features}): a row of the features' means, and a row "
            "of their standard deviations, none negative."
        )
    return moments


def checked_missing_values(values: Any) -> tuple[str, ...]:
    """As texts."""
    values = (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )
    if not all(isinstance(v, str) or (is_number(v) and math.isfinite(v)) for v in values):
        raise ValueError(f"missing_values must be finite numbers or texts; got {values!r}.")
    if len(values) > MAX_MISSING_VALUES:
        raise ValueError(
            f"missing_values has {len(values):,} entries; the limit is {MAX_MISSING_VALUES}."
        )
    return tuple(sorted({plain(as_level(value)) for value in values} - {""}))
