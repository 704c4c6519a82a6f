"""What the solvers minimise: the mean loss plus the penalty, in the solver's units."""

from typing import NamedTuple, cast

import numpy as np

from .._penalties.ridge import Ridge
from .._types import Array
from . import sums
from .memory import Memory
from .reducer import InMemory, Reducer
from .workers import Workers


class Shape(NamedTuple):
    n_rows: int
    n_columns: int
    row_length: float
    is_sparse: bool
    n_classes: int
    n_vectors: int  # n_classes, or one fewer when class 0 is the reference
    fit_intercept: bool

    @property
    def order(self) -> int:
        """The rows of theta."""
        return self.n_columns + self.fit_intercept

    @property
    def is_symmetric(self) -> bool:
        """Whether every class has a vector, so that a shift shared by all changes no loss."""
        return self.n_vectors == self.n_classes


class Point(NamedTuple):
    theta: Array
    value: float
    gradient: Array


class Objective(NamedTuple):
    """Each sum runs in the precision of the theta that it is given."""

    reducer: Reducer
    shape: Shape
    penalty: Ridge
    workers: Workers
    memory: Memory | None = None  # of rows that the reducer no longer has

    def at(self, theta: Array) -> Point:
        loss, by_class = self.reducer.reduce(sums.LossAndGradient(theta, *self._sizes))
        by_vector, gradient = by_class[:, -self.shape.n_vectors :], np.empty_like(theta)
        penalty = self.workers.total(
            lambda rows: self.penalty.add_to(rows, theta, by_vector, gradient), *theta.shape
        )
        if self.memory:
            remembered, slope = self.memory.at(theta)
            loss, gradient = loss + remembered, (gradient + slope).astype(theta.dtype, copy=False)
        return Point(theta, float(loss) + penalty, gradient)

    @property
    def may_restrict(self) -> bool:
        """Whether a copy of some columns is in order."""
        is_resident = (
            isinstance(self.reducer, InMemory) and not self.reducer.batch.design.is_memory_mapped
        )
        return is_resident and not self.memory

    def restricted(self, columns: Array) -> tuple["Objective", Array]:
        """The objective with the other columns at zero, and the rows of theta that it has."""
        shape = self.shape
        rows = np.append(columns, np.arange(shape.n_columns, shape.order))
        reducer, row_length = cast(InMemory, self.reducer).restricted(columns)
        shape = shape._replace(n_columns=len(columns), row_length=row_length)
        return Objective(reducer, shape, self.penalty.restricted(columns, rows), self.workers), rows

    def moments(self, theta: Array, blend: float = 0) -> tuple[Array, Array]:
        """The sums of v x and of v x^2, in the shape of theta."""
        first, second = self.reducer.reduce(sums.Moments(theta, *self._sizes, blend))
        first, second = first[:, -self.shape.n_vectors :], second[:, -self.shape.n_vectors :]
        if self.memory:
            more_first, more_second = self.memory.spread.moments(self.shape.order)
            first += more_first
            second += more_second
        return first, second

    def grams(self, theta: Array, blend: float, by_pair: bool, sampling: sums.Sampling) -> Array:
        return self.reducer.reduce(sums.Grams(theta, *self._sizes, blend, by_pair, sampling))[0]

    def margin_range(self, theta: Array, move: Array) -> tuple[float, float]:
        theta, move = theta.astype(np.float64), move.astype(np.float64)
        return self.reducer.reduce(sums.MarginRange(theta, move, *self._sizes))

    @property
    def _sizes(self) -> tuple[int, int]:
        return self.shape.n_columns, self.shape.n_classes
