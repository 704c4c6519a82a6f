"""With a ridge or no penalty, a fit is within 1e-6 of the optimum, or it warns."""

import sys
import warnings

import families
import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning

import cmlr
from cmlr import SoftmaxRegression


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_raw_tables(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    estimator = SoftmaxRegression().fit(X, y)
    assert estimator.converged_
    assert abs(reference.gap(estimator, X, y)) < 1e-6


@pytest.mark.parametrize("seed", range(40))
def test_random_problems(seed):
    rng = np.random.default_rng(seed)
    n, d, n_classes = rng.choice([80, 600, 5000]), rng.choice([1, 6, 25]), rng.choice([2, 3, 8])
    X, y = reference.table(seed, n, d, n_classes)
    if rng.random() < 0.4:
        X = sparse.csr_array(X * (rng.random(X.shape) < 0.3))
    if rng.random() < 0.3:
        y = rng.poisson(2 * reference.targets(y) + 0.1)
    weight = rng.exponential(size=n) * (rng.random(n) < 0.9) if rng.random() < 0.5 else None
    offset = rng.normal(size=(n, n_classes)) if rng.random() < 0.3 else None
    estimator = SoftmaxRegression(C=10 ** rng.uniform(-4, 3), fit_intercept=rng.random() < 0.8)
    estimator.fit(X, y, weight, offset)
    assert abs(reference.gap(estimator, X, y, weight, offset)) < 1e-6


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize(("n", "d", "n_classes"), [(6000, 20, 6), (3000, 60, 20), (100, 700, 7)])
def test_shapes_that_call_for_each_preconditioner(n, d, n_classes):
    X, y = reference.table(1, n, d, n_classes)
    estimator = SoftmaxRegression(C=0.1).fit(X, y)
    assert reference.violation(estimator, X, reference.targets(y)) < 1e-4


@pytest.mark.parametrize("n", [400, 20_000])
@pytest.mark.parametrize("C", [1, np.inf])
@pytest.mark.parametrize("flaw", ["twin", "constant", "outlier", "timestamp", "tiny"])
def test_awkward_columns(flaw, C, n):
    X, y = reference.table(2, n)
    extra = np.random.default_rng(0).normal(size=n) + (y == 1)
    column = {
        "twin": X[:, 0] * 2,
        "constant": np.full(n, 7.0),
        "outlier": np.where(np.arange(n) == 1, 1e7, extra),
        "timestamp": 1.7e9 + 1e3 * extra,
        "tiny": 1e-30 * extra,
    }[flaw]
    X = np.column_stack([X, column])
    assert reference.gap(SoftmaxRegression(C=C).fit(X, y), X, y) < 1e-6


def test_float32_gives_a_float32_model():
    X, y = reference.table(3, 2000)
    X = X.astype(np.float32)
    estimator = SoftmaxRegression().fit(X, y)
    assert estimator.coef_.dtype == estimator.predict_proba(X).dtype == np.float32
    assert reference.gap(estimator, X, y) < 1e-4


def test_an_optimum_that_float32_cannot_hold_warns():
    X, y = reference.table(3, d=1, raw=False)
    X = (np.round(X) + 1.2e7).astype(np.float32)
    with pytest.warns(ConvergenceWarning, match="float64"):
        assert SoftmaxRegression().fit(X, y).stop_reason_ == "rounding"


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
def test_any_thread_count_gives_the_same_bits(layout):
    X, y = reference.table(4, 40_000, 30, 6)
    fits = [SoftmaxRegression(n_jobs=n_jobs).fit(layout(X), y) for n_jobs in (1, 2, 5)]
    for fit in fits[1:]:
        assert_array_equal(fit.coef_, fits[0].coef_)


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1}, {"solver": "gradient-ascent"}])
def test_steps_call_no_python(options):
    X, y = reference.table(4, 200, 3000, 3, raw=False)
    X += 3 * X[:, :1]

    def count_calls(max_iter):
        events = []
        sys.setprofile(lambda *event: events.append(None))
        try:
            with warnings.catch_warnings(action="ignore"):
                fit = SoftmaxRegression(C=100, max_iter=max_iter, n_jobs=1, **options)
                fit.fit(X, y)
        finally:
            sys.setprofile(None)
        assert fit.n_iter_ == max_iter
        return len(events)

    count_calls(2)
    assert count_calls(40) < count_calls(2) + 38


