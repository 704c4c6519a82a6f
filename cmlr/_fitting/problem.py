"""The user's problem in the solver's units, and its solution in the user's."""

import math

import numpy as np

from .._objective.objective import Objective, Shape
from .._penalties.request import Request
from .._solvers.ascent import ascend
from .._solvers.descent import Budget, Stop, Watcher
from .._solvers.minimise import Solution, minimise
from .._types import Array
from .settings import Settings
from .survey import Survey

LEAST_TOL = 1e-14  # float64 sums can confirm no smaller gap
PROMISED_GAP = {np.float32: 1e-4, np.float64: 1e-6}

Coefficients = tuple[Array, Array]  # coef (n_vectors, n_columns) and intercept (n_vectors,)


class Problem:
    """Fits for any C from `least_C` on. With `reference`, class 0 scores zero.

    `is_partial` rows are one batch of many, and may lack classes.
    """

    def __init__(
        self,
        survey: Survey,
        settings: Settings,
        least_C: float,
        reference: bool = False,
        is_partial: bool = False,
    ) -> None:
        self.survey, self.settings = survey, settings
        self.tol = max(float(settings.tol), LEAST_TOL)
        summary, n_classes = survey.summary, len(survey.classes)
        factors, totals = survey.weigh_classes(settings)
        if n_classes < 2 or np.count_nonzero(totals) < 2 - is_partial:
            found = survey.classes[totals > 0].tolist()
            raise ValueError(
                f"A fit needs 2 classes with weight, but y has {len(found)} class: {found}."
            )
        self.total_weight = float(totals.sum())
        self.dtype = np.float32 if summary.all_float32 else np.float64
        self.n_vectors = n_classes - (reference or n_classes == 2)
        self.request = Request.of(
            settings.l1_ratio, settings.grouped, settings.penalty_factor, settings.bounds,
            (self.n_vectors, survey.n_columns),
        )  # fmt: skip

        # The intercept of a class with no weight would fall for ever, so the solver never sees it.
        is_present = (totals > 0) | (is_partial or not settings.fit_intercept)
        self._class_totals = totals[is_present]
        self.units = survey.units(
            factors / self.total_weight,
            is_present,
            bool(settings.fit_intercept),
            self.request.least_spread(self._strength(least_C)),
        )
        self.shape = Shape(
            summary.n_rows,
            survey.n_columns,
            summary.n_stored / summary.n_rows,
            summary.any_sparse,
            int(is_present.sum()),
            int(self.units.has_vector(self.n_vectors).sum()),
            self.units.fit_intercept,
        )
        self.reducer = survey.reducer.in_units(self.units, summary)

    def objective(self, C: float) -> Objective:
        penalty = self.request.in_units(self._strength(C), self.units)
        return Objective(self.reducer, self.shape, penalty, self.survey.workers)

    def in_user_scale(self, value: float, C: float) -> float:
        return value * self.total_weight * (C if math.inf > C else 1)

    def solve(
        self, C: float, warm: Coefficients | None = None, watch: Watcher | None = None
    ) -> Solution:
        objective, settings, tol = self.objective(C), self.settings, self.tol
        budget = Budget(settings.max_iter, settings.random_numbers(), watch)
        if settings.solver == "auto":
            cold = objective.penalty.clip(self.prior())
            return minimise(objective, self._start(objective, cold, warm), budget, tol)
        # Gradient steps say little of the gap, so they are measured against the optimum itself.
        unwatched = Budget(Settings.max_iter, budget.random)
        best = minimise(objective, self.prior(), unwatched, max(tol / 100, LEAST_TOL))
        start = self._start(objective, np.zeros_like(best.point.theta), warm)
        step = settings.step and settings.step * self.total_weight
        point, stop = ascend(objective, self.units, start, step, best.point.value, tol, budget)
        is_unsettled = best.stop != Stop.CONVERGED and stop != Stop.DIVERGED
        return Solution(point, best.stop if is_unsettled else stop)

    def prior(self) -> Array:
        """The optimum with intercepts alone, if there is no offset."""
        theta = np.zeros((self.shape.order, self.shape.n_vectors))
        if self.shape.fit_intercept:
            logs = np.log(self._class_totals)
            theta[-1] = logs - logs.mean() if self.shape.is_symmetric else logs[1:] - logs[0]
        return theta

    def to_user(self, theta: Array) -> Coefficients:
        with np.errstate(over="ignore", invalid="ignore"):
            coef, intercept = self.units.to_user(theta, self.n_vectors, self.dtype)
        if not (np.isfinite(coef).all() and np.isfinite(intercept).all()):
            raise ValueError(f"The coefficients overflow {coef.dtype}. Rescale X.")
        return self.request.clip(coef), intercept

    def deliver(self, solution: Solution, C: float) -> tuple[Array, Array, Stop]:
        """The user's coefficients, and the verdict on them once they are rounded."""
        point, stop = solution.point, solution.stop
        coef, intercept = self.to_user(point.theta)
        allowed = max(self.settings.tol, PROMISED_GAP[self.dtype]) * point.value / 2
        # The loss is flat at the optimum, so an error in the scores costs at most its square.
        shifted = np.flatnonzero(self.units.shift)
        reach = (np.abs(coef[:, shifted]) @ np.abs(self.units.shift[shifted])).max()
        reach += np.abs(point.theta[-1]).max()
        if stop == Stop.CONVERGED and reach * np.finfo(self.dtype).eps > math.sqrt(allowed):
            rounded = self.objective(C).at(self.units.to_solver(coef, intercept))
            if rounded.value - point.value > allowed:
                stop = Stop.ROUNDING
        return coef, intercept, stop

    def _start(self, objective: Objective, cold: Array, warm: Coefficients | None) -> Array:
        if warm is None or np.shape(warm[0]) != (self.n_vectors, self.shape.n_columns):
            return cold
        with np.errstate(over="ignore", invalid="ignore"):
            theta = self.units.to_solver(
                np.asarray(warm[0]), np.broadcast_to(warm[1], self.n_vectors)
            )
            theta = objective.penalty.admit(theta, self.shape.is_symmetric)
        is_better = (
            np.isfinite(theta).all() and objective.at(theta).value < objective.at(cold).value
        )
        return theta if is_better else cold

    def _strength(self, C: float) -> float:
        """The penalty's factor beside the mean loss."""
        strength = 1 / float(C) / self.total_weight
        if not strength < 1e250:
            raise ValueError(f"C is {C:g}, which is too small to compute with.")
        return strength
