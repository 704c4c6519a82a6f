from .._loss.reducer import Reducer
from .._penalties.penalty import Penalty
from .._solvers.objective import Objective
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
