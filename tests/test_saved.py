"""What released versions saved still opens, whole. Never write these files anew."""

import io
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference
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
