"""The error for values that are missing or infinite, which names their columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._types import Array, Imputation
from .narrow import widened
from .records import Rows
from .schema import Schema
from .values import missing_codes

MOST_NAMED = 1000


def not_finite_error(n_missing: Array, is_spoiled: Array, schema: Schema | None) -> ValueError:
    """From each feature's count of NaN, and whether it has any value that is not finite."""
    names = schema and schema.feature_columns()

    def column(feature: int) -> str:
        return f"column {names[feature]!r}" if names else f"column {feature}"

    if not n_missing.any():
        return ValueError(
            f"X contains NaN or infinity: {column(int(is_spoiled.argmax()))} has inf."
        )
    features = np.flatnonzero(n_missing)
    counts = [*{f"{n_missing[j]:,.0f} in {column(j)}": None for j in features[:MOST_NAMED]}]
    if len(features) > MOST_NAMED:
        counts.append(f"and some in {len(features) - MOST_NAMED:,} more columns")
    return ValueError(
        f"Input X contains NaN or other missing values: {', '.join(counts)}. Fit with "
        "missing='impute', which is an option of SoftmaxRegression, or drop those rows."
    )


def scoring_error(
    X: Any, schema: Schema | None, imputation: Imputation | None, missing_values: Sequence[str] = ()
) -> ValueError:
    """For the dense or sparse rows that the scorer refused."""
    X = widened(X) if isinstance(X, np.ndarray) else X

    def count(is_counted: Any) -> Array:
        if isinstance(X, np.ndarray):
            return is_counted(X).sum(axis=0)
        features = X.features if isinstance(X, Rows) else X.indices
        return np.bincount(features[is_counted(X.data)], minlength=X.shape[1])

    codes = np.array(missing_codes(missing_values))
    n_coded = count(lambda x: np.isin(x, [codes, codes.astype(np.float32)]))
    n_missing = count(np.isnan) + n_coded * (schema.is_numeric() if schema else 1)
    is_refused = True if imputation is None else np.isnan(imputation["fill"])
    return not_finite_error(n_missing * is_refused, count(np.isinf) > 0, schema)
