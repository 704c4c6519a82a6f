"""The values of C for a path: the user's own, or a grid that the data suggests."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from .._data.matrices import as_numbers
from .._penalties.kinked import Kinked
from .._solvers.descent import Budget
from .._solvers.minimise import solve_on
from .._types import Array
from .problem import Problem
from .settings import Settings
from .survey import Survey

MAX_VALUES = 10_000
BARELY = 1e-3  # the share of the loss that the first ridge fit gains over intercepts alone


def grid_of(Cs: Any, survey: Survey, settings: Settings) -> Array:
    """Rising values of C."""
    if isinstance(Cs, Integral) and not isinstance(Cs, bool):
        if not 1 <= int(Cs) <= MAX_VALUES:
            raise ValueError(f"As a count, Cs must be from 1 to {MAX_VALUES:,}; got {Cs}.")
        first = _first_C(survey, settings)
        return np.geomspace(first, first * _span(survey, settings), int(Cs))
    values = as_numbers(Cs, "Cs").astype(np.float64)
    if values.ndim != 1 or not 1 <= len(values) <= MAX_VALUES or not (values > 0).all():
        raise ValueError(
            f"Cs must be a count, or a list of up to {MAX_VALUES:,} numbers above zero."
        )
    return np.sort(values)


def _first_C(survey: Survey, settings: Settings) -> float:
    """From the pull on the penalised coefficients when only the others are fitted."""
    problem = Problem(survey, replace(settings, solver="auto"), math.inf)
    objective, factor = problem.objective(math.inf), problem.request.factor
    budget = Budget(Settings.max_iter, settings.random_numbers())
    start = objective.penalty.admit(problem.prior(), False)
    null = solve_on(np.flatnonzero(factor == 0), objective, start, budget, 1e-13, None).point
    held = np.flatnonzero(factor)
    gradient = null.gradient
    if isinstance(objective.penalty, Kinked):
        gradient = objective.penalty.unblocked(null.theta, gradient)
    pull = gradient[held] / problem.units.scale[held, None]
    largest = np.abs(pull).max(initial=0)
    if not largest:
        return 1.0  # every C gives the same fit
    norms = np.linalg.norm(pull / largest, axis=1) * largest
    with np.errstate(over="ignore"):
        strength = (norms**2 / factor[held]).sum() / (2 * BARELY * null.value)
        if settings.l1_ratio:
            sizes = norms if settings.grouped else np.abs(pull).max(axis=1)
            # The margin keeps rounding from letting the first coefficient in.
            strength = (sizes / factor[held]).max() / settings.l1_ratio * (1 + 1e-6)
    if not 1e-200 < strength < 1e200:
        raise ValueError(
            "X is too large or too small to suggest values of C. Rescale it, or give Cs."
        )
    return 1 / strength / problem.total_weight


def _span(survey: Survey, settings: Settings) -> float:
    """The last C over the first. The widest columns set the first, and narrow ones need more."""
    low, high, _ = survey.summary.columns
    ranges = np.maximum(high, 0) - np.minimum(low, 0) if survey.summary.any_sparse else high - low
    ranges = ranges[ranges > 0]
    disparity = min(max(ranges.max() / np.quantile(ranges, 0.1) / 10, 1), 1e6) if len(ranges) else 1
    n_rows = survey.summary.class_totals.sum()
    if settings.l1_ratio:
        return (1e4 if n_rows > survey.n_columns else 1e3) * disparity
    return min(max(1e8, 1e5 * n_rows), 1e12) * disparity**2
