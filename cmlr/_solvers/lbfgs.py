"""L-BFGS around any curvature, with the two loops written as products with the whole history."""

import numpy as np
from scipy.linalg.lapack import dtrtrs

from .._types import Array
from .curvature import Curvature


class Memory:
    """The latest steps s and the changes y in the gradient that they caused."""

    def __init__(self, capacity: int, size: int, dtype: np.dtype) -> None:
        self.steps = np.empty((capacity, size), dtype)
        self.changes = np.empty((capacity, size), dtype)
        self.products = np.zeros((capacity, capacity))  # s_i . y_j, where s_i is no younger
        self.slots: list[int] = []  # oldest first

    def clear(self) -> None:
        self.slots.clear()

    def add(self, step: Array, new_gradient: Array, old_gradient: Array) -> None:
        capacity = len(self.steps)
        if not capacity:
            return
        slot = self.slots.pop(0) if len(self.slots) == capacity else len(self.slots)
        self.slots.append(slot)
        self.steps[slot] = step.ravel()
        np.subtract(new_gradient.ravel(), old_gradient.ravel(), out=self.changes[slot])
        used = len(self.slots)
        self.products[:used, slot] = self.steps[:used] @ self.changes[slot]
        if not self.products[slot, slot] > 0:  # only rounding can do this to a convex objective
            self.clear()

    def solve(self, gradient: Array, curvature: Curvature) -> Array:
        """The estimated inverse Hessian times the gradient."""
        if not self.slots:
            return curvature.solve(gradient)
        slots, used, dtype = np.array(self.slots), len(self.slots), gradient.dtype
        steps, changes = self.steps[:used], self.changes[:used]
        products = self.products[slots[:, None], slots]
        factors = np.empty(used, dtype)

        last = changes[slots[-1]].reshape(gradient.shape)
        stretch = products[-1, -1] / float(np.vdot(last, curvature.solve(last)))
        alpha = dtrtrs(products, (steps @ gradient.ravel())[slots])[0]
        factors[slots] = alpha
        result = curvature.solve(gradient - (factors @ changes).reshape(gradient.shape))
        result *= dtype.type(stretch)
        excess = products.diagonal() * alpha - (changes @ result.ravel())[slots]
        factors[slots] = dtrtrs(products, excess, trans=1)[0]
        result += (factors @ steps).reshape(gradient.shape)
        return result
