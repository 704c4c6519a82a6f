"""What an estimator keeps between online updates: plain arrays, in the units of the last fit.

Estimators are pickled with it, so every form that a release has written must stay readable.
"""

from typing import Any, NamedTuple

import numpy as np

from .._data.batch import Batch
from .._data.columns import to_array
from .._data.design import Design
from .._data.storage import Dense
from .._fitting.problem import Coefficients, Problem
from .._types import Array
from .spread import Spread

OnlineState = dict[str, Any]

ABSENT_BELOW = -1e4  # release 1.0 gave this intercept to a class with no weight
MOVING = {"shift", "span", "outlier_rows"}  # the entries that hold values of the features
COMEBACK = 5  # how far such a class starts behind the others, once it may have rows


class Past(NamedTuple):
    """The rows so far: a quadratic model about the anchor, and stand-ins for the outliers."""

    anchor: Array
    loss: float
    gradient: Array
    spread: Spread
    coupled: Array | None  # (n_vectors, n_columns + 1) twice: more of the model's Hessian
    outliers: Batch

    @classmethod
    def empty(cls, problem: Problem) -> "Past":
        zero = np.zeros((problem.dataset.n_columns + 1, problem.n_vectors))
        return cls(zero, 0, zero, Spread(zero[0], zero[1:], zero[1:]), None, _outliers(problem, {}))

    def discounted(self, factor: float) -> "Past":
        """With that share of its Hessian."""
        coupled = None if self.coupled is None else factor * self.coupled
        return self._replace(spread=self.spread.scaled(factor), coupled=coupled)

    def diagonal(self) -> Spread:
        """Of all its Hessian."""
        if self.coupled is None:
            return self.spread.diagonal()
        first, second = (
            np.einsum("kjk->jk", self.coupled[..., -1]),
            np.einsum("kjkj->jk", self.coupled),
        )
        return self.spread.diagonal().plus(Spread.of(first, second, len(first) - 1))


def write(
    problem: Problem, loss: float, gradient: Array, outliers: Batch | None = None, **more: Any
) -> OnlineState:
    units, order = problem.units, problem.dataset.n_columns + problem.units.fit_intercept
    state = more | {
        "loss": loss,
        "gradient": gradient[:order],
        "weight": problem.total_weight,
        "shift": units.shift,
        "scale": units.scale,
        "has_vector": units.has_vector,
    }
    if problem.dataset.used is not None:
        state |= {"used": problem.dataset.used, "n_columns": problem.dataset.n_all_columns}
    if moments := problem.dataset.moments:
        state["moments"] = moments._asdict()
    if outliers is not None:
        state["outlier_rows"] = to_array(outliers.design._replace(shift=None), problem.pool)
        state["outlier_counts"] = outliers.target * outliers.weight[:, None] * problem.total_weight
    return state


def read(problem: Problem, coefficients: Coefficients, state: OnlineState) -> Past:
    """In this problem's units, and anchored at the live coefficients."""
    units, d, kept = problem.units, problem.dataset.n_columns, state["has_vector"]
    coef, intercept = np.asarray(coefficients[0]), np.array(coefficients[1], np.float64)
    order = d + units.fit_intercept
    lengths = len(state["scale"]), len(state["gradient"])
    if coef.shape != (len(kept), d) or lengths != (d, order):
        raise ValueError(
            "partial_fit cannot continue, because fit_intercept or the shape of coef_ has "
            "changed since the last call. Start afresh with fit."
        )

    def padded(array: Array) -> Array:
        out = np.zeros((d + 1, len(kept)))
        out[: len(array), kept] = array
        return out

    if "first" in state:
        spread = Spread.of(padded(state["first"]), padded(state["second"]), d)
    else:
        spread = Spread(state["total"], state["mean"], state["scatter"])
    ratio = (units.scale / state["scale"])[:, None]
    shift = ((state["shift"] - units.shift) * units.scale)[:, None]
    squares = ratio * ratio.T if spread.scatter.ndim == 3 else ratio**2
    spread = Spread(spread.total, ratio * spread.mean + shift, squares * spread.scatter)
    gradient = padded(state["gradient"])
    gradient[:d] = ratio * gradient[:d] + shift * gradient[d]

    anchor = units.to_solver(coef, intercept)
    is_absent = ~kept & (intercept <= ABSENT_BELOW)
    if is_absent.any() and units.fit_intercept:
        anchor[-1, is_absent] = anchor[-1, kept].min() - COMEBACK
    coupled = state.get("coupled")
    if coupled is not None and ((ratio != 1).any() or shift.any()):
        factor, addend = np.append(ratio, 1), np.append(shift, 0)
        coupled = coupled * factor + coupled[..., -1:] * addend
        coupled = coupled * factor[:, None, None] + coupled[:, -1:] * addend[:, None, None]
    factor, outliers = state["weight"] / problem.total_weight, _outliers(problem, state)
    past = Past(anchor, factor * state["loss"], factor * gradient, spread, coupled, outliers)
    return past.discounted(factor)


def widened(state: OnlineState) -> OnlineState:
    """With the empty columns that a fit left out."""
    if "used" not in state:
        return state
    state = dict(state)
    used, d = state.pop("used"), state.pop("n_columns")
    for key in "gradient", "first", "second", "shift", "scale", "span":
        narrow = state[key].T if key == "span" else state[key]
        wide = np.full(
            (d + len(narrow) - len(used), *narrow.shape[1:]), key == "scale", narrow.dtype
        )
        wide[used], wide[d:] = narrow[: len(used)], narrow[len(used) :]
        state[key] = wide.T if key == "span" else wide
    return state


def refilled(state: OnlineState, change: Array) -> OnlineState:
    """After a change of the fills. A feature that was always missing moves with its fill."""
    change = np.where(state["moments"]["present"], 0, change)
    change = np.pad(change, (0, len(state["shift"]) - len(change)))
    return state | {key: state[key] + change for key in state.keys() & MOVING}


def weight_seen(state: OnlineState | None) -> float:
    """Of all the rows so far. Release 1.0 noted only that of the last batch."""
    return float(state.get("weight_seen") or state["weight"]) if state else 0


def _outliers(problem: Problem, state: OnlineState) -> Batch:
    rows = state.get("outlier_rows", np.empty((0, problem.dataset.n_columns)))
    counts = state.get("outlier_counts", np.empty((0, len(problem.dataset.classes))))
    totals = counts.sum(axis=1)
    return dense_batch(problem, rows, counts / totals[:, None], totals / problem.total_weight)


def dense_batch(problem: Problem, rows: Array, shares: Array, weight: Array) -> Batch:
    """Rows in the user's units, read in the problem's."""
    design = Design(Dense(rows), range(len(rows)), problem.units.shift, problem.units.scale)
    return Batch(design, shares, weight)
