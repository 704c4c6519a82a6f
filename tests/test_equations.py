import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from scipy import sparse, special

import cmlr

# Sizes that leave tails in every vector width, on both sides of the switch to BLAS.
SHAPES = [
    (1, 1, 2),
    (7, 3, 3),
    (53, 17, 5),
    (131, 33, 9),
    (29, 70, 17),
    (411, 9, 49),
    (250, 13, 67),
    (200, 11, 131),  # wide enough for BLAS
]


def wide_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def strided(X):
    return np.repeat(X[::-1], 2, axis=1)[::-1, ::2]


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 2e-5)])
@pytest.mark.parametrize(
    "layout", [np.array, np.asfortranarray, strided, sparse.csr_matrix, wide_indices]
)
def test_kernels_match_the_reference(layout, dtype, tolerance):
    rng = np.random.default_rng(0)
    for n, d, n_classes in SHAPES:
        X = (rng.normal(size=(n, d)) * (rng.random((n, d)) < 0.7)).astype(dtype)
        W, weight = rng.normal(size=(n_classes, d)).astype(dtype), rng.random(n)
        codes = rng.integers(n_classes, size=n)  # an array goes to libcmlr, and a list does not
        for y in codes, codes.tolist(), rng.random((n, n_classes)):
            t = reference.targets(np.array(y), weight, n_classes)
            expected = -reference.objective(W, 0, X, t, np.inf)
            assert cmlr.log_likelihood(W, layout(X), y, weight) == pytest.approx(
                expected, tolerance
            )
            slope = -reference.residual(W, 0, X, t).T @ X
            found = cmlr.gradient(W, layout(X), y, weight)
            assert found.dtype == dtype
            assert_allclose(found, slope, atol=tolerance * np.abs(slope).max())


@pytest.mark.usefixtures("every_isa")
def test_gradient_matches_finite_differences():
    X, y = reference.table(n=37, d=3, n_classes=5, raw=False)
    W = np.random.default_rng(1).normal(size=(5, 3))
    slopes = [
        (cmlr.log_likelihood(W + h, X, y) - cmlr.log_likelihood(W - h, X, y)) / 2e-6
        for h in 1e-6 * np.eye(W.size).reshape(-1, *W.shape)
    ]
    assert_allclose(cmlr.gradient(W, X, y).ravel(), slopes, atol=1e-6)


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize(
    ("dtype", "rtol", "spread"), [(np.float64, 2e-13, 90), (np.float32, 2e-5, 9)]
)
@pytest.mark.parametrize("n_classes", [1, 2, 7, 33, 1100])
def test_softmax_is_accurate_in_its_smallest_values(n_classes, dtype, rtol, spread):
    scores = np.random.default_rng(2).normal(0, spread, (27, n_classes)).astype(dtype)
    expected = special.softmax(scores.astype(float), axis=1)
    assert_allclose(cmlr.softmax(scores), expected, rtol, 10 * np.finfo(dtype).tiny)


@pytest.mark.parametrize("W_type", ["f4", "f8", ">f8", "i8"])
@pytest.mark.parametrize("X_type", ["f4", "f8", "f2", ">f4", "i2"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_arrays_of_any_types_give_what_lists_of_labels_do(W_type, X_type, layout):
    rng = np.random.default_rng(3)
    W, X = rng.integers(-2, 3, (3, 4)).astype(W_type), rng.integers(-2, 3, (9, 4))
    X = (
        X.astype(X_type)
        if layout is np.asarray
        else layout(X.astype(X_type[-2:].replace("f2", "f4")))
    )
    y, weight = rng.integers(3, size=9), rng.integers(4, size=9)
    expected = cmlr.gradient(W, X, y.tolist(), weight.tolist())
    for y_type, weight_type in ("u1", "f4"), (">i4", ">f8"), ("u8", "f2"), ("f8", "i8"):
        found = cmlr.gradient(W, X, y.astype(y_type), weight.astype(weight_type))
        assert found.dtype == expected.dtype
        assert_allclose(found, expected, atol=200 * np.finfo(found.dtype).eps)


@pytest.mark.parametrize("form", [list, np.array])
def test_a_nearly_perfect_fit_keeps_its_digits(form):
    W, X, y = form([[20.0], [-20.0]]), form([[1.0]]), form([0])
    assert cmlr.log_likelihood(W, X, y) == pytest.approx(-np.exp(-40), rel=1e-12, abs=0)
    assert cmlr.gradient(W, X, y)[0, 0] == pytest.approx(np.exp(-40), rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[1.0], [2.0]], [[np.nan]], [0]), "X contains NaN"),
        (([[np.inf], [2.0]], [[1.0]], [0]), "W contains NaN"),
        (([[1.0], [2.0]], [[1.0]], [2]), "not one of the classes"),
        (([[1.0], [2.0]], [[1.0]], [2**32]), "not one of the classes"),
        (([[1.0], [2.0]], [[1.0]], [0, 1]), "y has|inconsistent"),
        (([[1.0], [2.0]], [[1.0]], [0], [-1.0]), "sample_weight"),
        (([[1.0], [2.0]], [[1.0]], [0], [1.0, 1.0]), "sample_weight"),
        (([[1.0, 2.0]], [[1.0]], [0]), "W has shape"),
        (([[1e300], [2.0]], [[1e300]], [0]), "overflows"),
    ],
)
@pytest.mark.parametrize("form", [list, np.array])
def test_bad_arguments(arguments, cause, form):
    for function in cmlr.log_likelihood, cmlr.gradient:
        with pytest.raises(ValueError, match=cause):
            function(*map(form, arguments))


def test_sparse_rows_must_start_at_zero():
    X = sparse.csr_array(np.ones((2, 1)))
    X.indptr[0] = 1
    with pytest.raises(ValueError, match="malformed"):
        cmlr.gradient(np.ones((2, 1)), X, np.array([0, 1]))


def test_an_unknown_instruction_set_is_refused(monkeypatch):
    monkeypatch.setenv("CMLR_ISA", "mmx")
    with pytest.raises(ValueError, match="CMLR_ISA"):
        cmlr.log_likelihood([[1.0], [2.0]], [[1.0]], [0])
