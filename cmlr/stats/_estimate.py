"""The two estimates: the maximum of the likelihood, and Firth's bias-reduced one."""

from collections.abc import Sequence

import numpy as np

from .._types import Array
from ._covariance import row_chunks, score_covariances
from ._likelihood import covariance, log_likelihood, maximise
from ._sample import Sample, probabilities

MAX_ROUNDS = 1000
SETTLED = 1e-12  # the rise in the penalised log-likelihood that a further round may promise


def polished(sample: Sample, coef: Array) -> tuple[Array, Array]:
    """The solver stops on the objective. One Newton step settles the coefficients' digits too."""
    inverse = covariance(sample, coef)[0]
    return coef + np.tensordot(inverse, _gradient(sample, coef, sample.counts())), inverse


def firth(sample: Sample, columns: Sequence[int] | None = None) -> Array:
    """The maximum of log L + log |information| / 2, with the other columns' coefficients at zero.

    That penalty's gradient is the likelihood's for some more counts in each row (Kosmidis and
    Firth, 2011), so ordinary fits to the adjusted counts climb it.
    """
    observed = sample.counts()
    share = sample.weight[:, None] * len(sample.triangle) / (2 * sample.n_obs)
    coef = maximise(sample, columns, observed + share).coef
    for _ in range(MAX_ROUNDS):
        counts = observed + _more_counts(sample, coef)
        before, coef = coef, maximise(sample, columns, counts, coef).coef
        if np.vdot(_gradient(sample, before, counts), coef - before) <= SETTLED:
            return coef
    raise ValueError("Firth's fit did not settle. Try fewer terms.")


def objective(sample: Sample, coef: Array, is_firth: bool) -> float:
    """What the estimate maximises, but for a constant."""
    return log_likelihood(sample, coef) - (covariance(sample, coef)[1] / 2 if is_firth else 0)


def _more_counts(sample: Sample, coef: Array) -> Array:
    """Half of each class's leverage. Counts in the fitted shares add nothing to the gradient,
    and keep the next fit from overshooting."""
    inverse, proba = covariance(sample, coef)[0], probabilities(sample.rows, coef, sample.offset)
    leverage = np.empty_like(proba)
    for part in row_chunks(sample.rows, coef):
        apart = np.eye(sample.n_classes) - proba[part, None, :]
        spread = (apart @ score_covariances(sample.rows[part], inverse) * apart).sum(axis=2)
        leverage[part] = sample.weight[part, None] * proba[part] * np.maximum(spread, 0)
    return (leverage + leverage.sum(axis=1, keepdims=True) * proba) / 2


def _gradient(sample: Sample, coef: Array, counts: Array) -> Array:
    expected = probabilities(sample.rows, coef, sample.offset) * counts.sum(axis=1, keepdims=True)
    return (counts - expected).T @ sample.rows
