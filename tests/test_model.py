import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier

from cmlr import Model, SoftmaxRegression

X, y = reference.table(raw=False)
MODEL = SoftmaxRegression().fit(X, np.array(["a", "b", "c"])[y]).to_model()


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("model_type", [np.float32, np.float64])
@pytest.mark.parametrize("input_type", [np.float32, np.float64])
@pytest.mark.parametrize(
    "layout", [np.array, np.asfortranarray, sparse.csr_array, sparse.coo_array]
)
def test_scoring_matches_the_reference(layout, input_type, model_type):
    rng = np.random.default_rng(0)
    dtype = np.result_type(input_type, model_type)
    tolerance = 300 * np.finfo(dtype).eps
    shapes = [
        (1, 1, 1),
        (9, 50, 1),
        (11, 45, 3),
        (101, 7, 9),
        (26, 2100, 10),
        (5, 20, 77),
        (3, 4, 2100),
    ]
    for n, d, m in shapes:
        coef = (rng.normal(size=(m, d)) / d**0.5).astype(model_type)
        intercept, rows = (
            rng.normal(size=m).astype(model_type),
            rng.normal(size=(n, d)).astype(input_type),
        )
        logs = special.log_softmax(reference.scores(coef, intercept, rows), axis=1)
        model, estimator = Model(coef, intercept), SoftmaxRegression()
        estimator.coef_, estimator.intercept_, estimator.classes_ = coef, intercept, model.classes
        for scorer in model, estimator:
            assert scorer.predict_proba(layout(rows)).dtype == dtype
            assert_allclose(scorer.predict_proba(layout(rows)), np.exp(logs), tolerance)
            assert_allclose(scorer.predict_log_proba(layout(rows)), logs, atol=tolerance)
            assert_array_equal(scorer.predict(layout(rows)), logs.argmax(axis=1))
        labels, proba = model.top_k(layout(rows), 2)
        assert_array_equal(labels, np.argsort(-logs)[:, :2])
        assert_allclose(proba, np.exp(-np.sort(-logs)[:, :2]), tolerance)


def test_ties_go_to_the_earlier_class():
    model = Model(np.zeros((4, 1)), [0, 1, 1, 0])
    assert model.predict([[1]]).tolist() == [1]
    assert model.top_k([[1]], 4)[0].tolist() == [[1, 2, 0, 3]]


def test_no_rows():
    assert MODEL.predict_proba(X[:0]).shape == (0, 3)


def test_out_is_written_and_checked():
    out = np.empty((len(X), 3), np.float32)
    assert MODEL.predict_proba(X, out=out) is out
    assert_allclose(out, MODEL.predict_proba(X), 1e-6)
    frozen = np.broadcast_to(out, out.shape)
    for bad in (
        out[1:],
        np.asfortranarray(out),
        out.astype(int),
        out.astype(">f4"),
        frozen,
        out.tolist(),
    ):
        with pytest.raises(ValueError, match="out must be"):
            MODEL.predict_proba(X, out=bad)
    rows = X.copy()
    with pytest.raises(ValueError, match="share memory"):
        MODEL.predict_proba(rows, out=rows.ravel()[: out.size].reshape(out.shape))


def test_bad_input():
    with pytest.raises(ValueError, match="NaN"):
        Model(np.zeros((3, 2))).predict([[0, np.nan]])
    with pytest.raises(ValueError, match="4 features, but the model has 5"):
        MODEL.predict(X[:, 1:])
    for k in 0, 4, 1.0:
        with pytest.raises(ValueError, match="k must be"):
            MODEL.top_k(X, k)
    with pytest.raises(ValueError, match="coef contains"):
        Model([[1e300]]).astype(np.float32)


@pytest.mark.parametrize(
    "bad",
    [
        {"coef": [1, 2]}, {"coef": [[np.nan]]}, {"intercept": [1]}, {"classes": [1, 1]},
        {"classes": [1, 2, 3]}, {"columns": ["a"]}, {"columns": ["a", "a"]},
        {"categories": {"a": ["y", "x"]}, "columns": ["a"]}, {"unseen": "skip"},
    ],
    ids=str,
)  # fmt: skip
def test_bad_construction(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Model(**{"coef": np.eye(2)} | bad)


def test_it_cannot_be_changed():
    coef = np.eye(2)
    model = Model(coef)
    coef[0, 0] = 5
    assert model.coef[0, 0] == 1
    for array in model.coef, model.intercept, model.classes:
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.flags.writeable = True
    with pytest.raises(AttributeError):
        model.coef = coef
    with pytest.raises(AttributeError):
        model.__init__(coef)


def test_pickles_and_threads_give_the_same_bits():
    rows, copy = np.tile(X, (50, 1)), pickle.loads(pickle.dumps(MODEL))
    with ThreadPoolExecutor(4) as pool:
        for proba in pool.map(copy.predict_proba, [rows] * 8):
            assert_array_equal(proba, MODEL.predict_proba(rows))


@pytest.mark.parametrize("labels", [y, y == 0])
@pytest.mark.parametrize("peer", [LogisticRegression(), LinearDiscriminantAnalysis()])
def test_from_sklearn(peer, labels):
    model = Model.from_sklearn(peer.fit(X, labels))
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("peer", [SGDClassifier("log_loss", random_state=0), RidgeClassifier()])
def test_from_sklearn_refuses_other_probabilities(peer):
    with pytest.raises(ValueError, match="softmax"):
        Model.from_sklearn(peer.fit(X, y))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("classes", [["a", "é", "c"], [7, -1, 3]])
def test_onnx_runs_in_onnx_runtime(classes, dtype):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    model, rows = Model(MODEL.coef, MODEL.intercept, classes).astype(dtype), X.astype(dtype)
    onnx.checker.check_model(model.to_onnx(), full_check=True)
    session = runtime.InferenceSession(model.to_onnx().SerializeToString())
    labels, proba = session.run(None, {"X": rows})
    assert_array_equal(labels, model.predict(rows))
    assert_allclose(proba, model.predict_proba(rows), atol=1e-6)


def test_scoring_imports_neither_scipy_nor_scikit_learn(tmp_path):
    MODEL.save(tmp_path / "model")
    code = (
        "import sys, cmlr; cmlr.load(sys.argv[1]).predict([[1, 2, 3, 4, 5]]);"
        "assert not {'scipy', 'sklearn', 'narwhals'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "model"], check=True)
