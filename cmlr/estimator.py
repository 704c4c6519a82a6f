"""The scikit-learn classifier."""

from typing import Any, Self

import numpy as np

from ._classifier import Classifier
from ._data.checks import as_batch
from ._data.design import as_design
from ._data.features import Features
from ._fitting.problem import Coefficients, Problem
from ._fitting.progress import History, progress_bar
from ._fitting.settings import Settings
from ._fitting.survey import Survey
from ._objective.reducer import InMemory
from ._objective.workers import working
from ._types import Array, MatrixLike


class SoftmaxRegression(Classifier):
    """Multi-class logistic regression, fitted to its optimum on raw data.

    It minimises `C * sum(weight * -log p) + l1_ratio * |W|_1 + (1 - l1_ratio) / 2 * |W|_2^2`.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the data against the penalty. `inf` is plain maximum likelihood.
    l1_ratio : float, default=0.0
        0 is ridge, 1 the lasso, and between them lies the elastic net.
    fit_intercept : bool, default=True
        Whether each class has an intercept. It is never penalised.
    class_weight : dict or "balanced", optional
        A factor on each class's rows. "balanced" evens out the classes' total weights.
    feature_map : callable or transformer, optional
        Applied to X before fitting and predicting. A transformer is cloned and fitted.
    grouped : bool, default=False
        Whether the L1 term sums the columns' norms, so that a feature serves all classes or none.
    penalty_factor : array of shape (n_features,), optional
        A factor on each feature's whole penalty. 0 leaves it unpenalised.
    bounds : (low, high), optional
        Limits on `coef_`: numbers, or arrays with an entry per feature or per coefficient.
    unseen : {"error", "ignore"}, default="error"
        Whether a category that the fit did not see raises, or scores as no level.
    solver : {"auto", "gradient-ascent"}, default="auto"
        "gradient-ascent" is the textbook method, for teaching.
    step : float, optional
        The fixed step of gradient ascent. Without one it searches each line.
    tol : float, default=1e-6
        The bound on the estimated gap, `objective / optimum - 1`.
    max_iter : int, default=2000
        The most steps to take.
    warm_start : bool, default=False
        Whether to start from the current coefficients, if they fit the data's shape and classes.
    n_jobs : int, optional
        The threads. None uses every core, up to `OMP_NUM_THREADS`. It never changes the result.
    verbose : int, default=0
        Above zero, a progress bar is shown.
    random_state : int, RandomState or None, default=0
        Varies the rows that are sampled for curvature, and so the route to the optimum.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_ : array of shape (n_classes, n_features), or (1, n_features) for two classes
    intercept_ : array of shape (n_classes,), or (1,)
    converged_ : bool
    stop_reason_ : str
        "converged", "max_iter", "stalled", "diverged", "separation" or "rounding".
    history_ : dict
        The arrays "objective" and "seconds", with an entry per step.
    n_iter_ : array of shape (1,)
    n_features_in_ : int
    feature_names_in_, coef_names_, categories_
        After a fit on a data frame: its columns, a name for each column of `coef_`, and the
        levels of each categorical column.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        class_weight: Any = None,
        feature_map: Any = None,
        grouped: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        unseen: str = "error",
        solver: str = "auto",
        step: float | None = None,
        tol: float = 1e-6,
        max_iter: int = 2000,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.feature_map = feature_map
        self.grouped = grouped
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.unseen = unseen
        self.solver = solver
        self.step = step
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self, X: MatrixLike, y: Any, sample_weight: Any = None, offset: MatrixLike = None
    ) -> Self:
        """Fit to an array, a sparse array or a data frame.

        y holds a label per row, or is an (n_rows, n_classes) matrix of counts or probabilities.
        `offset`, of that shape too, is added to the scores.
        """
        settings, history = Settings.of(**vars(self)), History()
        features, matrix = Features.learn(X, y, self.feature_map)
        batch, classes = as_batch(as_design(matrix), y, sample_weight, offset)
        with working(settings.n_jobs) as workers:
            problem = Problem(
                Survey.of(InMemory(batch, workers), classes, workers), settings, self.C
            )
            with progress_bar(settings.verbose, " steps") as bar:

                def watch(value: float, gap: float, theta: Any) -> None:
                    history.add(problem.in_user_scale(value, self.C))
                    if bar is not None:
                        bar.set_postfix_str(f"gap {gap:.0e}", refresh=False)
                        bar.update()

                solution = problem.solve(self.C, self._warm(classes), watch)
            fit = problem.deliver(solution, self.C)
        return self._adopt(features, classes, fit, history, needs_offset_=offset is not None)

    def _warm(self, classes: Array) -> Coefficients | None:
        if self.warm_start and np.array_equal(getattr(self, "classes_", ()), classes):
            return self.coef_, self.intercept_
        return None
