"""Taking over a linear classifier of scikit-learn."""

from typing import Any

import numpy as np

from .._data.matrices import is_sparse
from .._types import Array


def parts_of(estimator: Any) -> tuple[Array, Array, Array]:
    for needed in "coef_", "intercept_", "classes_", "predict_proba":
        if not hasattr(estimator, needed):
            raise ValueError(
                f"This {type(estimator).__name__} has no {needed}. "
                "Pass a fitted linear classifier whose probabilities are a softmax."
            )
    coef = estimator.coef_.toarray() if is_sparse(estimator.coef_) else np.asarray(estimator.coef_)
    return coef, np.broadcast_to(estimator.intercept_, len(coef)), estimator.classes_
