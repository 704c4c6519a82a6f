from typing import Any

from .._types import Array, Imputation, MatrixLike

SCORES: int
PROBA: int
LOG_PROBA: int
LABELS: int
TOP_K: int

def is_plain(X: object) -> bool: ...
def score(
    kind: int,
    coef: MatrixLike,
    intercept: MatrixLike,
    n_classes: int,
    X: MatrixLike,
    offset: Array | None,
    owner: object = None,
    imputation: Imputation | None = None,
    n_jobs: int | None = None,
    k: int | None = None,
) -> Any: ...
