"""From a formula and a table to a result."""

import sys
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._data.labels import check_classes, recoded, settled_classes
from .._runtime.threads import one_blas_thread
from .._types import Array
from . import _estimate, _separation
from ._analysis import Analysis
from ._covariance import KINDS, Survey, sandwich
from ._formula import Parsed, Terms
from ._likelihood import covariance, maximise
from ._result import Result
from ._sample import Sample, orthonormalised
from ._tables import (
    as_offset,
    as_table,
    detached,
    numbers,
    plain_texts,
    position,
    select,
    tidied,
    whole_if_possible,
    with_one_spelling,
)

MAX_CLASSES = 200


def fit(
    formula: str,
    data: Any,
    *,
    reference: Any = None,
    weights: str | None = None,
    sampling_weights: str | None = None,
    offset: Any = None,
    cov: str = "nonrobust",
    cluster: str | None = None,
    firth: bool = False,
) -> Result:
    """Fit `response ~ terms` to a pandas or polars frame by maximum likelihood.

    Parameters
    ----------
    formula : str
        In formulaic's grammar. It runs as Python, so it must come from someone you trust.
    data : data frame
        Rows that lack a value which the fit needs are dropped.
    reference : label, optional
        The class that the others are compared with. The default is the first.
    weights : str, optional
        A column that says how many times each row occurs.
    sampling_weights : str, optional
        A column of a survey's weights. Their scale changes nothing, and the errors are a sandwich.
    offset : dict or array, optional
        Added to the scores: column names by class, or an (n_rows, n_classes) array.
    cov : {"nonrobust", "HC0", "HC1", "HC3", "cluster"}
        The covariance. With `sampling_weights`, the default stands for that of a survey.
    cluster : str, optional
        The column of groups for `cov="cluster"`.
    firth : bool
        Whether to give Firth's bias-reduced fit, which is finite even under separation.

    Returns
    -------
    Result

    Examples
    --------
    >>> import cmlr
    >>> table = {"dose": [1, 1, 1, 2, 2, 2], "effect": ["no", "no", "yes", "no", "yes", "yes"]}
    >>> print(cmlr.stats.fit("effect ~ dose", table).rrr.loc["dose", "yes"].round(3))
    4.0
    """
    _check_options(cov, firth, weights=weights, sampling_weights=sampling_weights, cluster=cluster)
    table, caller = as_table(data), sys._getframe(1)
    extras = [name for name in (weights, sampling_weights, cluster) if name is not None]
    extras += list(offset.values()) if isinstance(offset, Mapping) else []
    parsed = Parsed.of(formula, table, extras, ChainMap(caller.f_locals, caller.f_globals))
    whole = select(table, [parsed.response, *parsed.variables, *extras])
    is_complete = whole.notna().all(axis=1).to_numpy()
    if offset is not None and not isinstance(offset, Mapping) and np.ndim(offset) == 2:
        is_complete = is_complete & _has_offset(offset, len(whole))
    counts, sampling = _weights(whole, weights), _weights(whole, sampling_weights)
    n_sampled = _n_sampled(whole, np.where(sampling >= 0, counts, 0), cluster)
    is_used = is_complete & (counts > 0) & (sampling > 0)
    used, counts = whole if is_used.all() else whole[is_used], counts[is_used]

    texts = plain_texts(table, {parsed.response, *parsed.bare})
    classes, codes = _classes(used[parsed.response], is_stated=parsed.response not in texts)
    sampling = sampling[is_used] / sampling[is_used].max()
    sampling /= np.average(sampling, weights=counts)
    weight, is_survey = counts * sampling, sampling_weights is not None
    frame = tidied(used[parsed.variables], parsed.codes)
    for name in (name for name in parsed.variables if name in texts):
        frame[name] = with_one_spelling(frame[name])
    terms, design = Terms.learn(parsed, frame, counts, len(classes) - 1)
    added = None if offset is None else as_offset(offset, table, classes)[is_used]
    if added is not None and not np.isfinite(added).all():
        raise ValueError("offset contains infinity.")
    base = 0 if reference is None else position(reference, classes, "reference")
    clusters = None if cluster is None else pd.factorize(used[cluster])[0]
    if clusters is not None and not clusters.any():
        raise ValueError(f"Column {cluster!r} has one cluster, but errors need two or more.")

    with one_blas_thread():
        rows, triangle, inverse = orthonormalised(design, weight, terms.columns)
        sample = Sample(rows, triangle, inverse, codes, weight, added, len(classes), base)
        coef, bread = _estimated(sample, terms, classes, firth)
        survey = Survey(sampling, n_sampled) if is_survey else None
        variance = sandwich(cov, sample, coef, bread, clusters, survey)
        analysis = Analysis(
            formula, terms, detached(frame), int((~is_complete).sum()), classes,
            dict(offset) if isinstance(offset, Mapping) else None,
            sample, coef, variance, cov,
            None if clusters is None else int(clusters.max()) + 1, bool(firth), is_survey,
        )  # fmt: skip
        return Result(analysis)


