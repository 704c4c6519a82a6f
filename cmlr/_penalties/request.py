"""The penalty as the user asks for it, checked against the shape of the coefficients."""

from typing import Any, NamedTuple

import numpy as np

from .._data.matrices import as_numbers
from .._data.schema import Schema
from .._data.units import Units
from .._runtime.pool import ThreadPool
from .._types import Array
from .group_lasso import GroupLasso
from .lasso import Lasso
from .penalty import Penalty
from .ridge import Ridge


class Request(NamedTuple):
    l1_ratio: float
    grouped: bool
    factor: Array  # (n_columns,)
    bounds: tuple[Array, Array] | None  # each (n_vectors, n_columns)
    spread: Array  # (n_columns,): the penalty is on coef * spread
    groups: Array | None = None  # if whole columns are grouped, each one's group, side by side
    sizes: Any = 1  # the count of features in each column's group

    @classmethod
    def of(
        cls, l1_ratio: float, grouped: bool | str, factor: Any, bounds: Any, shape: tuple[int, int]
    ) -> "Request":
        factor, bounds = _factors(factor, shape[1]), _bounds(bounds, shape)
        return cls(float(l1_ratio), bool(grouped), factor, bounds, np.ones(shape[1]))

    def with_indicators(self, features: Array) -> "Request":
        """Each has its feature's factor, and no bounds."""
        bounds, more = self.bounds, ((0, 0), (0, len(features)))
        if bounds:
            bounds = (
                np.pad(bounds[0], more, constant_values=-np.inf),
                np.pad(bounds[1], more, constant_values=np.inf),
            )
        factor = np.append(self.factor, self.factor[features])
        spread = np.append(self.spread, np.ones(len(features)))
        return self._replace(factor=factor, bounds=bounds, spread=spread)

    def take(self, columns: Array) -> "Request":
        bounds = self.bounds and (self.bounds[0][:, columns], self.bounds[1][:, columns])
        taken = self._replace(
            factor=self.factor[columns], bounds=bounds, spread=self.spread[columns]
        )
        if self.groups is None:
            return taken
        return taken._replace(groups=self.groups[columns], sizes=self.sizes[columns])

    def in_groups(self, groups: Array) -> "Request":
        firsts = np.unique(groups, return_index=True)[1]
        if (self.factor != self.factor[firsts][groups]).any():
            raise ValueError(
                "With grouped='columns', penalty_factor must be the same for all the features of "
                "a column or a term."
            )
        return self._replace(groups=groups, sizes=np.bincount(groups)[groups])

    @property
    def group_starts(self) -> Array:
        """The first column of each group."""
        if self.groups is None:
            return np.arange(len(self.factor))
        return np.flatnonzero(np.diff(self.groups, prepend=-1))

    def without_infinities(self, n_vectors: int) -> "Request":
        """An infinite factor leaves its column out, as bounds of zero do."""
        if not (is_out := self.factor == np.inf).any():
            return self
        shape = n_vectors, len(is_out)
        low, high = (
            np.broadcast_to(np.where(is_out, 0.0, bound), shape)
            for bound in self.bounds or (-np.inf, np.inf)
        )
        return self._replace(factor=np.where(is_out, 1, self.factor), bounds=(low, high))

    def least_spread(self, strength: float) -> Array:
        """The spread of a column at which its penalty weighs about as much as its loss."""
        weight = strength * self.factor
        return self.spread * np.maximum(
            np.sqrt(weight * (1 - self.l1_ratio)), weight * self.l1_ratio
        )

    def weights(self, strength: float, units: Units) -> tuple[Array, Array]:
        """Of the ridge and of the lasso, for each row of theta."""
        weight, scale = strength * self.factor, units.scale * self.spread
        ridge, lasso = np.zeros((2, len(weight) + 1))
        ridge[:-1] = (np.sqrt(weight * (1 - self.l1_ratio)) * scale) ** 2
        lasso[:-1] = weight * self.l1_ratio * scale * np.sqrt(self.sizes)
        return ridge, lasso

    def in_units(self, strength: float, units: Units, pool: ThreadPool) -> Penalty:
        """The simplest kind of penalty that serves this strength and any lesser one."""
        ridge, lasso = self.weights(strength, units)
        n_vectors, has_norm = units.n_solver_vectors, lasso.any()
        kind: type[Penalty] = Lasso if has_norm or self.bounds else Ridge
        if has_norm and self.groups is not None:
            starts = np.append(self.group_starts, len(self.factor))
            return GroupLasso(pool, n_vectors, ridge, lasso, self.bounds_in(units), starts)
        if has_norm and self.grouped and n_vectors > 1:
            kind = GroupLasso
        return kind(pool, n_vectors, ridge, lasso, self.bounds_in(units))

    def clip(self, coef: Array, columns: Array | None) -> Array:
        """Undo, in place, what rounding did to these columns' coefficients at their bounds."""
        if self.bounds is None:
            return coef
        bounds = [bound if columns is None else bound[:, columns] for bound in self.bounds]
        with np.errstate(over="ignore"):
            low, high = (bound.astype(coef.dtype) for bound in bounds)
        low = np.where(low < bounds[0], np.nextafter(low, np.inf), low)
        high = np.where(high > bounds[1], np.nextafter(high, -np.inf), high)
        return coef.clip(low, high, out=coef)

    def bounds_in(self, units: Units) -> tuple[Array, Array] | None:
        if self.bounds is None:
            return None
        kept, n_columns = units.has_vector, len(units.scale)
        bounds = np.empty((2, n_columns + 1, kept.sum()))
        bounds[0], bounds[1] = -np.inf, np.inf
        with np.errstate(over="ignore"):
            bounds[:, :n_columns] = [(bound[kept] / units.scale).T for bound in self.bounds]
        return bounds[0], bounds[1]


