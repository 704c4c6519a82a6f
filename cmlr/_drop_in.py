"""What the two estimators with scikit-learn's own arguments share."""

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
from ._data.narrow import is_single
from ._fitting.dataset import Parameters
from ._fitting.settings import Settings, check_options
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


class OneFit(SoftmaxRegression):
    _may_update = False


class DropIn(Classifier):
    unseen = "error"
    penalty: Any
    solver: str
    multi_class: str
    fit_intercept: bool
    class_weight: Any
    tol: float
    max_iter: int
    verbose: int
    random_state: Any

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

    def _checked(self, X: MatrixLike, y: Any) -> tuple[MatrixLike, Any]:
        for name, choices in CHOICES.items():
            if not (isinstance(value := getattr(self, name), str | None) and value in choices):
                raise ValueError(f"{name} must be one of {choices}; got {value!r}.")
        check_options(tol=self.tol, max_iter=self.max_iter)
        if is_dask(X):
            raise ValueError(
                f"{type(self).__name__} needs X in memory. SoftmaxRegression takes Dask."
            )
        if (y := as_target(y)).ndim == 2:
            raise ValueError(
                f"y should be a 1d array, but has shape {y.shape}. For several labels in a row, "
                f"{ONE_VERSUS_REST}. For counts of classes, use cmlr.SoftmaxRegression."
            )
        return _as_numbers(X), y.view(StatedLabels)

    def _options(self, X: MatrixLike) -> dict[str, Any]:
        """Those of `SoftmaxRegression`, but for the penalty."""
        return {
            "fit_intercept": self.fit_intercept,
            "class_weight": self.class_weight,
            "tol": self._gap_for(X),
            "max_iter": max(self.max_iter, Settings.max_iter),
            "n_jobs": self.n_jobs,
            "verbose": self.verbose,
            "random_state": 0 if self.random_state is None else self.random_state,
        }

    def _halves_ridge(self, y: Any) -> bool:
        """Under multi_class="multinomial", two classes had the rows -w / 2 and w / 2, which bear
        half the ridge of w. Arguments that meant one model for each class get a message."""
        if self.multi_class in ("deprecated", "auto") and self.solver != "liblinear":
            return False
        if len(classes_of(y)) <= 2:
            return self.multi_class == "multinomial"
        if self.multi_class == "ovr":
            raise ValueError(
                "multi_class='ovr' asks for one model for each class, but cmlr fits one "
                f"multinomial model. For one-versus-rest, {ONE_VERSUS_REST}."
            )
        if self.multi_class != "multinomial":
            warn(
                "cmlr fits one multinomial model, whereas solver='liblinear' fitted each class "
                f"against the rest. For one-versus-rest, {ONE_VERSUS_REST}. To accept the "
                "multinomial model without this warning, leave out solver.",
                UserWarning,
            )
        return False

    @staticmethod
    def _as_softmax(C: Any, l1_ratio: float, halves_ridge: bool) -> tuple[Any, float]:
        total = (1 + l1_ratio) / 2 if halves_ridge else 1
        return C / total, l1_ratio / total

    def _take_over(self, estimator: Classifier, **more: Any) -> Self:
        fitted = {name: value for name, value in vars(estimator).items() if name.endswith("_")}
        features, parameters = estimator._features(), estimator._parameters()
        return self._holding(features, estimator.classes_, parameters, **fitted | more)

    def _gap_for(self, X: MatrixLike) -> float | None:
        """scikit-learn's tol bounds a gradient, and a gap goes with the square of that."""
        if self.tol is None or self.tol >= USUAL_TOL:
            return None
        kinds = getattr(X, "dtypes", [getattr(X, "dtype", None)])
        is_float32 = all(map(is_single, np.atleast_1d(kinds)))
        return max(
            1e-6 * (self.tol / USUAL_TOL) ** 2, LEAST_FLOAT32_GAP if is_float32 else LEAST_GAP
        )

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
