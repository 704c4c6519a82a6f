"""A fit as a `Model`."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from .._data.values import as_level
from .._features.assembly import carrying
from .._features.lines import Source
from .._features.trial import check_agreement
from .._serving.rounding import moments_of
from ..model import Model
from ._analysis import Analysis
from ._formula import is_plain
from ._map import FormulaMap


def to_model(analysis: Analysis) -> Model:
    model = _without_moments(analysis)
    features = model.transform(analysis.frame)
    return model._replace(moments=moments_of(features, analysis.sample.weight))


def _without_moments(analysis: Analysis) -> Model:
    terms, coef = analysis.terms, analysis.sample.to_design(analysis.coef)
    if analysis.sample.offset is not None:
        raise ValueError("A Model takes no offset, and this fit has one.")
    intercept, by_term = coef[:, terms.intercept].sum(axis=1), terms.by_term()
    if not by_term:
        raise ValueError("A Model needs a feature, and this fit has only intercepts.")
    if not all(map(is_plain, by_term)) or len(by_term) != len(terms.variables):
        analysis.check_row_wise()
        last = Model(np.delete(coef, terms.intercept, axis=1), intercept, analysis.classes)
        return _carrying(FormulaMap(terms, {}, "error"), last)

    # Whatever its contrasts, a category adds a score for each level.
    parts, categories = [], {}
    for name, columns in zip(terms.variables, by_term.values(), strict=True):
        if name not in terms.levels or terms.columns[columns[0]] == name:
            parts.append(coef[:, columns])
            continue
        levels = sorted(terms.levels[name], key=as_level)
        frame = analysis.frame.iloc[[0] * len(levels)].reset_index(drop=True)
        frame[name] = pd.Series(levels, dtype=frame[name].dtype)
        parts.append(coef[:, columns] @ terms.matrix(frame)[:, columns].T)
        categories[name] = list(map(as_level, levels))
    return Model(
        np.hstack(parts),
        intercept,
        analysis.classes,
        columns=terms.variables,
        categories=categories,
    )


def _carrying(formula: FormulaMap, last: Model) -> Model:
    sources = list(map(Source, formula.variables))
    model = carrying([formula], sources, last)
    fit = SimpleNamespace(
        predict_proba=lambda rows: last.predict_proba(formula.transform(rows)),
        decision_function=lambda rows: last.decision_function(formula.transform(rows)),
    )
    check_agreement(fit, "formula", model, sources)
    return model