def by_name(values: Any, option: str, schema: Schema | None, classes: Array) -> Any:
    """A pandas Series or frame whose labels are text, in the order of the features."""
    if not (schema and hasattr(values, "loc")):
        return values
    if values.ndim == 2 and set(values.index) == set(classes.tolist()):
        values = values.loc[classes]
    labels = list(values.axes[-1])
    if not any(isinstance(label, str) for label in labels):
        return values
    position = {label: at for at, label in enumerate(labels)}
    pairs = zip(schema.feature_names(), schema.feature_columns(), strict=True)
    wanted = [feature if feature in position else column for feature, column in pairs]
    if (strays := set(wanted) ^ set(labels)) or len(position) < len(labels):
        raise ValueError(
            f"{option} must name each feature or its column once, and nothing else. Its labels "
            f"differ from that in {sorted(strays, key=str) or 'a repeated name'}."
        )
    return np.asarray(values)[..., [position[label] for label in wanted]]


def _factors(penalty_factor: Any, n_columns: int) -> Array:
    if penalty_factor is None:
        return np.ones(n_columns)
    factor = as_numbers(penalty_factor, "penalty_factor").astype(np.float64)
    if factor.shape != (n_columns,):
        raise ValueError(
            f"penalty_factor has shape {factor.shape}, but there are {n_columns} features. It "
            "needs an entry for each feature, and a categorical column has a feature for each "
            "level."
        )
    if not ((factor >= 0) & ((factor <= 1e30) | (factor == np.inf))).all():
        raise ValueError("penalty_factor has NaN, a negative entry, or a finite one above 1e30.")
    return factor


def _bounds(bounds: Any, shape: tuple[int, int]) -> tuple[Array, Array] | None:
    if bounds is None:
        return None
    low, high = (
        as_numbers(default if bound is None else bound, "bounds").astype(np.float64)
        for bound, default in zip(bounds, (-np.inf, np.inf), strict=True)
    )
    for bound in low, high:
        if bound.shape not in ((), shape[1:], shape):
            raise ValueError(
                f"bounds must be numbers, or have shape {shape[1:]} or {shape}; got {bound.shape}."
            )
    if not ((low < np.inf).all() and (high > -np.inf).all()):
        raise ValueError("bounds contains NaN, a low bound of inf or a high bound of -inf.")
    if (low > high).any():
        raise ValueError("bounds has a low bound above its high bound.")
    if np.isinf(low).all() and np.isinf(high).all():
        return None
    return np.broadcast_to(low, shape), np.broadcast_to(high, shape)
