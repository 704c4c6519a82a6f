"""A `feature_map` as the user gives it, ready for a fit."""

from typing import Any

from ._extras import require
from ._types import MatrixLike


def as_feature_map(given: Any, X: MatrixLike, unseen: str) -> Any:
    """A formula learns its levels and knots from X. Any other stays as it is."""
    if not isinstance(given, str):
        return given
    require("formulaic", extra="stats")
    from .stats._map import FormulaMap

    return FormulaMap.learn(given, X, unseen)
