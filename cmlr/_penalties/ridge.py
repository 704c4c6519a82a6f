"""The smooth penalty in the solver's units: sum_j ridge_j |theta_j|^2 / 2, over theta's rows."""

import numpy as np

from .._native import algebra
from .._types import Array


class Ridge:
    is_kinked = is_all_lasso = False
    bounds: Array | None = None

    def __init__(self, ridge: Array, is_free: Array) -> None:
        self.ridge = ridge  # (order,), zero for the intercept
        self.is_free = is_free  # (n_columns,), the features that nothing holds back

    def restricted(self, columns: Array, rows: Array) -> "Ridge":
        """For some columns, which make up these rows of theta with the intercept's."""
        return Ridge(self.ridge[rows], self.is_free[columns])

    def add_to(self, rows: slice, theta: Array, loss_gradient: Array, out: Array) -> float:
        """Return the penalty on some rows, and write the gradient of the loss and the ridge."""
        return algebra.add_ridge(theta[rows], self.ridge[rows], loss_gradient[rows], out[rows])

    def removed_from(self, theta: Array, value: float, gradient: Array) -> tuple[float, Array]:
        """The loss and its gradient, from those of the objective."""
        of_loss = np.empty_like(gradient)
        return value - self.add_to(slice(None), -theta, gradient, of_loss), of_loss

    def admit(self, theta: Array, is_symmetric: bool) -> Array:
        """A point that the solver can start from, near any given one."""
        return theta - theta.mean(axis=1, keepdims=True) if is_symmetric else theta

    def clip(self, theta: Array) -> Array:
        return theta

    def open_directions(self, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """How far down and up each coefficient can go at no cost: without end, or not at all."""
        high = np.full(shape, np.inf)
        high[: len(self.is_free)][~self.is_free] = 0
        return -high, high

    def least_gradient(self, theta: Array, gradient: Array) -> Array:
        """The shortest subgradient of the objective, which is zero at the optimum."""
        return gradient

    def most_gain(self, gradient: Array, value: float) -> float:
        """The most that the penalised rows could gain, were the loss to stay as steep as it is."""
        held = self.ridge > 0
        with np.errstate(over="ignore"):
            return float((gradient[held] ** 2 / self.ridge[held, None]).sum() / 2)
