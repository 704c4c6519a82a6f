"""A fitted model for serving. Nothing here imports SciPy or scikit-learn."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, NoReturn, cast

import numpy as np

from ._data.frame import Frame
from ._data.matrices import MAX_CLASSES, as_matrix, as_numbers
from ._data.missing import scoring_error
from ._data.narrow import check_holds_codes, widened
from ._data.records import Lookup, Rows, are_records
from ._data.schema import Schema
from ._data.values import missing_codes
from ._pickles import State, with_version, without_version
from ._serving import file, nodes, rounding
from ._serving.atomic import replacing
from ._serving.effects import Effects
from ._serving.featuriser import Featuriser
from ._serving.handle import Handle
from ._serving.nodes import Kind, Node
from ._serving.parts import (
    checked_imputation,
    checked_missing_values,
    checked_moments,
    checked_weights,
)
from ._serving.predictor import Predictor
from ._serving.reader import Reader
from ._types import ABSENT, Array, FilePath, Imputation, MatrixLike


class Model(Predictor):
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
        Whether any other level raises, or scores as no level.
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

    intercept: Array
    unseen: str
    missing_values: tuple[str, ...]
    moments: Array | None
    _about: file.Description
    _handle: Handle
    _schema: Schema | None
    _used: tuple[str, ...] | None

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
        self._create(
            coef,
            intercept,
            classes,
            columns,
            categories,
            unseen,
            imputation,
            missing_values,
            moments,
        )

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
        from ._features.classifiers import model_of

        return model_of(estimator)

    @cached_property
    def coef(self) -> Array:
        """(n_classes, n_features), read-only. A sparse or int8 model makes it on first use."""
        return self._handle.coef()

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The names of its columns."""
        return self._schema and tuple(self._schema.names)

    @property
    def used_columns(self) -> tuple[str, ...] | None:
        """Those that a frame or a record must have. The others' coefficients are all zero."""
        return self._used

    @cached_property
    def text_columns(self) -> tuple[str, ...]:
        """Those that hold free text, whose words or letters the model counts."""
        return self._columns_read(lambda kind, _: kind == Kind.TEXT)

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
        from scipy.sparse import csr_array

        schema, ignores_unseen = self._about.schema, self.unseen == "ignore"
        if self._about.terms:
            rows = self._whole_featuriser.features(X, None)
        elif are_records(X):
            self._lookup()  # which refuses them if there are no columns
            rows = cast(Schema, schema).lookup.encode(X, ignores_unseen)
        else:
            rows = self._rows(X, schema)
        rows = as_numbers(widened(rows), "X") if isinstance(rows, np.ndarray) else rows
        found = rows.as_csr() if isinstance(rows, Rows) else csr_array(rows, copy=True)
        if found.shape[1] != self._handle.shape[1]:
            raise ValueError(
                f"X has {found.shape[1]} features, but the model has {self._handle.shape[1]}."
            )
        if self.missing_values and not self._about.terms:
            applies = schema.is_numeric()[found.indices] if schema else True
            found.data[np.isin(found.data, self._codes) & applies] = np.nan
        found.eliminate_zeros()
        found.sort_indices()
        return found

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
        return self._replace(**rounding.rounded_parts(coef, intercept, moments))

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
        names = (
            "intercept",
            "classes",
            "columns",
            "unseen",
            "imputation",
            "missing_values",
            "moments",
        )
        state = {"coef": self._handle.coef()} | {name: getattr(self, name) for name in names}
        state |= {name: getattr(self._about, name) for name in ("reading", "terms", "names")}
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

    def _graph(self) -> Node:
        return nodes.decode(cast(bytes, self._about.terms), self._about.names)

    @cached_property
    def _of_features(self) -> Schema | None:
        """The schema whose features are the columns of `coef`."""
        if not self._about.terms:
            return self._schema
        sources, names = nodes.described(self._graph(), self.columns or ())
        return Schema(names, {}, terms=sources)

    @property
    def _precision(self) -> str:
        return self.intercept.dtype.name if self._handle.scale() is None else "int8"

    @cached_property
    def _codes(self) -> list[float]:
        return missing_codes(self.missing_values)

    @cached_property
    def _whole_featuriser(self) -> Featuriser:
        return self._featuriser(self._columns_read(lambda *_: True), is_whole=True)

    def _featuriser(self, needed: Sequence[str], is_whole: bool) -> Featuriser:
        reader = Reader(cast(Schema, self._schema), {*needed}, {*self.text_columns}, self.unseen)
        return Featuriser(self._handle, reader, is_whole)

    def _columns_read(self, is_wanted: Callable[[int, bool], bool]) -> tuple[str, ...]:
        """By the feature function's nodes of some kinds, or by those that are used."""
        read = {at for kind, at, is_used in self._handle.readings() if is_wanted(kind, is_used)}
        return tuple(name for at, name in enumerate(self.columns or ()) if at in read)

    def _replace(self, **parts: Any) -> "Model":
        model = Model.__new__(Model)
        model.__setstate__(self.__getstate__() | parts)
        return model

    def _create(
        self,
        coef: Array,
        intercept: Array,
        classes: Any,
        columns: Any,
        categories: Any,
        unseen: str,
        imputation: Any = None,
        missing_values: Any = (),
        moments: Any = None,
        reading: bytes | None = None,
        terms: bytes | None = None,
        names: bytes | None = None,
        scale: Array | None = None,
        unrounded: bytes | None = None,
    ) -> None:
        if unseen not in ("error", "ignore"):
            raise ValueError(f"unseen must be 'error' or 'ignore'; got {unseen!r}.")
        missing_values, n_features = checked_missing_values(missing_values), coef.shape[1]
        about = file.Description(
            np.arange(len(coef)) if classes is None else np.array(classes),
            Schema.checked(columns, categories, None if terms else n_features, missing_values),
            unseen,
            checked_imputation(imputation, coef.shape),
            missing_values,
            moments,
            reading,
            terms,
            names,
            unrounded,
        )
        sections = file.scoring_sections(about, n_features)
        self._set_up(Handle.create(coef, scale, intercept, sections), about)

    @classmethod
    def _decode(cls, data: bytes, source: str) -> "Model":
        model = cls.__new__(cls)
        try:
            if data.startswith(file.CHECKPOINT_MAGIC):
                raise ValueError(
                    "it is the checkpoint of a fit with a feature_map or an offset, which a Model "
                    "cannot score. Pass it to that fit as its checkpoint"
                )
            model._set_up(handle := Handle.read(data), file.decode(handle))
        except ValueError as error:
            raise ValueError(f"Cannot load {source}: {error}.") from None
        return model

    def _set_up(self, handle: Handle, about: file.Description) -> None:
        intercept, classes = handle.intercept(), about.classes
        about = about._replace(moments=checked_moments(about.moments, handle.shape[1]))
        if classes.shape != intercept.shape or len(set(classes.tolist())) < len(classes):
            raise ValueError(
                f"classes must be {len(intercept)} different labels, one per row of coef."
            )
        for array in classes, about.moments, *(about.imputation or {}).values():
            if array is not None:
                array.flags.writeable = False
        schema = about.schema
        if schema and not about.terms:
            schema = schema.for_coefficients(handle.coef(), about.imputation)
        vars(self).update(_handle=handle, _about=about, _schema=schema, intercept=intercept)
        vars(self).update(
            unseen=about.unseen, moments=about.moments, missing_values=about.missing_values
        )
        used, featuriser = schema and tuple(schema.used), None
        if about.terms:
            used = self._columns_read(lambda _, is_used: is_used)
            featuriser = self._featuriser(used, is_whole=False)
        vars(self).update(_used=used)
        self._attach(handle, classes.view(), about.unseen == "ignore", featuriser)

    def _not_finite_error(self, rows: Any) -> ValueError:
        codes = () if self._about.terms else self.missing_values
        return scoring_error(rows, self._of_features, self._about.imputation, codes)

    def _lookup(self) -> Lookup:
        if self._schema is None:
            raise ValueError("X has named values, but this model has no columns. Pass an array.")
        return self._schema.lookup

    def _prepare(self, X: MatrixLike) -> Any:
        """Anything but a float array or records."""
        return self._rows(X, self._schema)

    def _rows(self, X: MatrixLike, schema: Schema | None) -> Any:
        if isinstance(X, list | tuple) and not X:
            return np.empty((0, self._handle.shape[1]))
        frame = Frame.of(X)
        rows = schema.rows(frame, self.unseen) if schema and frame else as_matrix(X)
        check_holds_codes(rows, self._codes)
        return rows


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
