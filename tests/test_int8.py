import itertools
import pickle
import struct

import numpy as np
import pandas as pd
import pytest
import records_in_c
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from test_model_file import offset_of, patched
from test_scoring import LAYOUTS, SHAPES, check_every_result, draw

import cmlr
from cmlr import Model, SoftmaxRegression


def on_the_grid(rng, shape, density):
    """Rounding leaves these as they are, and their sums with multiples of 1/8 are exact."""
    codes = rng.integers(-127, 128, shape) * (rng.random(shape) < density)
    codes[abs(codes).argmax(axis=0), range(shape[1])] = 127 * codes.any(axis=0)
    return (codes * 2.0 ** rng.integers(-9, -6, shape[1])).astype(np.float32)


def copies_of(model):
    return Model.from_bytes(model.to_bytes()), pickle.loads(pickle.dumps(model))


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scores_are_exact_for_the_rounded_coefficients(dtype):
    rng, layouts = np.random.default_rng(0), itertools.cycle(LAYOUTS[1:])
    for (n, d, m), density in itertools.product(SHAPES, [0.9, 0.03]):
        coef, intercept = on_the_grid(rng, (m, d), density), draw(rng, m, np.float32)
        rows, model = draw(rng, (n, d), dtype), Model(coef, intercept).astype("int8")
        assert_array_equal(model.coef[-m:], coef, strict=True)
        for X in rows, next(layouts)(rows):
            check_every_result(model, X, reference.scores(coef, intercept, rows), dtype)


@pytest.mark.parametrize("density", [1, 0.15, 0.02, 0])
def test_rounding_and_copies(density):
    rng = np.random.default_rng(0)
    coef = rng.normal(size=(60, 301)) * (rng.random((60, 301)) < density)
    coef *= 10.0 ** rng.uniform(-30, 30, 301)
    coef[:, 0] *= 1e-44 / (abs(coef[:, 0]).max() or 1)  # too small for a scale
    model = Model(coef).astype("int8")
    assert (abs(model.coef - coef) <= abs(coef).max(axis=0) / 253.9 + 1e-43).all()
    X = rng.normal(size=(3, 301)) / np.maximum(abs(coef).max(axis=0), 1e-30)
    assert_allclose(model.decision_function(X), X @ model.coef.astype(float).T, 0, 1e-13)
    for copy in *copies_of(model), model.astype(np.int8):
        assert_array_equal(copy.coef, model.coef, strict=True)
        assert copy.to_bytes() == model.to_bytes()
        assert repr(copy) == "<cmlr.Model: 60 classes, 301 features, int8>"
    assert model.astype("float32").to_bytes() == Model(model.coef).to_bytes()


def test_a_file_is_a_quarter():
    model = Model(np.random.default_rng(0).normal(size=(500, 400)).astype(np.float32))
    assert len(model.astype("int8").to_bytes()) < 0.26 * len(model.to_bytes())


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_nan_is_refused_also_in_a_feature_with_no_coefficients(layout):
    coef, X = np.ones((20, 5)) * [1, 0, 2, 3, 4], np.ones((9, 5))
    X[8, 1] = np.nan
    with pytest.raises(ValueError, match="column 1"):
        Model(coef).astype("int8").predict(layout(X))


def test_raw_columns_far_from_zero_keep_their_probabilities():
    X, y = reference.table(0, 2000, 6, 8, raw=False)
    X = (X + np.array([0, 400, 1000, 0, 5, 0])) * [1e-6, 5, 1e6, 1, 1e3, 1e-3]
    model = SoftmaxRegression(standardize=True).fit(X, y).to_model()
    bare = Model(model.coef, model.intercept)
    for small in model.astype("int8"), bare.astype("int8", X[:100]):
        assert_allclose(small.predict_proba(X), model.predict_proba(X), 0, 0.015)
    with pytest.raises(ValueError, match=r"far from zero.*astype\('int8', X\)"):
        bare.astype("int8")
    two = Model(model.coef[:1], model.intercept[:1])
    assert_allclose(two.astype("int8").predict_proba(X), two.predict_proba(X), 0, 0.005)


def test_records_and_texts_from_python_and_c():
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=300)
    frame = pd.DataFrame({"x": y + rng.normal(size=300), "kind": rng.choice([*"abc"], 300)})
    frame.loc[::9, "x"] = np.nan
    texts = [f"word{label} and other{rng.integers(9)}" for label in y]
    fits = [
        (SoftmaxRegression(missing="impute").fit(frame, y), frame.to_dict("records")),
        (
            SoftmaxRegression(feature_map=TfidfVectorizer()).fit(texts, y),
            [{"text": t} for t in texts],
        ),
    ]
    for fit, records in fits:
        small = fit.to_model().astype("int8")
        expected = small.astype("float64").predict_proba(records)
        assert_allclose(expected, fit.to_model().predict_proba(records), 0, 0.02)
        assert_allclose(small.predict_proba(records), expected, 0, 1e-14)
        assert_allclose(records_in_c.proba(small, records), expected, 0, 1e-14)
        assert all(copy.used_columns == small.used_columns for copy in copies_of(small))


def test_onnx():
    runtime = pytest.importorskip("onnxruntime")
    rng = np.random.default_rng(0)
    small, X = Model(rng.normal(size=(7, 9))).astype("int8"), rng.random((5, 9), np.float32)
    session = runtime.InferenceSession(small.to_onnx().SerializeToString())
    expected = softmax(reference.scores(small.coef, small.intercept, X), axis=1)
    assert_allclose(session.run(["probabilities"], {"X": X})[0], expected, 0, 1e-6)


