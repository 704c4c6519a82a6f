"""The search for C, against exact cross-validation on a fine grid."""

import gc
import os
import signal
import threading
import time
import tracemalloc

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets
from sklearn.model_selection import LeaveOneOut, RepeatedStratifiedKFold, TimeSeriesSplit
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

import cmlr
from cmlr import SoftmaxRegression, SoftmaxRegressionCV

pytestmark = pytest.mark.filterwarnings("ignore:The best C")
PENALTIES = {}, {"l1_ratios": [1]}, {"l1_ratios": [1], "grouped": True}, {"l1_ratios": [0.5]}


def means(search):
    return np.average(search.scores_[0], 1, search.fold_weights_)


def exact(search, *data):
    """On the search's own values, and a fine grid that goes far past its choice."""
    tried = search.Cs_[0]
    fine = np.geomspace(tried[0] * 1.01, max(tried[-1], 30 * search.C_) * 1.01, 60)
    options = {"Cs": np.append(tried, fine), "standardize": search.standardize_, "tol": 1e-8}
    return SoftmaxRegressionCV(**search.get_params() | options).fit(*data)


def assert_is_near_exact(search, *data):
    grid = exact(search, *data)
    at = grid.Cs_[0].searchsorted(search.Cs_[0])
    assert_allclose(search.scores_[0], grid.scores_[0, at], 3e-3)
    assert means(grid)[grid.Cs_[0] == search.C_] >= 1.005 * means(grid).max()


@pytest.mark.filterwarnings("ignore:The classes")
@parametrize_with_checks([SoftmaxRegressionCV()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer"])
@pytest.mark.parametrize("twist", ["scaled", "raw", "weights", "missing"])
def test_real_tables(name, penalty, twist):
    (X, y), rng = getattr(datasets, f"load_{name}")(return_X_y=True), np.random.default_rng(0)
    X = X if twist == "raw" else scale(X)
    if twist == "missing":
        X[rng.random(X.shape) < 0.1] = np.nan
    data = X, y, rng.exponential(size=len(y)) if twist == "weights" else None
    search = SoftmaxRegressionCV(standardize=False, missing="impute", **penalty).fit(*data)
    assert_is_near_exact(search, *data)
    assert (np.diff(search.Cs_) > 0).all()
    assert search.gap_ <= 1e-6


@pytest.mark.parametrize("penalty", PENALTIES)
def test_sparse_rows(penalty):
    rng, y = np.random.default_rng(0), np.arange(300) % 3
    is_there = rng.random((300, 900)) < 0.01 + 0.05 * (np.arange(900) % 30 == y[:, None])
    X = sparse.csr_array(is_there * rng.random((300, 900)))  # equal columns would leave many optima
    assert_is_near_exact(SoftmaxRegressionCV(**penalty).fit(X, y), X, y)


@pytest.mark.parametrize(
    "cv", [LeaveOneOut(), TimeSeriesSplit(3), RepeatedStratifiedKFold(n_repeats=3, random_state=0)]
)
def test_any_splitter(cv):
    X, y = reference.table(1, 60, 4, raw=False)
    search = SoftmaxRegressionCV(cv=cv).fit(X, y)
    grid = exact(search, X, y)
    assert means(search).max() == pytest.approx(means(grid).max(), rel=5e-3)


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc_ovr", "neg_brier_score"])
def test_any_scorer(scoring):
    X, y = reference.table(2, 500, 30, 2, raw=False)
    search = SoftmaxRegressionCV(scoring=scoring, l1_ratios=[1]).fit(X, y)
    assert means(search).max() == pytest.approx(means(exact(search, X, y)).max(), rel=5e-3)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_one_standard_error(penalty):
    X, y = reference.table(3, 300, 20, raw=False)
    search = SoftmaxRegressionCV(rule="1se", **penalty).fit(X, y)
    assert pytest.approx(exact(search, X, y).C_, rel=0.3) == search.C_


def test_the_model_is_that_of_a_plain_fit():
    X, y = reference.table(4, 200, 6)
    search = SoftmaxRegressionCV(l1_ratios=[0, 0.5, 1]).fit(X, y)
    options = {"C": search.C_, "l1_ratio": search.l1_ratio_, "standardize": search.standardize_}
    assert_array_equal(search.coef_, SoftmaxRegression(**options).fit(X, y).coef_)
    is_padding = np.isnan(search.Cs_)
    assert is_padding.any()
    assert not is_padding.all(axis=0).any()
    assert_array_equal(np.isnan(search.scores_).all(axis=2), is_padding)
    assert_array_equal(np.isnan(search.n_features_used_), is_padding)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_nothing_helps(penalty):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 100)), np.arange(200) % 2
    search = SoftmaxRegressionCV(**penalty).fit(X, y)
    assert_allclose(search.predict_proba(rng.normal(size=(50, 100))), 0.5, atol=0.1)
    assert SoftmaxRegressionCV(**penalty).fit(0 * X, y).converged_


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("extra", [0, 20])
def test_two_rows_per_class(penalty, extra):
    y = np.append(np.arange(12) % 6, np.zeros(extra, int))
    X = np.eye(6)[y] + 0.1 * np.random.default_rng(0).normal(size=(len(y), 6))
    assert SoftmaxRegressionCV(**penalty).fit(X, y).score(X, y) == 1


