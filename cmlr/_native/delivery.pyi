from .._data.units import Units
from .._types import Array
from .team import Team

def to_user(
    units: Units, theta: Array, columns: Array | None, dtype: type, team: Team
) -> tuple[Array, Array, float]: ...
def non_zeros(coef: Array, columns: Array | None) -> tuple[Array, Array]: ...
