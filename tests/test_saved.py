"""What released versions saved still opens, whole. Never write these files anew."""

import io
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference
from commands import cells
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

import cmlr

SAVED = Path(__file__).parent / "saved"


def test_format_1_with_sparse_coefficients_and_categories():
    model = cmlr.load(SAVED / "format-1.cmlr")
    assert model.coef.tolist() == [[0.5, 0, 0, 0], [-1, 0, 0, 2], [0, 3, 0, 0]]
    assert model.intercept.tolist() == [0.5, -1, 0.25]
    assert model.classes.tolist() == ["yes", "nö", "007"]
    assert model.feature_names == ("size", "colour=blue", "colour=green", "colour=red")
    assert model.unseen == "ignore"


def test_format_1_in_float32():
    model = cmlr.load(SAVED / "format-1-dense.cmlr")
    assert_array_equal(model.coef, np.arange(1, 7, dtype=np.float32).reshape(2, 3) / 8, strict=True)
    assert (model.intercept.tolist(), model.classes.tolist()) == ([1, -1], [-3, 40])
    assert model.columns is None


def test_format_1_with_an_imputation_and_moments():
    model = cmlr.load(SAVED / "format-1-imputing.cmlr")
    rows = [{"km": None, "sky": "sun"}, {"km": 1, "sky": None}]
    assert model.decision_function(rows).tolist() == [[0, 0.5 + 6.25 - 1], [0, 0.5 + 2 + 4]]
    assert model.moments.tolist() == [[3, 0.5, 0.25], [1.5, 0.5, 0.4375]]
    assert model.to_bytes() == (SAVED / "format-1-imputing.cmlr").read_bytes()


def test_format_1_with_missing_values_and_conventions(run):
    path = SAVED / "format-1-missing-codes.cmlr"
    model, data = cmlr.load(path), path.read_bytes()
    assert model.to_bytes() == data == pickle.loads(pickle.dumps(model)).to_bytes()
    # Earlier releases refuse a section that is required, and skip one that is not.
    assert [data[data.index(tag) + 4] for tag in (b"MISS", b"READ")] == [1, 0]
    expected = model.predict_proba([{"km": None, "sky": None}, {"km": 1500, "sky": "sun"}])
    assert_allclose(model.predict_proba({"km": -999, "sky": "unknown"}), expected[:1])
    pytest.importorskip("pyarrow")
    table = "km;sky\n-999;sun\n1.500;sun\n"
    lines = cells(run(["predict", str(path), "table.csv", "--proba"], table))
    assert_allclose(np.array(lines[2][1:], float), expected[1])


@pytest.fixture
def saved():
    """Fits of a small table, with the table, its one-hot matrix and its class codes."""
    found = pickle.loads((SAVED / "release-1.0.pickle").read_bytes())
    frame = pd.DataFrame(found["columns"])
    codes = np.unique(found["y"], return_inverse=True)[1]
    return found | {"frame": frame, "X": pd.get_dummies(frame).to_numpy(float), "codes": codes}


@pytest.mark.parametrize("name", ["fitted", "online", "cv"])
def test_pickled_estimators_predict(saved, name):
    estimator = saved[name]
    expected = softmax(reference.scores(estimator.coef_, estimator.intercept_, saved["X"]), axis=1)
    assert_allclose(estimator.predict_proba(saved["frame"]), expected)
    assert_allclose(estimator.to_model().predict_proba(saved["frame"]), expected)
    assert estimator.get_params().items() >= {"tol": 1e-6, "missing": "error"}.items()


def test_a_pickled_model_and_path(saved):
    assert_array_equal(saved["model"].coef, saved["fitted"].coef_)
    assert saved["model"].feature_names == tuple(saved["fitted"].coef_names_)
    fresh = cmlr.regularization_path(saved["frame"], saved["y"], Cs=saved["path"].Cs)
    for old, new in zip(saved["path"], fresh, strict=True):
        assert_allclose(*(model.predict_proba(saved["frame"]) for model in (old, new)), atol=1e-3)


def test_pickled_estimators_learn_on(saved):
    frame, y = saved["frame"], saved["y"]
    assert reference.gap(saved["online"], saved["X"], saved["codes"]) > 0.01
    saved["online"].partial_fit(frame[60:], y[60:])
    assert reference.gap(saved["online"], saved["X"], saved["codes"]) < 0.005
    saved["fitted"].partial_fit(frame, y)
    assert reference.gap(saved["fitted"], saved["X"], saved["codes"], np.full(len(y), 2)) < 0.005


