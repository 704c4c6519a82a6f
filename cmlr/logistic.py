"""`SoftmaxRegression` behind scikit-learn's own arguments."""

import math
from typing import Any, Self

from ._drop_in import USUAL_TOL, DropIn, OneFit
from ._fitting.settings import check_options, penalty_name
from ._selectors import SeenBySelectors
from ._types import MatrixLike
from ._warn import warn


class LogisticRegression(DropIn):
    """scikit-learn's `LogisticRegression`, old or new, fitted to its optimum by cmlr.

    The fitted attributes are those of `SoftmaxRegression`.

    Parameters
    ----------
    penalty : {"l1", "l2", "elasticnet", None}, optional
        The older way to name the penalty. Without it, `l1_ratio` and `C` decide.
    C : float, default=1.0
        The weight of the data against the penalty. `inf` is plain maximum likelihood.
    alpha : float, default=1.0
        The newer way to say `1 / C`. Set only one of the two.
    l1_ratio : float, default=0.0
        0 is ridge, 1 the lasso, and between them lies the elastic net.
    dual : bool, default=False
        It has no effect.
    tol : float, default=1e-4
        From the default up, the fit proves a gap of 1e-6, or 1e-4 for float32. The gap falls with
        the square of a smaller value, to 1e-12, or 1e-8 for float32.
    fit_intercept : bool, default=True
        Whether each class has an intercept. It is never penalised, though liblinear's is.
    intercept_scaling : float, default=1
        It has no effect.
    class_weight : dict or "balanced", optional
        A factor on each class's rows.
    random_state : int or RandomState, optional
        Varies the route to the optimum.
    solver : str, default="auto"
        Any of scikit-learn's names. cmlr's one solver stands for them all.
    max_iter : int, default=100
        It has an effect only above 2,000.
    multi_class : {"auto", "multinomial", "ovr"}, optional
        With over two classes, "ovr" is another model, and is refused.
    verbose : int, default=0
        Above zero, a progress bar is shown.
    warm_start : bool, default=False
        Whether to start from the current coefficients.
    n_jobs : int, optional
        The threads. None uses every core.

    Examples
    --------
    >>> from cmlr import LogisticRegression
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> LogisticRegression(penalty="l1", solver="saga", max_iter=10).fit(X, y).converged_
    True
    """

    penalty = SeenBySelectors(lambda self: self._penalty_name())

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        alpha: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = USUAL_TOL,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "auto",
        max_iter: int = 100,
        multi_class: str = "deprecated",
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.multi_class = multi_class
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def fit(self, X: MatrixLike, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the optimum, or warn.

        Parameters
        ----------
        X : array, sparse array or data frame of shape (n_rows, n_features)
            Numbers. For text columns and missing values, use `SoftmaxRegression`.
        y : array of shape (n_rows,)
            A label for each row.
        sample_weight : array of shape (n_rows,), optional
            How many times each row counts.

        Returns
        -------
        self
        """
        check_options(l1_ratio=self.l1_ratio or 0)
        X, y = self._checked(X, y)
        C, l1_ratio = self._as_softmax(*self._stated_penalty(), self._halves_ridge(y))
        estimator = OneFit(C=C, l1_ratio=l1_ratio, warm_start=self.warm_start, **self._options(X))
        if hasattr(self, "coef_") and hasattr(self, "classes_"):
            estimator._holding(self._features(), self.classes_, self._parameters())
        return self._take_over(estimator.fit(X, y, sample_weight))

    def _stated_penalty(self) -> tuple[float, float]:
        """C and l1_ratio of the model that scikit-learn means by these arguments."""
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("l1_ratio must be specified when penalty is elasticnet.")
        C = self._stated_C()
        l1_ratio = {"l1": 1.0, "l2": 0.0}.get(str(self.penalty), self.l1_ratio or 0.0)
        # Programs filter these warnings by scikit-learn's words.
        if self.penalty in (None, "none"):
            if C not in (1, math.inf):
                warn(f"Setting penalty=None will ignore the C of {C}.", UserWarning)
            C = math.inf
        if self.l1_ratio and self.l1_ratio != l1_ratio:
            warn(
                f"Inconsistent values: penalty={self.penalty} with l1_ratio={self.l1_ratio}. The "
                f"l1_ratio parameter is only used when penalty is 'elasticnet'. Got "
                f"(penalty={self.penalty}).",
                UserWarning,
            )
        return C, l1_ratio

    def _penalty_name(self) -> str | None:
        return penalty_name(self.l1_ratio or 0) if self.penalty == "deprecated" else self.penalty

    def _stated_C(self) -> float:
        C = 1.0 if isinstance(self.C, str) and self.C == "deprecated" else self.C
        check_options(C=C, alpha=self.alpha)
        if self.alpha == 1:
            return C
        if C != 1:
            raise ValueError(f"Set C or alpha, but not both; got {C} and {self.alpha}.")
        return 1 / self.alpha if self.alpha else math.inf
