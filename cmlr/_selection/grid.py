"""The values of C for a path: the user's own, or a grid that the data suggests."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple, cast

import numpy as np

from .._data.matrices import as_finite, as_numbers
from .._fitting.dataset import Dataset
from .._fitting.problem import Problem
from .._fitting.settings import Settings
from .._objective.objective import Objective
from .._penalties.lasso import Lasso
from .._solvers.minimise import minimise
from .._solvers.monitor import Monitor
from .._types import Array

MAX_VALUES = 10_000
BARELY = 1e-3  # the share of the loss that the first ridge fit gains over intercepts alone
IRRESISTIBLE = 1e30  # a lasso that no gradient in the solver's units comes near
NULL_TOL = 1e-13  # the gradient is only as exact as the root of this


class Range(NamedTuple):
    """The values of C that the data suggests."""

    first: float  # where the first coefficient leaves zero, or a ridge gains BARELY
    last: float
    disparity: float  # how much later than the first the narrow columns come into play
    noise: float  # the share by which a held-out loss may rise by chance

    @classmethod
    def of(cls, dataset: Dataset, settings: Settings) -> "Range":
        first = _first_C(Problem(dataset, replace(settings, solver="auto"), math.inf))
        weight = dataset.statistics.class_totals.sum()
        disparity = 1 if settings.standardize else _disparity(dataset)
        if settings.l1_ratio:
            span = 1e4 if weight > dataset.n_columns else 1e3
        else:
            span, disparity = min(max(1e8, 1e5 * weight), 1e12), disparity**2
        noise = max(0.01, max(dataset.statistics.n_rows, weight) ** -0.5)
        return cls(first, first * (span * disparity), disparity, noise)


def grid_of(Cs: Any, dataset: Dataset, settings: Settings) -> Array:
    """Rising values of C."""
    if count := checked_count(Cs):
        return np.geomspace(*Range.of(dataset, settings)[:2], count)
    return np.sort(checked_values(Cs))


def checked_count(Cs: Any, name: str = "Cs") -> int | None:
    """None if Cs is not a count."""
    if not isinstance(Cs, Integral) or isinstance(Cs, bool):
        return None
    if not 1 <= int(Cs) <= MAX_VALUES:
        raise ValueError(f"As a count, {name} must be from 1 to {MAX_VALUES:,}; got {Cs}.")
    return int(Cs)


def checked_values(Cs: Any, name: str = "Cs") -> Array:
    values = as_numbers(Cs, name).astype(np.float64)
    if values.ndim != 1 or not 1 <= len(values) <= MAX_VALUES or not (values > 0).all():
        raise ValueError(
            f"{name} must be a count, or a list of up to {MAX_VALUES:,} numbers above zero."
        )
    return values


def checked_ratios(l1_ratios: Any) -> Array:
    ratios = np.atleast_1d(as_finite(l1_ratios, "l1_ratios")).astype(np.float64)
    if ratios.ndim != 1 or not len(ratios) or ratios.min() < 0 or ratios.max() > 1:
        raise ValueError(f"l1_ratios must be numbers from 0 to 1; got {l1_ratios!r}.")
    return ratios


def _first_C(problem: Problem) -> float:
    """From the gradient of the penalised coefficients when only the others are fitted."""
    settings, factor = problem.settings, problem.request.factor
    held, (loss, gradient) = np.flatnonzero(factor), _null_fit(problem)
    slope = gradient[held] / (problem.units.scale * problem.request.spread)[held, None]
    largest = np.abs(slope).max(initial=0)
    if not largest:
        return 1.0  # every C gives the same fit
    norms = np.linalg.norm(slope / largest, axis=1) * largest
    with np.errstate(over="ignore"):
        strength = (norms**2 / factor[held]).sum() / (2 * BARELY * loss)
        if settings.l1_ratio:
            sizes = norms if settings.grouped else np.abs(slope).max(axis=1)
            sizes = sizes / factor[held]
            if (groups := problem.request.groups) is not None:
                shares = (sizes / sizes.max()) ** 2 / problem.request.sizes[held]
                sizes = np.sqrt(np.bincount(groups[held], shares)) * sizes.max()
            # The margin keeps rounding from letting the first coefficient in.
            strength = sizes.max() / settings.l1_ratio * (1 + 1e-6)
    if not 1e-200 < strength < 1e200:
        raise ValueError(
            "X is too large or too small to suggest values of C. Rescale it, or give Cs."
        )
    return 1 / strength / problem.total_weight


def _null_fit(problem: Problem) -> tuple[float, Array]:
    """The loss with every penalised coefficient at zero, and the gradient that bounds let act."""
    units, pool, is_held = problem.units, problem.pool, np.append(problem.request.factor > 0, False)
    bounds = problem.request.bounds_in(units)
    low, high = bounds or (-np.inf, np.inf)
    if bounds:
        bounds = np.where(is_held[:, None], -np.inf, low), np.where(is_held[:, None], np.inf, high)
    n_vectors = units.n_solver_vectors
    penalty = Lasso(pool, n_vectors, 0.0 * is_held, IRRESISTIBLE * is_held, bounds)
    objective = Objective(problem.reducer, penalty, n_vectors, units.fit_intercept)
    start = penalty.admit(np.where(is_held[:, None], 0, problem.start()))
    null = minimise(objective, start, NULL_TOL, Monitor(pool, Settings.max_iter))
    gradient = cast(Array, null.gradient)
    return null.value, np.where(np.where(gradient > 0, low >= 0, high <= 0), 0, gradient)


def _disparity(dataset: Dataset) -> float:
    """The widest columns set the first C. Those up to ten times narrower are soon in play too."""
    low, high, _ = dataset.statistics.columns
    if dataset.statistics.any_sparse:
        low, high = np.minimum(low, 0), np.maximum(high, 0)
    ranges = np.sort((high - low)[high > low])
    return min(max(ranges[-1] / ranges[len(ranges) // 10] / 10, 1), 1e6) if len(ranges) else 1