def test_a_pickled_path_has_no_bounds(saved):
    assert_array_equal(saved["path"].gaps, np.full(len(saved["path"]), np.nan))


def loaded(name):
    found = pickle.loads((SAVED / f"{name}.pickle").read_bytes())
    return found, np.array(found["X"]), np.array(found["y"])


def test_a_pickled_absent_class_comes_back():
    found, X, y = loaded("release-1.0-absent-class")
    assert found["absent"].predict_proba(X)[:, 1].max() == 0
    found["absent"].set_params(class_weight=None).partial_fit(X, y)
    weight = np.where(y == 1, 1, 2)
    assert reference.gap(found["absent"], X, y, weight) < 0.2


def test_a_checkpoint_resumes(tmp_path):
    _, X, y = loaded("release-1.0-absent-class")
    shutil.copy(SAVED / "release-1.0-checkpoint.cmlr", tmp_path / "c")
    resumed = cmlr.SoftmaxRegression().fit(X, y, checkpoint=tmp_path / "c")
    assert resumed.n_iter_ < cmlr.SoftmaxRegression().fit(X, y).n_iter_
    assert reference.gap(resumed, X, y) < 1e-6


def test_a_pickled_update_with_outliers_learns_on():
    found, X, y = loaded("online-with-outliers")
    assert reference.gap(found["online"], X, y) > 0.02
    assert reference.gap(found["online"].partial_fit(X[45:], y[45:]), X, y) < 0.005


@pytest.fixture
def later():
    """Fits by release 1.1 of a table with missing values, and what they predicted then."""
    found, X, y = loaded("release-1.1")
    return found | {"frame": pd.DataFrame(found["columns"]), "X": X, "y": y}


@pytest.mark.parametrize("name", ["fitted", "online", "cv", "model", "path", "logistic", "mapped"])
def test_pickles_of_1_1_predict_as_they_did(later, name):
    rows = later["X" if name in ("logistic", "mapped") else "frame"][:12]
    for fit in later[name], pickle.loads(pickle.dumps(later[name])):
        scorer = fit[-1] if name == "path" else fit
        assert_allclose(scorer.predict_proba(rows), later["proba"][name], atol=1e-12)


def test_pickles_of_1_1_learn_on(later):
    frame, y = later["frame"], later["y"]
    online = later["online"].partial_fit(frame[45:], y[45:])
    whole = cmlr.SoftmaxRegression(missing="impute").fit(frame, y)
    assert np.abs(online.predict_proba(frame) - whole.predict_proba(frame)).mean() < 0.02
    assert later["fitted"].partial_fit(frame, y).converged_
    assert later["logistic"].fit(later["X"], y).converged_


@pytest.mark.parametrize("name", ["mapped", "offset"])
def test_checkpoints_of_1_1_resume(later, name, tmp_path):
    shutil.copy(SAVED / f"release-1.1-checkpoint-{name}.cmlr", tmp_path / "c")
    options, data = {"feature_map": np.tanh}, (later["X"], later["y"])
    if name == "offset":
        options = {"missing": "impute", "standardize": True}
        data = later["frame"], later["y"], None, later["offset"]
    resumed = cmlr.SoftmaxRegression(**options).fit(*data, checkpoint=tmp_path / "c")
    assert resumed.converged_
    assert resumed.n_iter_ <= 1 < cmlr.SoftmaxRegression(**options).fit(*data).n_iter_


def test_models_that_the_command_line_of_1_1_made(later, run):
    pytest.importorskip("pyarrow")
    frame, X = later["frame"], later["X"]
    fresh = cmlr.SoftmaxRegression(missing="impute").fit(frame, later["y"])
    command = ["predict", str(SAVED / "release-1.1-table.cmlr"), "table.csv", "--proba"]
    lines = np.array(cells(run(command, frame.to_csv(index=False))))
    assert_allclose(lines[1:, 1:].astype(float), fresh.predict_proba(frame), atol=1e-3)
    command[1:2] = str(SAVED / "release-1.1-libsvm.cmlr"), "--format", "libsvm"
    expected = cmlr.SoftmaxRegression().fit(X, later["y"]).predict_proba([[0, 2]])
    assert_allclose(np.array(cells(run(command, "0 1:2\n"))[1:], float)[:, 1:], expected, atol=1e-3)


