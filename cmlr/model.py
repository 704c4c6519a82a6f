"""A fitted model for serving. Nothing here imports SciPy or scikit-learn."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, NoReturn

import numpy as np

from ._data.matrices import MAX_CLASSES
from ._data.schema import Schema
from ._pickles import State, with_version, without_version
from ._serving import file, rounding
from ._serving.atomic import replacing
from ._serving.base import ModelBase
from ._serving.effects import Effects
from ._serving.parts import (
    checked_weights,
)
from ._types import ABSENT, Array, FilePath, Imputation, MatrixLike


class Model(ModelBase):
    """Coefficients packed once for fast scoring. It is immutable, thread-safe and picklable.

    Each parameter is a read-only attribute too.

    Parameters
    ----------
    coef : array of shape (n_classes, n_features)
        One row w stands for two classes, and becomes the rows 0 and w. float32 stays so.
    intercept : array of shape (n_classes,), optional
        By default, zeros.
    classes : array of shape (n_classes,), optional
        The labels; by default 0, 1, 2 and so on.
    columns : list of str, optional
        The names by which data frames and records are read.
    categories : dict, optional
        The sorted levels of some columns. Each level is a feature.
    unseen : {"error", "ignore"}, default="error"
        Whether any other level raises, or adds nothing to the scores.
    imputation : dict, optional
        A missing value counts as its feature's "fill", or raises if that is NaN. If the
        feature is among the rising "features", the scores also gain that column of "coef". A
        missing level belongs to its column's first feature. Optional "shares" say how often
        each of those features was missing in the fit.
    missing_values : list of numbers or texts, optional
        Values such as -999 or "unknown" that count as missing, as NaN does, in every column.
    moments : array of shape (2, n_features), optional
        The features' means and standard deviations, for `coef_table`.

    Examples
    --------
    >>> import cmlr
    >>> model = cmlr.Model([[2.0]], [-6], ["walk", "ride"], columns=["km"])
    >>> model.predict([{"km": 1}, {"km": 9}]).tolist()
    ['walk', 'ride']
    """

    def __init__(
        self,
        coef: MatrixLike,
        intercept: Any = None,
        classes: Any = None,
        *,
        columns: Sequence[str] | None = None,
        categories: Mapping[str, Sequence[str]] | None = None,
        unseen: str = "error",
        imputation: Mapping[str, Any] | None = None,
        missing_values: Any = (),
        moments: Any = None,
    ) -> None:
        coef, intercept = checked_weights(coef, intercept)
        if len(coef) > MAX_CLASSES:
            raise ValueError(f"coef has {len(coef):,} classes; the limit is {MAX_CLASSES:,}.")
        parts = classes, columns, categories, unseen, imputation, missing_values, moments
        self._create(coef, intercept, *parts)

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> "Model":
        """The model in the bytes of a model file. They hold no code.

        Parameters
        ----------
        data : bytes-like
            What `to_bytes` gave.

        Returns
        -------
        Model
        """
        return cls._decode(
            data if isinstance(data, bytes) else memoryview(data).tobytes(),
            "a model from these bytes",
        )

    @classmethod
    def from_sklearn(cls, estimator: Any) -> "Model":
        """The model of a fitted scikit-learn classifier or pipeline.

        Parameters
        ----------
        estimator : classifier or Pipeline
            A linear classifier whose probabilities are a softmax. Before it may come scalers,
            imputers, encoders, text vectorisers, splines and the other steps that the manual lists.

        Returns
        -------
        Model
            It takes the raw columns, as the pipeline does. The two are compared on trial rows, and
            any difference is an error.

        Examples
        --------
        >>> import cmlr
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True)
        >>> from sklearn.pipeline import make_pipeline
        >>> from sklearn.preprocessing import StandardScaler
        >>> pipeline = make_pipeline(StandardScaler(), cmlr.LogisticRegression()).fit(X, y)
        >>> cmlr.Model.from_sklearn(pipeline).predict(X[::80]).tolist()
        [0, 1, 2]
        """
        from ._features.classifiers import model_of  # not at the top, as it needs scikit-learn

        return model_of(estimator)

    @cached_property
    def coef(self) -> Array:
        """(n_classes, n_features), read-only. A sparse or int8 model makes it on first use."""
        return self._handle.coef()

    @property
    def used_columns(self) -> tuple[str, ...] | None:
        """Those that a frame or a record must have. The others' coefficients are all zero."""
        return self._used

    @property
    def categories(self) -> Mapping[str, Sequence[str]]:
        """The levels of each categorical column."""
        return MappingProxyType(self._schema.levels if self._schema else {})

    @property
    def imputation(self) -> Imputation | None:
        """What a missing value scores, in read-only arrays. None if it is an error."""
        return self._about.imputation and dict(self._about.imputation)

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """A name for each column of `coef`, such as "age" or "island=Dream"."""
        return self._of_features and tuple(self._of_features.feature_names())

    def transform(self, X: MatrixLike) -> Any:
        """The features f(x). Times `coef`, they show what each adds to a score. It needs SciPy.

        Parameters
        ----------
        X : array, sparse array, data frame, dict, text, or a list of dicts or texts
            The rows, with all of the model's `columns`.

        Returns
        -------
        scipy.sparse.csr_array of shape (n_rows, n_features)
            In the order of `feature_names`. A missing value is NaN.
        """
        return self._features(X)

    def coef_table(self) -> Any:
        """The coefficients by name. It needs pandas.

        Returns
        -------
        pandas.DataFrame
            A row for each feature and class, or with two classes for the second alone. The columns
            are "column", "feature", "class", "coef" and "standardized", which is the coefficient
            times the feature's standard deviation. That is NaN if the model has no `moments`.
        """
        return self._effects().as_frame()

    def astype(self, dtype: Any, X: MatrixLike = None) -> "Model":
        """This model in another precision.

        With int8, each feature's coefficients are rounded to 255 steps. That takes a quarter of
        float32's memory. `coef` then shows the rounded ones as float32, and scores are exact for
        those. The intercepts move, so that the mean row scores as it did. A feature stays in
        float32 if one standard deviation of it moves a score by more than 2.

        Parameters
        ----------
        dtype : float64, float32 or int8
            That of the coefficients.
        X : rows, optional
            For int8, some typical rows, with all the model's `columns`. Their means and standard
            deviations take the place of `moments`.

        Returns
        -------
        Model
        """
        if dtype is None or np.dtype(dtype) not in (np.float64, np.float32, np.int8):
            raise ValueError(f"dtype must be float64, float32 or int8; got {dtype!r}.")
        coef, intercept = self._handle.coef(), self.intercept
        if np.dtype(dtype) != np.float64:
            is_absent = intercept.astype(np.float64) == ABSENT[np.float64]
            intercept = np.where(is_absent, ABSENT[np.float32], intercept)
        if np.dtype(dtype) != np.int8:
            with np.errstate(over="ignore"):  # the new model refuses what overflowed
                coef = coef.astype(dtype)
            return self._replace(coef=coef, intercept=intercept, scale=None, unrounded=None)
        if self._handle.scale() is not None:
            return self
        moments = self.moments if X is None else rounding.moments_of(self.transform(X))
        reads_numbers = bool({*(self.columns or ())} - {*self.categories, *self.text_columns})
        parts = rounding.rounded_parts(coef, intercept, self.imputation, moments, reads_numbers)
        return self._replace(**parts)

    def save(self, path: FilePath) -> None:
        """Write the model file.

        Parameters
        ----------
        path : path
            An older file there stays whole until the new one is.
        """
        data = self.to_bytes()
        with replacing(path) as out:
            out.write(data)

    def to_bytes(self) -> bytes:
        """The bytes of the model file.

        Returns
        -------
        bytes
        """
        return file.encode(self._handle, self._about)

    def to_onnx(self) -> Any:
        """This model as an ONNX graph. It needs the `onnx` extra.

        Returns
        -------
        onnx.ModelProto
            Its input is "X", or with levels one for each column. Its outputs are "label" and
            "probabilities".
        """
        from ._serving.onnx import export

        return export(self.coef, self.intercept, self._about)

    def __repr__(self) -> str:
        n_classes, n_features = self._handle.shape
        return f"<cmlr.Model: {n_classes} classes, {n_features} features, {self._precision}>"

    def __getstate__(self) -> State:
        public = "intercept", "classes", "columns", "unseen", "imputation", "missing_values"
        kept = "moments", "reading", "terms", "names"
        state = {"coef": self._handle.coef()} | {name: getattr(self, name) for name in public}
        state |= {name: getattr(self._about, name) for name in kept}
        if (scale := self._handle.scale()) is not None:
            state |= {"coef": rounding.codes_of(state["coef"], scale), "scale": scale}
            state["unrounded"] = self._about.unrounded
        return with_version(state | {"categories": dict(self.categories)})

    def __setstate__(self, state: State) -> None:
        """What was saved opens, whatever the limits are now."""
        state = without_version(state)
        weights = checked_weights(state.pop("coef"), state.pop("intercept"), state.get("scale"))
        self._create(*weights, **state)

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("A Model cannot be changed. Make a new one.")

    __delattr__ = __setattr__

    def _effects(self) -> Effects:
        return Effects.of(self.coef, self.imputation, self.moments, self.classes, self._of_features)

    @property
    def _precision(self) -> str:
        return self.intercept.dtype.name if self._handle.scale() is None else "int8"

    def _replace(self, **parts: Any) -> "Model":
        model = Model.__new__(Model)
        model.__setstate__(self.__getstate__() | parts)
        return model


def checked_model(coef: Array, intercept: Array, **parts: Any) -> Model:
    """With parts that only cmlr itself makes, such as a feature function."""
    model = Model.__new__(Model)
    model._create(*checked_weights(coef, intercept), **parts)
    return model


def described_model(
    coef: Array,
    intercept: Array,
    imputation: Imputation | None,
    moments: Array | None,
    classes: Array,
    schema: Schema | None,
    unseen: str,
) -> Model:
    """The model of a fit."""
    columns, categories, *_ = schema or (None, None)
    return Model(
        coef, intercept, classes, columns=columns, categories=categories, unseen=unseen,
        imputation=imputation, moments=moments,
    )  # fmt: skip


def load(path: FilePath) -> Model:
    """Read a model file. No code in it can run.

    Parameters
    ----------
    path : path
        What `Model.save` wrote.

    Returns
    -------
    Model
    """
    with open(os.fspath(path), "rb") as source:
        data = source.read(len(file.MAGIC))
        if data == file.MAGIC:  # anything else may be huge, and is refused unread
            data += source.read()
    return Model._decode(data, os.fspath(path))
