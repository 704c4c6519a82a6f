"""The solver: quasi-Newton steps on a curvature that is rebuilt when that pays.

It starts in float32, which halves the cost of a pass, and always ends in float64.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

import numpy as np

from .._objective.objective import Objective, Point
from .._types import Array
from . import gap
from .costs import Kind, Plan, plans
from .curvature import Recipe
from .line_search import Proposal, noise, search
from .schedule import Schedule

PATIENCE = 12  # steps with no sign of progress that count as a stall
FLOAT32_LIMIT = 1e-11  # float32 gradients say nothing of smaller relative gains
PERFECT_FIT = 1e-10  # an unpenalised mean loss this small only shrinks further
ENDGAME = 1e-4  # from this relative gain on, the curvature is the true one
RECENT = 1.1  # until the objective falls by this factor, the last diagonal can guide a sample
MAX_BLEND = 0.4  # see hessian.pyx


class Stop(StrEnum):
    CONVERGED = "converged"
    MAX_ITER = "max_iter"
    STALLED = "stalled"
    DIVERGED = "diverged"
    SEPARATION = "separation"
    ROUNDING = "rounding"


# Takes each step's objective, its estimated gap, and a function that gives its theta.
Watcher = Callable[[float, float, Callable[[], Array]], None]


@dataclass
class Budget:
    """What the stages of one fit share."""

    steps_left: int
    random: Callable[[], float]
    watch: Watcher | None = None
    _widen: Callable[[Array], Array] = np.asarray

    @property
    def is_spent(self) -> bool:
        return self.steps_left <= 0

    def record(self, point: Point, gap: float) -> None:
        self.steps_left -= 1
        if self.watch:
            widen = self._widen
            self.watch(point.value, gap, lambda: widen(point.theta))

    @contextmanager
    def rationed(self, most: int) -> Iterator[None]:
        """Hold back all steps beyond `most`."""
        held = max(self.steps_left - most, 0)
        self.steps_left -= held
        yield
        self.steps_left += held

    @contextmanager
    def widened(self, widen: Callable[[Array], Array]) -> Iterator[None]:
        """While the steps are on some rows of theta only, `widen` gives the whole."""
        before, self._widen = self._widen, widen
        yield
        self._widen = before


class Parabola(Protocol):
    """A quadratic model of the objective, which learns from the steps taken."""

    kind: Kind | None  # of its curvature, once it has one
    diagonal: Array  # of the loss's Hessian when it was built, in the shape of theta
    is_blurred: bool  # whether float32 may have hidden a flat direction

    @property
    def least_curvature(self) -> float:
        """Of the flattest direction, or zero if that is unknown."""

    def rebuild(self, objective: Objective, theta: Array, recipe: Recipe) -> None: ...

    def learn(self, step: Array, new: Point, old: Point) -> None: ...

    def propose(self, objective: Objective, point: Point) -> Proposal: ...


class Descent:
    """A minimisation in progress. `run` can be called again with a tighter tolerance."""

    def __init__(
        self, objective: Objective, start: Array, parabola: Parabola, budget: Budget, is_near: bool
    ) -> None:
        """A parabola that was built for a like problem is used until it misleads."""
        self.objective, self.parabola, self.budget = objective, parabola, budget
        self.schedule = Schedule(plans(objective.shape, objective.penalty.is_kinked), is_near)
        # Next to the optimum, a whole Hessian needs too few steps to repay the extra pass.
        is_brief = self.schedule.is_newton or (is_near and self.schedule.plan.kind == Kind.FULL)
        is_coarse = not is_brief and objective.penalty.bounds is None  # float32 would miss those
        self.point = objective.at(start.astype(np.float32 if is_coarse else np.float64))
        self.gap = math.inf
        self._gains: list[float] = []  # each step's promised decrease, relative like the gap
        self._idle_steps = 0
        self._recovered_at = self._built_at = math.inf  # values of the objective
        if is_brief and parabola.kind == Kind.FULL:
            self.schedule.age, self._blend, self._built_at = 1, 0.0, self.point.value
        else:
            self._rebuild(self.schedule.plan, 0 if is_near else MAX_BLEND)

    @property
    def _is_coarse(self) -> bool:
        return self.point.theta.itemsize == 4

    def run(self, tol: float) -> Stop:
        while True:
            proposal = self.parabola.propose(self.objective, self.point)
            self.gap = self._estimate_gap(proposal, tol)
            seems_done = self.gap <= tol
            if seems_done and self._is_coarse:
                self._refine()
            elif seems_done and self._is_trusted(proposal.step, tol):
                if proposal.makes_zeros and not self.budget.is_spent:
                    self._step(proposal)
                return Stop.CONVERGED
            elif seems_done and self.schedule.age and self.schedule.plan.kind == Kind.FULL:
                self._rebuild(self.schedule.plan, 0)
            elif self.point.value < PERFECT_FIT and self.objective.penalty.is_free.any():
                return Stop.SEPARATION
            elif self.budget.is_spent:
                return Stop.MAX_ITER
            elif length := self._step(proposal):
                due = self.schedule.after_step(self._gains, length, self.gap / max(tol, 1e-30))
                if seems_done:
                    self._rebuild(self.schedule.richest, 0)
                elif due:
                    blend = min(MAX_BLEND, math.sqrt(sum(self._gains[-2:])) / 2)
                    self._rebuild(due, blend if self._gains[-1] > ENDGAME else 0)
            elif not self._recover():
                return Stop.STALLED

    def _estimate_gap(self, proposal: Proposal, tol: float) -> float:
        promise = self._relative(abs(proposal.slope) / 2)
        estimate = gap.from_progress(self.objective, self.schedule, promise, self._gains)
        if promise <= tol < estimate:
            return min(estimate, self._ridge_bound())
        return estimate

    def _ridge_bound(self) -> float:
        return self._relative(gap.from_ridge(self.objective, self.point, self.parabola.diagonal))

    def _is_trusted(self, step: Array, tol: float) -> bool:
        """Whether the curvature behind a small gap is the best there is, and still holds."""
        if self._ridge_bound() <= tol:
            return True
        plan, is_fresh = self.schedule.plan, self.schedule.age == 0
        if plan is not self.schedule.richest or self.parabola.is_blurred:
            return False
        if plan.kind == Kind.FULL and (self._blend or not is_fresh):
            return False
        built = self.parabola.diagonal
        hidden = gap.behind_fading_curvature(self.objective, self.point, step, built, is_fresh)
        return self._relative(hidden) <= tol

    def _step(self, proposal: Proposal) -> float:
        """Take as much of the step as leads down, and return that share."""
        old, promise = self.point, self._relative(-proposal.slope / 2)
        if not promise > (FLOAT32_LIMIT if self._is_coarse else 0) or self._idle_steps >= PATIENCE:
            return 0
        found = search(self.objective, old, proposal)
        if found is None:
            return 0
        self.point, length = found.point, found.length
        if not self.schedule.is_newton:  # Newton's method builds anew before it would use this
            step = proposal.step if length == 1 else length * proposal.step
            self.parabola.learn(step, self.point, old)
        is_idle = -found.rise <= noise(old) and length * promise >= min(self._gains, default=0)
        self._idle_steps = self._idle_steps + 1 if is_idle else 0
        self._gains.append(length * promise)
        self.budget.record(self.point, self.gap)
        return length

    def _recover(self) -> bool:
        """After a failed step, drop one approximation. Return whether any was left."""
        if self._is_coarse:
            self._refine()
            self._rebuild(self.schedule.plan, 0)
        elif self._recovered_at > self.point.value + noise(self.point):
            self._recovered_at = self.point.value
            self._gains += [0.0] * gap.recent_span(self._gains)
            self._rebuild(self.schedule.richest, 0)
        else:
            return False
        self._idle_steps = 0
        return True

    def _refine(self) -> None:
        self.point = self.objective.at(self.point.theta.astype(np.float64))

    def _rebuild(self, plan: Plan, blend: float) -> None:
        self.schedule.restart(plan)
        if self._is_coarse and self._gains and not blend and self.parabola.is_blurred:
            self._refine()
        self._blend = blend
        # With no penalty, a diagonal can fade away while the objective stands still.
        is_recent = self._built_at < RECENT * self.point.value
        is_guided = plan.is_sampled and is_recent and not self.objective.penalty.is_free.any()
        guide = self.parabola.diagonal if is_guided else None
        phase = self.budget.random() if plan.is_sampled else 0
        recipe = Recipe(self.schedule.boosted(), blend, phase, guide)
        self.parabola.rebuild(self.objective, self.point.theta, recipe)
        self._built_at = self.point.value

    def _relative(self, amount: float) -> float:
        return amount / max(self.point.value, 1e-300)
