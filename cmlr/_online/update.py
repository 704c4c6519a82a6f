"""Online updates: each minimises a batch's loss plus a quadratic model of all the rows before it.

That is the recursive Laplace approximation, with two repairs. Early fits are unsure of rows that
later ones are sure of, so a batch's curvature fades in proportion as more rows come. And the loss
of an outlier is a hinge with a sharp corner, so outliers.py makes stand-ins for those.
"""

from functools import reduce
from typing import Any, cast

import numpy as np

from .._data.batch import Batch
from .._data.imputation import Imputer
from .._data.moments import Moments
from .._data.ranges import blurred, span_of
from .._data.schema import Schema
from .._fitting.dataset import Dataset, Parameters
from .._fitting.problem import Coefficients, Problem
from .._fitting.settings import Settings
from .._loss.reducer import Joined, Reducer
from .._objective.arrays import hessian_at, moments_at
from .._objective.objective import Objective, Point
from .._penalties.ridge import Ridge
from .._solvers.minimise import minimise
from .._solvers.monitor import Monitor
from .._solvers.solution import Solution
from .._sources.resident import Resident
from .._sources.source import InMemory
from .._types import Array
from . import outliers, state
from .arrivals import Arrivals
from .objective import OnlineObjective
from .spread import Spread
from .state import OnlineState, Past
from .surrogate import QuadraticSurrogate

# The whole Hessian is remembered while it has this many entries, then a block for each class while
# they have that many, and beyond that the diagonal.
MAX_WHOLE_ENTRIES, MAX_BLOCK_ENTRIES = 2**22, 2**20
DAMPING = 0.2  # in average rows; more would hold back the first updates


def state_of_fit(problem: Problem, solution: Solution) -> OnlineState:
    """What lets an update go on from a fit. It costs one float32 pass."""
    theta, order = solution.theta, problem.dataset.n_columns + problem.units.fit_intercept
    first, second = moments_at(problem.objective, theta.astype(np.float32))
    penalty, gradient = problem.penalty.remove_from(theta, cast(Array, solution.gradient))
    loss, gradient = solution.value - penalty, gradient.astype(np.float32)
    statistics = problem.dataset.statistics
    return state.write(
        problem, loss, gradient, first=first[:order], second=second[:order],
        span=blurred(span_of(statistics.columns, statistics.n_rows)),
        arrivals=(statistics.class_counts, 0 * statistics.class_counts),
    )  # fmt: skip


def dataset_of(
    rows: InMemory,
    classes: Array,
    schema: Schema | None,
    settings: Settings,
    past: tuple[Parameters, OnlineState] | None,
) -> Dataset:
    """One more batch, with the moments of all the rows so far.

    The columns are fixed by the first, so a stream gives every column an indicator from the start.
    A fill follows its feature's mean until that has had both missing and present values. Then it
    stays fixed, since the online state cannot tell the filled values from the others.
    """
    d, known = rows.batch.design.n_columns, past and past[0].imputation
    if past and d != past[0].coef.shape[-1]:
        raise ValueError(
            f"X has {d} features, but SoftmaxRegression is expecting {past[0].coef.shape[-1]} "
            "features as input."
        )
    imputes = settings.missing == "impute"
    if past and imputes != bool(known):
        raise ValueError(
            "partial_fit cannot continue, because the option missing has changed since the last "
            "call. Set it back, or start afresh with fit."
        )
    if not (imputes or settings.standardize):
        return Dataset.of(rows, classes, rows.pool, schema)
    moments, imputer = Moments.of(rows.batch, rows.pool), None
    before = Moments(**past[1]["moments"]) if past and "moments" in past[1] else None
    moments = before.plus(moments) if before else moments
    if known and before:
        is_settled = (before.missing > 0) & (before.present > 0)
        fill = np.where(is_settled, known["fill"], moments.fill)
        imputer = Imputer.of(moments, fill, known["features"])
    elif imputes:
        features = schema.first_features() if schema else np.arange(d)
        imputer = Imputer.of(moments, moments.fill, features)
    return Dataset.of(rows, classes, rows.pool, schema, moments, imputer)


def with_earlier_values(dataset: Dataset, earlier: OnlineState | None) -> Dataset:
    """With statistics that cover the earlier rows too. A single row's units would show that row."""
    columns = dataset.statistics.columns.copy()
    spans = [earlier["span"]] if earlier and "span" in earlier else []
    columns[:2] = blurred(span_of(columns, dataset.statistics.n_rows), *spans)
    return dataset._replace(statistics=dataset.statistics._replace(columns=columns))


