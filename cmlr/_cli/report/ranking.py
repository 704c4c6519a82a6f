"""The area under the ROC curve, from a stream, in bounded memory."""

import numpy as np

from ..._types import Array


class Ranking:
    """The weight of one class's rows and of the others, at each value of its probability.

    It is exact up to `most_values` different values. Past that it rounds them, and a tie counts a
    half, which changes the area by about 1 / most_values at most.
    """

    def __init__(self, most_values: int) -> None:
        self._most_values, self._bits_dropped = most_values, 0
        self._keys, self._weights = np.empty(0, np.int64), np.empty((2, 0))

    def add(self, log_proba: Array, is_own: Array, weights: Array) -> None:
        # The bits of positive floats rise with their values, so a shift rounds them in order.
        keys = np.abs(log_proba, dtype=np.float64).view(np.int64) >> self._bits_dropped
        keys = np.append(self._keys, keys)
        order = keys.argsort()
        both = np.hstack([self._weights, [weights * is_own, weights * ~is_own]])
        self._merge(keys[order], both.take(order, axis=1))
        while len(self._keys) > self._most_values:
            self._bits_dropped += 1
            self._merge(self._keys >> 1, self._weights)

    def area(self) -> float | None:
        """None unless there are rows of both kinds."""
        own, others = self._weights
        if not (own.any() and others.any()):
            return None
        return float((own.cumsum() - own / 2) / own.sum() @ others / others.sum())

    def _merge(self, keys: Array, weights: Array) -> None:
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        self._keys, self._weights = keys[firsts], np.add.reduceat(weights, firsts, axis=1)
