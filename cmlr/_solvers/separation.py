"""Separation: a direction of unpenalised coefficients that helps some rows and harms none.

The objective then falls for ever, though by less and less. So a fit that has met its tolerance
is taken much further. Near a true optimum the margins hardly move; here they keep growing.
One long step may also leave them too deep to grow. Then they alone stay stretched when all the
coefficients are stretched and fitted again.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from .._data.batch import Batch
from .._objective.reducer import InMemory
from .._types import Array
from .descent import Budget, Descent, Stop
from .gap import CAUTION

LOOSE, TIGHT = 3e-8, 3e-13  # the promised gains between which the margins are compared
SETTLED = 0.5  # a margin that grew by less belongs to a true optimum
CLEAN = 0.1  # the harm that a separating move may seem to do, as a share of its gain
FIRM = 1e-8  # along a separating direction, a finished fit has far less curvature
DEEP = 12  # a smaller margin still bears on the objective
STRETCH = 0.25
MAX_PROGRAM = 5e5  # entries of a linear program, which Ctrl-C cannot interrupt


def run_and_test(descent: Descent, tol: float) -> tuple[Stop, Array | None]:
    """Minimise, and return why that stopped and a separating direction if there is one."""
    caution = CAUTION[descent.schedule.richest.kind]
    stop = descent.run(LOOSE * caution)
    anchor = descent.point.theta
    if stop == Stop.CONVERGED:
        stop = descent.run(tol)
    is_finished = stop == Stop.CONVERGED and descent.run(TIGHT * caution) != Stop.MAX_ITER
    escape = _escape(descent, anchor, is_finished)
    if escape is not None:
        return Stop.SEPARATION, escape
    return Stop.STALLED if stop == Stop.SEPARATION else stop, None


def _escape(descent: Descent, anchor: Array, is_finished: bool) -> Array | None:
    is_fresh = descent.schedule.age == 0 and descent.objective.penalty.is_free.all()
    if is_finished and is_fresh and descent.parabola.least_curvature > FIRM:
        return None
    objective, theta, shape = descent.objective, descent.point.theta, descent.objective.shape
    low, high = objective.penalty.open_directions(theta.shape)
    whole, origin = np.clip(theta, low, high), np.zeros_like(theta)
    least, greatest = objective.margin_range(origin, whole)
    if least >= 0 and greatest > 1:
        return whole

    def suspects() -> Iterator[tuple[Array, float, float]]:
        """Moves that changed the margins but hardly the objective, with their harm and gain."""
        move = np.clip(theta - anchor, low, high)
        harm, gain = objective.margin_range(anchor, move)
        if (gain > SETTLED and -harm < SETTLED) or not is_finished:
            yield move, harm, gain
        if is_finished and greatest > DEEP:
            move = np.clip(_returned(descent, theta + STRETCH * whole) - theta, low, high)
            harm = objective.margin_range(origin, move)[0]
            # Rounding alone moves the margins of an outlier, but only by a tiny share.
            gain = objective.margin_range(origin, move - STRETCH / 20 * whole)[1]
            if max(gain, -harm) > 1:
                yield move, harm, gain

    n_entries = 2 * shape.n_rows * (shape.n_classes - 1) * (low < high).any(axis=1).sum()
    for move, harm, gain in suspects():
        if isinstance(objective.reducer, InMemory) and n_entries <= MAX_PROGRAM:
            return _by_linear_program(objective.reducer.batch, shape.n_classes, low, high)
        if gain > 1 and -harm < CLEAN * gain:
            return move
    return None


def _returned(descent: Descent, start: Array) -> Array:
    """Where a descent from beyond the minimum ends. It has no cause to undo a separating move."""
    budget = Budget(descent.budget.steps_left, descent.budget.random)
    again = Descent(descent.objective, start, descent.parabola, budget, is_near=False)
    again.run(LOOSE * CAUTION[again.schedule.richest.kind])
    return again.point.theta


def _by_linear_program(batch: Batch, n_classes: int, low: Array, high: Array) -> Array | None:
    """Maximise the sum of the margins while none is negative. That settles the question."""
    is_open: Any = (low < high).any(axis=1)
    columns = np.flatnonzero(is_open[: batch.design.n_columns])
    x = np.ones((batch.n_rows, is_open.sum()))
    x[:, : len(columns)] = batch.design.to_csr(columns).toarray()
    # The program's tolerances are absolute, so no outlier may set the scale of a column.
    scale = np.array([1 / np.median(np.abs(c[c != 0])) if c.any() else 0 for c in x.T])
    x *= scale
    x /= np.maximum(np.abs(x).max(axis=1, keepdims=True), 1e-300)

    has = batch.target[:, None] == range(n_classes) if batch.target.ndim == 1 else batch.target > 0
    rows, own = np.nonzero(has)
    unit = sparse.eye_array(n_classes, format="csr")[:, n_classes - low.shape[1] :]
    blocks = []
    for shift in range(1, n_classes):
        signs = unit[own] - unit[(own + shift) % n_classes]
        blocks.append(sparse.hstack([signs * column[rows, None] for column in x.T]))
    margins = sparse.vstack(blocks, format="csr")

    box = np.column_stack([np.sign(low[is_open]).ravel(), np.sign(high[is_open]).ravel()])
    found = linprog(-margins.sum(axis=0), -margins, np.zeros(margins.shape[0]), bounds=box).x
    if found is None:
        return None
    reached = margins @ found
    if reached.max() < 1e-6 or reached.min() < -1e-9 * reached.max():
        return None
    direction = np.zeros(low.shape)
    direction[is_open] = found.reshape(len(scale), -1) * scale[:, None]
    return direction
