from .._loss.reducer import Reducer
from .._objective.objective import Objective
from .._penalties.penalty import Penalty
from .surrogate import QuadraticSurrogate

class OnlineObjective(Objective):
    def __init__(
        self,
        reducer: Reducer,
        penalty: Penalty,
        n_vectors: int,
        fit_intercept: bool,
        past: QuadraticSurrogate,
    ) -> None: ...
