"""Standard errors, tests and effects for softmax regression. It needs the `stats` extra."""

from .._extras import require

require("formulaic", extra="stats")

from ._fit import fit  # noqa: E402
from ._result import Result, lr_test  # noqa: E402

__all__ = ["Result", "fit", "lr_test"]
