"""When to build a new curvature, and of which kind."""

import math

from .costs import Kind, Plan

# benchmarks/fit.py chose these.
CREDIT = 24  # steps' worth of work that a curvature may cost before any step is taken
PAY = {Kind.DIAGONAL: 3, Kind.BLOCKS: 0.5, Kind.FULL: 1}  # work between builds, in builds
AGEING = 0.3  # the least life of a curvature, as a share of the steps before it
SETTLED = 3e-3  # a relative gain below which the objective is nearly a parabola
NEAR_STEPS = 100  # a start near the optimum counts as this many: its curvature will last
SLIVER = 0.05  # a step that is cut below this shows that its sample missed a crucial term
MORE_TERMS, MOST_TERMS = 4, 1e12  # the factor on a sample's rate for each sliver, and in all
SLOW = 0.8  # a gain above this share of the one before shows a stale Hessian


class Schedule:
    def __init__(self, plans: list[Plan], is_near: bool) -> None:
        self.plans = plans
        self._spent = 0.0
        self._boost = 1.0
        self._n_steps = NEAR_STEPS if is_near else 0
        self.is_wild = False  # whether a step with a whole Hessian had to be cut
        self.restart(self._affordable())

    @property
    def is_newton(self) -> bool:
        return self.plans[0].is_exact

    @property
    def richest(self) -> Plan:
        return self.plans[-1]

    def restart(self, plan: Plan) -> None:
        self.plan, self.age = plan, 0

    def boosted(self) -> Plan:
        """Near separation, a few faint terms alone hold some directions. A sample must grow until
        it has them, or every step runs off that way."""
        if self._boost == 1 or not self.plan.is_sampled:
            return self.plan
        return self.plan._replace(rate=self.plan.rate * self._boost)

    def after_step(self, gains: list[float], length: float, gap_over_tol: float) -> Plan | None:
        """The curvature to build now, if any. Gains are relative to the objective."""
        if not self.age and length < SLIVER:
            self._boost = min(self._boost * MORE_TERMS, MOST_TERMS)
        was_cut = length < 1
        self._n_steps += 1
        self.age += 1
        self._spent += self.plan.step
        if self.is_newton or (self.plan.kind == Kind.FULL and self._is_misleading(gains, was_cut)):
            return self.plan
        plan = max(self.plan, self._affordable())
        is_due = plan is not self.plan or (
            self.age >= AGEING * (self._n_steps - self.age)
            and self.age * plan.step >= PAY[plan.kind] * plan.build
        )
        work_left = _steps_left(gains, gap_over_tol) * self.plan.step
        return plan if is_due and work_left > 2 * plan.build else None

    def _is_misleading(self, gains: list[float], was_cut: bool) -> bool:
        """A full Hessian that needs a cut or slows down has changed. On heavy-tailed data it
        does so at every early step, and steps with an old one then lose more than they save."""
        self.is_wild |= was_cut
        is_slow = min(self.age, len(gains)) > 1 and gains[-1] > SLOW * gains[-2]
        return was_cut or is_slow or (self.is_wild and gains[-1] > SETTLED)

    def _affordable(self) -> Plan:
        """The richest curvature that costs no more than the steps so far, and some to come."""
        allowance = self._spent + CREDIT * self.plans[0].step
        return max((plan for plan in self.plans if plan.build <= allowance), default=self.plans[0])


def _steps_left(gains: list[float], gap_over_tol: float) -> float:
    """A forecast from the rate at which the latest gains have shrunk."""
    span = min(len(gains) // 2, 3)
    if span < 2 or not 0 < sum(gains[-span:]) < sum(gains[-2 * span : -span]):
        return math.inf
    rate = math.log(sum(gains[-2 * span : -span]) / sum(gains[-span:])) / span
    return math.log(max(gap_over_tol, 1)) / rate