def update(
    problem: Problem, earlier: tuple[Coefficients, OnlineState] | None, monitor: Monitor
) -> tuple[Solution, OnlineState, dict[str, Any]]:
    arrivals = _arrivals(problem, earlier and earlier[1])
    past = state.read(problem, *earlier) if earlier else Past.empty(problem)
    weight_before = state.weight_seen(earlier and earlier[1])
    weight_seen = weight_before + problem.total_weight
    past = past.discounted(weight_before / weight_seen)
    batch = problem.units.convert(cast(InMemory, problem.dataset.source).batch)
    parts = batch, past.outliers
    seen = past.diagonal().plus(_spread_at_zero(problem, parts))
    ordinary, stand_ins, span = outliers.split(
        problem, parts, seen, earlier and earlier[1].get("span")
    )
    # A little curvature damps the update. It keeps a class that has no rows yet finite,
    # and a small batch from being fitted perfectly.
    n_ordinary = sum(np.count_nonzero(part.weight) for part in ordinary)
    damping = _spread_at_zero(problem, ordinary).scaled(DAMPING / max(n_ordinary, 1))
    damped = past._replace(spread=past.spread.plus(damping))
    objective = _objective(problem, (*ordinary, stand_ins), damped, is_penalised=True)
    # The surrogate has no dual point. In place of a proof, the gradient must be within tol.
    solution = minimise(
        objective, problem.penalty.admit(past.anchor), problem.tol**2, monitor,
        phase=problem.settings.random_phase(), needs_proof=False,
    )  # fmt: skip

    # With the damping, the gradient is in balance. Without, it would push on where no curvature is.
    point = Point.at(_objective(problem, ordinary, damped), solution.theta)
    spread, coupled = _learned(problem, ordinary, past, solution.theta)
    kept = state.write(
        problem, point.value, point.gradient.to_array(), stand_ins, coupled=coupled,
        weight_seen=weight_seen, span=span, arrivals=tuple(arrivals), **spread._asdict(),
    )  # fmt: skip
    return solution, kept, objective.counters.as_dict()


def _arrivals(problem: Problem, earlier: OnlineState | None) -> Arrivals:
    """With this batch, unless it is refused."""
    classes, counts = problem.dataset.classes, problem.dataset.statistics.class_counts
    # Releases 1.0 and 1.1 did not count each class, so there they are taken to have been even.
    even = np.full(len(classes), state.weight_seen(earlier) / len(classes))
    arrivals = Arrivals(*(earlier or {}).get("arrivals", (even, 0 * even))).after(counts)
    arrivals.check(classes)
    return arrivals


def _learned(
    problem: Problem, parts: tuple[Batch, ...], past: Past, theta: Array
) -> tuple[Spread, Array | None]:
    """The past's Hessian, with that of these rows added in as much detail as there is room for."""
    objective, d = _objective(problem, parts), problem.dataset.n_columns
    n_vectors, order = problem.n_vectors, d + problem.units.fit_intercept
    if theta.size**2 <= MAX_WHOLE_ENTRIES:
        coupled = np.zeros(theta.shape[::-1] * 2) if past.coupled is None else past.coupled
        hessian = hessian_at(objective, theta, is_coupled=True)
        coupled[:, :order, :, :order] += hessian.reshape((n_vectors, order) * 2)
        return past.spread, coupled
    first, second = moments_at(objective, theta)
    if n_vectors * order**2 <= MAX_BLOCK_ENTRIES:
        second = hessian_at(objective, theta, is_coupled=False)
    else:
        first[:d] = 0  # each class's mean row would hold later fits to this one's doubts
    return past.spread.plus(Spread.of(first[:order], second, d)), None


def _objective(
    problem: Problem, parts: tuple[Batch, ...], past: Past | None = None, is_penalised: bool = False
) -> Objective:
    pool, n_vectors, none = problem.pool, problem.n_vectors, np.zeros(problem.dataset.n_columns + 1)
    reducers: list[Reducer] = [Resident(part, len(problem.dataset.classes), pool) for part in parts]
    reducer = reduce(Joined, reducers)
    penalty = problem.penalty if is_penalised else Ridge(pool, n_vectors, none, none)
    if past is None:
        return Objective(reducer, penalty, n_vectors, problem.units.fit_intercept)
    surrogate = QuadraticSurrogate(
        pool, past.anchor, past.loss, past.gradient, *past.spread, past.coupled
    )
    return OnlineObjective(reducer, penalty, n_vectors, problem.units.fit_intercept, surrogate)


def _spread_at_zero(problem: Problem, parts: tuple[Batch, ...]) -> Spread:
    d = problem.dataset.n_columns
    first, second = moments_at(_objective(problem, parts), np.zeros((d + 1, problem.n_vectors)))
    return Spread.of(first[: d + problem.units.fit_intercept], second, d)