@pytest.mark.parametrize("scale", [0, -1, np.nan, np.inf, 1e37])
def test_a_file_with_a_bad_scale_is_refused(scale, tmp_path):
    Model(np.eye(3)).astype("int8").save(path := tmp_path / "model")
    with pytest.raises(ValueError, match="do not fit together"):
        cmlr.load(patched(path, offset_of(path, b"SCAL"), struct.pack("<f", scale)))


def test_coefficients_beyond_float32_are_refused():
    with pytest.raises(ValueError, match="too large for int8"):
        Model([[1e39], [0], [1]]).astype("int8")


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n", "d", "m"), [(9, 7, 3), (100, 600, 20), (20, 30, 700)])
@pytest.mark.parametrize("density", [0.9, 0.02])
def test_features_with_large_effects_are_not_rounded(n, d, m, density, dtype):
    rng, kept = np.random.default_rng(0), [0, d // 2, d - 1]
    coef, moments = on_the_grid(rng, (m, d), density), np.zeros((2, d))
    coef[:, kept], moments[1, kept] = rng.integers(-999, 999, (m, 3)) / 512, 1000
    small, rows = Model(coef, moments=moments).astype("int8"), draw(rng, (n, d), dtype)
    for model, layout in zip(itertools.cycle([small, *copies_of(small)]), LAYOUTS):
        assert_array_equal(model.coef, coef, strict=True)
        check_every_result(model, layout(rows), reference.scores(coef, 0, rows), dtype)


def test_nearly_collinear_columns_keep_their_probabilities():
    """Only the small difference between two times of day tells the classes apart."""
    X, y = reference.table(0, 2000, 3, 6, raw=False)
    planned = np.random.default_rng(0).uniform(0, 2400, len(y))
    frame = pd.DataFrame({"planned": planned, "actual": planned + X[:, 0], "other": X[:, 1] / 9})
    frame.loc[::50, "other"] = np.nan
    model = SoftmaxRegression(missing="impute").fit(frame, y).to_model()
    records, expected = frame.to_dict("records"), model.predict_proba(frame)
    for small in model.astype("int8"), model._replace(moments=None).astype("int8", frame):
        assert not np.array_equal(small.coef[:, 2], model.coef[:, 2].astype(np.float32))
        assert_allclose(small.predict_proba(frame), expected, 0, 0.005)
        assert_allclose(records_in_c.proba(small, records), expected, 0, 0.005)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_class_with_no_rows_stays_absent(dtype):
    X, y = reference.table(0, n_classes=4, raw=False)
    model = SoftmaxRegression(class_weight={2: 0}).fit(X, y).to_model()
    for each in model, Model(model.coef, model.intercept):
        assert_allclose(each.astype(dtype).predict_proba(X), model.predict_proba(X), 0.05)


def test_the_model_of_a_path_knows_its_moments():
    X, y = reference.table(0, 500, 3, 4, raw=False)
    model = cmlr.regularization_path(X + 3000, y, Cs=[1], l1_ratio=0)[0]
    assert_allclose(model.moments, [X.mean(axis=0) + 3000, X.std(axis=0)])
    small = model.astype("int8")
    assert_allclose(small.predict_proba(X + 3000), model.predict_proba(X + 3000), 0, 0.01)


def years(n=600):
    X, y = reference.table(0, n, 3, 5, raw=False)
    return pd.DataFrame({"year": 2010 + 30 * X[:, 0], "x": X[:, 1], "z": X[:, 2] > 0}), y


@pytest.mark.parametrize("formula", ["year + x + z", "year * z + x"])
def test_a_statistical_model_knows_its_moments(formula):
    pytest.importorskip("formulaic")
    frame, y = years()
    frame["n"] = counts = 1 + np.arange(len(y)) % 3
    model = cmlr.stats.fit(f"y ~ {formula}", frame.assign(y=y), weights="n").to_model()
    repeated = model.transform(frame).toarray().repeat(counts, axis=0)
    assert_allclose(model.moments, [repeated.mean(axis=0), repeated.std(axis=0)], 1e-12)
    assert_allclose(model.astype("int8").predict_proba(frame), model.predict_proba(frame), 0, 0.01)


def test_moments_survive_a_scaler():
    frame, y = years()
    X = frame.to_numpy(float)
    model = SoftmaxRegression(feature_map=StandardScaler()).fit(X, y).to_model()
    assert_allclose(model.moments, [X.mean(axis=0), X.std(axis=0)], 1e-6)
    assert_allclose(model.astype("int8").predict_proba(X), model.predict_proba(X), 0, 0.01)


def test_a_pipeline_of_a_table_needs_rows_and_keeps_its_missing_values():
    frame, y = years()
    frame.loc[::7, "year"] = np.nan
    steps = SimpleImputer(), StandardScaler(), LogisticRegression()
    model = Model.from_sklearn(make_pipeline(*steps).fit(frame, y))
    with pytest.raises(ValueError, match=r"A table's columns.*astype\('int8', X\)"):
        model.astype("int8")
    small = model.astype("int8", frame)
    assert_allclose(small.predict_proba(frame), model.predict_proba(frame), 0, 0.005)
