"""What each of scikit-learn's fitted transformers does to the columns."""

from collections import UserList
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn import decomposition, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction import text
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline

from .._data.values import is_missing
from .._sklearn import check_can_transform
from .._types import Array
from .columns import (
    Columns,
    Mapped,
    UncarriedError,
    applied,
    as_node,
    count_of,
    each_of,
    joined,
    mixed,
    normalised,
    product,
    scaled,
    selected,
)
from .curves import if_missing, piecewise, power
from .encoder import through_encoder
from .lines import imputed
from .text import counts

FUNCTIONS = {np.log: "log", np.log1p: "log1p", np.sqrt: "sqrt"}


def flattened(step: Any) -> list[Any]:
    """The steps that act in prediction, in order, out of any pipelines, searches and wrappers."""
    if isinstance(step, FrozenEstimator):
        return flattened(step.estimator)
    if hasattr(step, "best_estimator_"):
        return flattened(step.best_estimator_)
    if isinstance(step, Pipeline):
        acting = [part for _, part in step.steps if not hasattr(part, "fit_resample")]
        return [inner for part in acting for inner in flattened(part)]
    return [] if step in (None, "passthrough") else [step]


def through_all(steps: Sequence[Any], x: Columns) -> Columns:
    for step in steps:
        try:
            x = _through(step, x)
        except UncarriedError as cause:
            name = getattr(step, "__name__", type(step).__name__)
            raise ValueError(f"The step {name} cannot become part of a Model: {cause}.") from None
    return x


def _through(step: Any, x: Columns) -> Columns:
    if hasattr(step, "carried"):  # one of cmlr's own
        return step.carried(x)
    if callable(step) and not hasattr(step, "transform"):
        return _through_function(step, x)
    # A subclass may transform in any way. A selector says how.
    through = _through_selector if isinstance(step, SelectorMixin) else _STEPS.get(type(step))
    if not through:
        known = ", ".join(kind.__name__ for kind in _STEPS)
        raise UncarriedError(f"a Model can take in only selectors and these steps: {known}")
    if getattr(step, "clip", False):
        raise UncarriedError("it clips its results. Fit it with clip=False")
    check_can_transform(step)
    return through(step, x)


def _through_function(function: Any, x: Columns) -> Columns:
    if function and function not in FUNCTIONS:
        name = getattr(function, "__name__", "it")
        raise UncarriedError(f"{name} is none of NumPy's log, log1p and sqrt")
    return applied(FUNCTIONS[function], x) if function else x


def _through_selector(selector: Any, x: Columns) -> Columns:
    return selected(x, np.flatnonzero(selector.get_support()))


def _standardised(x: Columns, centre: Any, scale: Any) -> Columns:
    scale = np.asarray(1 if scale is None else scale, np.float64)
    return scaled(x, 1 / scale, -(0 if centre is None else centre) / scale)


def _through_imputer(imputer: Any, x: Columns) -> Columns:
    if not is_missing(imputer.missing_values):
        raise UncarriedError(
            f"it takes {imputer.missing_values!r} for a missing value, and not NaN"
        )
    indicated, fills = (
        imputer.indicator_.features_ if imputer.add_indicator else (),
        imputer.statistics_,
    )
    found: Columns
    if isinstance(x, Mapped):
        nodes = each_of(x)
        filled = [if_missing(node, fill, False) for node, fill in zip(nodes, fills, strict=True)]
        found = Mapped.of(*filled, *(if_missing(nodes[at], 1, True) for at in indicated))
    else:
        found = imputed(x, fills, indicated)
    dropped = {at for at, fill in enumerate(fills) if is_missing(fill)}  # as empty
    return selected(found, [at for at in range(count_of(found)) if at not in dropped])


def _through_columns(transformer: Any, x: Columns) -> Columns:
    branches, names = [], list(getattr(transformer, "feature_names_in_", ()))
    for name, step, columns in transformer.transformers_:
        # scikit-learn 1.6 keeps the remainder's columns in a list that warns whoever reads it.
        columns = columns.data if isinstance(columns, UserList) else columns
        branches.append((name, step, selected(x, _positions(columns, names, count_of(x)))))
    return _side_by_side(transformer, branches)


def _side_by_side(whole: Any, branches: list[tuple[Any, ...]]) -> Columns:
    weights, pieces = whole.transformer_weights or {}, []
    for name, step, x in branches:
        if count_of(x) and step != "drop":
            x = through_all(flattened(step), x)
            pieces.append(scaled(x, weights[name]) if name in weights else x)
    return joined(pieces)


def _positions(columns: Any, names: list[str], count: int) -> Array:
    """From names, positions or a mask. A slice of names includes its end."""
    position, everything = {name: at for at, name in enumerate(names)}, np.arange(count)
    if isinstance(columns, slice):
        stop = position[columns.stop] + 1 if isinstance(columns.stop, str) else columns.stop
        return everything[position.get(columns.start, columns.start) : stop : columns.step]
    chosen: Any = [
        position.get(column, column) for column in np.atleast_1d(np.asarray(columns, object))
    ]
    return everything[chosen]


