"""The right side of a formula, as an estimator's `feature_map`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._data.schema import Schema
from .._data.values import Vocabulary, as_level
from .._features.columns import Mapped
from .._features.lines import Lines
from .._types import Array
from ._formula import Parsed, Terms, label, names_in
from ._tables import as_table, plain_texts, select, tidied, with_one_spelling
from ._terms import carried


@dataclass
class FormulaMap:
    """The design's columns but the intercept. Where a variable is missing, so are its terms.

    It is learned once, from all the rows. It sees no labels, so the folds can share it.
    """

    terms: Terms
    stand_ins: dict[str, Any]  # for each variable, a value that every term can take
    unseen: str

    @classmethod
    def learn(cls, formula: str, X: Any, unseen: str) -> "FormulaMap":
        parsed = parse(formula, table := as_table(X))
        frame = select(table, parsed.variables)
        for name in frame.columns[frame.isna().any()]:
            if not len(present := frame[name].dropna()):
                raise ValueError(f"Column {name!r} has only missing values.")
            # Other rows' values leave the knots and the means much as they are.
            frame[name] = frame[name].fillna(_repeated(present, frame.index[frame[name].isna()]))
        frame = tidied(frame, parsed.codes)
        for name in plain_texts(table, parsed.bare):
            frame[name] = with_one_spelling(frame[name])
        terms, design = Terms.learn(parsed, frame, np.ones(len(frame)), 1)
        if not terms.by_term():
            raise ValueError(f"The formula {formula!r} makes no feature.")
        terms.check_row_wise(frame, lambda rows: design[rows], np.abs(design).max(axis=0))
        stand_ins = {
            name: terms.levels[name][0] if name in terms.levels else frame[name].median()
            for name in frame
        }
        return cls(terms, stand_ins, unseen)

    @property
    def variables(self) -> list[str]:
        return self.terms.variables

    @property
    def schema(self) -> Schema:
        """Of the result."""
        pairs = [(label(term), at) for term, found in self.terms.by_term().items() for at in found]
        columns = self.terms.columns
        return Schema([columns[at] for _, at in pairs], {}, terms=[term for term, _ in pairs])

    def transform(self, X: Any) -> Array:
        frame, odd = select(as_table(X), self.variables), []
        for name in self.variables:
            is_missing, is_unseen = frame[name].isna().to_numpy(), self._is_ignored(frame[name])
            if (is_odd := is_missing | is_unseen).any():
                plain = frame[name].astype(object).where(~is_odd, self.stand_ins[name])
                frame[name] = select(as_table(plain.to_frame()), [name])[name]
                odd.append((name, is_missing, is_unseen))
        matrix = np.array(self.terms.checked(self.terms.matrix(frame)))
        for term, columns in self.terms.by_term().items():
            used = {name for factor in term.factors for name in names_in(factor)}
            for _, is_missing, is_unseen in (each for each in odd if each[0] in used):
                matrix[np.ix_(is_missing, np.array(columns))] = np.nan
                matrix[np.ix_(is_unseen, np.array(columns))] *= 0
        return np.delete(matrix, self.terms.intercept, axis=1)

    def carried(self, lines: Lines) -> Mapped:
        raw = {line.source.name: line for line in lines}
        for name, levels in self.terms.levels.items():
            raw[name].source.values = np.array(levels)  # also for a flag that serves as a number
        return carried(self.terms, raw, self.unseen == "error")

    def _is_ignored(self, column: pd.Series) -> Array:
        if self.unseen == "error" or column.name not in self.terms.levels:
            return np.zeros(len(column), bool)
        known = Vocabulary(list(map(as_level, self.terms.levels[column.name])))
        others = [value for value in column.dropna().unique() if not known.matches(as_level(value))]
        return column.isin(others).to_numpy()


def parse(formula: str, table: Any) -> Parsed:
    if "~" in formula:
        raise ValueError(f"Give only the right side of the formula, with no ~; got {formula!r}.")
    return Parsed.of(f"`(response)` ~ {formula}", table, [], {})


def _repeated(values: pd.Series, index: pd.Index) -> pd.Series:
    return values.iloc[np.arange(len(index)) % len(values)].set_axis(index)
