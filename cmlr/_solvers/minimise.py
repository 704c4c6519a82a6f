"""The way in to the solvers. Under a lasso it fits only the columns that matter."""

from typing import NamedTuple

import numpy as np

from .._objective.objective import Objective, Point
from .._penalties.kinked import Kinked
from .._types import Array
from . import separation
from .descent import Budget, Descent, Parabola, Stop
from .lbfgs import Lbfgs
from .proximal import Proximal

FEW_COLUMNS = 32  # up to here, copying some of them saves nothing
LEAST_NEWCOMERS = 50
LIKELY = 0.99  # a column under this much pressure often enters once the others have moved
FIRST_RATION = 60  # steps on one working set: a missing column can make it crawl
ROUGH = 1e-2  # the tolerance on a working set that is known to be too small


class Solution(NamedTuple):
    point: Point
    stop: Stop
    escape: Array | None = None  # under separation, a direction in which theta gains for ever
    parabola: Parabola | None = None  # of the whole objective, for a like problem to start with


def minimise(
    objective: Objective, start: Array, budget: Budget, tol: float, near: Solution | None = None
) -> Solution:
    """`near` is the solution of a like problem, such as the one before on a path."""
    penalty, n_columns = objective.penalty, objective.shape.n_columns
    may_shrink = n_columns > FEW_COLUMNS and objective.may_restrict
    if not (isinstance(penalty, Kinked) and penalty.lasso.any() and may_shrink):
        return _descend(objective, start, budget, tol, near)

    # Fit a working set of columns, and add those outside it that break the optimality conditions.
    theta, gradient = start, (near.point if near else objective.at(start)).gradient
    is_chosen, solution, ration = np.zeros(n_columns, bool), None, FIRST_RATION
    may_drop = True
    while True:
        pressure = penalty.pressure(theta, gradient)[:n_columns]
        if solution and not (pressure[~is_chosen] > 1).any():
            return solution
        is_chosen, is_whole = _working_set(pressure, None if may_drop else is_chosen)
        if is_chosen.mean() > 0.9:
            return _descend(objective, theta, budget, tol, near)
        columns, goal = np.flatnonzero(is_chosen), tol if is_whole else max(tol, ROUGH)
        steps_left = budget.steps_left
        with budget.rationed(ration if is_whole else FIRST_RATION // 4):
            found = solve_on(columns, objective, theta, budget, goal, near)
            is_cut = budget.is_spent and found.stop != Stop.CONVERGED
        if is_cut and budget.is_spent:
            return found
        theta, _, gradient = found.point
        solution = found if is_whole and not is_cut else None
        # Every round takes a step or makes the set grow, so the loop ends.
        may_drop = solution is None and budget.steps_left < steps_left
        ration *= 2 if is_whole and is_cut else 1


def _working_set(pressure: Array, kept: Array | None) -> tuple[Array, bool]:
    """The columns in use and the likeliest others, and whether all that must enter did."""
    is_chosen = np.isinf(pressure) if kept is None else np.isinf(pressure) | kept
    others = np.flatnonzero((pressure > LIKELY) & ~is_chosen)
    others = others[np.argsort(-pressure[others], kind="stable")]
    room = max(LEAST_NEWCOMERS, is_chosen.sum())
    is_chosen[others[:room]] = True
    return is_chosen, not (pressure[others[room:]] > 1).any()


def solve_on(
    columns: Array,
    objective: Objective,
    start: Array,
    budget: Budget,
    tol: float,
    near: Solution | None,
) -> Solution:
    """The minimum with all other columns at zero, and the whole gradient there."""
    part, rows = objective.restricted(columns)

    def widen(some: Array) -> Array:
        whole = np.zeros(start.shape)
        whole[rows] = some
        return whole

    with budget.widened(widen):
        point, stop, escape, _ = _descend(
            part, start[rows], budget, tol, near and Solution(*near[:2])
        )
    return Solution(
        objective.at(widen(point.theta)), stop, None if escape is None else widen(escape)
    )


def _descend(
    objective: Objective, start: Array, budget: Budget, tol: float, near: Solution | None
) -> Solution:
    penalty = objective.penalty
    if not start.size:
        return Solution(Point(start, np.nan, start), Stop.CONVERGED)
    parabola: Parabola = Proximal() if penalty.is_kinked else Lbfgs(objective.workers)
    if near and isinstance(near.parabola, type(parabola)):
        parabola = near.parabola
    descent = Descent(objective, start, parabola, budget, near is not None)
    if penalty.is_free.any():
        stop, escape = separation.run_and_test(descent, tol)
    else:
        stop, escape = descent.run(tol), None
    return Solution(descent.point, stop, escape, parabola)
