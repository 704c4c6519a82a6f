"""scikit-learn's pipelines, folded into a Model or converted by skl2onnx."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing as steps
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import KernelPCA
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

import cmlr

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings(
    "ignore:Found unknown categories", "ignore:Skipping features"
)

rng = np.random.default_rng(0)
X, y = reference.table(5, 400, 3)
HOLED = np.where(rng.random(X.shape) < [0.2, 0, 0.1], np.nan, X)
TOWNS = np.array([*"abcde", np.nan], object)
FRAME = pd.DataFrame(HOLED, columns=["km", "age", "pay"]).assign(
    town=TOWNS[(y + rng.choice(6, 400, p=[0.6, 0.3, 0.04, 0.03, 0.02, 0.01])) % 6],
    year=rng.choice([2007, 2010, 999], 400),
    note="unused",
)
NUMBERS = ["km", "age", "pay"]
SCALERS = [
    steps.StandardScaler(),
    steps.StandardScaler(with_mean=False),
    steps.StandardScaler(with_std=False),
    steps.MinMaxScaler((-2, 3)),
    steps.MaxAbsScaler(),
    steps.RobustScaler(),
    steps.RobustScaler(with_centering=False),
]


def folded(*parts, rows, labels=y):
    pipeline = clone(make_pipeline(*parts)).fit(rows, labels)
    return pipeline, cmlr.Model.from_bytes(cmlr.Model.from_sklearn(pipeline).to_bytes())


@pytest.mark.parametrize("scaler", SCALERS, ids=repr)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_scalers_before_and_after_an_imputer(scaler, n_classes):
    imputer, last = SimpleImputer(strategy="median", add_indicator=True), cmlr.LogisticRegression()
    known, new = np.column_stack([HOLED, np.nan * y]), np.column_stack([HOLED[:, ::-1], y])
    own = cmlr.SoftmaxRegression(missing="impute")
    for parts in (imputer, scaler, last), (scaler, "passthrough", imputer, last), (scaler, own):
        width = 4 if parts[0] is imputer else 3
        pipeline, model = folded(*parts, rows=known[:, :width], labels=y % n_classes)
        rows = np.vstack([known, np.where(np.isnan(new), np.nan, known)])[:, :width]
        assert_allclose(model.predict_proba(rows), pipeline.predict_proba(rows), atol=1e-10)


@pytest.mark.parametrize(
    "fill", ["passthrough", SimpleImputer(strategy="most_frequent", add_indicator=True)], ids=repr
)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"drop": "first"},
        {"handle_unknown": "ignore", "drop": "first"},
        {"handle_unknown": "infrequent_if_exist", "max_categories": 3},
        {"handle_unknown": "infrequent_if_exist", "min_frequency": 70, "drop": "first"},
        {"handle_unknown": "ignore", "min_frequency": 70},
    ],
    ids=str,
)
def test_a_column_transformer(options, fill):
    columns = ColumnTransformer(
        [
            ("levels", make_pipeline(fill, steps.OneHotEncoder(**options)), ["town", "year"]),
            ("numbers", make_pipeline(SimpleImputer(), steps.StandardScaler()), slice("km", "pay")),
            ("again", "passthrough", [1]),
        ],
        transformer_weights={"again": 0.01},
    )
    pipeline, model = folded(columns, steps.MaxAbsScaler(), LogisticRegression(), rows=FRAME)
    assert model.columns == (*NUMBERS, "town", "year")
    new = FRAME.assign(town=FRAME.town.replace("a", "moon"))
    if model.unseen == "error":
        with pytest.raises(ValueError, match="'moon'"):
            model.predict(new)
    rows = FRAME if model.unseen == "error" else pd.concat([FRAME, new])
    assert (model.unseen == "ignore") == ("handle_unknown" in options)
    assert_allclose(
        model.predict_proba(rows.to_dict("records")), pipeline.predict_proba(rows), atol=1e-10
    )


def test_none_in_text_nested_steps_and_times():
    text = FRAME[["town"]].astype(object).where(FRAME[["town"]].notna(), None)
    first = make_pipeline("passthrough", SimpleImputer(strategy="most_frequent"))
    pipeline, model = folded(first, steps.OneHotEncoder(), LogisticRegression(), rows=text)
    assert_allclose(model.predict_proba(text), pipeline.predict_proba(text))
    days = pd.DataFrame({"day": pd.to_datetime(y, unit="D")})
    with pytest.raises(ValueError, match="levels are times"):
        folded(steps.OneHotEncoder(), LogisticRegression(), rows=days)


def test_a_missing_value_that_the_pipeline_refuses_is_refused():
    columns = make_column_transformer(
        (SimpleImputer(), make_column_selector("km|pay")), remainder="passthrough"
    ).set_output(transform="pandas")
    pipeline, model = folded(columns, cmlr.LogisticRegression(), rows=FRAME[NUMBERS])
    assert_allclose(model.predict_proba(FRAME), pipeline.predict_proba(FRAME[NUMBERS]), atol=1e-10)
    with pytest.raises(ValueError, match="values: 400 in column 'age'\\."):
        model.predict(FRAME.assign(age=np.nan))


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (KernelPCA(2, kernel="rbf"), "step KernelPCA"),
        (steps.FunctionTransformer(np.tanh), "step FunctionTransformer"),
        (make_column_transformer((steps.PowerTransformer(), [0, 1])), "step PowerTransformer"),
        (steps.MinMaxScaler(clip=True), "MinMaxScaler .* clips"),
        (SimpleImputer(missing_values=0), "SimpleImputer .* 0 for a missing value"),
        (steps.OneHotEncoder(), "data frame"),
    ],
    ids=range(6),
)
def test_other_steps_are_refused_by_name(step, cause):
    with pytest.raises(ValueError, match=cause):
        folded(step, cmlr.LogisticRegression(), rows=X)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("last", "rows", "labels"),
    [
        (cmlr.LogisticRegression(), X, y == 1),
        (cmlr.SoftmaxRegression(missing="impute"), HOLED, np.array(list("uvw"))[y]),
        (cmlr.SoftmaxRegressionCV(Cs=[1]), X, 10 * y),
    ],
    ids=range(3),
)
def test_skl2onnx(last, rows, labels, dtype):
    skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)  # it lags behind scikit-learn
    runtime = pytest.importorskip("onnxruntime")
    cmlr.register_onnx_converters()
    pipeline, given = (
        make_pipeline(steps.StandardScaler(), last).fit(rows, labels),
        rows.astype(dtype),
    )
    for options in [{"zipmap": False}, None][: 1 + (dtype == np.float32)]:  # ZipMap has no doubles
        graph = skl2onnx.to_onnx(pipeline, given[:1], options=options).SerializeToString()
        found, proba = runtime.InferenceSession(graph).run(None, {"X": given})
        assert_array_equal(found, pipeline.predict(rows))
        assert_allclose(pd.DataFrame(proba), pipeline.predict_proba(rows), atol=1e-4)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("labels", [y, y == 1])
def test_skl2onnx_gets_scores_where_it_asks_for_them(labels):
    skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)
    runtime = pytest.importorskip("onnxruntime")
    cmlr.register_onnx_converters()
    rows = steps.scale(X).astype(np.float32)
    whole = CalibratedClassifierCV(cmlr.LogisticRegression(), cv=2).fit(rows, labels)
    graph = skl2onnx.to_onnx(whole, rows[:1], options={"zipmap": False}).SerializeToString()
    proba = runtime.InferenceSession(graph).run(None, {"X": rows})[1]
    assert_allclose(proba, whole.predict_proba(rows), atol=1e-4)


def test_nested_and_frozen_pipelines():
    inner = make_pipeline(steps.StandardScaler(), cmlr.LogisticRegression())
    nested = make_pipeline(steps.MaxAbsScaler(), inner).fit(X, y)
    frozen = make_pipeline(FrozenEstimator(nested[0]), FrozenEstimator(inner))
    for whole in nested, frozen, FrozenEstimator(nested):
        assert_allclose(cmlr.Model.from_sklearn(whole).predict_proba(X), nested.predict_proba(X))


@pytest.mark.parametrize("base", [Pipeline, cmlr.LogisticRegression, LogisticRegression])
def test_a_subclass_that_predicts_in_its_own_way_is_refused(base):
    class Tempered(base):
        def predict_proba(self, X):
            return super().predict_proba(X / 1.01)

    arguments = [[("last", cmlr.LogisticRegression())]] if base is Pipeline else []
    with pytest.raises(ValueError, match="On plain rows"):
        cmlr.Model.from_sklearn(Tempered(*arguments).fit(steps.scale(X), y))


def test_an_encoder_that_warns_of_unseen_levels():
    encoder = steps.OneHotEncoder(handle_unknown="warn", max_categories=3)
    pipeline, model = folded(encoder, LogisticRegression(), rows=FRAME[["town"]])
    new = pd.DataFrame({"town": ["moon"]})
    assert_allclose(model.predict_proba(new), pipeline.predict_proba(new))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_scaled_column_that_was_empty():
    imputer = SimpleImputer(keep_empty_features=True, add_indicator=True)
    rows, new = np.column_stack([X, np.nan * y]), np.column_stack([X, y])
    pipeline, model = folded(steps.StandardScaler(), imputer, LogisticRegression(), rows=rows)
    for given in rows, new:
        assert_allclose(model.predict_proba(given), pipeline.predict_proba(given), atol=1e-10)


def test_a_pipeline_that_was_fitted_on_polars():
    table = pytest.importorskip("polars").from_pandas(FRAME[["town", "year", "age"]].fillna("f"))
    columns = make_column_transformer(
        (steps.OneHotEncoder(), ["town", "year"]), (steps.StandardScaler(), ["age"])
    )
    pipeline, model = folded(columns, LogisticRegression(), rows=table)
    assert_allclose(model.predict_proba(table), pipeline.predict_proba(table), atol=1e-10)
