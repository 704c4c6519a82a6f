"""From the user's X to the matrix that the coefficients multiply."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from .._types import Array, Imputation, MatrixLike
from .._warn import warn
from .frames import as_frame
from .matrices import as_matrix
from .records import are_records
from .scan import Scan
from .schema import Schema
from .scoring import frame_rows


class Features(NamedTuple):
    n_columns: int | None  # of X; None if a feature map takes something else, such as texts
    schema: Schema | None
    feature_map: Any = None  # a function or a fitted transformer

    @classmethod
    def learn(
        cls, X: MatrixLike, y: Any = None, feature_map: Any = None, is_partial: bool = False
    ) -> tuple["Features", Any]:
        """The features of a fit on X, and its matrix. `is_partial` rows may lack some levels."""
        frame = as_frame(X)
        if feature_map is None:
            schema = None if frame is None else Scan.of(frame, is_partial).schema()
            matrix = as_matrix(X) if schema is None else schema.encode(frame)
            return cls(len(schema.names) if schema else matrix.shape[1], schema), matrix
        if hasattr(feature_map, "fit"):
            from sklearn.base import clone

            feature_map = clone(feature_map)
        shape: Any = getattr(X, "shape", ())
        schema = None if frame is None else Schema(frame.columns, {})
        features = cls(shape[1] if len(shape) == 2 else None, schema, feature_map)
        # A transformer may map its own rows in another way, so that they do not leak their labels.
        if hasattr(feature_map, "fit_transform"):
            return features, _checked(feature_map.fit_transform(X, y), X)
        if hasattr(feature_map, "fit"):
            feature_map.fit(X, y)
        return features, features.matrix(X)

    @property
    def named(self) -> Schema | None:
        """The schema, if it describes the matrix."""
        return self.schema if self.feature_map is None else None

    def of_matrix(self, n_features: int) -> Schema | None:
        """The same, or else the names that a feature map gives its results."""
        with suppress(AttributeError):
            if len(names := self.feature_map.get_feature_names_out()) == n_features:
                return Schema(list(map(str, names)), {})
        return self.named

    def matrix(self, X: MatrixLike, unseen: str = "error") -> Any:
        """A dense array, a CSR array or a `Table`."""
        frame, schema = as_frame(X), self.schema
        if schema and frame is not None:
            if self.feature_map is None:
                return schema.encode(frame, unseen)
            X = schema.select(frame).to_native()
        elif schema and (schema.levels or are_records(X)):
            raise ValueError(f"X must be a data frame, with the columns {list(schema.names)}.")
        elif schema:
            warn("X does not have valid feature names, but the fit had feature names.", UserWarning)
        elif frame is not None:
            warn(
                "X has feature names, but the model was fitted without feature names.", UserWarning
            )
        return as_matrix(X) if self.feature_map is None else self._mapped(X)

    def for_scoring(
        self, X: MatrixLike, unseen: str, coef: Array, imputation: Imputation | None
    ) -> Any:
        schema = self.named and self.named.for_coefficients(np.asarray(coef), imputation)
        if schema and are_records(X):
            return schema.lookup.encode(X, unseen == "ignore")
        rows = frame_rows(X, schema, unseen) if schema else None
        return self.matrix(X, unseen) if rows is None else rows

    def _mapped(self, X: MatrixLike) -> Any:
        shape: Any = getattr(X, "shape", ())
        if self.n_columns is not None and len(shape) == 2 and shape[1] != self.n_columns:
            raise ValueError(f"X has {shape[1]} features, but the fit had {self.n_columns}.")
        return _checked(getattr(self.feature_map, "transform", self.feature_map)(X), X)


def _checked(mapped: Any, X: MatrixLike) -> Any:
    matrix = as_matrix(mapped, "The result of feature_map")
    if matrix.shape[0] != (n_rows := X.shape[0] if hasattr(X, "shape") else len(X)):
        raise ValueError(f"feature_map turned {n_rows} rows into {matrix.shape[0]}.")
    return matrix
