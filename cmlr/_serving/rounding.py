"""Coefficients as int8, with a scale for each feature.

A scale for each class would not do: the coefficients of raw columns differ as their units do, so
most would round to zero. Raw columns have two more hazards. One that lies far from zero multiplies
a rounding error by its mean, which the intercepts must take back. And nearly collinear ones have
large coefficients that cancel, which must not be rounded at all.
"""

from typing import Any

import numpy as np

from .._types import ABSENT, Array, Imputation

FLOAT32 = np.finfo(np.float32)
LARGEST_CODE = 127
SPARE_BITS = 0x7F  # a scale ends in these zeros, so that its product with a code is exact
# A feature is not rounded if one standard deviation of it moves a score by more than this. Rounding
# any other moves a score by under 0.008 for each standard deviation.
LARGEST_EFFECT = 2
# An intercept of this size that cancels a feature's mean would be off by up to a quarter.
MOST_CANCELLED = 64


def rounded_parts(
    coef: Array, intercept: Array, imputation: Imputation | None, moments: Array | None,
    reads_numbers: bool,
) -> dict[str, Any]:  # fmt: skip
    """The parts of a `Model` that change. `reads_numbers` is whether it names a numeric column."""
    largest = np.maximum(coef.max(axis=0), -coef.min(axis=0))
    if not largest.max() < FLOAT32.max / 2:
        raise ValueError("The coefficients are too large for int8, whose scales are float32.")
    kept = np.zeros(0, np.intp)
    if moments is not None and len(coef) > 2:  # with two classes, the scale is the coefficient
        kept = np.flatnonzero(largest * moments[1] > LARGEST_EFFECT)
    largest[kept] = 0
    scale = _scale_for(largest.astype(np.float32))
    codes, unrounded = codes_of(coef, scale), coef[:, kept].astype("<f4")
    if moments is None:
        _check_needs_no_means(codes, intercept, reads_numbers)
    else:
        rounded = codes * scale
        rounded[:, kept] = unrounded
        lost = coef - rounded
        intercept = intercept + lost @ moments[0]
        if imputation:  # a fill may lie far from the mean, as a pipeline's zero does
            at = imputation["features"]
            shift = lost[:, at] * np.nan_to_num(imputation["fill"] - moments[0])[at]
            imputation = imputation | {"coef": imputation["coef"] + shift}
    section = unrounded.T.tobytes() + kept.astype("<u4").tobytes()
    parts = {"coef": codes, "scale": scale, "intercept": intercept, "imputation": imputation}
    return parts | {"unrounded": section or None}


def codes_of(coef: Array, scale: Array) -> Array:
    return np.rint(coef / np.where(scale, scale, np.inf)).astype(np.int8)


def moments_of(features: Any, weight: Array | None = None) -> Array:
    """The means and standard deviations of a CSR array's columns, without its NaN."""
    (n_rows, d), is_present = features.shape, ~np.isnan(features.data)
    if not n_rows or np.isinf(features.data).any():
        raise ValueError("X must have at least one row, and no infinite value.")
    weight = np.ones(n_rows) if weight is None else weight / weight.mean()
    weights = weight.repeat(np.diff(features.indptr))
    of_missing = np.bincount(features.indices[~is_present], weights[~is_present], d)
    values, columns, weights = (a[is_present] for a in (features.data, features.indices, weights))
    count = np.where(of_missing < n_rows, n_rows - of_missing, 1)
    mean = np.bincount(columns, weights * values, d) / count
    of_zeros = count - np.bincount(columns, weights, d)
    of_zeros[np.bincount(features.indices, minlength=d) == n_rows] = 0  # and not a rounding error
    squares = np.bincount(columns, weights * (values - mean[columns]) ** 2, d)
    return np.array([mean, np.sqrt((squares + of_zeros.clip(0) * mean**2) / count)])


def _scale_for(largest: Array) -> Array:
    scale = np.where(largest < FLOAT32.smallest_normal, 0, largest) / np.float32(LARGEST_CODE)
    return ((scale.view(np.int32) + SPARE_BITS) & ~SPARE_BITS).view(np.float32)


def _check_needs_no_means(codes: Array, intercept: Array, reads_numbers: bool) -> None:
    """Nothing is lost where each feature has one size of coefficient, as with two classes."""
    is_present = intercept > ABSENT[np.float32] / 2
    spread = intercept.max() - intercept.min(where=is_present, initial=intercept.max())
    if (reads_numbers or spread > 2 * MOST_CANCELLED) and (codes % LARGEST_CODE).any():
        sign = "A table's" if reads_numbers else f"The intercepts differ by {spread:.3g}, so the"
        raise ValueError(
            f"{sign} columns may lie far from zero. Rounding their coefficients would then shift "
            "the scores, and this model has no `moments` to correct that by. Pass some typical "
            "rows: astype('int8', X)."
        )
