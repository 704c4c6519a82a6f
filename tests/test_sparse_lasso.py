"""Coordinate descent and empty columns: what a fit does differently on wide sparse data."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax

from cmlr import SoftmaxRegression, SoftmaxRegressionCV, regularization_path


def words(seed, n_classes, n=400, d=1200):
    """Rare words, some of which are copies of each other, and a few common ones."""
    rng, y = np.random.default_rng(seed), np.arange(n) % n_classes
    rates = rng.gamma(0.5, 2, (n_classes, d)) * 8 / np.arange(5, d + 5)
    return sparse.csr_array(rng.poisson(rates[y]) * rng.uniform(0.5, 1, (n, d))), y


def violation(fit, X, counts, offset=0):
    """The greatest violation of the KKT conditions, over the lasso's weight."""
    W, (low, high) = fit.coef_, fit.bounds or (-np.inf, np.inf)
    scores = X @ W.T + fit.intercept_
    scores = np.column_stack([0 * scores, scores]) if len(W) == 1 else scores
    residual = softmax(scores + offset, axis=1) * counts.sum(1, keepdims=True) - counts
    residual = fit.C * residual[:, -len(W) :]
    moved = W - (X.T @ residual).T - (1 - fit.l1_ratio) * W
    best = (moved - moved.clip(-fit.l1_ratio, fit.l1_ratio)).clip(low, high)
    return max(np.abs(best - W).max(), fit.fit_intercept * np.abs(residual.sum(axis=0)).max())


@pytest.mark.parametrize("seed", range(24))
def test_coordinate_descent_meets_the_kkt_conditions(seed):
    rng, n_classes = np.random.default_rng(seed), [2, 3, 6][seed % 3]
    X, y = words(seed, n_classes)
    counts = np.eye(n_classes)[y] + rng.poisson(0.2, (400, n_classes)) * (seed % 4 == 1)
    counts *= rng.exponential(size=(400, 1)) if seed % 2 else 1
    offset = rng.normal(size=counts.shape) * (seed % 5 == 0)
    options = {"C": 10 ** rng.uniform(-0.7, 0), "l1_ratio": rng.choice([0.5, 1]), "tol": 1e-11}
    options |= {"fit_intercept": seed % 7 > 0, "bounds": (-0.1, 0.5) if seed % 4 == 2 else None}
    fit = SoftmaxRegression(**options).fit(X, counts, offset=offset)
    assert fit.converged_
    assert violation(fit, X, counts, offset) < 1e-4
    assert 0 < np.count_nonzero(fit.coef_) < fit.coef_.size / 2


@pytest.mark.parametrize("n_classes", [2, 5])
def test_a_path_by_coordinate_descent_has_true_gaps_and_the_same_bits(n_classes):
    X, y = words(0, n_classes, 3000, 6000)
    Cs = np.geomspace(0.02, 0.3, 12)
    one, two = (regularization_path(X, y, Cs=Cs, n_jobs=n) for n in (1, 2))
    exact = regularization_path(X, y, Cs=Cs, tol=1e-12)
    assert one._work["method"] == "coordinate descent"
    assert (one.objectives / exact.objectives - 1 <= one.gaps + 1e-12).all()
    assert_array_equal(one[-1].coef, two[-1].coef)


def spread_out(X, d=50_000):
    columns = np.sort(np.random.default_rng(0).choice(d, X.shape[1], replace=False))
    return sparse.csr_array((X.data, columns[X.indices], X.indptr), (X.shape[0], d)), columns


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l1_ratio": 1},
        {"standardize": True, "C": 0.01},
        {"bounds": (0, None)},
        {"bounds": (0.01, None)},
        {"missing": "impute"},
    ],
)
def test_empty_columns_change_nothing(options):
    X, y = words(1, 3, 150, 60)
    X.data[:5] = np.nan if "missing" in options else 1
    wide, columns = spread_out(X, 3000)
    narrow, fit = (SoftmaxRegression(tol=1e-12, **options).fit(rows, y) for rows in (X, wide))
    assert_allclose(fit.predict_proba(wide), narrow.predict_proba(X), atol=1e-4)
    assert_allclose(fit.coef_[:, columns], narrow.coef_, atol=1e-4)
    assert (np.delete(fit.coef_, columns, axis=1) == options.get("bounds", [0])[0]).all()
    streamed = SoftmaxRegression(tol=1e-12, **options).fit_batches(lambda: [(wide, y)])
    assert_allclose(streamed.coef_, fit.coef_, atol=1e-4)


def test_empty_columns_keep_their_places_in_paths_folds_factors_and_warm_starts():
    X, y = words(2, 3, 150, 60)
    wide, columns = spread_out(X)
    factor = np.random.default_rng(0).uniform(0.5, 2, wide.shape[1])
    narrow = regularization_path(X, y, Cs=5, penalty_factor=factor[columns])
    path = regularization_path(wide, y, Cs=narrow.Cs, penalty_factor=factor)
    assert_allclose(path[2].coef[:, columns], narrow[2].coef, atol=1e-3)
    assert_array_equal(path.n_features_used[:3], narrow.n_features_used[:3])
    tuned = [SoftmaxRegressionCV(Cs=[1], tol=1e-10).fit(rows, y) for rows in (X, wide)]
    assert_allclose(tuned[0].scores_, tuned[1].scores_, rtol=1e-4)
    fit = SoftmaxRegression(warm_start=True).fit(wide, y)
    assert fit.fit(wide, y).n_iter_ <= 1


def test_empty_columns_take_no_room_in_a_pickle_and_can_be_learned_later():
    X, y = words(3, 3, 300, 60)
    wide, columns = spread_out(X)
    narrow, fit = (SoftmaxRegression().fit(rows, y) for rows in (X, wide))
    assert len(pickle.dumps(fit)) < 1.5 * len(pickle.dumps(narrow))
    opened = pickle.loads(pickle.dumps(fit))
    assert_array_equal(opened.coef_, fit.coef_)
    new = np.setdiff1d(np.arange(100), columns)[0]
    rows = sparse.csr_array((np.ones(30), (np.arange(30), [new] * 30)), (30, wide.shape[1]))
    opened.partial_fit(sparse.vstack([rows, wide[:60]]), np.r_[[2] * 30, y[:60]])
    assert opened.coef_[:, new].argmax() == 2
    assert (opened.predict(wide) == fit.predict(wide)).mean() > 0.95
