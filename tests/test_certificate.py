"""`gap_` is never below the true gap, and awkward columns still reach the optimum.

Set CMLR_SEEDS to a larger count for a longer run.
"""

import os
from importlib.util import find_spec

import awkward
import barrier
import families
import numpy as np
import pytest
import reference
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from cmlr import SoftmaxRegression, SoftmaxRegressionCV, regularization_path

pytestmark = pytest.mark.skipif(
    np.finfo(np.longdouble).eps > 1e-18, reason="the reference needs a long double"
)
ROUNDING = 1e-10  # of the reference, where coefficients of 1e-3 meet timestamps of 1e12
CASES = [
    (penalty, storage, reducer)
    for reducer in awkward.REDUCERS
    for storage in awkward.STORAGES
    for penalty in awkward.PENALTIES
    if (storage, reducer) != ("frame", "dask")
]
N_SEEDS = int(os.environ.get("CMLR_SEEDS", len(CASES)))
VALLEYS = 752, 854, 901, 1567, 1646  # seeds whose optimum lies far along a narrow valley
HARD_DRAWS = 264, 310, 624, 856, 1976, 2098, 2638, 3772  # faint separation, and groups that vanish
CLOSE_CALLS = 184, 215  # seeds that are cut short at a gap just within tol


def true_gap(estimator, objective, optimum):
    return float(objective.of(estimator.coef_, estimator.intercept_) / optimum - 1)


@pytest.mark.parametrize("seed", sorted({*range(N_SEEDS), *VALLEYS, *CLOSE_CALLS}))
def test_awkward_columns(seed):
    penalty, storage, reducer = CASES[seed % len(CASES)]
    if reducer == "dask" and not find_spec("distributed"):
        pytest.skip("Dask is not installed")
    problem = awkward.Problem.draw(seed, penalty, may_offset=reducer != "stream")
    objective, fit = problem.objective(), problem.fit(storage, reducer)
    optimum = objective.optimum()
    assert fit.converged_ or (fit.stop_reason_ == "separation" and penalty == "none")
    assert true_gap(fit, objective, optimum) - ROUNDING <= fit.gap_ <= 1e-6
    assert fit.n_iter_ <= 3 * problem._replace(X=problem.twin).fit().n_iter_ + 30
    for max_iter in range(min(fit.n_iter_[0], 8)):
        short = problem.fit(storage, "memory", max_iter=max_iter)
        assert true_gap(short, objective, optimum) - ROUNDING <= short.gap_
        assert short.converged_ == (short.gap_ <= 1e-6) or short.stop_reason_ == "separation"


@pytest.mark.parametrize("seed", sorted({*range(N_SEEDS), *HARD_DRAWS}))
def test_every_verdict_on_hard_families(seed):
    problem = families.draw(seed)
    objective, fit = problem.objective(), problem.fit()
    if families.is_separated(objective):
        assert fit.stop_reason_ == "separation"
    else:
        assert fit.stop_reason_ == "converged"
        assert true_gap(fit, objective, objective.optimum()) - ROUNDING <= fit.gap_ <= 1e-6
    assert fit.n_iter_ < 400


@pytest.mark.parametrize("seed", range(10))
def test_groups_of_rare_levels_whose_rows_have_tiny_weights(seed):
    """Such a row can be fitted so badly that it has a slope and no curvature."""
    rng = np.random.default_rng(seed)
    X = families.nested_levels(rng, 700, 80)
    y = (X[:, 1:] @ rng.normal(size=(79, 5)) * 2 + rng.gumbel(size=(700, 5))).argmax(axis=1)
    fit = SoftmaxRegression(C=10, l1_ratio=1, grouped=True)
    assert fit.fit(X, y, 10 ** rng.uniform(-6, 6, 700)).gap_ <= 1e-6


def test_the_reference_agrees_with_plain_newton():
    X, y = reference.table()
    t = reference.targets(y)
    assert barrier.Objective(X, t).optimum() == pytest.approx(reference.optimum(X, t), rel=1e-12)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-10])
def test_the_bound_follows_tol(tol, l1_ratio):
    X, y = reference.table(1, 600, 12, 5)
    objective = barrier.Objective(X, reference.targets(y), l1_ratio=l1_ratio)
    fit = SoftmaxRegression(l1_ratio=l1_ratio, tol=tol).fit(X, y)
    assert true_gap(fit, objective, objective.optimum()) - 1e-13 <= fit.gap_ <= tol


