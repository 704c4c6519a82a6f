"""Names for the types that pass between modules."""

from os import PathLike
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
FilePath: TypeAlias = str | PathLike[str]
Imputation: TypeAlias = dict[str, Array]  # "fill", "features" and "coef", as `Model` describes

# An array, a sparse array, a data frame or nested lists: these share no static type.
MatrixLike: TypeAlias = Any
