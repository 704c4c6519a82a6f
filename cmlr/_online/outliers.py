"""Rows with an extreme value, which a quadratic model cannot stand for.

The loss of such a row is a hinge with a sharp corner, and its curvature there would hold a
coefficient still for ever. So online updates keep a stand-in for it: a made-up row with its class,
an ordinary value in every other column, and that value's order of magnitude. No row of the user's
is kept, since estimators are pickled and passed on.
"""

from typing import NamedTuple

import numpy as np

from .._data.batch import Batch
from .._data.columns import greatest_deviations, summarise, to_array
from .._data.ranges import blurred, span_of
from .._fitting.problem import Problem
from .._types import Array
from . import state
from .spread import Spread

INFLUENTIAL = 0.1  # of a column's variance so far; a row with less is ordinary
EXTREME = 4  # times the range of a column's other values
DOMINANT = 16  # times the row's other values, in such ranges: then one value decides its class
LEAST_ROWS = 8  # that are needed to show that range
MAX_ROWS, MAX_VALUES = 32, 2**16  # of the stand-ins


class Split(NamedTuple):
    ordinary: tuple[Batch, ...]  # the parts, with no weight on the outliers
    stand_ins: Batch
    span: Array  # (2, n_columns): limits on the ordinary values so far, in the user's units


def split(problem: Problem, parts: tuple[Batch, ...], seen: Spread, span: Array | None) -> Split:
    """`seen` is the spread of all the rows so far, and `span` that of the earlier ordinary ones."""
    pool, n_classes = problem.pool, len(problem.dataset.classes)
    suspects = _influential(problem, parts, seen)
    raw = [part._replace(design=part.design._replace(shift=None, scale=None)) for part in parts]
    chosen = [part.take(np.flatnonzero(own)) for part, own in zip(raw, suspects, strict=True)]
    others = [part.take(np.flatnonzero(~own)) for part, own in zip(raw, suspects, strict=True)]
    rows = np.vstack([to_array(part.design, pool) for part in chosen])
    limits = [span_of(summarise(p.design, pool), p.n_rows) for p in others if p.n_rows]
    limits += [] if span is None else [span]
    n_known = sum(part.n_rows for part in others) + (0 if span is None else LEAST_ROWS)
    centre, width, is_extreme = _extremes(rows, limits, n_known)

    # A row with several large values is left out, as a true stand-in would show too much of it.
    sizes = np.abs(rows - centre) / np.where(width > 0, width, np.inf)
    n_large = (DOMINANT * sizes > sizes.max(axis=1, keepdims=True)).sum(axis=1)
    n_extreme = is_extreme.sum(axis=1)
    with np.errstate(divide="ignore"):
        apart = np.sign(rows - centre) * np.exp2(np.log2(np.abs(rows - centre)).round())
    kept = (n_extreme == 1) & (n_large == 1)
    stand_ins = state.dense_batch(
        problem,
        (centre + np.where(is_extreme, apart, 0))[kept],
        np.vstack([part.shares(n_classes) for part in chosen])[kept],
        np.concatenate([part.weight for part in chosen])[kept],
    )
    is_outlier = np.concatenate(suspects)
    is_outlier[is_outlier] = n_extreme > 0
    by_part = np.split(is_outlier, np.cumsum([part.n_rows for part in parts[:-1]]))
    ordinary = tuple(
        p._replace(weight=p.weight * ~own) for p, own in zip(parts, by_part, strict=True)
    )
    return Split(ordinary, stand_ins, blurred(*limits, np.where(is_extreme, centre, rows)))


def _influential(problem: Problem, parts: tuple[Batch, ...], seen: Spread) -> list[Array]:
    """For each part, the few rows that are worth a closer look."""
    centre, variance = seen.mean.mean(axis=1), seen.scatter.mean(axis=1)
    # A ridge steadies a rare column as more rows would.
    variance += problem.request.weights(problem.strength, problem.units)[0][:-1]
    n_classes, pool = len(problem.dataset.classes), problem.pool
    per_variance = (1 - 1 / n_classes) / n_classes / np.where(variance > 0, variance, np.inf)
    shares = [p.weight * greatest_deviations(p.design, centre, per_variance, pool) for p in parts]
    room, ranked = min(MAX_ROWS, MAX_VALUES // len(centre)), np.sort(np.concatenate(shares))[::-1]
    least = max(INFLUENTIAL, ranked[room] if room < len(ranked) else 0)
    return [share > least for share in shares]


def _extremes(rows: Array, limits: list[Array], n_known: int) -> tuple[Array, ...]:
    """Each column's ordinary value and range, and the cells that lie beyond a wide empty stretch.

    `limits` enclose the values of `n_known` other rows.
    """
    low, high = blurred(*limits) if limits else np.quantile(rows, [0.25, 0.75], axis=0)
    centre = np.where((low <= 0) & (high >= 0), 0, low / 2 + high / 2)
    distance = np.abs(rows - centre)
    rising = np.sort(distance, axis=0)
    nearer = np.maximum(np.vstack([0 * centre, rising])[:-1], high - low)
    is_beyond = (rising > EXTREME * nearer) & (nearer > 0)
    is_beyond[: max(LEAST_ROWS - n_known, 0)] = False
    return (
        centre,
        high - low,
        distance >= np.where(is_beyond, rising, np.inf).min(axis=0, initial=np.inf),
    )
