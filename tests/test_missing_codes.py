"""Values such as -999 that a model takes for missing, in every scorer."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from cmlr import Model

rng = np.random.default_rng(0)
PARTS = {
    "coef": rng.normal(size=(3, 4)),
    "columns": ["a", "b", "town"],
    "categories": {"town": ["p", "q"]},
    "imputation": {"fill": [0.5, -1, 0, 0], "features": [0, 2], "coef": rng.normal(size=(3, 2))},
}
PLAIN, CODED = Model(**PARTS), Model(**PARTS, missing_values=[-99.9, 1, "unknown"])
ROWS = np.array([[-99.9, 3, 1, 0], [2, 1, 0, 1], [np.nan, -99.9, 1, 0], [2, 3, 0, 1]])
AS_NAN = np.array([[np.nan, 3, 1, 0], [2, np.nan, 0, 1], [np.nan, np.nan, 1, 0], [2, 3, 0, 1]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("storage", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_a_code_is_nan_in_numeric_features_alone(storage, dtype):
    copies = (
        CODED.astype(dtype),
        Model.from_bytes(CODED.to_bytes()),
        pickle.loads(pickle.dumps(CODED)),
    )
    for model in copies:
        assert model.missing_values == ("-99.9", "1", "unknown")
        found = model.predict_proba(storage(np.tile(ROWS, (50, 1)).astype(dtype)))
        assert_allclose(found, np.tile(PLAIN.predict_proba(AS_NAN), (50, 1)), atol=1e-6)


@pytest.mark.parametrize("town", ["unknown", "", " ", -99.9])
def test_records(town):
    found = CODED.predict_proba({"a": np.float32(-99.9), "b": 2, "town": town})
    assert_allclose(found, PLAIN.predict_proba({"a": None, "b": 2, "town": None}))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_onnx(dtype):
    runtime = pytest.importorskip("onnxruntime")
    session = runtime.InferenceSession(CODED.astype(dtype).to_onnx().SerializeToString())
    given = {"a": ROWS[:, :1].astype(dtype), "b": ROWS[:, 1:2].astype(dtype)}
    found = session.run(
        None, given | {"town": np.array([["p"], ["q"], ["p"], ["unknown"]], object)}
    )
    expected = PLAIN.predict_proba([*AS_NAN[:3], [2, 3, np.nan, 0]])
    assert_allclose(found[1], expected, atol=1e-6)
    with pytest.raises(ValueError, match="empty text for a level"):
        Model(**PARTS | {"categories": {"town": ["", "q"]}}).to_onnx()


def test_a_model_that_does_not_impute_refuses_a_code():
    model = Model([[0.0, 1.0]], columns=["a", "b"], missing_values=[0, -1])
    with pytest.raises(ValueError, match="missing values: 1 in column 'a'"):
        model.predict([[-1, 2]])
    with pytest.raises(ValueError, match="must not be sparse"):
        model.predict(sparse.csr_array([[1.0, 2.0]]))
    for values in [np.inf], [None], range(65):
        with pytest.raises(ValueError, match=r"missing.values"):
            Model([[1.0]], missing_values=values)


def test_repeated_sparse_entries_add_up_before_they_are_imputed():
    row = sparse.csr_array(([5, 2, np.nan, np.nan, 1], [0, 1, 0, 0, 1], [0, 5]), (1, 4))
    assert_allclose(PLAIN.predict_proba(row), PLAIN.predict_proba([[np.nan, 3, 0, 0]]))