def test_a_narrow_column_is_found_behind_wide_noise():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = np.c_[1e4 * rng.normal(size=(200, 8)), 1e-2 * (3 * y + rng.normal(size=200))]
    for penalty in PENALTIES:
        assert means(SoftmaxRegressionCV(standardize=False, **penalty).fit(X, y)).max() > -0.3


@pytest.mark.parametrize("is_signal_narrow", [True, False])
def test_auto_keeps_the_better_way(is_signal_narrow):
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    signal = (2 * y + rng.normal(size=100)) * (0.01 if is_signal_narrow else 100)
    X = np.c_[signal, rng.normal(size=(100, 40))]
    auto = SoftmaxRegressionCV().fit(X, y)
    assert auto.standardize_ is is_signal_narrow
    stated = SoftmaxRegressionCV(standardize=is_signal_narrow).fit(X, y)
    assert_array_equal(auto.scores_, stated.scores_)
    assert_array_equal(auto.coef_, stated.coef_)


def test_auto_means_false_anywhere_else():
    X, y = reference.table(5)
    assert SoftmaxRegressionCV().fit(X, y).standardize_
    assert not SoftmaxRegressionCV(Cs=[1]).fit(X, y).standardize_
    assert not SoftmaxRegressionCV().fit(sparse.csr_array(X), y).standardize_
    assert not SoftmaxRegressionCV().fit(scale(X) * [1, 2, 3, 4, 9], y).standardize_
    plain, auto = (SoftmaxRegression(standardize=way).fit(X, y) for way in (False, "auto"))
    assert_array_equal(plain.coef_, auto.coef_)


@pytest.mark.parametrize("penalty", PENALTIES[:2])
def test_threads_change_no_bit(penalty):
    X, y = reference.table(6, 3000, 40, 4)
    first, *others = (SoftmaxRegressionCV(n_jobs=n, **penalty).fit(X, y) for n in (1, 2, 12))
    for other in others:
        assert_array_equal(first.scores_, other.scores_)
        assert_array_equal(first.coef_, other.coef_)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_ends_the_folds(ctrl_c):
    X, y = reference.table(7, 4000, 100, 4, raw=False)
    scored, n_threads = [], threading.active_count()

    def interrupting(model, X, y):
        scored.append(0)
        if len(scored) == 1:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.2)
        return 0

    search = SoftmaxRegressionCV(scoring=interrupting, n_jobs=2)
    with pytest.raises(KeyboardInterrupt):
        search.fit(X, y)
    assert len(scored) <= 10
    assert threading.active_count() == n_threads
    assert not hasattr(search, "coef_")


def test_memory_does_not_grow_with_the_values():
    X, y = reference.table(8, 60, 3000, raw=False)

    def peak(count):
        gc.collect()
        tracemalloc.start()
        SoftmaxRegressionCV(Cs=np.geomspace(0.01, 0.1, count), n_jobs=1).fit(X, y)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(30) < 1.2 * peak(3)


def test_the_plot_has_no_padding():
    pytest.importorskip("matplotlib")
    search = SoftmaxRegressionCV(l1_ratios=[0, 1]).fit(*reference.table(4, 200, 6))
    ax = cmlr.plots.cv_curve(search)
    for line, Cs in zip(ax.lines, search.Cs_, strict=False):
        assert_array_equal(line.get_xdata(), Cs[np.isfinite(Cs)])
