"""The user's problem in the solver's units, and its solution in the user's."""

import math
from typing import Any

import numpy as np

from .._objective.objective import Objective, Point
from .._penalties.request import Request, by_name
from .._solvers.certificate.separation import Separation
from .._solvers.methods.gradient_ascent import GradientAscent
from .._solvers.minimise import minimise
from .._solvers.monitor import Monitor
from .._solvers.path.continuation import Continuation
from .._solvers.solution import Solution
from .._types import Array
from .canonical import Canonical
from .dataset import Dataset
from .delivery import Delivery
from .settings import Settings

LEAST_TOL = 1e-14  # float64 sums can confirm no smaller gap
DEFAULT_TOL: dict[type, float] = {np.float32: 1e-4, np.float64: 1e-6}
FOR_ROUNDING = 0.1  # the share of tol that the solver leaves for rounding the coefficients

Coefficients = tuple[Array, Array]  # coef (n_vectors, n_columns) and intercept (n_vectors,)


class Problem:
    """Fits for any C from `least_C` on, which is the first.

    `is_partial` rows are one batch of many, and may lack classes.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        least_C: float,
        is_partial: bool = False,
        dtype: type | None = None,
    ) -> None:
        self.dataset, self.settings, self.pool = dataset, settings, dataset.pool
        n_classes, fit_intercept = len(dataset.classes), bool(settings.fit_intercept)
        factors, totals = dataset.weigh_classes(settings)
        if n_classes < 2 or np.count_nonzero(totals) < 2 - is_partial:
            found = dataset.classes[totals > 0].tolist()
            raise ValueError(
                "A fit needs at least 2 classes whose rows have a weight above zero, but y has "
                f"{len(found)} class: {found}."
            )
        self.total_weight = float(totals.sum())
        given = np.float32 if dataset.statistics.all_float32 else np.float64
        self.dtype: type = dtype or given
        tol = DEFAULT_TOL[given] if settings.tol is None else float(settings.tol)
        self.tol = max(tol, LEAST_TOL)
        self.solver_tol = self.tol * (1 - FOR_ROUNDING)
        self.n_vectors = 1 if n_classes == 2 else n_classes
        self.request = _request(dataset, settings, self.n_vectors)

        # The score of a class with no weight would fall for ever, so the solver never sees it.
        is_present = (totals > 0) | is_partial
        self._class_totals, self.C = totals[is_present], least_C
        self.units = dataset.units(
            factors / self.total_weight, is_present, fit_intercept,
            self.request.least_spread(self.strength),
        )  # fmt: skip
        self.reducer = dataset.source.reducer(self.units, dataset.statistics, self.pool)
        self.penalty = self.request.in_units(self.strength, self.units, self.pool)
        self.objective = Objective(
            self.reducer, self.penalty, self.units.n_solver_vectors, fit_intercept
        )
        self._canonical: dict[bool, Canonical] = {}
        self.separation: Separation | None = None
        self.delivery = Delivery(self.units, self.request, self.dtype, self.tol, self.pool)

    @property
    def strength(self) -> float:
        """The penalty's factor beside the mean loss."""
        strength = 1 / float(self.C) / self.total_weight
        if not strength < 1e250:
            raise ValueError(f"C is {self.C:g}, which is too small to compute with.")
        return strength

    @property
    def user_scale(self) -> float:
        """The user's objective over the solver's."""
        return self.total_weight * (self.C if math.inf > self.C else 1)

    def monitor(self) -> Monitor:
        return Monitor(self.pool, min(self.settings.max_iter, 2**62))

    def solve(self, start: Array | Continuation, monitor: Monitor) -> Solution:
        return minimise(self.objective, start, self.solver_tol, monitor, **self.solver_options())

    def solver_options(self) -> dict[str, Any]:
        """For the present strength. With no free column, an optimum is sure to exist."""
        method, units, self.separation = None, self.units, None
        if self.settings.solver != "auto":
            step = (self.settings.step or 0) * self.total_weight
            method = GradientAscent(self.objective, units.shift, units.scale, step)
        if self.penalty.has_free_columns():
            rows = self.dataset.source.mapped(units.convert)
            self.separation = Separation(self.objective, rows.reduce, units.fit_intercept)
        phase = self.settings.random_phase()
        return {"phase": phase, "method": method, "separation": self.separation}

    def start(self, warm: Coefficients | None = None) -> Array:
        """The warm coefficients if they are of use. Else the optimum of the intercepts alone, or
        for gradient ascent zero. That may be out of bounds."""
        cold = np.zeros((self.dataset.n_columns + 1, self.units.n_solver_vectors))
        if self.units.fit_intercept and self.settings.solver == "auto":
            logs = np.log(self._class_totals)
            cold[-1] = logs - logs.sum() / len(logs) if self.n_vectors > 1 else logs[1] - logs[0]
        if warm is None:
            return cold
        with np.errstate(over="ignore", invalid="ignore"):
            intercept = np.broadcast_to(warm[1], self.n_vectors)
            theta = self.units.to_solver(warm[0], intercept)
        if not np.isfinite(theta).all():
            return cold
        theta = self.penalty.admit(theta)
        return theta if self.value_at(theta) < self.value_at(self.penalty.admit(cold)) else cold

    @property
    def has_choices(self) -> bool:
        """Whether several optima have the same probabilities."""
        request, is_penalised = self.request, math.inf > self.C
        is_unique = is_penalised and request.l1_ratio < 1 and request.factor.all()
        if is_unique or self.settings.solver != "auto":
            return False
        if is_penalised not in self._canonical:
            self._canonical[is_penalised] = Canonical(
                self.dataset, request, self.units, is_penalised
            )
        return self._canonical[is_penalised].has_choices

    def canonical(self, solution: Solution) -> Solution:
        """Among the coefficients with the same probabilities and no more penalty, the smallest."""
        if not self.has_choices:
            return solution
        theta, columns = self._canonical[math.inf > self.C].of(solution.theta, solution.columns)
        return solution._replace(theta=theta, columns=columns)

    def value_at(self, theta: Array) -> float:
        return Point.at(self.objective, theta).value

    def to_user(self, theta: Array) -> Coefficients:
        return self.delivery.rounded(np.ascontiguousarray(theta, np.float64), None)[:2]

    def rounded_value(self, solution: Solution) -> float:
        rounded = self.to_user(solution.widened(self.dataset.n_columns))
        return self.value_at(self.units.to_solver(*rounded))


def _request(dataset: Dataset, settings: Settings, n_vectors: int) -> Request:
    names, shape = (dataset.schema, dataset.classes), (n_vectors, dataset.n_features)
    factor = by_name(settings.penalty_factor, "penalty_factor", *names)
    bounds = settings.bounds and [by_name(bound, "bounds", *names) for bound in settings.bounds]
    request = Request.of(settings.l1_ratio, settings.grouped, factor, bounds, shape)
    if settings.standardize and dataset.moments:
        request = request._replace(spread=dataset.moments.scale)
    request = request.with_indicators(dataset.imputer.features) if dataset.imputer else request
    if dataset.groups is not None and settings.l1_ratio:
        request = request.in_groups(dataset.groups)
    request = request if dataset.used is None else request.take(dataset.used)
    return request.without_infinities(n_vectors)
