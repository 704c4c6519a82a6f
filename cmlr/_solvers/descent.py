"""The solver: L-BFGS on a curvature that is rebuilt when that pays, first in float32."""

import math
from collections.abc import Callable
from enum import StrEnum

import numpy as np

from .._objective.objective import Objective, Point
from .._types import Array
from . import curvature, gap
from .costs import Kind, Plan, plans
from .lbfgs import Memory
from .line_search import backtrack, noise
import os
TRACE = os.environ.get("TRACE")
import time

class Stop(StrEnum):
    CONVERGED = "converged"
    MAX_ITER = "max_iter"
    STALLED = "stalled"
    DIVERGED = "diverged"
    SEPARATION = "separation"


PATIENCE = 12  # steps with no sign of progress that count as a stall
FLOAT32_LIMIT = 1e-11  # float32 gradients say nothing of smaller relative gains
PERFECT_FIT = 1e-10  # an unpenalised mean loss this small only shrinks further


class Descent:
    """A minimisation in progress. `run` can be called again with a tighter tolerance."""

    def __init__(
        self,
        objective: Objective,
        start: Array,
        max_iter: int,
        rng: Callable[[], float],
        on_step: Callable[[float, float], None],
    ) -> None:
        self.objective, self.max_iter, self.rng, self.on_step = objective, max_iter, rng, on_step
        self.plans = plans(objective.shape)
        self.is_newton = self.plans[0].is_exact
        self.point = self._first_point(start)
        self.gap = math.inf  # the estimated gap, relative to the objective
        self.gains: list[float] = []  # each step's decrease, as its slope promised
        self.spent = 0.0  # the cost of all the steps
        self.idle_steps = 0
        self.checked_at = -1
        self.memory = Memory(0, 0, np.dtype(bool))
        self._rebuild(self._affordable_plan())

    def _first_point(self, start: Array) -> Point:
        return self.objective.at(start.astype(np.float64 if self.is_newton else np.float32))

    @property
    def n_iter(self) -> int:
        return len(self.gains)

    @property
    def is_coarse(self) -> bool:
        return self.point.theta.itemsize == 4

    def run(self, tol: float) -> Stop:
        while True:
            direction, slope = self._propose()
            self.gap = self._estimate_gap(-slope / 2, tol)
            if TRACE: print(f"{time.perf_counter()%100:8.4f} it {self.n_iter} {self.plan.kind.name} built {self.built_at} f {self.point.value:.10g} promise {-slope/2/self.point.value:.1e} gap {self.gap:.1e} {self.point.theta.dtype} len {getattr(self,'length',0):.2g}")
            if self.gap <= tol and self.is_coarse:
                self._refine()
            elif self.gap <= tol and self._is_trusted(direction, tol):
                return Stop.CONVERGED
            elif self.point.value < PERFECT_FIT and self.objective.penalty.is_free.any():
                return Stop.SEPARATION
            elif self.n_iter >= self.max_iter:
                return Stop.MAX_ITER
            elif self._step(direction, slope):
                self._plan_ahead(tol)
            elif not self._recover():
                return Stop.STALLED

    def _propose(self) -> tuple[Array, float]:
        """The quasi-Newton step, and the objective's slope along it."""
        gradient = self.point.gradient.astype(self.curvature.diagonal.dtype, copy=False)
        direction = self.memory.solve(gradient, self.curvature)
        if self.objective.shape.is_symmetric:
            # The optimum sums to zero over the classes. This also turns the direction downhill.
            mean = direction @ np.full(direction.shape[1], 1 / direction.shape[1], direction.dtype)
            np.subtract(mean[:, None], direction, out=direction)
        else:
            np.negative(direction, out=direction)
        return direction, float(np.vdot(gradient, direction))

    def _estimate_gap(self, promise: float, tol: float) -> float:
        value = max(self.point.value, 1e-300)
        estimate = gap.from_progress(self.plan.kind, abs(promise), self.gains) / value
        if abs(promise) <= tol * value < estimate * value:
            estimate = min(estimate, gap.from_ridge(self.objective, self.point) / value)
        return estimate

    def _is_trusted(self, direction: Array, tol: float) -> bool:
        """Whether the curvature behind a small gap is the best there is, and still holds."""
        allowed = tol * self.point.value
        if gap.from_ridge(self.objective, self.point) <= allowed:
            return True
        is_fresh = self.built_at == self.n_iter
        if self.plan is self.plans[-1] and allowed >= gap.behind_fading_curvature(
            self.objective, self.point, direction, self.curvature.diagonal, is_fresh
        ):
            return True
        self.must_rebuild = True
        return False

    def _step(self, direction: Array, slope: float) -> bool:
        old = self.point
        if not slope < 0 or self.idle_steps >= PATIENCE:
            return False
        if self.is_coarse and -slope < FLOAT32_LIMIT * old.value:
            return False
        found = backtrack(self.objective, old, direction, slope)
        if found is None:
            return False
        self.length = found[1]
        self._accept(found[0], direction if found[1] == 1 else found[1] * direction, -slope * found[1] / 2)
        return True

    def _accept(self, new: Point, step: Array, gain: float) -> None:
        old, self.point = self.point, new
        self.memory.add(step, new.gradient, old.gradient)
        is_idle = old.value - new.value <= noise(old) and gain >= min(self.gains, default=0)
        self.idle_steps = self.idle_steps + 1 if is_idle else 0
        self.gains.append(gain)
        self.spent += self.plan.step
        self.on_step(new.value, self.gap)

    def _recover(self) -> bool:
        """After a failed step, drop one approximation. Return whether any was left."""
        if self.is_coarse:
            self._refine()
        elif self.recovered_at > self.point.value + noise(self.point):
            self.recovered_at = self.point.value
        else:
            return False
        self.idle_steps = 0
        self._rebuild(self.plans[-1] if not self.is_coarse else self.plan)
        return True

    recovered_at = math.inf
    must_rebuild = False

    def _refine(self) -> None:
        self.point = self.objective.at(self.point.theta.astype(np.float64))

    def _affordable_plan(self) -> Plan:
        """The richest curvature that costs no more than the steps so far, and a few to come."""
        allowance = self.spent + 12 * self.plans[0].step
        return max((plan for plan in self.plans if plan.build <= allowance), default=self.plans[0])

    def _plan_ahead(self, tol: float) -> None:
        """Rebuild once the steps since the last build cost as much, unless the end is nearer."""
        if self.is_newton or self.must_rebuild:
            return self._rebuild(self.plans[-1])
        plan, age = max(self.plan, self._affordable_plan()), self.n_iter - self.built_at
        steps_left = gap.steps_left(self.gains, self.gap, tol)
        if plan is self.plan and age < self.built_at * AGE:
            return None
        if age * self.plan.step >= plan.build * PAY and steps_left * self.plan.step > LEFT * plan.build:
            self._rebuild(plan)
        return None

    def _rebuild(self, plan: Plan) -> None:
        self.plan, self.built_at, self.must_rebuild = plan, self.n_iter, False
        phase = 0.0 if plan.is_exact or plan.kind == Kind.DIAGONAL else self.rng()
        self.curvature = curvature.build(self.objective, self.point.theta, plan, phase)
        if self.curvature.needs_float64:
            self._refine()
            self.curvature = curvature.build(self.objective, self.point.theta, plan, phase)
        theta = self.point.theta
        if self.memory.steps.dtype != theta.dtype:
            capacity = 0 if self.is_newton else int(np.clip(plan.step / (MEM * theta.size), 3, 30))
            self.memory = Memory(capacity, theta.size, theta.dtype)
        if plan.kind >= CLEAR:
            self.memory.clear()

AGE=float(os.environ.get("AGE",0.3)); PAY=float(os.environ.get("PAY",0.5)); LEFT=float(os.environ.get("LEFT",2)); MEM=float(os.environ.get("MEM",3)); CLEAR=int(os.environ.get("CLEAR",1))
