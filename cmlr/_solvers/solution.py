"""What `minimise` returns."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from .._types import Array


class Stop(StrEnum):
    CONVERGED = "converged"
    MAX_ITER = "max_iter"
    STALLED = "stalled"
    DIVERGED = "diverged"
    SEPARATION = "separation"
    ROUNDING = "rounding"


class Solution(NamedTuple):
    theta: Array
    value: float
    gap: float  # a bound on value / optimum - 1; NaN if no proof was asked for
    stop: Stop
    columns: Array | None = None  # those that theta has rows for, if the others are all zero
    loss: float = 0  # along a path, the value without the penalty
    gradient: Array | None = None  # of the loss and the ridge, at theta or within its gap

    def widened(self, n_columns: int) -> Array:
        if self.columns is None:
            return self.theta
        theta = np.zeros((n_columns + 1, self.theta.shape[1]))
        theta[self.columns], theta[-1] = self.theta[:-1], self.theta[-1]
        return theta
