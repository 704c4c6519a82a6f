"""All that a fit leaves for its tests, effects and predictions."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._types import Array
from ._formula import Terms
from ._sample import Sample


class Analysis(NamedTuple):
    formula: str
    terms: Terms
    frame: pd.DataFrame  # the variables, in the rows that were used
    n_dropped: int
    classes: list[Any]
    offset_columns: dict[Any, str] | None
    sample: Sample
    coef: Array  # in the sample's basis
    covariance: Array  # with the axes of `coef` twice
    cov_type: str
    n_clusters: int | None
    is_firth: bool
    has_sampling_weights: bool = False

    def rows_of(self, frame: pd.DataFrame) -> Array:
        return self.sample.in_basis(self.terms.matrix(frame))

    def check_row_wise(self) -> None:
        """Refuse terms such as I(x - x.mean()), which mean something else on other rows."""
        numbers, triangle = self.frame.select_dtypes("number").to_numpy(), self.sample.triangle
        for extremes in numbers.argmin(axis=0), numbers.argmax(axis=0):
            rows = np.append(extremes, 0)
            apart = self.terms.matrix(self.frame.iloc[rows]) - self.sample.rows[rows] @ triangle
            is_same = (np.abs(apart) <= 1e-7 * np.abs(triangle).max(axis=0)).all(axis=0)
            if not is_same.all():
                raise ValueError(
                    f"{self.terms.columns[is_same.argmin()]} depends on the other rows, so it "
                    "cannot be computed for new values. Use center or scale, or add it to the data."
                )
