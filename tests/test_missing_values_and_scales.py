"""missing="impute" and standardize=True, against the pipelines that they stand for."""

import ctypes
import pickle
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cmlr
from cmlr import Model, SoftmaxRegression, SoftmaxRegressionCV

pd = pytest.importorskip("pandas")

rng = np.random.default_rng(0)
FULL, y = reference.table(3, 600, 5)
FULL[:, 3] *= rng.random(len(y)) < 0.3
X = np.where(rng.random(FULL.shape) < [0.2, 0, 0.1, 0.1, 0] * (1 + (y[:, None] == 0)), np.nan, FULL)
WEIGHT = rng.integers(4, size=len(y)).astype(float)
NEW = np.where(rng.random((50, 5)) < 0.3, np.nan, FULL[:50])
BOTH = {"missing": "impute", "standardize": True}

FRAME = pd.DataFrame(X).add_prefix("x")
FRAME.insert(1, "town", pd.Series(np.array(list("abcd"))[(y + rng.integers(2, size=len(y)))]))
FRAME.loc[rng.random(len(y)) < 0.1 + 0.2 * (y == 1), "town"] = None
FRAME["sex"] = rng.choice(["f", "m"], len(y))


def by_pipeline(X, new, standardize):
    """Whole weights are repeated rows, since SimpleImputer takes no weights."""
    rows = np.repeat(np.arange(len(y)), WEIGHT.astype(int))
    imputer, d = SimpleImputer(add_indicator=True).fit(X[rows]), X.shape[1]
    known, new = imputer.transform(X[rows]), imputer.transform(new)
    scaler = StandardScaler(with_std=standardize).fit(known[:, :d])
    known[:, :d], new[:, :d] = scaler.transform(known[:, :d]), scaler.transform(new[:, :d])
    fitted = LogisticRegression(solver="newton-cg", tol=1e-10, max_iter=1000)
    return fitted.fit(known, y[rows]).predict_proba(new)


def in_batches(estimator, X):
    parts = np.array_split(np.argsort(y), 7)
    return estimator.fit_batches(lambda: ((X[rows], y[rows], WEIGHT[rows]) for rows in parts))


def on_dask(estimator, X):
    pytest.importorskip("distributed")
    rows = pytest.importorskip("dask.array").from_array(X, (250, -1), asarray=False)
    return estimator.fit(rows, y, WEIGHT)


