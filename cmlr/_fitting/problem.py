"""The user's problem in the solver's units, and its solution in the user's."""

import math

import numpy as np

from .._objective.objective import Objective, Point
from .._penalties.request import Request, by_name
from .._solvers.certificate.separation import Separation
from .._solvers.methods.gradient_ascent import GradientAscent
from .._solvers.minimise import minimise
from .._solvers.monitor import Monitor
from .._solvers.path.continuation import Continuation
from .._solvers.solution import Solution, Stop
from .._types import Array
from . import delivery
from .canonical import Canonical
from .dataset import Dataset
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
        self, dataset: Dataset, settings: Settings, least_C: float, is_partial: bool = False
    ) -> None:
        self.dataset, self.settings, self.pool = dataset, settings, dataset.pool
        n_classes, fit_intercept = len(dataset.classes), bool(settings.fit_intercept)
        factors, totals = dataset.weigh_classes(settings)
        if n_classes < 2 or np.count_nonzero(totals) < 2 - is_partial:
            found = dataset.classes[totals > 0].tolist()
            raise ValueError(
                f"A fit needs 2 classes with weight, but y has {len(found)} class: {found}."
            )
        self.total_weight = float(totals.sum())
        self.dtype: type = np.float32 if dataset.statistics.all_float32 else np.float64
        tol = DEFAULT_TOL[self.dtype] if settings.tol is None else float(settings.tol)
        self.tol = max(tol, LEAST_TOL)
        self.solver_tol = self.tol * (1 - FOR_ROUNDING)
        self.n_vectors = 1 if n_classes == 2 else n_classes
        self.request = _request(dataset, settings, self.n_vectors)

        # The score of a class with no weight would fall for ever, so the solver never sees it.
        is_present = (totals > 0) | is_partial
        self._class_totals, self._least_C, self.C = totals[is_present], least_C, least_C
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
        self._prepare()

    def move_to(self, C: float) -> None:
        self.C = C
        self.penalty.weaken(self._least_C / C if self._least_C < C else 1)
        if math.inf == C:
            self._prepare()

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
        method, units = None, self.units
        if self.settings.solver != "auto":
            step = (self.settings.step or 0) * self.total_weight
            method = GradientAscent(self.objective, units.shift, units.scale, step)
        return minimise(
            self.objective, start, self.solver_tol, monitor, phase=self.settings.random_phase(),
            method=method, separation=self.separation,
        )  # fmt: skip

    def _prepare(self) -> None:
        """For a new strength of the penalty. With no free column, an optimum is sure to exist."""
        self.separation = None
        if self.penalty.has_free_columns():
            rows = self.dataset.source.mapped(self.units.convert)
            self.separation = Separation(self.objective, rows.reduce, self.units.fit_intercept)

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

    def canonical(self, solution: Solution) -> Solution:
        """Among the coefficients with the same probabilities and no more penalty, the smallest."""
        request, is_penalised = self.request, math.inf > self.C
        is_unique = is_penalised and request.l1_ratio < 1 and request.factor.all()
        if is_unique or self.settings.solver != "auto":
            return solution
        if is_penalised not in self._canonical:
            self._canonical[is_penalised] = Canonical(
                self.dataset, request, self.units, is_penalised
            )
        theta, columns = self._canonical[is_penalised].of(solution.theta, solution.columns)
        return solution._replace(theta=theta, columns=columns)

    def value_at(self, theta: Array) -> float:
        return Point.at(self.objective, theta).value

    def to_user(self, theta: Array) -> Coefficients:
        return self._rounded(theta, None)[:2]

    def deliver(self, solution: Solution) -> tuple[Array, Array, float, Stop]:
        """The user's coefficients for the solution's columns, with the gap and the verdict that
        hold once they are rounded."""
        theta, value, gap, stop, columns, _ = solution
        coef, intercept, error = self._rounded(theta, columns)
        if gap == math.inf or not value:
            return coef, intercept, gap, stop
        # Rounding adds a step whose square costs at most `square`, and whose slope the gap limits.
        square = error * error / 2 / value
        rise = square + 2 * math.sqrt(square * gap)
        is_clipped = self.request.bounds is not None and self.dtype == np.float32
        if is_clipped or not rise <= max(self.tol - gap, gap / 100):
            rounded = self.to_user(solution.widened(self.dataset.n_columns))
            rise = max(self.value_at(self.units.to_solver(*rounded)) / value - 1, 0)
        rise *= 1 + gap
        if stop == Stop.CONVERGED and gap + rise > self.tol:
            stop = Stop.ROUNDING
        elif stop in (Stop.MAX_ITER, Stop.STALLED) and gap + rise <= self.tol:
            stop = Stop.CONVERGED
        return coef, intercept, gap + rise, stop

    def _rounded(self, theta: Array, columns: Array | None) -> tuple[Array, Array, float]:
        """The coefficients, and the most that their rounding changes any score."""
        theta = np.ascontiguousarray(theta, np.float64)
        coef, intercept, error = delivery.to_user(self.units, theta, columns, self.dtype, self.pool)
        if not error < math.inf:
            raise ValueError(f"The coefficients overflow {coef.dtype}. Rescale X.")
        coef, intercept = self.units.with_absent(coef, intercept.astype(self.dtype, copy=False))
        return self.request.clip(coef, columns), intercept, error


def _request(dataset: Dataset, settings: Settings, n_vectors: int) -> Request:
    names, shape = (dataset.schema, dataset.classes), (n_vectors, dataset.n_features)
    factor = by_name(settings.penalty_factor, "penalty_factor", *names)
    bounds = settings.bounds and [by_name(bound, "bounds", *names) for bound in settings.bounds]
    request = Request.of(settings.l1_ratio, settings.grouped, factor, bounds, shape)
    if settings.standardize and dataset.moments:
        request = request._replace(spread=dataset.moments.scale)
    return request.with_indicators(dataset.imputer.features) if dataset.imputer else request
