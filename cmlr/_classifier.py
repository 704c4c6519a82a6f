"""What both estimators share: reading X, and predicting from their live coefficients."""

from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._data.checks import as_batch, as_offset
from ._data.design import as_design
from ._data.features import Features
from ._data.labels import as_target, codes_among, encode, positions_among, settled_classes
from ._data.matrices import is_dask
from ._data.missing import scoring_error
from ._data.narrow import is_single
from ._data.schema import Schema
from ._extras import require
from ._fitting.dataset import Parameters
from ._fitting.moments import MOST_MOMENTS
from ._fitting.progress import warn_unless_converged
from ._online.state import OnlineState
from ._pickles import State, packed, unpacked, with_version, without_version
from ._run import Fit
from ._selectors import SeenBySelectors, by_column
from ._serving import scorer
from ._serving.effects import Effects
from ._solvers.solution import Stop
from ._types import Array, MatrixLike
from .model import Model, described_model


class Classifier(ClassifierMixin, BaseEstimator):
    classes_: Array
    coef_ = SeenBySelectors(lambda self: self._importances())
    intercept_: Array
    _online_state_: OnlineState | None
    feature_map: Any
    unseen: str
    n_jobs: int | None

    def decision_function(self, X: MatrixLike, offset: MatrixLike = None) -> Array:
        """The scores, whose softmax is the probabilities.

        Parameters
        ----------
        X : array, sparse array, data frame or Dask collection
            The rows, (n_rows, n_columns). Dask gives a lazy result.
        offset : array of shape (n_rows, n_classes), optional
            Added to the scores. A model that was fitted with one needs one.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            With two classes, the second's log-odds, of shape (n_rows,).
        """
        if is_dask(X):
            return self._lazily("decision_function", X, offset)
        scores = self._score(scorer.SCORES, X, offset)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: MatrixLike, offset: MatrixLike = None) -> Array:
        """The likeliest class of each row.

        Parameters
        ----------
        X : array, sparse array, data frame or Dask collection
            The rows, (n_rows, n_columns). Dask gives a lazy result.
        offset : array of shape (n_rows, n_classes), optional
            Added to the scores. A model that was fitted with one needs one.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        if is_dask(X):
            return self._lazily("predict", X, offset)
        codes = self._score(scorer.LABELS, X, offset)
        return np.asarray(self.classes_)[codes]

    def predict_proba(self, X: MatrixLike, offset: MatrixLike = None) -> Array:
        """The probabilities, in the order of `classes_`.

        Parameters
        ----------
        X : array, sparse array, data frame or Dask collection
            The rows, (n_rows, n_columns). Dask gives a lazy result.
        offset : array of shape (n_rows, n_classes), optional
            Added to the scores. A model that was fitted with one needs one.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        if is_dask(X):
            return self._lazily("predict_proba", X, offset)
        return self._score(scorer.PROBA, X, offset)

    def predict_log_proba(self, X: MatrixLike, offset: MatrixLike = None) -> Array:
        """The logarithms of the probabilities, which stay finite where those round to zero.

        Parameters
        ----------
        X : array, sparse array, data frame or Dask collection
            The rows, (n_rows, n_columns). Dask gives a lazy result.
        offset : array of shape (n_rows, n_classes), optional
            Added to the scores. A model that was fitted with one needs one.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        if is_dask(X):
            return self._lazily("predict_log_proba", X, offset)
        return self._score(scorer.LOG_PROBA, X, offset)

    def top_k(self, X: MatrixLike, k: int, offset: MatrixLike = None) -> tuple[Array, Array]:
        """The k likeliest classes of each row, best first, and their probabilities.

        Parameters
        ----------
        X : array, sparse array, data frame or Dask collection
            The rows, (n_rows, n_columns). Dask gives a lazy result.
        k : int
            From 1 to the count of classes.
        offset : array of shape (n_rows, n_classes), optional
            Added to the scores. A model that was fitted with one needs one.

        Returns
        -------
        classes, probabilities : ndarray of shape (n_rows, k)
        """
        if is_dask(X):
            frozen, example = self._frozen(X)
            no_features = Model(np.zeros((len(self.classes_), 1)), classes=self.classes_)
            labels = no_features.top_k([], k)[0]  # which checks k
            return tuple(
                _dask().lazily(partial(_top_k, frozen, k), X, offset, labels, example[:, :k])
            )
        codes, proba = self._score(scorer.TOP_K, X, offset, k)
        return np.asarray(self.classes_)[codes], proba

    def score(
        self, X: MatrixLike, y: Any, sample_weight: Any = None, offset: MatrixLike = None
    ) -> float:
        """The accuracy. With a matrix y, the share of its counts that is predicted.

        Parameters
        ----------
        X : array, sparse array, data frame or Dask collection
            The rows, (n_rows, n_columns). A frame's text columns are categories.
        y : array of shape (n_rows,) or (n_rows, n_classes)
            A label for each row, or its counts or probabilities of the classes.
        sample_weight : array of shape (n_rows,), optional
            How many times each row counts.
        offset : array of shape (n_rows, n_classes), optional
            Added to the scores. A model that was fitted with one needs one.

        Returns
        -------
        float
        """
        if is_dask(X):
            tally = self._frozen(X)[0]._tally
            hits, total = _dask().summed(tally, X, y=y, sample_weight=sample_weight, offset=offset)
        else:
            hits, total = self._tally(X, y, sample_weight, offset)
        if not total:
            raise ValueError("sample_weight is zero for every row.")
        return float(hits / total)

    def coef_table(self) -> Any:
        """The coefficients by name. It needs pandas.

        Returns
        -------
        pandas.DataFrame
            A row for each feature and class, or with two classes for the second alone. The columns
            are "column", "feature", "class", "coef" and "standardized", which is the coefficient
            times the feature's standard deviation.
        """
        check_is_fitted(self)
        (coef, _, imputation), moments = self._parameters(), getattr(self, "moments_", None)
        schema = self._features().of_matrix(coef.shape[1])
        return Effects.of(coef, imputation, moments, np.asarray(self.classes_), schema).as_frame()

    def to_model(self) -> Model:
        """An immutable copy of the fitted model, for fast scoring, saving and C.

        It carries a `feature_map`, or names the step or the term that it cannot carry.

        Returns
        -------
        Model
        """
        check_is_fitted(self)
        if not hasattr(self, "feature_map_"):
            return self._of_matrix()
        return Model.from_sklearn(self)

    def __getstate__(self) -> State:
        return with_version(packed(packed(super().__getstate__(), "coef_"), "moments_"))

    def __setstate__(self, state: State) -> None:
        """An option that is newer than the pickle has its default."""
        state = (type(self).__init__.__kwdefaults__ or {}) | without_version(state)
        state = unpacked(unpacked(state, "coef_"), "moments_")
        if "_record_" in state:  # as releases 1.0 and 1.1 called it
            state["_online_state_"] = state.pop("_record_")
        super().__setstate__(state)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = getattr(self, "missing", None) == "impute"
        return tags

    def _of_matrix(self) -> Model:
        """The model of X, or of the feature map's result."""
        check_is_fitted(self)
        if getattr(self, "needs_offset_", False):
            raise ValueError(
                "A Model takes no offset, but this estimator was fitted with one. Predict with "
                "the estimator itself, or fit it without an offset."
            )
        parameters, moments = self._parameters(), getattr(self, "moments_", None)
        is_scaled = getattr(self, "standardize_", getattr(self, "standardize", False)) is True
        most = max(np.count_nonzero(parameters.coef) / 2, MOST_MOMENTS)
        if parameters.coef.shape[1] > most and not (is_scaled or parameters.imputation):
            moments = None
        features = self._features()
        schema = features.schema if features.feature_map is None else features.mapped
        return described_model(*parameters, moments, self.classes_, schema, self.unseen)

    def _score(self, kind: int, X: MatrixLike, offset: MatrixLike, k: int | None = None) -> Any:
        state = self.__dict__
        if "coef_" not in state:
            check_is_fitted(self)
        if not (scorer.is_plain(X) and state.keys().isdisjoint(_SLOW)):
            X = self._features().for_scoring(
                X, self.unseen, state["coef_"], state.get("imputation_")
            )
        if offset is not None:
            offset = as_offset(offset, np.asarray(self.classes_))
        elif state.get("needs_offset_"):
            raise ValueError("This model was fitted with an offset, so pass one in prediction too.")
        return scorer.score(
            kind, state["coef_"], self.intercept_, len(self.classes_), X, offset, self,
            state.get("imputation_"), self.n_jobs, k,
        )  # fmt: skip

    def _tally(self, X: MatrixLike, y: Any, sample_weight: Any, offset: MatrixLike) -> Array:
        """The weight of the right predictions, and of all."""
        predicted, classes = self.predict(X, offset), np.asarray(self.classes_)
        rows = as_design(np.empty((len(predicted), 1)))
        if np.ndim(y) == 2 and np.shape(y)[1] > 1:
            batch, _ = as_batch(rows, y, sample_weight, classes=classes)
            hits = batch.target[np.arange(len(predicted)), codes_among(classes, predicted)]
        else:  # y may have labels that the fit did not see
            labels, codes = encode(as_target(y))
            batch, _ = as_batch(rows, codes, sample_weight)
            if isinstance(labels[0], str) != isinstance(classes[0], str):
                raise ValueError(
                    f"y has labels such as {labels[0]!r}, but the model's classes are of another "
                    f"type, such as {classes[0]!r}. Convert y to that type."
                )
            positions = positions_among(classes, labels)
            settled_classes(labels[positions < 0], is_stated=False)  # it refuses a missing label
            hits = (positions[codes] >= 0) & (classes[positions[codes]] == predicted)
        return np.array([(hits * batch.weight).sum(), batch.weight.sum()])

    def _not_finite_error(self, rows: Any) -> ValueError:
        return scoring_error(rows, self._features().named, self._parameters().imputation)

    def _parameters(self) -> Parameters:
        return Parameters(np.asarray(self.coef_), self.intercept_, vars(self).get("imputation_"))

    def _importances(self) -> Array:
        coef, _, imputation = self._parameters()
        features = self._features()
        return by_column(
            coef, imputation, features.schema if features.feature_map is None else None
        )

    def _features(self) -> Features:
        state = self.__dict__
        names, levels = state.get("feature_names_in_"), state.get("categories_", {})
        count, feature_map = state.get("n_features_in_"), state.get("feature_map_")
        if "_mapped_columns_" in state:  # the levels are those of the map's result
            mapped = Schema.held_for(self, state["_mapped_columns_"], levels)
            return Features(
                count, None if names is None else Schema(list(names), {}), feature_map, mapped
            )
        return Features(
            count, None if names is None else Schema.held_for(self, names, levels), feature_map
        )

    def _adopt(self, features: Features, fit: Fit, **more: Any) -> Self:
        """Take on a fit, once nothing can fail any more."""
        warn_unless_converged(fit.stop)
        return self._holding(
            features,
            fit.classes,
            fit.parameters,
            moments_=fit.moments,
            gap_=fit.gap,
            converged_=fit.stop == Stop.CONVERGED,
            stop_reason_=fit.stop.value,
            history_=fit.history,
            n_iter_=np.array([len(fit.history["objective"])], np.int32),
            _work_=fit.work,
            _online_state_=fit.online_state,
            **more,
        )

    def _holding(
        self, features: Features, classes: Array, parameters: Parameters, **fitted: Any
    ) -> Self:
        """Replace the fitted state in one go. None removes an attribute."""
        fitted = dict.fromkeys(["feature_names_in_", "coef_names_", "categories_"]) | fitted
        fitted |= {"classes_": classes, "imputation_": parameters.imputation}
        fitted |= {"coef_": parameters.coef, "intercept_": parameters.intercept}
        fitted |= {"n_features_in_": features.n_columns, "feature_map_": features.feature_map}
        fitted["_mapped_columns_"] = features.mapped and list(features.mapped.names)
        if features.schema:
            fitted["feature_names_in_"] = np.array(features.schema.names, object)
        if schema := features.named:
            fitted["coef_names_"] = np.array(schema.feature_names(), object)
            fitted["categories_"] = {name: list(found) for name, found in schema.levels.items()}
        kept = {name: value for name, value in vars(self).items() if name not in fitted}
        self.__dict__ = kept | {name: value for name, value in fitted.items() if value is not None}
        return self

    def _lazily(self, method: str, X: MatrixLike, offset: MatrixLike) -> Array:
        """A Dask array of a method's results."""
        frozen, example = self._frozen(X)
        if method == "predict":
            example = np.asarray(self.classes_)
        elif method == "decision_function" and len(self.classes_) == 2:
            example = example[:, 0]
        return _dask().lazily(getattr(frozen, method), X, offset, example)[0]

    def _frozen(self, X: MatrixLike) -> tuple[Self, Array]:
        """A copy for Dask's workers, of the coefficients as they are now, and no rows of scores."""
        check_is_fitted(self)
        frozen = copy(self)
        frozen.coef_, frozen.intercept_ = np.array(self.coef_), np.array(self.intercept_)
        frozen._online_state_, frozen.n_jobs = None, 1  # workers only score, and have threads
        is_float32 = frozen.coef_.dtype == np.float32 and is_single(getattr(X, "dtype", None))
        return frozen, np.empty((0, len(self.classes_)), np.float32 if is_float32 else np.float64)


def _dask() -> Any:
    return require("cmlr._sources.distributed", extra="dask")


def _top_k(estimator: Classifier, k: int, X: MatrixLike, offset: Any) -> tuple[Array, Array]:
    return estimator.top_k(X, k, offset)


# A plain array needs no preparation, unless the fit left one of these.
_SLOW = ("feature_names_in_", "feature_map_")
