"""Variances of rows' scores, and sandwich covariances. docs/statistics.md defines them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._types import Array
from ._sample import Sample, chunks, probabilities

KINDS = ("nonrobust", "HC0", "HC1", "HC3", "cluster")


class Survey(NamedTuple):
    scale: Array  # the factor of each row's weight that scales it, and does not repeat it
    n_sampled: float  # rows or clusters, with those outside the domain that the fit is of


def score_covariances(rows: Array, covariance: Array) -> Array:
    """(n_rows, n_classes, n_classes)."""
    n_classes, n_columns = covariance.shape[:2]
    half = rows @ covariance.transpose(1, 0, 2, 3).reshape(n_columns, -1)
    both = half.reshape(len(rows), n_classes**2, n_columns) @ rows[:, :, None]
    return both.reshape(len(rows), n_classes, n_classes)


def row_chunks(rows: Array, coef: Array) -> list[slice]:
    """Few enough rows at a time for `score_covariances`."""
    return list(chunks(len(rows), coef.size * len(coef)))


def sandwich(
    kind: str,
    sample: Sample,
    coef: Array,
    bread: Array,
    clusters: Array | None,
    survey: Survey | None,
) -> Array:
    """`bread` is the model-based covariance, and `clusters` has a code per row."""
    if kind == "nonrobust" and survey is None:
        return bread
    scale = np.ones(len(sample.weight)) if survey is None else survey.scale
    proba = probabilities(sample.rows, coef, sample.offset)
    residual = (sample.codes[:, None] == np.arange(sample.n_classes)) - proba
    n_obs, n_parameters = sample.n_obs, coef.size - coef.shape[1]
    if kind in ("HC1", "cluster") and n_obs <= n_parameters:
        raise ValueError(f"cov={kind!r} needs more observations than parameters.")
    if kind == "HC3":
        for part in row_chunks(sample.rows, coef):
            rows = sample.rows[part] * np.sqrt(scale[part, None])
            residual[part] = _left_out(rows, proba[part], residual[part], bread)
    if clusters is None:
        meat = _by_observation(sample, residual * np.sqrt(scale[:, None]))
    else:
        meat = _by_cluster(sample, residual, clusters)
    if kind == "HC1":
        meat *= n_obs / (n_obs - n_parameters)
    elif survey and kind in ("nonrobust", "cluster"):
        meat *= survey.n_sampled / (survey.n_sampled - 1)
    elif clusters is not None:
        count = clusters.max() + 1
        meat *= count / (count - 1) * (n_obs - 1) / (n_obs - n_parameters)
    flat = bread.reshape(meat.shape)
    return (flat @ meat @ flat).reshape(bread.shape)


def _left_out(rows: Array, proba: Array, residual: Array, bread: Array) -> Array:
    """Each observation's residual in a fit without it, after one Newton step."""
    identity = np.eye(proba.shape[1])
    variance = proba[:, :, None] * (identity - proba[:, None, :])
    remainder = identity - variance @ score_covariances(rows, bread)
    if np.linalg.det(remainder).min() < 1e-9:
        raise ValueError("HC3 does not exist here, because a single row settles a coefficient.")
    return np.linalg.solve(remainder, residual[:, :, None])[:, :, 0]


def _by_observation(sample: Sample, residual: Array) -> Array:
    rooted = residual * np.sqrt(sample.weight)[:, None]
    size = sample.n_classes * sample.rows.shape[1]
    meat = np.zeros((size, size))
    for part in chunks(len(rooted), size):
        gradients = (rooted[part, :, None] * sample.rows[part, None, :]).reshape(-1, size)
        meat += gradients.T @ gradients
    return meat


def _by_cluster(sample: Sample, residual: Array, clusters: Array) -> Array:
    members = sparse.csr_array((sample.weight, (clusters, np.arange(len(clusters)))))
    size = sample.n_classes * sample.rows.shape[1]
    meat = np.zeros((size, size))
    for part in chunks(members.shape[0], size):
        gradients = np.hstack([(members[part] * column) @ sample.rows for column in residual.T])
        meat += gradients.T @ gradients
    return meat
