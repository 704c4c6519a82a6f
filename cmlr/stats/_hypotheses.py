"""Likelihood-ratio and Wald tests."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
from scipy import special

from . import _estimate, _wald
from ._analysis import Analysis
from ._formula import label
from ._likelihood import log_likelihood, maximise


def best_objective(analysis: Analysis, columns: Sequence[int]) -> float:
    """With the coefficients of all other columns at zero."""
    sample, is_firth = analysis.sample, analysis.is_firth
    coef = _estimate.firth(sample, columns) if is_firth else maximise(sample, columns).coef
    return _estimate.objective(sample, coef, is_firth)


def null_log_likelihood(analysis: Analysis) -> float:
    """With intercepts alone, whether or not the formula has one."""
    sample = analysis.sample
    if sample.offset is None:
        totals = np.bincount(sample.codes, sample.weight)
        return float(totals @ np.log(totals / totals.sum()))
    one = np.eye(1)
    null = sample._replace(rows=np.ones((len(sample.rows), 1)), triangle=one, inverse=one)
    return log_likelihood(null, maximise(null).coef)


def term_tests(analysis: Analysis) -> pd.DataFrame:
    by_term, tests = analysis.terms.by_term(), {}

    @cache
    def best_without(dropped: frozenset[int]) -> float:
        return best_objective(analysis, sorted(set(range(analysis.coef.shape[1])) - dropped))

    for term, columns in by_term.items():
        wider = frozenset(
            column
            for other, found in by_term.items()
            for column in found
            if set(term.factors) < set(other.factors)
        )
        lr = np.nan
        if not analysis.has_sampling_weights:
            lr = max(2 * (best_without(wider) - best_without(wider.union(columns))), 0)
        df, wald = _wald.statistic(analysis, _wald.differences(analysis, columns))
        tests[label(term)] = df, lr, special.chdtrc(df, lr), wald, special.chdtrc(df, wald)
    names = ["df", "lr", "lr_p", "wald", "wald_p"]
    return pd.DataFrame.from_dict(tests, "index", columns=names).rename_axis("term")


def nested_test(smaller: Analysis, larger: Analysis) -> pd.Series:
    small, large = smaller.sample, larger.sample
    if smaller.is_firth or larger.is_firth:
        raise ValueError("Two Firth fits have different penalties. Use term_tests of the larger.")
    if smaller.has_sampling_weights or larger.has_sampling_weights:
        raise ValueError(
            "Sampling weights give no true likelihood. Use wald_test of the larger fit."
        )
    has_same_rows = all(
        np.array_equal(getattr(small, name), getattr(large, name))
        for name in ("codes", "weight", "offset")
    )
    if not has_same_rows or smaller.classes != larger.classes:
        raise ValueError(
            "The fits differ in their rows, response, weights or offset. If one dropped rows with "
            "missing values, drop them from the data first."
        )
    explained = large.rows @ ((large.rows.T * large.weight) @ small.rows / large.n_obs)
    df = (large.rows.shape[1] - small.rows.shape[1]) * (large.n_classes - 1)
    if not df or np.average((small.rows - explained) ** 2, 0, large.weight).max() > 1e-8:
        raise ValueError(
            "The fits are not nested: one must have all of the other's terms and more."
        )
    lr = max(2 * (log_likelihood(large, larger.coef) - log_likelihood(small, smaller.coef)), 0)
    return pd.Series({"df": df, "lr": lr, "lr_p": special.chdtrc(df, lr)})
