"""The inside of a `Model`: how it is set up from its parts, and how it turns input into rows."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from .._data.frame import Frame
from .._data.matrices import as_matrix, as_numbers
from .._data.missing import scoring_error
from .._data.narrow import check_holds_codes, widened
from .._data.records import Lookup, Rows, are_records
from .._data.schema import Schema
from .._data.values import missing_codes
from .._types import Array, MatrixLike
from . import file, nodes
from .featuriser import Featuriser
from .handle import Handle
from .nodes import Kind, Node
from .parts import checked_imputation, checked_missing_values, checked_moments
from .predictor import Predictor
from .reader import Reader


class ModelBase(Predictor):
    intercept: Array
    unseen: str
    missing_values: tuple[str, ...]
    moments: Array | None
    _about: file.Description
    _handle: Handle
    _schema: Schema | None
    _used: tuple[str, ...] | None

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The names of its columns."""
        return self._schema and tuple(self._schema.names)

    @cached_property
    def text_columns(self) -> tuple[str, ...]:
        """Those that hold free text, whose words or letters the model counts."""
        return self._columns_read(lambda kind, _: kind == Kind.TEXT)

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
    def _decode(cls, data: bytes, source: str) -> Self:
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

    def _features(self, X: MatrixLike) -> Any:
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

    def _graph(self) -> Node:
        return nodes.decode(cast(bytes, self._about.terms), self._about.names)

    @cached_property
    def _of_features(self) -> Schema | None:
        """The schema whose features are the columns of `coef`."""
        if not self._about.terms:
            return self._schema
        sources, names = nodes.described(self._graph(), self.columns or ())
        return Schema(names, {}, terms=sources)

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
