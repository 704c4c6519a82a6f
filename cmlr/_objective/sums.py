"""Everything that a fit asks of its rows. Any split of the rows gives totals that merge."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from .._data.batch import Batch
from .._data.checks import column_summary
from .._data.design import Design
from .._native import algebra, hessian, likelihood
from .._native.sweep import Weights
from .._types import Array

Totals = TypeVar("Totals", bound=tuple[Any, ...])


class Sum(ABC, Generic[Totals]):
    is_float32 = False

    @abstractmethod
    def over(self, batch: Batch) -> Totals:
        """The totals of a batch that has rows."""

    @staticmethod
    @abstractmethod
    def merge(totals: Totals, more: Totals) -> Totals:
        """The totals of both, in the memory of the first."""

    @abstractmethod
    def cost(self, batch: Batch) -> tuple[float, float]:
        """Rough nanoseconds to sum the batch, and the count of numbers in its totals."""


def pass_cost(n_rows: int, row_length: float, is_sparse: bool, n_classes: int) -> float:
    """Rough nanoseconds of one float32 loss and gradient, on one core."""
    lanes = 8 * -(-n_classes // 8)
    return n_rows * (8 + lanes * (0.5 + row_length * (0.1 if is_sparse else 0.02)))


class Summary(NamedTuple):
    columns: Array  # (3, n_columns): least, greatest, count of non-zeros
    typical: Array  # (n_columns,), a value from the middle of each column
    class_totals: Array
    n_rows: int
    n_stored: float
    any_sparse: bool
    all_float32: bool


@dataclass
class Summarise(Sum[Summary]):
    """What the solver's units rest on. It refuses NaN and infinity, also in weightless rows."""

    n_classes: int

    def over(self, batch: Batch) -> Summary:
        if not batch.weight.all():
            column_summary(batch.design.take(np.flatnonzero(batch.weight == 0)))
            batch = batch.without_weightless_rows()
        design = batch.design
        columns = column_summary(design)
        return Summary(
            columns,
            _medians(design, columns[2] == batch.n_rows),
            batch.class_totals(self.n_classes),
            batch.n_rows,
            batch.n_rows * design.row_length,
            design.storage.is_sparse,
            design.storage.is_float32,
        )

    @staticmethod
    def merge(totals: Summary, more: Summary) -> Summary:
        for row, fold in enumerate((np.minimum, np.maximum, np.add)):
            fold(totals.columns[row], more.columns[row], out=totals.columns[row])
        return Summary(
            totals.columns,
            totals.typical if totals.n_rows else more.typical,
            totals.class_totals + more.class_totals,
            totals.n_rows + more.n_rows,
            totals.n_stored + more.n_stored,
            totals.any_sparse or more.any_sparse,
            totals.all_float32 and more.all_float32,
        )

    def cost(self, batch: Batch) -> tuple[float, float]:
        return batch.n_rows * batch.design.row_length / 2, 30 * batch.design.n_columns


