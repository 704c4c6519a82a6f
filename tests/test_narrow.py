"""Numbers of one or two bytes, and tensors, against the same values in float64."""

import itertools
import tracemalloc

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from test_scoring import around, as_estimator, check_every_result, draw, with_missing

import cmlr
from cmlr import Model, SoftmaxRegression, SoftmaxRegressionCV

TYPES = "float16", "bfloat16", "int8", "uint8", "int16", "uint16", "bool"
LAYOUTS = np.array, np.asfortranarray, with_missing


@pytest.fixture(params=TYPES)
def dtype(request):
    if request.param == "bfloat16":
        return np.dtype(pytest.importorskip("ml_dtypes").bfloat16)
    return np.dtype(request.param)


def precision(dtype):
    return np.float32 if "float" in dtype.name else np.float64


def small_values(rng, shape, dtype):
    """Their sums with multiples of 1/8 are exact in any order."""
    return rng.integers(-4 * (dtype.kind not in "ub"), 2 if dtype.kind == "b" else 5, shape)


def problem(dtype, n=400, d=9, n_classes=4):
    X, y = reference.table(0, n, d, n_classes, raw=False)
    X[:, 0] += 6  # far enough from zero to be shifted
    if dtype.kind in "iu":
        X = (X * 8 + 40 * (dtype.kind == "u")).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return (X > 0 if dtype.kind == "b" else X).astype(dtype), y


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("model_type", [np.float32, np.float64])
def test_every_value_of_a_type_is_read(dtype, model_type):
    """float16's subnormals are among them, and booleans whose byte is neither 0 nor 1."""
    values = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    with np.errstate(invalid="ignore"):
        exact = values.astype(np.float64)
    values, exact = values[np.isfinite(exact)], exact[np.isfinite(exact)]
    model, rows = Model(np.eye(19, dtype=model_type)), np.resize(values, (len(values), 19))
    for layout in LAYOUTS:
        assert_array_equal(model.decision_function(layout(rows)), np.resize(exact, rows.shape))


@pytest.mark.usefixtures("every_isa")
def test_scores_on_both_sides_of_each_edge(dtype):
    rng, model_types = np.random.default_rng(0), itertools.cycle([np.float32, np.float64])
    shapes = [
        *[(n, 37, 10) for n in [1, *around(8, 96)]],
        *[(9, d, m) for d in [1, *around(4, 8, 16, 256, 512), 1025] for m in (1, 24)],
        *[(1, d, 3) for d in around(2048, 4096)],
        *[(96, d, 3) for d in around(21, 42)],
        (100, 130, 600),
    ]
    for (n, d, m), layout in itertools.product(shapes, LAYOUTS):
        coef = draw(rng, (m, d), model_type := next(model_types))
        intercept, rows = draw(rng, m, model_type), small_values(rng, (n, d), dtype)
        scores, result = reference.scores(coef, intercept, rows), precision(dtype)
        for scorer in Model(coef, intercept), as_estimator(coef, intercept):
            X = layout(rows.astype(dtype))
            check_every_result(scorer, X, scores, np.result_type(result, model_type))


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("dtype", TYPES[:2], indirect=True)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_values_that_are_not_finite(dtype, value):
    X, y = problem(dtype, d=37)
    model = SoftmaxRegression().fit(X, y).to_model()
    for column, layout in itertools.product([0, 20, 36], LAYOUTS):
        spoiled = X.copy()
        spoiled[-1, column] = value
        with pytest.raises(ValueError, match=f"NaN.*column {column}"):
            model.predict(layout(spoiled))
        with pytest.raises(ValueError, match=f"NaN.*column {column}"):
            SoftmaxRegression().fit(layout(spoiled), y)


@pytest.mark.parametrize("dtype", TYPES[:2], indirect=True)
def test_a_fill_is_not_rounded_to_the_type_of_x(dtype):
    X, y = problem(dtype)
    X[::7, 0] = np.nan
    fit, twin = (SoftmaxRegression(missing="impute").fit(x, y) for x in (X, X.astype(np.float32)))
    assert_array_equal(fit.coef_, twin.coef_)
    assert_allclose(fit.to_model().predict_proba(X), twin.predict_proba(X.astype("f4")), 0, 1e-6)


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_fit_reaches_the_optimum(dtype, layout):
    X, y = problem(dtype, d=19)
    weight = np.arange(len(y)) % 3.0
    fit = SoftmaxRegression().fit(layout(X), y, sample_weight=weight)
    assert fit.coef_.dtype == precision(dtype)
    assert reference.gap(fit, X, y, weight) < (1e-4 if precision(dtype) == np.float32 else 1e-6)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_sketch_reads_narrow_rows(dtype, is_weighted):
    X, y = problem(dtype, 900, 130, 30)
    weight = np.arange(len(y)) % 5.0 if is_weighted else None
    fit, twin = (
        SoftmaxRegression(tol=1e-5).fit(x, y, sample_weight=weight)
        for x in (X, X.astype(precision(dtype)))
    )
    assert fit._work_["method"] == twin._work_["method"] == "Newton-CG"
    assert fit._work_["passes"] <= twin._work_["passes"] + 3
    t = reference.targets(y, weight)
    values = [reference.objective(each.coef_, each.intercept_, X, t) for each in (fit, twin)]
    assert_allclose(*values, rtol=1e-5)


