"""From the user's X to the matrix that the coefficients multiply."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from .._types import Array, Imputation, MatrixLike
from .._warn import warn
from .frame import Frame
from .frames import as_frame, column_types, is_categorical
from .matrices import as_matrix
from .records import are_records
from .scan import Scan
from .schema import Schema, Table
from .texts import check_texts


class Features(NamedTuple):
    n_columns: int | None  # of X; None if a feature map takes something else, such as texts
    schema: Schema | None
    feature_map: Any = None  # a function or a fitted transformer
    mapped: Schema | None = None  # of its result, if that is a frame with levels

    @classmethod
    def learn(
        cls, X: MatrixLike, y: Any = None, feature_map: Any = None, is_partial: bool = False
    ) -> tuple["Features", Any]:
        """The features of a fit on X, and its matrix. `is_partial` rows may lack some levels."""
        if feature_map is None:
            if (frame := Frame.of(X)) is None:
                return cls((matrix := as_matrix(X)).shape[1], None), matrix
            schema = Scan.of(as_frame(X), is_partial).schema()
            return cls(len(schema.names), schema), schema.encode(frame)
        features, result = cls.with_map(X, y, feature_map)
        if (mapped := frame_with_levels(result)) is not None:
            features = features._replace(mapped=Scan.of(mapped, is_partial).schema())
        return features, features._encoded(result, X, "error")

    @classmethod
    def with_map(cls, X: MatrixLike, y: Any, feature_map: Any) -> tuple["Features", Any]:
        """With a fitted copy of the map, and its result as it comes."""
        _check_rows_for(feature_map, X)
        if hasattr(feature_map, "fit"):
            from sklearn.base import clone

            feature_map = clone(feature_map)
        shape: Any = getattr(X, "shape", ())
        frame = as_frame(X)
        features = cls(shape[1] if len(shape) == 2 else None, None, feature_map)
        if frame is not None:  # a formula reads only its own variables
            names = feature_map.variables if hasattr(feature_map, "carried") else frame.columns
            features = cls(len(names), Schema(names, {}), feature_map)
        # A transformer may map its own rows in another way, so that they do not leak their labels.
        if hasattr(feature_map, "fit_transform"):
            return features, feature_map.fit_transform(X, y)
        if hasattr(feature_map, "fit"):
            feature_map.fit(X, y)
        return features, getattr(feature_map, "transform", feature_map)(X)

    @property
    def named(self) -> Schema | None:
        """The schema that describes the matrix."""
        if self.feature_map is None:
            return self.schema
        return self.feature_map.schema if hasattr(self.feature_map, "carried") else self.mapped

    def of_matrix(self, n_features: int) -> Schema | None:
        """The same, or else the names that a feature map gives its results."""
        with suppress(AttributeError):
            names = self.feature_map.get_feature_names_out()
            if len(names) == n_features and not self.mapped:
                return Schema(list(map(str, names)), {})
        return self.named

    def matrix(self, X: MatrixLike, unseen: str = "error") -> Any:
        """A dense array, a CSR array or a `Table`."""
        frame, schema = Frame.of(X), self.schema
        if self.feature_map is not None:
            _check_rows_for(self.feature_map, X)
        if schema and frame is not None:
            if self.feature_map is None:
                return schema.encode(frame, unseen)
            X = schema.select(as_frame(X)).to_native()
        elif schema and (schema.levels or are_records(X)):
            raise ValueError(f"X must be a data frame, with the columns {list(schema.names)}.")
        elif schema:
            warn("X does not have valid feature names, but the fit had feature names.", UserWarning)
        elif frame is not None:
            warn(
                "X has feature names, but the model was fitted without feature names.", UserWarning
            )
        return as_matrix(X) if self.feature_map is None else self._mapped(X, unseen)

    def for_scoring(
        self, X: MatrixLike, unseen: str, coef: Array, imputation: Imputation | None
    ) -> Any:
        schema = self.schema if self.feature_map is None else None
        schema = schema and schema.for_coefficients(np.asarray(coef), imputation)
        if schema and are_records(X):
            return schema.lookup.encode(X, unseen == "ignore")
        rows = self._replace(schema=schema or self.schema).matrix(X, unseen)
        return rows.as_rows() if isinstance(rows, Table) else rows

    def _mapped(self, X: MatrixLike, unseen: str) -> Any:
        shape: Any = getattr(X, "shape", ())
        if self.n_columns is not None and len(shape) == 2 and shape[1] != self.n_columns:
            raise ValueError(f"X has {shape[1]} columns, but the fit had {self.n_columns}.")
        return self._encoded(getattr(self.feature_map, "transform", self.feature_map)(X), X, unseen)

    def _encoded(self, result: Any, X: MatrixLike, unseen: str) -> Any:
        if self.mapped is None:
            matrix = as_matrix(result, "The result of feature_map")
        elif (frame := Frame.of(result)) is None:
            raise ValueError("feature_map must give a data frame, as it did in the fit.")
        else:
            matrix = self.mapped.encode(frame, unseen)
        if matrix.shape[0] != (n_rows := X.shape[0] if hasattr(X, "shape") else len(X)):
            raise ValueError(
                f"feature_map turned {n_rows} rows into {matrix.shape[0]}. It must return one row "
                "for each row of X."
            )
        return matrix


def _check_rows_for(feature_map: Any, X: MatrixLike) -> None:
    if isinstance(X, Mapping) and not hasattr(X, "shape"):
        raise ValueError(
            "With a feature_map, X must be a list, an array or a data frame, and not a dict. To "
            "score a record, use to_model()."
        )
    check_texts(feature_map, X)


def frame_with_levels(result: Any) -> Any:
    """A feature map's result in narwhals' wrapper, if it is a frame with a categorical column."""
    kinds = getattr(result, "dtypes", None)
    if kinds is not None and all(getattr(kind, "kind", "O") in "biuf" for kind in kinds):
        return None  # its names do not matter, and so may repeat
    frame = as_frame(result)
    has_levels = frame is not None and any(map(is_categorical, column_types(frame).values()))
    return frame if has_levels else None
