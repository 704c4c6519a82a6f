"""The feature map of `cmlr fit --text`: TF-IDF of some columns, beside the others."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from ..._data.frame import Frame
from ..._data.frames import as_frame
from ..._data.scan import Scan
from ..._data.schema import Schema, Table
from ..._feature_maps import as_feature_map
from ..._features.columns import Columns, joined, scaled
from ..._features.lines import Lines, as_in_a_fit, one_hot
from ..._features.steps import through_all
from ..._types import Array


@dataclass
class WithTexts:
    """It sees no labels, so the folds can share it. Words are never standardised, since rare ones
    would then swamp the rest. So if the other features are to be, that happens here."""

    variables: list[str]
    others: Any  # a formula's map, the schema of plain columns, or None
    factors: Array | float
    vectorisers: dict[str, TfidfVectorizer]
    schema = None  # its result has too many features to name

    @classmethod
    def learn(
        cls, table: Any, texts: list[str], formula: str | None, unseen: str, standardises: bool
    ) -> "WithTexts":
        rest, vectorisers = table.drop_columns(texts), {}
        for name in texts:
            vectoriser = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
            try:
                vectorisers[name] = vectoriser.fit(table[name].to_pylist())
            except ValueError:
                raise ValueError(
                    f"Column {name!r} has no word of two letters or more, so --text has nothing "
                    "to count. Use --categorical or --drop for it."
                ) from None
        others = as_feature_map(formula, rest, unseen)
        if not formula and rest.num_columns:
            others = Scan.of(as_frame(rest)).schema()
        names = others.variables if formula else rest.column_names
        found = cls(
            [n for n in table.column_names if n in (*names, *texts)], others, 1, vectorisers
        )
        if standardises and others:
            found.factors = found._standardising(rest)
        return found

    def transform(self, X: Any) -> Any:
        frame = as_frame(X)
        parts = [each.transform(frame[name].to_list()) for name, each in self.vectorisers.items()]
        if self.others:
            parts.insert(0, sparse.csr_array(self._of_others(X) * self.factors))
        return sparse.hstack(parts, format="csr")

    def carried(self, lines: Lines) -> Columns:
        raw, pieces = {line.source.name: line for line in lines}, []
        if isinstance(self.others, Schema):
            for name in self.others.names:
                levels = self.others.levels.get(name)
                pieces += as_in_a_fit(one_hot(raw[name], levels, False)) if levels else [raw[name]]
        others = pieces if pieces or not self.others else self.others.carried(lines)
        texts = [through_all([each], [raw[name]]) for name, each in self.vectorisers.items()]
        return joined([scaled(others, self.factors), *texts])

    def _of_others(self, X: Any) -> Any:
        if not isinstance(self.others, Schema):
            return sparse.csr_array(self.others.transform(X))
        matrix = self.others.encode(cast(Frame, Frame.of(X)), "ignore")
        return matrix.as_rows().as_csr() if isinstance(matrix, Table) else sparse.csr_array(matrix)

    def _standardising(self, rest: Any) -> Array:
        matrix = self._of_others(rest)
        is_plain = isinstance(self.others, Schema)
        is_number = self.others.is_numeric() if is_plain else np.ones(matrix.shape[1], bool)
        numbers, spreads = matrix[:, np.flatnonzero(is_number)].toarray(), np.ones(len(is_number))
        spreads[is_number] = np.ma.masked_invalid(numbers).std(axis=0).filled(0)
        return 1 / np.where(spreads > 0, spreads, 1)