def test_the_bound_is_tight():
    X, y = reference.table(2, 20_000, 90, 6, raw=False)  # too large for a last Newton step
    fit = SoftmaxRegression(tol=1e-3).fit(X, y)
    assert 1e-8 < reference.gap(fit, X, y) <= fit.gap_ < 1e-3


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 0}, {"grouped": True}, {"bounds": (0, 1)}])
def test_every_point_of_a_path(options):
    problem = awkward.Problem.draw(7, "lasso", widths=[40], heights=[150])
    y = problem.objective().counts
    path = regularization_path(problem.X, y, Cs=np.geomspace(0.02, 0.5, 5), tol=1e-4, **options)
    for C, model, gap in zip(path.Cs, path, path.gaps, strict=True):
        objective = barrier.Objective(problem.X, y, C=C, **{"l1_ratio": 1} | options)
        vectors = slice(-objective.shape[0], None)
        value = objective.of(model.coef[vectors], model.intercept[vectors])
        assert value / objective.optimum() - 1 - ROUNDING <= gap <= 1e-4


def test_the_bound_is_of_the_rounded_coefficients():
    X, y = reference.table(3, 1000, 4, raw=False)
    X[:, 0] = 3e4 + X[:, 0]
    X = X.astype(np.float32)
    with pytest.warns(ConvergenceWarning, match="Rounding the coefficients"):
        fit = SoftmaxRegression(tol=1e-12).fit(X, y)
    assert fit.stop_reason_ == "rounding"
    assert 1e-11 < reference.gap(fit, X, y) - 1e-13 <= fit.gap_


@pytest.mark.parametrize("options", [{}, {"bounds": (-5, 5)}, {"l1_ratio": 1}])
def test_timestamps_among_thousands_of_words(options):
    rng, y = np.random.default_rng(0), np.arange(600) % 3
    words = rng.random((600, 6000)) * (rng.random((600, 6000)) < 0.004)
    start = 1.7e9 + np.round(3e7 * rng.random(600))
    duration = np.round(30 * (3 + y + rng.normal(size=600)))
    times = np.c_[start, start + duration]
    fit = SoftmaxRegression(**options).fit(sparse.csr_array(np.c_[times, words]), y)
    twin = SoftmaxRegression(**options).fit(sparse.csr_array(np.c_[duration / 30, words]), y)
    assert fit.converged_
    assert fit.n_iter_ <= 3 * twin.n_iter_
    assert np.ptp(fit.coef_[:, 1]) == pytest.approx(np.ptp(twin.coef_[:, 0]) / 30, rel=0.1)


def test_an_online_update_has_no_bound():
    X, y = reference.table(4, 3000, 3, 2, raw=False)
    assert np.isnan(SoftmaxRegression().partial_fit(X, y, [0, 1]).gap_)


def test_more_free_coefficients_than_a_factor_holds_are_proved():
    levels = sparse.eye_array(5000, format="csr")[np.arange(10_000) // 2]
    y, weight = np.arange(10_000) % 2, np.arange(10_000) % 3 + 1
    fit = SoftmaxRegression(C=np.inf, tol=1e-12).fit(levels, y, weight)
    assert fit.converged_
    assert fit.gap_ <= 1e-12
    assert fit.decision_function(levels[:1]) == pytest.approx(np.log(2), abs=1e-5)


def test_a_fit_cut_short_has_a_bound_or_infinity():
    X, y = reference.table(5)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        fit = SoftmaxRegression(max_iter=2).fit(X, y)
    assert 1e-6 < reference.gap(fit, X, y) <= fit.gap_ < np.inf


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("options", [{"l1_ratio": 1}, {"fit_intercept": False}])
def test_a_class_without_weight_has_no_probability_whatever_the_scores(options, dtype):
    X, y = reference.table(6, 800, 4, 4, raw=False)
    X[:, 0] = 1e6 + 10 * X[:, 0]
    fit = SoftmaxRegression(class_weight={1: 0}, **options).fit(X.astype(dtype), y)
    far = np.vstack([X, 1e9 * X, -1e9 * X]).astype(dtype)
    for model in fit, fit.to_model():
        assert_array_equal(model.predict_proba(far)[:, 1], 0)


def test_a_fold_that_lacks_a_class_scores_as_if_it_were_not_there():
    X, y = reference.table(7, 600, 4, 3, raw=False)
    X[:, 0] = 1.7e9 + 1e3 * X[:, 0]
    rare, rows = np.append(y[:-1], 3), np.arange(600)
    options = {"Cs": [1], "l1_ratios": 1, "cv": [(rows[:400], rows[400:])], "tol": 1e-10}
    with pytest.warns(UserWarning, match="missing from a training fold"):
        scores = SoftmaxRegressionCV(**options).fit(X, rare).scores_
    options["cv"] = [(rows[:400], rows[400:-1])]
    assert scores == pytest.approx(SoftmaxRegressionCV(**options).fit(X, y).scores_, rel=1e-6)