def _estimated(
    sample: Sample, terms: Terms, classes: list[Any], firth: bool
) -> tuple[Array, Array]:
    """The coefficients, and their model-based covariance."""
    if firth:
        coef = _estimate.firth(sample)
        return coef, covariance(sample, coef)[0]
    coef, is_separated = maximise(sample)
    if is_separated:
        raise ValueError(_separation.explanation(sample, terms, classes, coef))
    return _estimate.polished(sample, coef)


def _check_options(cov: Any, firth: Any, **columns: Any) -> None:
    if not (isinstance(cov, str) and cov in KINDS):
        raise ValueError(f"cov must be one of {KINDS}; got {cov!r}.")
    for name, column in columns.items():
        if not isinstance(column, str | None):
            raise ValueError(f"{name} must be the name of a column; got a {type(column).__name__}.")
    if (cov == "cluster") != (columns["cluster"] is not None):
        raise ValueError("cov='cluster' and a cluster column go together: give both, or neither.")
    if not isinstance(firth, bool | np.bool_):
        raise ValueError(f"firth must be True or False; got {firth!r}.")
    if firth and columns["sampling_weights"] is not None:
        raise ValueError(
            "Firth's penalty needs a true likelihood, so it takes no sampling_weights."
        )


def _has_offset(offset: Any, n_rows: int) -> Array:
    if len(offset) != n_rows:
        raise ValueError(f"offset has {len(offset)} rows, but the data has {n_rows}.")
    return ~pd.isna(np.asarray(offset)).any(axis=1)


def _weights(table: pd.DataFrame, name: str | None) -> Array:
    weight = np.ones(len(table)) if name is None else numbers(table[name])
    if (weight < 0).any() or np.isinf(weight).any():
        raise ValueError(f"The weights in {name!r} must be finite, and not negative.")
    return weight


def _n_sampled(table: pd.DataFrame, counts: Array, cluster: str | None) -> float:
    """The rows or clusters that a survey drew, whether or not the fit can use them."""
    return np.nansum(counts) if cluster is None else table[cluster][counts > 0].nunique()


def _classes(response: pd.Series, is_stated: bool) -> tuple[list[Any], Array]:
    labels = pd.Categorical(response).remove_unused_categories()
    found = np.asarray(labels.categories.tolist())
    check_classes(found)
    classes, codes = labels.categories.tolist(), labels.codes.astype(np.int32)
    if not is_stated:
        settled = settled_classes(found, is_stated, f"The response {response.name!r}")
        classes, codes = settled.tolist(), recoded(settled, found, codes)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise ValueError(
            f"The response {response.name!r} must have from 2 to {MAX_CLASSES} classes, but has "
            f"{len(classes):,} in the {len(response):,} complete rows."
        )
    return list(map(whole_if_possible, classes)), codes
