"""The cost rule: which curvature a problem can afford, and how many terms to sample for it.

Costs are rough nanoseconds from the problem's shape alone. No clock is read, so the same data
takes the same steps on every run. benchmarks/fit.py chose the constants.
"""

from enum import IntEnum
from typing import NamedTuple

from .._objective.objective import Shape
from .._objective.sums import pass_cost


class Kind(IntEnum):
    """How much of the Hessian is kept."""

    DIAGONAL = 0
    BLOCKS = 1  # a block per class
    FULL = 2


EVERY_TERM = 1e100
LEAST_RATE = 8  # sampled terms per coefficient
MAX_ORDER = 4096  # of a factorised matrix: larger ones would keep Ctrl-C waiting
MAX_ENTRIES = 2**26  # in all the factorised matrices
NEWTON_BELOW = 3e5  # an exact Hessian this cheap is built at every step
KINKED_STEPS, KINKED_FLOOR = 5, 3e6  # what a factorisation may cost under kinks
PER_CALL = 3e4  # the interpreter's share of one sum


class Plan(NamedTuple):
    kind: Kind
    build: float  # the cost of building the curvature
    step: float  # the cost of an iteration with it
    rate: float = 0  # sampled terms per coefficient
    terms: float = 0  # their cost
    algebra: float = 0  # the cost of the factorisation

    @property
    def is_exact(self) -> bool:
        return self.rate == EVERY_TERM

    @property
    def is_sampled(self) -> bool:
        return 0 < self.rate < EVERY_TERM


def plans(shape: Shape, is_kinked: bool) -> list[Plan]:
    """The curvatures that fit in memory, poorest first. A lone exact one means Newton's method."""
    order, n_vectors = shape.order, shape.n_vectors
    size = order * n_vectors
    one_pass = PER_CALL + pass_cost(
        shape.n_rows, shape.row_length, shape.is_sparse, shape.n_classes
    )
    step = one_pass + PER_CALL + 8 * size
    per_term = 20 + shape.row_length**2 * (0.4 if shape.is_sparse else 0.01) + shape.row_length
    diagonal = Plan(Kind.DIAGONAL, 1.5 * one_pass + 6 * size, step)

    def factorised(kind: Kind, n_matrices: int, n_slots: int) -> Plan:
        n = size // n_matrices
        algebra = n_matrices * n**2 * (0.004 * n + 2)
        every_term = shape.n_rows * n_slots * per_term
        # Terms may cost as much as the rest of the build: more would gain little.
        sampled = max(LEAST_RATE * size * per_term, algebra + one_pass / 2)
        applied = step + (algebra if is_kinked else 0.3 * n_matrices * n**2)
        if every_term <= max(sampled, NEWTON_BELOW):
            return Plan(
                kind, one_pass + every_term + algebra, applied, EVERY_TERM, every_term, algebra
            )
        build = diagonal.build + 1.5 * one_pass + sampled + algebra
        return Plan(kind, build, applied, sampled / (size * per_term), sampled, algebra)

    found = [diagonal]
    if n_vectors > 1 and order <= MAX_ORDER and order * size <= MAX_ENTRIES:
        found.append(factorised(Kind.BLOCKS, n_vectors, n_vectors))
    if size <= MAX_ORDER:
        found.append(factorised(Kind.FULL, 1, shape.n_classes * (shape.n_classes - 1) // 2))
    if is_kinked:  # every step may need a factorisation, so a dear one never pays
        found = [plan for plan in found if plan.algebra <= max(KINKED_STEPS * step, KINKED_FLOOR)]
    if found[-1].is_exact and found[-1].build <= 2 * NEWTON_BELOW:
        return found[-1:]
    return found
