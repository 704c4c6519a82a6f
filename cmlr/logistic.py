"""`SoftmaxRegression` behind scikit-learn's own arguments."""

import math
from copy import copy
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._classifier import Classifier
from ._data.checks import classes_of
from ._data.frames import as_frame, is_categorical
from ._data.labels import StatedLabels, as_target
from ._data.matrices import is_dask, is_sparse
from ._fitting.dataset import Parameters
from ._fitting.settings import Settings, check_options, penalty_name
from ._selectors import SeenBySelectors
from ._types import MatrixLike
from ._warn import warn
from .estimator import SoftmaxRegression

CHOICES = {
    "penalty": ("deprecated", "l1", "l2", "elasticnet", "none", None),
    "solver": (
        "auto", "lbfgs", "liblinear", "newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky",
        "sag", "saga",
    ),
    "multi_class": ("deprecated", "auto", "multinomial", "ovr"),
}  # fmt: skip
USUAL_TOL = 1e-4
LEAST_GAP, LEAST_FLOAT32_GAP = 1e-12, 1e-8  # well above what rounding the coefficients costs
ONE_VERSUS_REST = "wrap this estimator in sklearn.multiclass.OneVsRestClassifier"


class _OneFit(SoftmaxRegression):
    _may_update = False


class LogisticRegression(Classifier):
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

    unseen = "error"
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
            Numbers. For text columns and gaps, use `SoftmaxRegression`.
        y : array of shape (n_rows,)
            A label for each row.
        sample_weight : array of shape (n_rows,), optional
            How many times each row counts.

        Returns
        -------
        self
        """
        for name, choices in CHOICES.items():
            if not (isinstance(value := getattr(self, name), str | None) and value in choices):
                raise ValueError(f"{name} must be one of {choices}; got {value!r}.")
        check_options(tol=self.tol, max_iter=self.max_iter, l1_ratio=self.l1_ratio or 0)
        if is_dask(X):
            raise ValueError("LogisticRegression needs X in memory. SoftmaxRegression takes Dask.")
        if (y := as_target(y)).ndim == 2:
            raise ValueError(
                f"y should be a 1d array, but has shape {y.shape}. For several labels in a row, "
                f"{ONE_VERSUS_REST}. For counts of classes, use cmlr.SoftmaxRegression."
            )
        C, l1_ratio = self._penalty_for(y)
        X = _as_numbers(X)
        estimator = _OneFit(
            C=C,
            l1_ratio=l1_ratio,
            fit_intercept=self.fit_intercept,
            class_weight=self.class_weight,
            tol=self._gap_for(X),
            max_iter=max(self.max_iter, Settings.max_iter),
            warm_start=self.warm_start,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            random_state=0 if self.random_state is None else self.random_state,
        )
        if hasattr(self, "coef_") and hasattr(self, "classes_"):
            estimator._holding(self._features(), self.classes_, self._parameters())
        estimator.fit(X, y.view(StatedLabels), sample_weight)
        fitted = {name: value for name, value in vars(estimator).items() if name.endswith("_")}
        features, parameters = estimator._features(), estimator._parameters()
        return self._holding(features, estimator.classes_, parameters, **fitted)

    def sparsify(self) -> Self:
        """Hold `coef_` as a sparse array. To score such a model fast, use `to_model`.

        Returns
        -------
        self
        """
        from sklearn import linear_model

        return linear_model.LogisticRegression.sparsify(self)  # its kind of array varies by version

    def densify(self) -> Self:
        """Hold `coef_` as a dense array.

        Returns
        -------
        self
        """
        self.coef_ = self._parameters().coef
        return self

    def _penalty_for(self, y: Any) -> tuple[float, float]:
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
        if self.multi_class in ("deprecated", "auto") and self.solver != "liblinear":
            return C, l1_ratio
        is_binary = len(classes_of(y)) <= 2
        if self.multi_class == "multinomial":
            # Two classes had the rows -w / 2 and w / 2, which bear half the ridge of w.
            total = (1 + l1_ratio) / 2 if is_binary else 1
            return C / total, l1_ratio / total
        if self.multi_class == "ovr" and not is_binary:
            raise ValueError(f"multi_class='ovr' is another model. To get it, {ONE_VERSUS_REST}.")
        if not is_binary:
            warn(
                "This fits one multinomial model, where liblinear fitted each class against the "
                f"rest. To get that, {ONE_VERSUS_REST}. Otherwise leave out solver.",
                UserWarning,
            )
        return C, l1_ratio

    def _penalty_name(self) -> str | None:
        return penalty_name(self.l1_ratio or 0) if self.penalty == "deprecated" else self.penalty

    def _gap_for(self, X: MatrixLike) -> float | None:
        """scikit-learn's tol bounds a gradient, and a gap goes with the square of that."""
        if self.tol is None or self.tol >= USUAL_TOL:
            return None
        kinds = getattr(X, "dtypes", [getattr(X, "dtype", None)])
        is_float32 = all(str(kind).lower() == "float32" for kind in np.atleast_1d(kinds))
        return max(
            1e-6 * (self.tol / USUAL_TOL) ** 2, LEAST_FLOAT32_GAP if is_float32 else LEAST_GAP
        )

    def _stated_C(self) -> float:
        C = 1.0 if isinstance(self.C, str) and self.C == "deprecated" else self.C
        check_options(C=C, alpha=self.alpha)
        if self.alpha == 1:
            return C
        if C != 1:
            raise ValueError(f"Set C or alpha, but not both; got {C} and {self.alpha}.")
        return 1 / self.alpha if self.alpha else math.inf

    def _parameters(self) -> Parameters:
        check_is_fitted(self)
        coef: Any = self.coef_
        return Parameters(
            coef.toarray() if is_sparse(coef) else np.asarray(coef), self.intercept_, None
        )

    def _score(self, kind: int, X: MatrixLike, offset: MatrixLike, k: int | None = None) -> Any:
        dense = copy(self).densify() if is_sparse(vars(self).get("coef_")) else self
        return Classifier._score(dense, kind, _as_numbers(X), offset, k)


def _as_numbers(X: MatrixLike) -> MatrixLike:
    """scikit-learn reads a category of numbers as those numbers, where cmlr would make levels."""
    try:
        if hasattr(X, "iloc"):
            has_objects = X.ndim == 2 and any(dtype.kind == "O" for dtype in X.dtypes)
            return X.astype(np.float64) if has_objects else X
        if (frame := as_frame(X)) is None:
            return X
        for name in (name for name, dtype in frame.schema.items() if is_categorical(dtype)):
            numbers = np.array(frame[name].to_list(), np.float64)
            column = nw.new_series(name, numbers, backend=frame.implementation)
            frame = frame.with_columns(column)
        return frame.to_native()
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"X must hold numbers: {error}. For text, use cmlr.SoftmaxRegression."
        ) from None
