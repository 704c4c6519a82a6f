from .._data.batch import Batch
from .._types import Array
from .sweep import Weights

def add_moments(
    batch: Batch, weights: Weights, blend: float, first_out: Array, second_out: Array
) -> None: ...
def add_grams(
    batch: Batch,
    weights: Weights,
    blend: float,
    importance: Weights | None,
    rate: float,
    phase: float,
    by_pair: bool,
    grams_out: Array,
) -> None: ...
def assemble(grams: Array, n_classes: int, hessian_out: Array) -> None: ...