def test_statistics_of_1_1(later):
    pytest.importorskip("formulaic")
    pytest.importorskip("pyarrow")
    pytest.importorskip("pandas", "3.1")  # the pickle holds its frames
    table = later["frame"].assign(mode=later["y"])
    old = pickle.loads((SAVED / "release-1.1-stats.pickle").read_bytes())
    fresh = cmlr.stats.fit("mode ~ center(hour) + sky", table, firth=True)
    assert_allclose(old.predict(table, interval=True), fresh.predict(table, interval=True), 1e-6)
    assert_allclose(old.term_tests(), fresh.term_tests(), 1e-6)


def test_a_search_of_1_1_says_whether_it_standardised(later, saved):
    assert later["cv"].standardize_ is later["cv"].standardize
    assert saved["cv"].standardize_ is saved["cv"].standardize is False
    assert len(later["cv"].coef_table()) >= later["cv"].coef_.size


def test_pickles_of_version_1():
    found, X, y = loaded("pickle-version-1")
    wide = np.c_[X, np.zeros((len(X), 3000))]
    for name, rows in ("search", X), ("logistic_cv", X), ("wide", wide):
        assert_allclose(found[name].predict_proba(rows), found["proba"][name], atol=1e-12)
    assert_allclose(found["wide"].moments_, [wide.mean(axis=0), wide.std(axis=0)])
    assert found["wide"].partial_fit(wide, y).converged_


@pytest.mark.parametrize("name", ["text", "terms"])
def test_format_1_with_a_feature_function(name):
    """The expected numbers are those of the scikit-learn pipelines that the files were made of."""
    data = (SAVED / f"format-1-{name}.cmlr").read_bytes()
    expected = json.loads((SAVED / "format-1-features.json").read_text("utf-8"))[name]
    model = cmlr.Model.from_bytes(data)
    assert model.to_bytes() == data == pickle.loads(pickle.dumps(model)).to_bytes()
    assert [data[data.index(tag) + 4] for tag in (b"TERM", b"NAME")] == [1, 0]
    assert_allclose(model.predict_proba(expected["records"]), expected["proba"], 0, 1e-10)
    assert list(model.feature_names[:3]) == expected["first names"]


def test_pickles_with_a_feature_function():
    pytest.importorskip("formulaic")
    found = pickle.loads((SAVED / "pickle-version-1-features.pickle").read_bytes())
    for name in "model", "formula":
        assert_allclose(
            found[name].predict_proba(pd.DataFrame(found["X"])), found["proba"], 0, 1e-10
        )


def test_format_1_in_int8():
    """The third feature is not rounded."""
    data = (SAVED / "format-1-int8.cmlr").read_bytes()
    pickled = pickle.loads((SAVED / "pickle-version-1-int8.pickle").read_bytes())
    coef = np.array([[127, -127, 3.25], [38, 0, -2], [-89, 63, 0.125]]) * [1 / 127, 0.5 / 127, 1]
    assert [data[data.index(tag) + 4] for tag in (b"SCAL", b"FULL")] == [1, 1]  # 1.1 refuses them
    for model in cmlr.Model.from_bytes(data), pickled:
        assert model.to_bytes() == data
        scores = model.decision_function({"x": 2, "y": 3, "z": -1})
        assert_allclose(scores[0], coef @ [2, 3, -1] + [0.5, 0, -0.5], 0, 1e-4)


def test_format_1_with_the_shares_of_missing_values():
    data = (SAVED / "format-1-shares.cmlr").read_bytes()
    model = cmlr.Model.from_bytes(data)
    assert model.to_bytes() == data
    assert data[data.index(b"SHAR") + 4] == 0  # earlier releases skip it
    assert model.coef_table().standardized.tolist() == [3, -2]


@pytest.mark.parametrize("name", ["fitted", "model", "path"])
def test_a_pickle_of_a_later_release_is_refused(later, name, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("cmlr._pickles.VERSION", 1000)
        pickled = pickle.dumps(later[name])
    with pytest.raises(ValueError, match="later release"):
        pickle.loads(pickled)


def test_new_pickles_name_public_classes_alone(saved):
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("cmlr"):
                named.add(name)
            return super().find_class(module, name)

    data = saved["frame"], saved["y"]
    estimator = cmlr.SoftmaxRegression().fit(*data)
    fits = [
        estimator,
        estimator.to_model(),
        cmlr.SoftmaxRegression().partial_fit(*data, estimator.classes_),
        cmlr.SoftmaxRegressionCV(Cs=[1], cv=2).fit(*data),
        cmlr.regularization_path(*data, Cs=2),
    ]
    Recorder(io.BytesIO(pickle.dumps(fits))).load()
    assert named == {"SoftmaxRegression", "SoftmaxRegressionCV", "Model", "Path"}
