"""The maximum of the likelihood and the information there, from the estimator's own solver."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .._data.batch import Batch
from .._data.checks import as_shares
from .._data.design import as_design
from .._fitting.dataset import Dataset
from .._fitting.problem import DEFAULT_TOL, LEAST_TOL, Problem
from .._fitting.settings import Settings
from .._objective.arrays import hessian_at
from .._runtime.threads import working
from .._solvers.solution import Stop
from .._sources.source import InMemory
from .._types import Array
from ._sample import Sample, clean_product, probabilities


class Maximum(NamedTuple):
    coef: Array  # under separation, a direction in which the likelihood rises for ever
    is_separated: bool


def maximise(
    sample: Sample,
    columns: Sequence[int] | None = None,
    counts: Array | None = None,
    start: Array | None = None,
) -> Maximum:
    """Over some columns of the design, and for other counts than the sample's, if given."""
    basis, order = np.eye(len(sample.triangle)), _reference_first(sample)[1:]
    coef = np.zeros((sample.n_classes, len(basis)))
    if columns is not None:
        if not len(columns):
            return Maximum(coef, False)
        basis = np.linalg.qr(sample.triangle[:, columns])[0]
        sample = sample._replace(rows=clean_product(sample.rows, basis))
    with _problem(sample, counts) as problem:
        warm = None if start is None else _for_estimator(start[order] @ basis)
        theta, _, gap, stop, *_ = problem.solve(problem.start(warm), problem.monitor())
        is_separated = stop == Stop.SEPARATION
        if is_separated and problem.separation:
            theta = problem.separation.direction
        fitted = problem.to_user(theta)[0]
        coef[order] = (fitted[1:] - fitted[0] if len(fitted) > 1 else fitted) @ basis.T
    if not (is_separated or stop == Stop.CONVERGED or gap < DEFAULT_TOL[np.float64]):
        raise ValueError(
            f"The fit did not reach the maximum ({stop}). The classes may be close to "
            "separation: try firth=True, or fewer terms."
        )
    return Maximum(coef, is_separated)


def covariance(sample: Sample, coef: Array) -> tuple[Array, float]:
    """The inverse of the information, with the axes of `coef` twice, and its log-determinant."""
    order, n_columns = _reference_first(sample)[1:], coef.shape[1]
    with _problem(sample) as problem:
        theta = problem.units.to_solver(*_for_estimator(coef[order]))
        scale = np.tile(problem.units.scale, len(order))
        hessian = hessian_at(problem.objective, theta, is_coupled=True)[
            0, -len(scale) :, -len(scale) :
        ]
    try:
        factor = linalg.cho_factor(hessian * sample.n_obs / scale / scale[:, None])
    except linalg.LinAlgError:
        raise ValueError(
            "The information is singular, as it is close to separation. Try firth=True."
        ) from None
    inverse, columns = np.zeros(coef.shape * 2), np.arange(n_columns)
    fitted = linalg.cho_solve(factor, np.eye(len(scale)))
    inverse[np.ix_(order, columns, order, columns)] = fitted.reshape((len(order), n_columns) * 2)
    return inverse, -2 * float(np.log(factor[0].diagonal()).sum())


def log_likelihood(sample: Sample, coef: Array) -> float:
    logs = probabilities(sample.rows, coef, sample.offset, log=True)
    return float(sample.weight @ logs[np.arange(len(logs)), sample.codes])


def _for_estimator(coef: Array) -> tuple[Array, Array]:
    """With more than two classes, the solver has a vector for the reference too."""
    if len(coef) > 1:
        coef = np.vstack([np.zeros_like(coef[0]), coef])
    return coef, np.zeros(len(coef))


def _reference_first(sample: Sample) -> Array:
    return np.argsort(sample.is_fitted, kind="stable")


@contextmanager
def _problem(sample: Sample, counts: Array | None = None) -> Iterator[Problem]:
    order = _reference_first(sample)
    target, weight = np.argsort(order).astype(np.int32)[sample.codes], sample.weight
    if counts is not None:
        target, weight = as_shares(counts[:, order])
    offset = None if sample.offset is None else np.ascontiguousarray(sample.offset[:, order])
    batch = Batch(as_design(sample.rows), target, weight, offset)
    with working(None) as pool:
        dataset = Dataset.of(InMemory(batch, pool), order, pool)
        yield Problem(dataset, Settings(fit_intercept=False, tol=LEAST_TOL), math.inf)