def _through_pca(pca: Any, x: Columns) -> Columns:
    matrix = pca.components_.astype(np.float64)
    if pca.whiten:
        spread = np.sqrt(pca.explained_variance_)
        matrix /= np.maximum(spread, np.finfo(spread.dtype).eps)[:, None]
    return mixed(x, matrix, -matrix @ pca.mean_)


def _through_tfidf(step: Any, x: Columns) -> Columns:
    x = applied("sublinear", x) if step.sublinear_tf else x
    if step.use_idf:  # which would fold, but `transform` is to show what the vectoriser gives
        x = Mapped.of(as_node(scaled(x, step.idf_)))
    return normalised(step.norm, x)


def _through_splines(step: Any, x: Columns) -> Columns:
    nodes, fill = [], 0 if getattr(step, "handle_missing", None) == "zeros" else np.nan
    for column, spline in zip(each_of(x), step.bsplines_, strict=True):
        alone = copy(step)
        vars(alone).pop("feature_names_in_", None)
        vars(alone).update(bsplines_=[spline], n_features_in_=1, sparse_output=False)
        alone.n_features_out_ //= len(step.bsplines_)
        knots, is_periodic = (
            spline.t[spline.k : len(spline.t) - spline.k],
            step.extrapolation == "periodic",
        )
        degree = max(spline.k, step.extrapolation == "linear")
        function = partial(_of_one_column, alone)
        nodes.append(piecewise(column, function, knots, degree, "spline({})", fill, is_periodic))
    return Mapped.of(*nodes)


def _of_one_column(step: Any, numbers: Array) -> Array:
    return np.asarray(step.transform(numbers[:, None]))


def _through_bins(step: Any, x: Columns) -> Columns:
    def bins(edges: Array, numbers: Array) -> Array:
        found = np.searchsorted(edges[1:-1], numbers, "right")
        return found if step.encode == "ordinal" else found[:, None] == np.arange(len(edges) - 1)

    columns = zip(each_of(x), step.bin_edges_, strict=True)
    return Mapped.of(
        *(
            piecewise(c, partial(bins, e), np.nan_to_num(e, posinf=0, neginf=0), 0, "bin({})")
            for c, e in columns
        )
    )


def _through_binarizer(step: Any, x: Columns) -> Columns:
    above = partial(np.less, step.threshold)
    label = f"{{}} > {step.threshold:g}"
    return Mapped.of(*(piecewise(c, above, [step.threshold], 0, label) for c in each_of(x)))


def _through_polynomial(step: Any, x: Columns) -> Columns:
    columns, terms = each_of(x), []
    for degrees in step.powers_:
        present = [(columns[j], int(degrees[j])) for j in np.flatnonzero(degrees)]
        if present:
            terms.append(product([power(c, n) if n > 1 else c for c, n in present]))
    bias = [mixed(x, np.zeros((1, len(columns))), 1)] if step.include_bias else []
    return joined([*bias, Mapped.of(*terms)] if terms else bias)


_STEPS: dict[type, Callable[[Any, Columns], Columns]] = {
    preprocessing.StandardScaler: lambda step, x: _standardised(
        x, step.mean_ if step.with_mean else 0, step.scale_
    ),
    preprocessing.RobustScaler: lambda step, x: _standardised(x, step.center_, step.scale_),
    preprocessing.MinMaxScaler: lambda step, x: scaled(x, step.scale_, step.min_),
    preprocessing.MaxAbsScaler: lambda step, x: _standardised(x, 0, step.scale_),
    preprocessing.Normalizer: lambda step, x: normalised(step.norm, x),
    SimpleImputer: _through_imputer,
    preprocessing.OneHotEncoder: through_encoder,
    preprocessing.SplineTransformer: _through_splines,
    preprocessing.KBinsDiscretizer: _through_bins,
    preprocessing.Binarizer: _through_binarizer,
    preprocessing.PolynomialFeatures: _through_polynomial,
    preprocessing.FunctionTransformer: lambda step, x: _through_function(step.func, x),
    text.CountVectorizer: counts,
    text.TfidfVectorizer: lambda step, x: _through_tfidf(step, counts(step, x)),
    text.HashingVectorizer: lambda step, x: normalised(step.norm, counts(step, x)),
    text.TfidfTransformer: _through_tfidf,
    decomposition.PCA: _through_pca,
    decomposition.IncrementalPCA: _through_pca,
    decomposition.TruncatedSVD: lambda step, x: mixed(x, step.components_),
    ColumnTransformer: _through_columns,
    FeatureUnion: lambda step, x: _side_by_side(step, [(*b, x) for b in step.transformer_list]),
}