@pytest.mark.filterwarnings("ignore:.*[lL]ine [sS]earch")
@pytest.mark.parametrize("options", [BOTH, {"missing": "impute"}, {"standardize": True}], ids=str)
@pytest.mark.parametrize("stored", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("fit", [lambda e, X: e.fit(X, y, WEIGHT), in_batches, on_dask])
def test_the_pipeline_for_every_storage_and_reducer(fit, stored, options):
    known, new = (X, NEW) if "missing" in options else (FULL, FULL[:50])
    given = stored(known.copy())
    estimator = fit(SoftmaxRegression(tol=1e-12, **options), given)
    expected = by_pipeline(known, new, "standardize" in options)
    assert estimator.coef_.shape == (3, 5)
    for scorer in estimator, estimator.to_model():
        assert_allclose(scorer.predict_proba(stored(new)), expected, atol=2e-5)
    assert_array_equal(reference.dense(given), known)


def expanded(frame):
    """What a fit on the whole frame should see."""
    numbers = frame.filter(regex="^x").to_numpy()
    filled = SimpleImputer(add_indicator=True).fit_transform(numbers)
    filled[:, :5] = StandardScaler().fit_transform(filled[:, :5])
    return np.column_stack([filled, pd.get_dummies(frame[["town", "sex"]].fillna("missing"))])


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow", "nullable", "batches", "dask"])
@pytest.mark.parametrize(
    "penalty", [{}, {"l1_ratio": 1}, {"l1_ratio": 0.5, "grouped": True}], ids=str
)
def test_frames_with_missing_levels(library, penalty):
    options, frame = {"C": 0.1, "tol": 1e-12} | penalty, FRAME
    estimator = SoftmaxRegression(**options, **BOTH)
    if library == "batches":  # one of which has a column of nothing but NaN
        parts = [part.dropna(axis=1, how="all") for _, part in FRAME.groupby(FRAME.town.isna())]
        parts = [(part.reindex(columns=FRAME.columns), y[part.index]) for part in parts[::-1]]
        estimator.fit_batches(lambda: parts)
    elif library == "dask":
        pytest.importorskip("distributed")
        estimator.fit(pytest.importorskip("dask.dataframe").from_pandas(FRAME, 3), y)
    else:
        if library == "nullable":
            frame = FRAME.convert_dtypes()
        elif library != "pandas":
            table = pytest.importorskip("pyarrow").table(FRAME)
            frame = table if library == "pyarrow" else pytest.importorskip(library).DataFrame(table)
        estimator.fit(frame, y)
    expected = SoftmaxRegression(**options).fit(expanded(FRAME), y).predict_proba(expanded(FRAME))
    for n_rows in 3, 600:
        assert_allclose(estimator.predict_proba(frame[:n_rows]), expected[:n_rows], atol=2e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_python_records_files_c_and_onnx_score_a_missing_value_alike(n_classes):
    estimator = SoftmaxRegression(**BOTH).fit(FRAME, y % n_classes)
    new = FRAME[:80].mask(rng.random((80, 7)) < 0.2)
    expected = estimator.predict_proba(new)
    model = Model.from_bytes(estimator.to_model().to_bytes())
    records = new.astype(object).where(new.notna(), None).to_dict("records")
    assert_allclose(model.predict_proba(records), expected)
    assert_allclose(
        pickle.loads(pickle.dumps(model)).predict_proba(new.to_dict("records")), expected
    )
    assert_allclose(model.astype(np.float32).predict_proba(new), expected, atol=1e-4)
    if sys.platform == "linux":
        assert_allclose([in_c(model, record) for record in records], expected)
    pytest.importorskip("onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession(
        model.to_onnx().SerializeToString()
    )
    inputs = {name: new[[name]].to_numpy() for name in new.filter(regex="^x")}
    inputs |= {name: new[[name]].fillna("").to_numpy(object) for name in model.categories}
    assert_allclose(session.run(["probabilities"], inputs)[0], expected, atol=1e-12)


class Field(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("level", ctypes.c_char_p), ("number", ctypes.c_double))


def in_c(model, record):
    c, size = ctypes.CDLL(str(Path(cmlr.get_include()).parent / "lib/libcmlr.so")), ctypes.c_size_t
    data, handle = model.to_bytes(), ctypes.c_void_p()
    assert not c.cmlr_model_load_memory(data, size(len(data)), ctypes.byref(handle))
    assert c.cmlr_model_imputes(handle)
    fields = (Field * len(record))()
    for field, (name, value) in zip(fields, record.items(), strict=True):
        field.name = name.encode()
        if isinstance(value, str):
            field.level = value.encode()
        else:
            field.number = np.nan if value is None else value
    out = (ctypes.c_double * len(model.classes))()
    assert not c.cmlr_predict_proba_record(handle, fields, size(len(fields)), out, size(len(out)))
    c.cmlr_model_free(handle)
    return list(out)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("n_rows", "d", "n_vectors", "density"),
    [(1, 3, 1, 1), (300, 7, 1, 1), (200, 900, 5, 1), (40, 5, 5000, 1), (99, 400, 4200, 0.01)],
)
def test_missing_values_in_every_shape_of_tile(n_rows, d, n_vectors, density, stored, dtype):
    rng = np.random.default_rng(1)
    coef = (rng.normal(size=(n_vectors, d)) * (rng.random((n_vectors, d)) < density)).astype(dtype)
    fill, features = rng.normal(size=d), np.arange(0, d, 2)
    of_missing = rng.normal(size=(n_vectors, len(features)))
    model = Model(coef, imputation={"fill": fill, "features": features, "coef": of_missing})
    X = (rng.normal(size=(n_rows, d)) / 9).astype(dtype)
    X[n_rows // 2 :][rng.random((n_rows - n_rows // 2, d)) < 0.3] = np.nan
    wide = np.hstack([np.where(np.isnan(X), fill, X), np.isnan(X[:, features])])
    scores = reference.scores(np.hstack([coef, of_missing]), 0, wide)
    assert_allclose(model.decision_function(stored(X)), scores, atol=1e-3)
    assert_allclose(model.predict_proba(stored(X)), reference.softmax(scores, axis=1), atol=1e-4)
    assert_array_equal(model.predict(stored(X)), scores.argmax(axis=1))
    assert_array_equal(model.top_k(stored(X), 2)[0][:, 0], scores.argmax(axis=1))


def test_the_error_lists_every_column_with_missing_values():
    counts = ", ".join(f"{n} in column '{name}'" for name, n in FRAME.isna().sum().items() if n)
    complete = FRAME.dropna()
    fitted = SoftmaxRegression().fit(complete, y[complete.index])
    halves = [(FRAME[:300], y[:300]), (FRAME[300:], y[300:])]
    for call in (
        lambda: SoftmaxRegression().fit(FRAME, y, WEIGHT),
        lambda: SoftmaxRegression(standardize=True).fit_batches(lambda: halves),
        lambda: fitted.predict(FRAME),
        lambda: fitted.to_model().predict(FRAME.to_dict("records")),
    ):
        with pytest.raises(ValueError, match=f"{counts}. Fit with missing='impute'"):
            call()


def test_infinity_is_not_a_missing_value():
    spoiled = np.where(np.arange(5) == 2, np.inf, X)
    with pytest.raises(ValueError, match="column 2 has inf"):
        SoftmaxRegression(**BOTH).fit(spoiled, y)
    with pytest.raises(ValueError, match="column 2 has inf"):
        SoftmaxRegression(**BOTH).fit(X, y).predict(spoiled)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_standardising_makes_units_irrelevant(l1_ratio, stored):
    odd = np.column_stack([X, np.full(len(y), 0.1), np.full(len(y), np.nan), 0 * y])
    units = np.array([1e-150, 1e200, 1e-7, 1, 3, 7, 1, 1])
    moved = odd * units + [0, 0, 0, 0, 1.7e9, 0, 0, 0]
    fits = [
        SoftmaxRegression(C=0.03, l1_ratio=l1_ratio, tol=1e-11, **BOTH).fit(stored(rows), y)
        for rows in (odd, moved)
    ]
    assert_allclose(fits[1].predict_proba(moved), fits[0].predict_proba(odd), atol=1e-4)
    assert_allclose(fits[1].moments_[1, :5], fits[0].moments_[1, :5] * units[:5], 1e-6)


def test_bounds_stay_in_the_users_units():
    top = 0.01 / FULL.std(axis=0)
    estimator = SoftmaxRegression(bounds=(-top, top), **BOTH).fit(X, y)
    assert_allclose(np.abs(estimator.coef_).max(axis=0), top)


def test_a_wide_ridge_is_standardised_in_its_span():
    wide, labels = reference.table(1, 30, 400)
    scaled = StandardScaler().fit_transform(wide)
    estimator = SoftmaxRegression(standardize=True).fit(wide, labels)
    plain = SoftmaxRegression().fit(scaled, labels)
    assert_allclose(estimator.predict_proba(wide), plain.predict_proba(scaled), atol=1e-3)
    assert estimator.n_iter_ <= plain.n_iter_ + 2


def test_standardising_makes_no_copy():
    large, labels = reference.table(0, 40_000, 50, raw=False)
    tracemalloc.start()
    SoftmaxRegression(**BOTH).fit(large, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < large.nbytes / 4


@pytest.mark.filterwarnings("ignore:The best C")
@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc_ovr"])
def test_each_fold_has_its_own_means_and_scales(scoring):
    drifting, folds = FULL * np.linspace(1, 9, len(y))[:, None], KFold(3)
    search = SoftmaxRegressionCV(Cs=[0.01], cv=folds, scoring=scoring, tol=1e-12)
    plain = SoftmaxRegression(C=0.01, tol=1e-12)
    for options, step, rows in (
        ({"standardize": True}, StandardScaler(), drifting),
        ({"missing": "impute"}, SimpleImputer(add_indicator=True), drifting + 0 * X),
    ):
        expected = cross_val_score(make_pipeline(step, plain), rows, y, cv=folds, scoring=scoring)
        search.set_params(**{"standardize": False} | options)
        assert_allclose(search.fit(rows, y).scores_.ravel(), expected, 1e-4)


def test_a_path_is_that_of_the_expanded_columns():
    path = pickle.loads(pickle.dumps(cmlr.regularization_path(FRAME, y, Cs=12, tol=1e-10, **BOTH)))
    plain = cmlr.regularization_path(expanded(FRAME), y, Cs=path.Cs, tol=1e-10)
    assert_allclose(path.Cs[0], cmlr.regularization_path(expanded(FRAME), y, Cs=1).Cs[0], 1e-5)
    assert_allclose(path.objectives, plain.objectives, 1e-8)
    for model, other in zip(path, plain, strict=True):
        assert_allclose(model.predict_proba(FRAME), other.predict_proba(expanded(FRAME)), atol=1e-3)


def test_warm_starts_and_checkpoints_keep_the_indicators(tmp_path):
    estimator = SoftmaxRegression(warm_start=True, **BOTH).fit(FRAME, y, checkpoint=tmp_path / "m")
    assert_allclose(cmlr.load(tmp_path / "m").predict_proba(FRAME), estimator.predict_proba(FRAME))
    assert estimator.n_iter_ > 2
    assert SoftmaxRegression(**BOTH).fit(FRAME, y, checkpoint=tmp_path / "m").n_iter_ <= 1
    assert estimator.fit(FRAME, y).n_iter_ <= 1


def test_online_updates_learn_missing_values_that_come_late():
    online, order = SoftmaxRegression(C=0.1, **BOTH), np.argsort(FRAME.x0.isna(), kind="stable")
    for rows in np.array_split(order, 3):
        online.partial_fit(FRAME.iloc[rows], y[rows], classes=[0, 1, 2])
    whole = SoftmaxRegression(C=0.1, **BOTH).fit(FRAME, y)
    assert_allclose(online.moments_, whole.moments_)
    of_x0 = [fit.imputation_["coef"][:, 0] for fit in (online, whole)]
    assert np.linalg.norm(of_x0[0] - of_x0[1]) < np.linalg.norm(of_x0[1]) / 4
    with pytest.raises(ValueError, match="missing has changed"):
        whole.set_params(missing="error").partial_fit(FRAME, y)


@pytest.mark.parametrize(
    "change",
    [{"fill": [0]}, {"fill": [0, np.inf]}, {"features": [2]}, {"features": [0.5]}, {"coef": [[]]}],
)
def test_a_malformed_imputation_is_refused(change):
    sound = {"fill": [0, 0], "features": [1], "coef": [[1.0]]}
    with pytest.raises(ValueError, match="imputation's"):
        Model([[1.0, 2]], imputation=sound | change)
    estimator = SoftmaxRegression(missing="impute").fit(X, y)
    estimator.imputation_ = sound
    with pytest.raises(ValueError, match="imputation_"):
        estimator.predict(X)


@pytest.mark.parametrize("standardize", [False, True])
def test_a_stream_may_start_with_a_blank_column(standardize):
    late, labels = reference.table(0, 2000, 2, 2, raw=False)
    late, options = late + 1000, {"missing": "impute", "standardize": standardize}
    late[:100, 0], online = np.nan, SoftmaxRegression(**options)
    for rows in np.split(np.arange(2000), 40):
        online.partial_fit(late[rows], labels[rows], [0, 1])
    assert_allclose(online.coef_, SoftmaxRegression(**options).fit(late, labels).coef_, rtol=0.1)
