"""The types that pass between modules."""

from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
FilePath: TypeAlias = str | PathLike[str]
Imputation: TypeAlias = dict[str, Array]  # "fill", "features" and "coef", as `Model` describes

# An array, a sparse array, a data frame or nested lists: these share no static type.
MatrixLike: TypeAlias = Any

# The intercept of a class with no weight. No other score comes near it, yet sums stay finite.
ABSENT: dict[type, float] = {np.float32: -1e30, np.float64: -1e300}