def _medians(design: Design, is_full: Array) -> Array:
    """Medians of a few rows: unlike a mean, no outlier moves them. Of sparse columns, only
    those with no zero have one."""
    medians = np.zeros(design.n_columns)
    few = design.take(np.arange(0, len(design.rows), len(design.rows) // 15 | 1))
    if not len(few.rows):
        return medians
    if not design.storage.is_sparse:
        return np.sort(few.to_array(), axis=0)[len(few.rows) // 2]
    stored, indices = few.sparse_copy(np.float64).storage.parts[:2]
    values = stored[is_full[indices]].reshape(len(few.rows), is_full.sum())
    medians[is_full] = np.sort(values, axis=0)[len(values) // 2]
    return medians


class AtPoint(Sum[Totals]):
    """A sum that depends on coefficients theta, in their precision."""

    def __init__(self, theta: Array, n_columns: int, n_classes: int, blend: float = 0) -> None:
        self.weights = Weights(theta, n_columns, n_classes)
        self.is_float32 = self.weights.is_float32
        self.order, self.n_vectors = theta.shape
        self.blend = blend  # for curvatures: see hessian.pyx

    @staticmethod
    def merge(totals: Totals, more: Totals) -> Totals:
        for total, part in zip(totals, more, strict=True):
            if total.flags.c_contiguous:
                total += part
            else:
                algebra.accumulate(total, part)
        return totals

    def unpadded(self, packed: Array) -> Array:
        return packed[: self.order, : self.weights.n_classes]

    def cost(self, batch: Batch) -> tuple[float, float]:
        design, n_classes = batch.design, self.weights.n_classes
        work = pass_cost(batch.n_rows, design.row_length, design.storage.is_sparse, n_classes)
        return work * (1 if self.is_float32 else 2), self.order * n_classes


class Loss(AtPoint[tuple[Array]]):
    def over(self, batch: Batch) -> tuple[Array]:
        return (np.array(likelihood.loss_and_gradient(batch, self.weights, None)),)


class LossAndGradient(AtPoint[tuple[Array, Array]]):
    """The gradient has a column per class."""

    def over(self, batch: Batch) -> tuple[Array, Array]:
        gradient = self.weights.zeros()
        loss = likelihood.loss_and_gradient(batch, self.weights, gradient)
        return np.array(loss), self.unpadded(gradient)


class Moments(AtPoint[tuple[Array, Array]]):
    """Per feature and class, the sums of v x and of v x^2, the Hessian's diagonal."""

    def over(self, batch: Batch) -> tuple[Array, Array]:
        first, second = self.weights.zeros(), self.weights.zeros()
        hessian.add_moments(batch, self.weights, self.blend, first, second)
        return self.unpadded(first), self.unpadded(second)


class Sampling(NamedTuple):
    """Which terms of the Hessian to keep: see `add_grams`."""

    importance: Array | None  # in the shape of theta, or none if every term is kept
    rate: float
    phase: float
    cost_per_row: float


class Grams(AtPoint[tuple[Array]]):
    """Gram matrices in upper triangles: one for each pair of classes, or for each vector."""

    def __init__(
        self,
        theta: Array,
        n_columns: int,
        n_classes: int,
        blend: float,
        by_pair: bool,
        sampling: Sampling,
    ) -> None:
        super().__init__(theta, n_columns, n_classes, blend)
        self.by_pair, self.sampling = by_pair, sampling
        given = sampling.importance
        self.importance = None if given is None else Weights(given, n_columns, n_classes)
        self.n_slots = n_classes * (n_classes - 1) // 2 if by_pair else self.n_vectors

    def over(self, batch: Batch) -> tuple[Array]:
        _, rate, phase, _ = self.sampling
        dtype = np.float32 if self.is_float32 else np.float64
        grams = np.zeros((self.n_slots, self.order, self.order), dtype)
        hessian.add_grams(
            batch, self.weights, self.blend, self.importance, rate, phase, self.by_pair, grams
        )
        return (grams,)

    def cost(self, batch: Batch) -> tuple[float, float]:
        work = super().cost(batch)[0] + batch.n_rows * self.sampling.cost_per_row
        return work, self.n_slots * self.order**2


class MarginRange(AtPoint[tuple[float, float]]):
    """The most that a float64 move of theta harms any row's margins, and the most that it helps."""

    def __init__(self, theta: Array, move: Array, n_columns: int, n_classes: int) -> None:
        super().__init__(theta, n_columns, n_classes)
        self.move = Weights(move, n_columns, n_classes)

    def over(self, batch: Batch) -> tuple[float, float]:
        return likelihood.margin_range(batch, self.weights, self.move)

    @staticmethod
    def merge(totals: tuple[float, float], more: tuple[float, float]) -> tuple[float, float]:
        return min(totals[0], more[0]), max(totals[1], more[1])
