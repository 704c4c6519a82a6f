"""A start for a ridge on far more columns than rows, from a small problem with the same optimum.

The optimal coefficients lie in the span of the rows. With X X' = Q E Q', the n columns of Q E^(1/2)
are the rows in an orthonormal basis of that span, which leaves both loss and ridge as they are.
X X' squares the condition number, so the real fit still has to prove the result.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from .._data.design import Design
from .._data.narrow import widened
from .._data.storage import Dense
from .._solvers.monitor import Monitor
from .._sources.source import InMemory
from .._types import Array
from .dataset import Dataset
from .problem import Coefficients, Problem

WIDE = 4  # columns for each row; with fewer, the small problem is not much smaller
ROWS_PER_CLASS = 16  # up to here, X X' costs less than the steps that it saves
LANES = 8  # a pass costs as much for fewer classes as for this many
BAND = 2**17  # values of X that are converted at a time
NOISE = 1e-12  # of the greatest eigenvalue


def start_in_span(problem: Problem, monitor: Monitor) -> Coefficients | None:
    """None where that would not pay. The steps count as the problem's own."""
    if not _pays(problem):
        return None
    dataset, settings = problem.dataset, replace(problem.settings, penalty_factor=None)
    assert isinstance(dataset.source, InMemory)
    batch = dataset.source.batch
    with np.errstate(all="ignore"):
        gram = reduce(np.add, (band @ band.T for band, _ in _bands(problem, batch.design)))
    if not (np.isfinite(gram).all() and gram.any()):
        return None
    values, vectors = np.linalg.eigh(gram)
    is_kept = values > NOISE * values[-1]
    vectors, roots = vectors[:, is_kept], np.sqrt(values[is_kept])
    rows = InMemory(batch._replace(design=Design.of(Dense(vectors * roots))), problem.pool)
    small = Problem(Dataset.of(rows, dataset.classes, problem.pool), settings, problem.C)
    small.solver_tol = problem.solver_tol / 2
    coef, intercept = small.to_user(small.solve(small.start(), monitor).theta)
    of_rows = (coef / roots) @ vectors.T
    slopes, means = zip(
        *((of_rows @ band, mean) for band, mean in _bands(problem, batch.design)), strict=True
    )
    coef = np.hstack(slopes) / np.sqrt(problem.request.factor) / problem.request.spread
    return coef, intercept - coef @ np.hstack(means)


def _pays(problem: Problem) -> bool:
    source, request = problem.dataset.source, problem.request
    return (
        isinstance(source, InMemory)
        and WIDE * source.batch.n_rows <= problem.dataset.n_columns
        and source.batch.n_rows <= ROWS_PER_CLASS * max(problem.n_vectors, LANES)
        and isinstance(source.batch.design.storage, Dense)
        and problem.settings.solver == "auto"
        and not (request.l1_ratio or request.bounds)
        and bool(problem.strength * request.factor.min())
    )


def _bands(problem: Problem, design: Design) -> Iterator[tuple[Array, Array]]:
    """Some columns at a time, centred and under a ridge of one, with the means that they had."""
    X, width = design.storage.parts[0], max(BAND // len(design.rows), 1)
    for first in range(0, design.n_columns, width):
        columns = slice(first, first + width)
        band = widened(X[:, columns][np.asarray(design.rows)]).astype(np.float64, copy=False)
        mean = band.mean(axis=0) * problem.units.fit_intercept
        band -= mean
        band /= np.sqrt(problem.request.factor[columns]) * problem.request.spread[columns]
        yield band, mean
