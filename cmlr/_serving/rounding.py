"""Coefficients as int8, with a scale for each feature.

A scale for each class would not do: the coefficients of raw columns differ as their units do, so
most would round to zero.
"""

import numpy as np

from .._types import Array

FLOAT32 = np.finfo(np.float32)
LARGEST_CODE = 127
SPARE_BITS = 0x7F  # a scale ends in these zeros, so that its product with a code is exact
# Rounding moves a coefficient by up to 1/254 of its feature's largest. An intercept of this size
# that cancels a feature's mean is then off by up to a quarter.
MOST_CANCELLED = 64
NO_CLASS = -1e29  # a lower intercept marks a class that the fit had no rows of


def scale_for(coef: Array) -> Array:
    """For float32 coefficients. It is zero for a feature that has none."""
    largest = np.maximum(coef.max(axis=0), -coef.min(axis=0))
    if not largest.max() < FLOAT32.max / 2:
        raise ValueError("The coefficients are too large for int8, whose scales are float32.")
    scale = np.where(largest < FLOAT32.smallest_normal, 0, largest) / np.float32(LARGEST_CODE)
    return ((scale.view(np.int32) + SPARE_BITS) & ~SPARE_BITS).view(np.float32)


def codes_of(coef: Array, scale: Array) -> Array:
    return np.rint(coef / np.where(scale, scale, 1)).astype(np.int8)


def check_needs_no_means(codes: Array, intercept: Array) -> None:
    """Nothing is lost where each feature has one size of coefficient, as with two classes."""
    spread = intercept.max() - intercept.min(where=intercept > NO_CLASS, initial=intercept.max())
    if spread > 2 * MOST_CANCELLED and (codes % LARGEST_CODE).any():
        raise ValueError(
            f"The intercepts differ by {spread:.3g}, so some columns lie far from zero. Rounding "
            "their coefficients would shift the scores, and this model has no `moments` to correct "
            "that by. Pass some typical rows: astype('int8', X)."
        )
