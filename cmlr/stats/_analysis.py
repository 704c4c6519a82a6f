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

    @property
    def kind_of_errors(self) -> str:
        kinds = {
            "nonrobust": "design-based" if self.has_sampling_weights else "model-based",
            "cluster": f"robust, in {self.n_clusters} clusters",
        }
        return kinds.get(self.cov_type, f"robust, {self.cov_type}")

    def check_row_wise(self) -> None:
        rows, triangle = self.sample.rows, self.sample.triangle
        sizes = np.abs(triangle).max(axis=0)
        self.terms.check_row_wise(self.frame, lambda some: rows[some] @ triangle, sizes)
