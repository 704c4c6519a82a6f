"""Wald tests of linear hypotheses.

A hypothesis is an array (n_constraints, n_classes, n_columns) of factors on the coefficients.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import linalg

from .._data.matrices import as_finite
from .._types import Array
from ._analysis import Analysis
from ._formula import label
from ._tables import position

REDUNDANT = 1e-10  # a constraint with less of its own than this share follows from the others


def differences(analysis: Analysis, columns: Sequence[int], classes: Any = None) -> Array:
    """In these columns, each class's coefficient less that of the last class named.

    With one class or none, the reference comes last.
    """
    (n_classes, n_columns), sample = analysis.coef.shape, analysis.sample
    chosen = [*np.flatnonzero(sample.is_fitted), sample.reference]
    if classes is not None:
        named = np.atleast_1d(np.array(classes, object))
        chosen = [position(name, analysis.classes, "One of classes") for name in named]
        chosen += [sample.reference] * (len(chosen) == 1)
    if not chosen:
        raise ValueError("classes must name a class.")
    contrasts = np.eye(n_classes)[chosen[:-1]] - np.eye(n_classes)[chosen[-1]]
    return np.kron(contrasts, np.eye(n_columns)[list(columns)]).reshape(-1, n_classes, n_columns)


def as_hypothesis(analysis: Analysis, given: Any, classes: Any) -> Array:
    """From any of the forms that `Result.wald_test` takes."""
    if given is None:
        given = list(map(str, analysis.terms.by_term()))
    if getattr(getattr(given, "index", None), "nlevels", 1) > 1 and given.ndim == 1:
        given = given.to_dict()
    parts: Any = [given] if isinstance(given, str | Mapping) else given
    if hasattr(parts, "columns"):
        parts = parts.to_dict("records")
    if not (hasattr(parts, "__len__") and len(parts)):
        raise ValueError(f"hypothesis must name terms, or give factors on them; got {given!r}.")
    if all(isinstance(part, str) for part in parts):
        columns = [at for name in parts for at in _columns(analysis, name)]
        return differences(analysis, columns, classes)
    if classes is not None:
        raise ValueError("classes goes with the names of terms. Factors name their own classes.")
    if all(isinstance(part, Mapping) for part in parts):
        return np.array([_factors(analysis, part) for part in parts])
    matrix, n_columns = np.atleast_2d(as_finite(parts, "hypothesis")), analysis.coef.shape[1]
    if matrix.shape[1:] != (size := analysis.coef.size - n_columns,):
        raise ValueError(f"hypothesis must have {size} columns, as cov_params() has.")
    fitted = matrix.reshape(len(matrix), -1, n_columns)
    return np.insert(fitted, analysis.sample.reference, 0, axis=1)


def _columns(analysis: Analysis, name: str) -> list[int]:
    by_name = {column: [at] for at, column in enumerate(analysis.terms.columns)}
    by_name |= {label(term): columns for term, columns in analysis.terms.by_term().items()}
    if (name := label(name)) not in by_name:
        raise ValueError(f"{name!r} is none of the fit's terms or columns, {list(by_name)}.")
    return by_name[name]


def _factors(analysis: Analysis, by_coefficient: Mapping[Any, Any]) -> Array:
    factors = np.zeros(analysis.coef.shape)
    for key, factor in by_coefficient.items():
        if not (
            isinstance(key, tuple) and len(key) == 2 and label(key[1]) in analysis.terms.columns
        ):
            raise ValueError(f"A coefficient is named (class, column of params); got {key!r}.")
        at = position(key[0], analysis.classes, "A class in hypothesis")
        factors[at, analysis.terms.columns.index(label(key[1]))] += as_finite(factor, "hypothesis")
    return factors


def statistic(analysis: Analysis, hypothesis: Array, value: Any = 0) -> tuple[int, float]:
    """The degrees of freedom and chi-squared, which is NaN if too few clusters estimate it."""
    sample, value = analysis.sample, as_finite(value, "value")
    if value.shape not in ((), hypothesis.shape[:1]):
        raise ValueError(f"value must be a number, or {len(hypothesis)} of them.")
    matrix = (hypothesis * sample.is_fitted[:, None] @ sample.inverse).reshape(len(hypothesis), -1)
    sizes = np.linalg.norm(matrix, axis=1)
    if not sizes.all():
        raise ValueError("The hypothesis has a constraint on no coefficient.")
    # An orthonormal form of the hypothesis keeps correlated columns from costing digits.
    left, singular, basis = linalg.svd(matrix / sizes[:, None], full_matrices=False)
    df, value = int((singular > REDUNDANT * singular[0]).sum()), value / sizes
    left, singular, basis = left[:, :df], singular[:df], basis[:df]
    if np.linalg.norm(left @ (value @ left) - value) > 1e-8 * np.linalg.norm(value):
        raise ValueError("The hypothesis contradicts itself.")
    distance = basis @ analysis.coef.ravel() - value @ left / singular
    values, vectors = linalg.eigh(
        basis @ analysis.covariance.reshape(matrix.shape[1], -1) @ basis.T
    )
    if (analysis.n_clusters or np.inf) <= df or not values[0] > 1e-13 * values[-1]:
        return df, np.nan
    return df, float(((distance @ vectors) ** 2 / values).sum())
