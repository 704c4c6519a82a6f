"""The penalty in the solver's units: sum_j ridge_j |theta_j|^2 / 2, over the rows of theta."""

from typing import NamedTuple

import numpy as np

from .._native import algebra
from .._types import Array


class Penalty(NamedTuple):
    ridge: Array  # (order,), zero for the intercept
    is_free: Array  # (n_columns,), the features that nothing holds back

    def add_to(self, theta: Array, loss_gradient: Array) -> tuple[float, Array]:
        """The penalty's value, and the gradient of the loss and the ridge together."""
        gradient = np.empty_like(theta)
        return algebra.add_ridge(theta, self.ridge, loss_gradient, gradient), gradient
