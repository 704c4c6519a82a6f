"""Online updates: each minimises a batch's loss plus a parabola for all the rows before it.

Between updates the parabola is a record of plain arrays, in the units of the fit that left it.
"""

from typing import Any

import numpy as np

from .._data.units import ABSENT
from .._objective.memory import Memory, Spread
from .._objective.objective import Objective, Point
from .._solvers.costs import Kind
from .._solvers.curvature import exact_hessian
from .._solvers.descent import Budget, Watcher
from .._solvers.minimise import Solution, minimise
from .._types import Array
from .problem import Coefficients, Problem

Record = dict[str, Any]

MAX_BLOCK_ENTRIES = 2**20  # beyond it, only the blocks' diagonals are remembered


def record_of_fit(problem: Problem, objective: Objective, point: Point) -> Record:
    """What lets an update go on from a fit. It costs one float32 pass."""
    first, second = objective.moments(point.theta.astype(np.float32))
    loss, gradient = objective.penalty.removed_from(*point)
    arrays = {"gradient": gradient, "first": first, "second": second}
    return _record(problem, loss, **{name: a.astype(np.float32) for name, a in arrays.items()})


def update(
    problem: Problem, C: float, past: tuple[Coefficients, Record] | None, watch: Watcher
) -> tuple[Solution, Record]:
    alone, shape = problem.objective(C), problem.shape
    alone.penalty.is_free[:] = False  # the memory holds what the penalty does not
    zero = np.zeros((shape.order, shape.n_vectors))
    # One average row's curvature damps the update. It keeps a class that has no rows yet finite,
    # and a small batch from being fitted perfectly.
    damping = Spread.of(*alone.moments(zero), shape.n_columns).scaled(1 / shape.n_rows)
    memory = Memory(zero, 0, zero, damping.scaled(0), shape.is_symmetric)
    if past:
        memory = _recall(problem, *past)
    objective = alone._replace(memory=memory._replace(spread=memory.spread.plus(damping)))
    budget = Budget(problem.settings.max_iter, problem.settings.random_numbers(), watch)
    solution = minimise(objective, alone.penalty.clip(memory.anchor), budget, problem.tol)

    theta = solution.point.theta.astype(np.float64)
    loss, gradient = alone.penalty.removed_from(*alone._replace(memory=memory).at(theta))
    first, second = alone.moments(theta)
    if shape.n_vectors * shape.order**2 <= MAX_BLOCK_ENTRIES:
        second = exact_hessian(alone, theta, Kind.BLOCKS)
    else:
        # Early fits are too unsure of their rows. Each class's mean row would hold it to that.
        first[: shape.n_columns] = 0
    spread = memory.spread.plus(Spread.of(first, second, shape.n_columns))
    return solution, _record(problem, loss, gradient=gradient, **spread._asdict())


def _record(problem: Problem, loss: float, **arrays: Array) -> Record:
    units = problem.units
    kept = units.has_vector(problem.n_vectors)
    return arrays | {
        "loss": loss,
        "weight": problem.total_weight,
        "shift": units.shift,
        "scale": units.scale,
        "has_vector": kept,
    }


def _recall(problem: Problem, coefficients: Coefficients, record: Record) -> Memory:
    """The record in this problem's units, anchored at the live coefficients."""
    units, d, kept = problem.units, problem.shape.n_columns, record["has_vector"]
    coef, intercept = np.asarray(coefficients[0]), np.array(coefficients[1], np.float64)
    if d != len(record["scale"]):
        raise ValueError(
            f"X has {d} features, but SoftmaxRegression is expecting {len(record['scale'])} "
            "features as input."
        )
    if coef.shape != (len(kept), d) or len(record["gradient"]) != problem.shape.order:
        raise ValueError("fit_intercept or the shape of coef_ has changed. Start afresh with fit.")

    def padded(array: Array) -> Array:
        out = np.zeros((len(array), len(kept)))
        out[:, kept] = array
        return out

    if "first" in record:
        spread = Spread.of(padded(record["first"]), padded(record["second"]), d)
    else:
        spread = Spread(record["total"], record["mean"], record["scatter"])
    ratio = (units.scale / record["scale"])[:, None]
    shift = ((record["shift"] - units.shift) * units.scale)[:, None]
    squares = ratio * ratio.T if spread.scatter.ndim == 3 else ratio**2
    spread = Spread(spread.total, ratio * spread.mean + shift, squares * spread.scatter)
    gradient = padded(record["gradient"])
    gradient[:d] = ratio * gradient[:d] + shift * gradient[d:].sum(axis=0)

    anchor = units.to_solver(coef, intercept)
    is_absent = ~kept & (intercept == ABSENT)
    if is_absent.any():  # from so far down, a class could never come back
        anchor[-1, is_absent] = anchor[-1, kept].min() - 5
    factor = record["weight"] / problem.total_weight
    return Memory(
        anchor,
        factor * record["loss"],
        factor * gradient,
        spread.scaled(factor),
        problem.shape.is_symmetric,
    )
