"""The lasso, the elastic net, groups and bounds, alone and along a path."""

import json
import pickle

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from cmlr import SoftmaxRegression, regularization_path

X, y = reference.table(2, 400, 8, 4)


@pytest.mark.skipif(not reference.SHARED.exists(), reason="the reference results are not here")
@pytest.mark.parametrize("at", range(9))
def test_glmnet_fits(at):
    fit = json.loads((reference.SHARED / "anes96.json").read_text())["penalized"][at]
    table = np.loadtxt(reference.SHARED / "anes96.csv", delimiter=",", skiprows=1)
    X, y = table[:, 1:6], table[:, 0].astype(int)
    C, grouped = 1 / (len(y) * fit["lambda"]), "group" in fit["penalty"]
    found = SoftmaxRegression(C=C, l1_ratio=fit["alpha"], grouped=grouped).fit(X, y)
    t = reference.targets(y)
    value = reference.objective(found.coef_, found.intercept_, X, t, C, fit["alpha"], grouped)
    assert value * fit["lambda"] == pytest.approx(fit["objective"], rel=1e-6)


@pytest.mark.parametrize("seed", range(80))
def test_random_options_meet_the_optimality_conditions(seed):
    rng = np.random.default_rng(seed)
    n, d, n_classes = rng.choice([300, 2000]), rng.choice([3, 12, 60]), rng.choice([2, 3, 6])
    X, y = reference.table(seed, n, d, n_classes)
    if rng.random() < 0.4:
        X = sparse.csr_array(X * (rng.random(X.shape) < 0.3))
    if rng.random() < 0.3:
        y = rng.poisson(2 * reference.targets(y) + 0.1)
    weight = rng.exponential(size=n) if rng.random() < 0.5 else None
    offset = rng.normal(size=(n, n_classes)) if rng.random() < 0.3 else None
    bounds = [None, None, (0, np.inf), (-0.01, 0.02), (-rng.random(d), rng.random(d))]
    estimator = SoftmaxRegression(
        C=10 ** rng.uniform(-3, 1),
        l1_ratio=rng.choice([0, 0.5, 1, 1]),
        grouped=rng.random() < 0.4,
        penalty_factor=rng.uniform(0.1, 3, d) * (np.arange(d) > 0) if rng.random() < 0.4 else None,
        bounds=bounds[rng.integers(5)],
        fit_intercept=rng.random() < 0.8,
        tol=1e-10,
    ).fit(X, y, weight, offset)
    t = reference.targets(y, weight)
    assert reference.violation(estimator, X, t, offset) < 1e-5

    def value():
        factor = 1 if estimator.penalty_factor is None else estimator.penalty_factor
        options = estimator.C, estimator.l1_ratio, estimator.grouped, factor, offset
        return reference.objective(estimator.coef_, estimator.intercept_, X, t, *options)

    optimum = value()
    estimator.set_params(tol=1e-6).fit(X, y, weight, offset)
    assert value() <= optimum * (1 + 1e-6)


def test_a_group_enters_for_all_classes_or_none():
    is_used = SoftmaxRegression(C=0.003, l1_ratio=1, grouped=True).fit(X, y).coef_ != 0
    assert 0 < is_used.all(axis=0).sum() == is_used.any(axis=0).sum() < 8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bounds": (1, 0)}, "low bound above"),
        ({"bounds": (np.zeros(3), 1)}, "bounds must"),
        ({"penalty_factor": -np.ones(8)}, "negative"),
        ({"penalty_factor": np.ones(7)}, "8 features"),
        ({"l1_ratio": 1, "solver": "gradient-ascent"}, "takes no l1_ratio"),
    ],
)
def test_contradictions(options, cause):
    with pytest.raises(ValueError, match=cause):
        SoftmaxRegression(**options).fit(X, y)


@pytest.mark.parametrize("options", [{}, {"grouped": True}, {"l1_ratio": 0.5}, {"l1_ratio": 0}])
def test_each_fit_of_a_path_is_the_lone_fit(options):
    options = {"l1_ratio": 1} | options
    path, t = regularization_path(X, y, Cs=30, **options), reference.targets(y)
    assert len(path) == 30
    assert (np.diff(path.Cs) > 0).all()
    assert path.converged.all()
    for at in 0, 1, 12, 29:
        lone = SoftmaxRegression(C=path.Cs[at], **options).fit(X, y)
        value = reference.objective(path[at].coef, path[at].intercept, X, t, lone.C, **options)
        expected = reference.objective(lone.coef_, lone.intercept_, X, t, lone.C, **options)
        assert_allclose([value, path.objectives[at]], expected, 1e-6)
    if options["l1_ratio"]:
        assert path.n_features_used[0] == 0 < path.n_features_used[1]


def test_a_wide_path_is_stored_compactly():
    rng = np.random.default_rng(0)
    wide = sparse.random_array((200, 50_000), density=0.001, random_state=rng)
    path = regularization_path(wide, rng.integers(10, size=200), Cs=20)
    stored = pickle.dumps(path)
    assert len(stored) < path[0].coef.nbytes / 10
    assert_array_equal(pickle.loads(stored)[-1].coef, path[-1].coef)


@pytest.mark.parametrize("grouped", [False, True])
def test_many_columns_that_each_gain_little(grouped):
    X, y = np.random.default_rng(0).normal(size=(100, 400)), np.arange(100) % 3
    estimator = SoftmaxRegression(C=2e-4, l1_ratio=1e-3, grouped=grouped, tol=1e-10).fit(X, y)
    assert reference.violation(estimator, X, reference.targets(y)) < 1e-4