def test_the_history_saves_most_of_the_steps():
    """Without L-BFGS, the diagonal would need thousands here."""
    X, y = reference.table(4, 200, 3000, 3, raw=False)
    assert SoftmaxRegression(max_iter=500).fit(X + 3 * X[:, :1], y).converged_


def test_balanced_counts_weights():
    X, y = reference.table(5)
    weight = np.linspace(0.1, 3, len(y))
    estimator = SoftmaxRegression(class_weight="balanced").fit(X, y, weight)
    factors = weight.sum() / (3 * np.bincount(y, weight))
    assert abs(reference.gap(estimator, X, y, weight * factors[y])) < 1e-6


def test_a_class_without_weight_is_never_predicted():
    X, y = reference.table(6, n_classes=4)
    estimator = SoftmaxRegression(class_weight={2: 0}).fit(X, y)
    rest = SoftmaxRegression().fit(X[y != 2], y[y != 2])
    assert_allclose(
        estimator.predict_proba(X), np.insert(rest.predict_proba(X), 2, 0, 1), atol=1e-4
    )


@pytest.mark.parametrize("kind", ["complete", "one class", "one level"])
def test_separation_is_named(kind):
    X, y = reference.table(7, 1000, raw=False)
    if kind == "complete":
        y = X[:, :3].argmax(axis=1)
    elif kind == "one class":
        X[y == 0, 0] += 15
    else:
        X[:, 0] = (np.arange(len(y)) % 50 == 0) & (y != 2)
    with pytest.warns(ConvergenceWarning, match="separation.*finite C"):
        estimator = SoftmaxRegression(C=np.inf).fit(X, y)
    assert (estimator.converged_, estimator.stop_reason_) == (False, "separation")
    assert np.isfinite(estimator.coef_).all()
    assert SoftmaxRegression(C=100).fit(X, y).converged_


@pytest.mark.parametrize("seed", range(12))
def test_separation_is_named_after_a_step_that_overshoots(seed):
    rng = np.random.default_rng(seed)
    n, n_classes = rng.choice([5000, 60_000]), rng.choice([2, 3, 6])
    level, y = rng.integers(3, size=n), rng.integers(n_classes, size=n)
    y[(level == 1) & (y == 0)] = 1
    X = np.column_stack([level == 1, level == 2, rng.integers(18, 80, n)])
    with pytest.warns(ConvergenceWarning, match="separation"):
        SoftmaxRegression(C=np.inf).fit(X, y)


def test_outliers_that_follow_the_model_are_no_separation():
    for seed in range(15):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(60_000, 3))
        X[[3, 4, 5], [0, 1, 2]] = [5e8, 1e8, 1e4]
        y = (X @ rng.normal(size=(3, 3)) + rng.gumbel(size=X.shape)).argmax(axis=1)
        assert SoftmaxRegression(C=np.inf).fit(X, y).stop_reason_ == "converged"


def test_one_overlapping_pair_is_no_separation():
    X = np.linspace(-1, 1, 200)[:, None]
    y = (X[:, 0] > 0).astype(int)
    y[99], y[100] = 1, 0
    assert abs(reference.gap(SoftmaxRegression(C=np.inf).fit(X, y), X, y)) < 1e-6


def test_running_out_of_steps_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter") as caught:
        estimator = SoftmaxRegression(max_iter=1).fit(*reference.table())
    assert caught[0].filename == __file__
    assert (estimator.converged_, estimator.n_iter_.tolist()) == (False, [1])


def test_history_ends_at_the_objective():
    X, y = reference.table(8)
    estimator = SoftmaxRegression(C=3).fit(X, y)
    value = reference.objective(estimator.coef_, estimator.intercept_, X, reference.targets(y), 3)
    assert estimator.history_["objective"][-1] == pytest.approx(value, rel=1e-9)
    assert len(estimator.history_["seconds"]) == estimator.n_iter_[0]


def test_warm_start_saves_steps_and_survives_nonsense():
    X, y = reference.table(9)
    estimator = SoftmaxRegression(warm_start=True).fit(X, y)
    cold_steps = estimator.n_iter_[0]
    assert estimator.fit(X, y).n_iter_[0] <= 1 < cold_steps
    for value in 1e9, np.nan:
        estimator.coef_[0] = value
        assert abs(reference.gap(estimator.fit(X, y), X, y)) < 1e-6


