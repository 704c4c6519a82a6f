"""Online updates: each minimises a batch's loss plus a quadratic model of all the rows before it.

That is the recursive Laplace approximation. It fails for an outlier, whose loss is a hinge with a
sharp corner, so a few such rows are kept as they are until enough others have come.
"""

from typing import cast

import numpy as np

from .._data.batch import Batch
from .._data.design import Design
from .._native.columns import greatest_deviations, to_array
from .._native.storage import Dense
from .._objective.arrays import hessian_at, moments_at
from .._objective.memory import Memory
from .._objective.objective import Objective, Point
from .._objective.reducer import Joined, Resident
from .._objective.source import InMemory
from .._penalties.ridge import Ridge
from .._solvers.monitor import Monitor
from .._solvers.working_set import WorkingSet
from .._types import Array
from . import record
from .problem import Coefficients, Problem, Solution
from .record import Past, Record
from .spread import Spread

MAX_BLOCK_ENTRIES = 2**20  # beyond it, only the blocks' diagonals are remembered
OUTLYING = 0.1  # a row with this share of a column's variance so far is an outlier
MAX_OUTLIERS, MAX_OUTLIER_VALUES = 32, 2**16  # rows, and their values, that a record may hold


def record_of_fit(problem: Problem, solution: Solution, gradient: Array) -> Record:
    """What lets an update go on from a fit. It costs one float32 pass."""
    theta, order = solution.theta, problem.dataset.n_columns + problem.units.fit_intercept
    first, second = moments_at(problem.objective, theta.astype(np.float32))
    penalty, gradient = problem.penalty.remove_from(theta, gradient)
    loss, gradient = solution.value - penalty, gradient.astype(np.float32)
    return record.write(problem, loss, gradient, first=first[:order], second=second[:order])


def update(
    problem: Problem, earlier: tuple[Coefficients, Record] | None, monitor: Monitor
) -> tuple[Solution, Record]:
    past = record.read(problem, *earlier) if earlier else Past.empty(problem)
    batch = problem.units.convert(cast(InMemory, problem.dataset.source).batch)
    parts = batch, past.outliers
    ordinary, outliers = _split(problem, parts, past)
    # One average row's curvature damps the update. It keeps a class that has no rows yet finite,
    # and a small batch from being fitted perfectly.
    typical = ordinary if ordinary[0].n_rows else parts
    damping = _spread(problem, typical, np.zeros_like(past.anchor))
    damping = damping.scaled(1 / sum(part.n_rows for part in typical))
    objective = _objective(problem, parts, past._replace(spread=past.spread.plus(damping)), True)
    method = WorkingSet(objective, monitor, problem.settings.random_phase())
    solution = problem.solve(method, problem.penalty.admit(past.anchor))

    point = Point.at(_objective(problem, ordinary, past), solution.theta)
    spread = past.spread.plus(_spread(problem, ordinary, solution.theta, may_be_whole=True))
    gradient = point.gradient.to_array()
    return solution, record.write(problem, point.value, gradient, outliers, **spread._asdict())


def _objective(
    problem: Problem, parts: tuple[Batch, ...], past: Past | None = None, is_penalised: bool = False
) -> Objective:
    team, n_vectors, none = problem.team, problem.n_vectors, np.zeros(problem.dataset.n_columns + 1)
    reducer = Joined(*(Resident(part, len(problem.dataset.classes), team) for part in parts))
    penalty = problem.penalty if is_penalised else Ridge(team, n_vectors, none, none)
    memory = past and Memory(team, past.anchor, past.loss, past.gradient, *past.spread)
    return Objective(reducer, penalty, n_vectors, problem.units.fit_intercept, memory)


def _spread(
    problem: Problem, parts: tuple[Batch, ...], theta: Array, may_be_whole: bool = False
) -> Spread:
    objective, d = _objective(problem, parts), problem.dataset.n_columns
    order = d + problem.units.fit_intercept
    first, second = moments_at(objective, theta)
    if may_be_whole and problem.n_vectors * order**2 <= MAX_BLOCK_ENTRIES:
        second = hessian_at(objective, theta, is_coupled=False)
    elif may_be_whole:
        # Early fits are too unsure of their rows. Each class's mean row would hold it to that.
        first[:d] = 0
    return Spread.of(first[:order], second, d)


def _split(
    problem: Problem, parts: tuple[Batch, ...], past: Past
) -> tuple[tuple[Batch, ...], Batch]:
    """Each part's ordinary rows, and the outliers of all as one dense batch."""
    team, units, n_classes = problem.team, problem.units, len(problem.dataset.classes)
    seen = past.spread.diagonal().plus(_spread(problem, parts, np.zeros_like(past.anchor)))
    centre, variance = seen.mean.mean(axis=1), seen.scatter.mean(axis=1)
    # A ridge steadies a rare column as more rows would.
    variance += problem.request.weights(problem.strength, units)[0][:-1]
    per_variance = (1 - 1 / n_classes) / n_classes / np.where(variance > 0, variance, np.inf)
    shares = [p.weight * greatest_deviations(p.design, centre, per_variance, team) for p in parts]
    room = min(MAX_OUTLIERS, MAX_OUTLIER_VALUES // len(centre))
    ranked = np.sort(np.concatenate(shares))[::-1]
    least = max(OUTLYING, ranked[room] if room < len(ranked) else 0)
    ordinary = tuple(p.take(np.flatnonzero(s <= least)) for p, s in zip(parts, shares, strict=True))
    kept = [p.take(np.flatnonzero(s > least)) for p, s in zip(parts, shares, strict=True)]
    rows = np.vstack([to_array(part.design._replace(shift=None), team) for part in kept])
    targets = np.vstack([part.shares(n_classes) for part in kept])
    design = Design(Dense(rows), range(len(rows)), units.shift, units.scale)
    return ordinary, Batch(design, targets, np.concatenate([part.weight for part in kept]))
