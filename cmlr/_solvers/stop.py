"""Why a fit stopped."""

from enum import StrEnum


class Stop(StrEnum):
    CONVERGED = "converged"
    MAX_ITER = "max_iter"
    STALLED = "stalled"
    DIVERGED = "diverged"
    SEPARATION = "separation"
    ROUNDING = "rounding"


BY_OUTCOME = tuple(Stop)  # the compiled solvers give a position in this
