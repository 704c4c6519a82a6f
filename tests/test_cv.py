import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.utils.estimator_checks import parametrize_with_checks

from cmlr import SoftmaxRegression, SoftmaxRegressionCV

X, y = reference.table(3, 150, 20, raw=False)
CS = np.geomspace(1e-3, 1e3, 7)


def mean_log_proba(model, X, y):
    return model.predict_log_proba(X)[np.arange(len(y)), y].mean()


# The checks' toy data is separable, or has classes of one row.
@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks([SoftmaxRegressionCV(Cs=4)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc_ovr"])
@pytest.mark.parametrize("feature_map", [None, SelectKBest(k=8)])
@pytest.mark.filterwarnings("ignore:The best C")
def test_the_scores_are_those_of_a_grid_search(scoring, feature_map):
    groups, shared = np.arange(150) % 10, {"feature_map": feature_map, "tol": 1e-12}
    folds = {"cv": GroupKFold(3), "scoring": scoring}
    ours = SoftmaxRegressionCV(Cs=CS[2:], l1_ratios=[0, 1], **folds, **shared)
    ours.fit(X, y, groups=groups)
    if scoring == "neg_log_loss":  # scikit-learn's own would clip the smallest probabilities
        folds["scoring"] = mean_log_proba
    search = GridSearchCV(SoftmaxRegression(**shared), {"C": CS[2:], "l1_ratio": [0, 1]}, **folds)
    search.fit(X, y, groups=groups)
    assert_allclose(
        ours.scores_.mean(axis=2).T.ravel(), search.cv_results_["mean_test_score"], 1e-4
    )
    assert {"C": ours.C_, "l1_ratio": ours.l1_ratio_} == search.best_params_
    assert_array_equal(ours.coef_, search.best_estimator_.coef_)


@pytest.mark.parametrize("ratio", [0, 1])
@pytest.mark.parametrize("raw", [False, True])
def test_the_suggested_grid_holds_the_best_C(ratio, raw):
    X, y = reference.table(4, 300, 20, raw=raw)
    best, lean = (
        SoftmaxRegressionCV(Cs=40, l1_ratios=[ratio], rule=rule).fit(X, y)
        for rule in ("best", "1se")
    )
    assert best.Cs_[0, 0] < lean.C_ < best.C_ < best.Cs_[0, -1]
    means, top = best.scores_[0].mean(axis=1), best.scores_[0, best.Cs_[0] == best.C_]
    is_near = means >= top.mean() - top.std(ddof=1) / np.sqrt(5)
    assert best.Cs_[0, is_near].min() == lean.C_


def test_a_best_C_at_the_end_warns():
    with pytest.warns(UserWarning, match="end of the grid"):
        assert CS[1] == SoftmaxRegressionCV(Cs=CS[:2]).fit(X, y).C_


def test_a_class_of_one_row():
    with pytest.warns(UserWarning, match=r"classes \[7\] are missing from a training fold"):
        estimator = SoftmaxRegressionCV(Cs=CS, cv=KFold(5)).fit(X, np.append(7, y[1:]))
    assert estimator.classes_.tolist() == [0, 1, 2, 7]
    assert estimator.scores_.min() > -20


def test_threads_change_no_bit():
    one, two = (SoftmaxRegressionCV(Cs=CS, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert_array_equal(one.scores_, two.scores_)


def test_counts_and_offsets_reach_the_scorer():
    offset = np.random.default_rng(0).normal(size=(150, 3))
    by_labels = SoftmaxRegressionCV(Cs=CS).fit(X, y, offset=offset)
    by_counts = SoftmaxRegressionCV(Cs=CS, scoring=mean_log_proba)
    by_counts.fit(X, reference.targets(y), offset=offset)
    assert_allclose(by_counts.scores_, by_labels.scores_, 1e-3)


def test_a_scorer_of_probabilities_survives_a_class_that_a_fold_lacks():
    def strict(model, X, y, sample_weight=None):
        return -log_loss(y, model.predict_proba(X), sample_weight=sample_weight)

    labels, options = np.append(3, y[1:]), {"Cs": CS[1:5], "cv": KFold(3)}
    with pytest.warns(UserWarning, match="missing from a training fold"):
        theirs, ours = (
            SoftmaxRegressionCV(scoring=scoring, **options).fit(X, labels).scores_
            for scoring in (strict, "neg_log_loss")
        )
    assert_allclose(theirs, ours)


def test_no_splits():
    with pytest.raises(ValueError, match="no splits"):
        SoftmaxRegressionCV(cv=[]).fit(X, y)