def in_batches(X, y):
    return SoftmaxRegression().fit_batches(lambda: [(X[:150], y[:150]), (X[150:], y[150:])])


JOBS = {
    "lasso": lambda X, y: SoftmaxRegression(C=0.1, l1_ratio=1).fit(X, y).coef_,
    "standardised": lambda X, y: SoftmaxRegression(standardize=True).fit(X, y).coef_,
    "wide": lambda X, y: SoftmaxRegression().fit(X.reshape(20, -1), y[:20]).coef_,
    "search": lambda X, y: SoftmaxRegressionCV(scoring="neg_brier_score").fit(X, y % 2).coef_,
    "stream": lambda X, y: in_batches(X, y).coef_,
    "update": lambda X, y: SoftmaxRegression().fit(X[:99], y[:99]).partial_fit(X, y).coef_,
    "drop-in": lambda X, y: cmlr.LogisticRegression(tol=1e-7).fit(X, y).predict_proba(X),
    "gradient": lambda X, y: cmlr.gradient(np.ones((4, 9), np.float32), X, y),
    "features": lambda X, y: Model(np.ones((2, 9))).transform(X).toarray(),
}


@pytest.mark.parametrize("job", JOBS)
def test_other_jobs_agree_with_the_wide_type(dtype, job):
    X, y = problem(dtype)
    found, expected = JOBS[job](X, y), JOBS[job](X.astype(precision(dtype)), y)
    assert found.dtype == expected.dtype
    assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


def test_numpy_makes_no_copy(dtype):
    X, y = problem(dtype, 4000, 1000, 3)
    estimator = SoftmaxRegression(C=1e-3).fit(X[:20], y[:20])
    tracemalloc.start()
    estimator.fit(X, y).to_model().predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


@pytest.mark.parametrize("name", [*TYPES[:5], "bool", "float32", "float64", "int64"])
def test_a_tensor_goes_in_as_an_array_does(name):
    torch = pytest.importorskip("torch")
    X, y = reference.table(raw=False)
    tensor = torch.tensor(np.maximum(X * 9, 0)).to(getattr(torch, name))
    array = tensor.to(torch.float32 if name in (*TYPES[:2], "float32") else torch.float64).numpy()
    tensor.requires_grad_(tensor.is_floating_point())
    weight = torch.ones(len(y), dtype=torch.bfloat16)
    fit = SoftmaxRegressionCV(scoring="f1_macro").fit(tensor, torch.tensor(y), sample_weight=weight)
    expected = SoftmaxRegressionCV(scoring="f1_macro").fit(array, y).predict_proba(array)
    for scorer in fit, fit.to_model():
        assert_allclose(scorer.predict_proba(tensor.T.contiguous().T), expected, atol=1e-3)


def test_a_tensor_that_cannot_go_in_says_what_to_call():
    torch = pytest.importorskip("torch")
    model, ones = Model(np.eye(2)), torch.ones(3, 2)
    faults = {"cpu": ones.to("meta"), "to_dense": ones.to_sparse()}
    for call, tensor in (faults | {"float": ones.to(torch.float8_e4m3fn)}).items():
        with pytest.raises(ValueError, match=rf"X is a tensor .* Call its \.{call}\(\)"):
            model.predict(tensor)
        with pytest.raises(ValueError, match=rf"Call its \.{call}\(\)"):
            SoftmaxRegression().fit(tensor, [0, 1, 0])


def test_the_other_byte_order(dtype):
    X = np.array([[1, 0], [1, 1]]).astype(dtype).astype(dtype.newbyteorder())
    assert Model([[1.0, 2.0]]).decision_function(X)[:, 1].tolist() == [1, 3]


@pytest.mark.parametrize("dtype", TYPES[:2], indirect=True)
def test_a_missing_code_must_survive_the_type(dtype):
    imputation = {"fill": [5.0], "features": [], "coef": [[]]}
    held, lost = (Model([[1.0]], imputation=imputation, missing_values=c) for c in (-99, -9999))
    assert held.decision_function(np.array([[-99]], dtype))[0, 1] == 5
    with pytest.raises(ValueError, match="takes -9999 for a missing value"):
        lost.predict(np.array([[-9999]], dtype))