def test_fixed_steps_of_gradient_ascent_are_the_textbook_ones():
    X, y = reference.table(10, raw=False)
    X += 0.5
    with_ones, W = np.column_stack([X, np.ones(len(X))]), np.zeros((3, 6))
    for _ in range(4):
        W += 1e-3 * cmlr.gradient(W, with_ones, y)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        found = SoftmaxRegression(C=np.inf, solver="gradient-ascent", step=1e-3, max_iter=4).fit(
            X, y
        )
    assert_allclose(np.column_stack([found.coef_, found.intercept_]), W, atol=1e-12)


def test_gradient_ascent_converges_or_says_that_it_diverged():
    X, y = reference.table(11, raw=False)
    assert reference.gap(SoftmaxRegression(solver="gradient-ascent").fit(X, y), X, y) < 1.01e-6
    with pytest.warns(ConvergenceWarning, match="Lower step"):
        estimator = SoftmaxRegression(solver="gradient-ascent", step=10).fit(X, y)
    assert np.isfinite(estimator.coef_).all()


@pytest.mark.parametrize("seed", range(4))
def test_many_classes_that_wide_columns_nearly_separate(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(360, 11)), np.arange(360) % 12
    X[:, :2] = rng.normal(size=(12, 2))[y] + X[:, :2] / 5
    X[:, 2:5] += 30 * X[:, :1]
    estimator = SoftmaxRegression(C=10, max_iter=150).fit(300 * X, y)
    assert reference.gap(estimator, 300 * X, y) < 1e-6


def test_the_intercepts_count_under_a_strong_ridge():
    rng = np.random.default_rng(12)
    y = np.append(np.arange(16), rng.choice(16, 450, p=rng.dirichlet(np.full(16, 5))))
    X = (rng.normal(size=(16, 30))[y] + rng.normal(size=(len(y), 30)) + rng.normal(size=30)) / 30
    assert reference.gap(SoftmaxRegression(C=0.02).fit(X, y), X, y) < 1e-6


@pytest.mark.parametrize("seed", range(4))
def test_more_columns_than_rows_without_a_penalty(seed):
    X, y = np.random.default_rng(seed).normal(size=(30, 60)).astype("f4"), np.arange(30) % 3
    with pytest.warns(ConvergenceWarning, match="separation"):
        estimator = SoftmaxRegression(C=np.inf).fit(X, y)
    assert estimator.score(X, y) == 1
    assert np.abs(estimator.coef_).max() < 100


def test_an_objective_that_underflows_proves_nothing():
    with pytest.warns(ConvergenceWarning, match="Rounding"):
        estimator = SoftmaxRegression(C=np.inf, bounds=(-1, 1)).fit([[-1e3], [1e3]], [0, 1])
    assert estimator.gap_ == np.inf


def test_gradient_ascent_names_separation():
    with pytest.warns(ConvergenceWarning, match="separation"):
        SoftmaxRegression(C=np.inf, solver="gradient-ascent").fit([[-1.0], [1.0]], [0, 1])


def test_a_group_lasso_on_nested_levels_with_weights_of_any_size():
    rng = np.random.default_rng(5)
    X = families.nested_levels(rng, 600, 70)
    y, weight = rng.integers(5, size=600), 10 ** rng.uniform(-6, 6, 600)
    assert SoftmaxRegression(C=10, l1_ratio=1, grouped=True).fit(X, y, weight).converged_


@pytest.mark.parametrize("seed", range(4))
def test_bounds_that_exclude_zero_cost_few_more_steps(seed):
    rng = np.random.default_rng(seed)
    X = families.powers(rng, 500, 34)
    y = X[:, 0] / X[:, 0].std() + rng.logistic(size=500) > 2.5
    low = np.where(np.arange(34) % 3, -np.inf, 0.01)
    fit, twin = (SoftmaxRegression(bounds=(b, None)).fit(X, y) for b in (low, low.clip(max=0)))
    assert fit.converged_
    assert fit.n_iter_ < 3 * twin.n_iter_ + 60


def test_a_proof_that_fails_is_not_tried_again_at_the_same_point():
    options = {"solver": "gradient-ascent", "step": 1e-20, "C": np.inf, "max_iter": 5}
    with pytest.warns(ConvergenceWarning):
        assert not SoftmaxRegression(**options).fit(*reference.table(raw=False)).converged_
