from .._data.units import Units
from .._runtime.pool import ThreadPool
from .._types import Array

def to_user(
    units: Units, theta: Array, columns: Array | None, dtype: type, pool: ThreadPool
) -> tuple[Array, Array, float]: ...
def non_zeros(coef: Array, columns: Array | None) -> tuple[Array, Array]: ...
