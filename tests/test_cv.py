import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline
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


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cv": []}, "no splits"),
        ({"cv": [1, 2]}, "cv must give pairs"),
        ({"scoring": log_loss}, "make_scorer"),
        ({"scoring": mean_log_proba}, "scoring must take sample_weight"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(ValueError, match=cause):
        SoftmaxRegressionCV(Cs=[1], **options).fit(X, y, 1 + y)


@pytest.mark.parametrize(("scoring", "n_classes"), [("roc_auc_ovr", 3), ("roc_auc", 2)])
def test_the_order_of_a_frames_classes_changes_no_score(scoring, n_classes):
    pd = pytest.importorskip("pandas")
    counts = pd.get_dummies(np.array(list("abc"))[y % n_classes]).astype(float)
    offset, holed = counts * 0.3, np.where(X > 2, np.nan, X)
    search = SoftmaxRegressionCV(Cs=[0.1], cv=KFold(3), scoring=scoring, missing="impute")
    by_labels = search.fit(holed, counts.idxmax(axis=1), offset=offset).scores_
    rotated = counts[np.roll(counts.columns, 1)]
    assert_allclose(search.fit(holed, rotated, offset=offset).scores_, by_labels, 1e-3)


def test_each_held_out_row_counts_by_its_weight():
    folds, weight = np.minimum(np.arange(150) // 70, 1), np.ones(150)
    folds[-9:], weight[:70] = np.arange(2, 11), 3
    chosen = SoftmaxRegressionCV(Cs=CS, cv=folds).fit(X, y, weight)
    totals = []
    for C in CS:
        logs = cross_val_predict(
            SoftmaxRegression(C=C), X, y, cv=PredefinedSplit(folds), method="predict_log_proba",
            params={"sample_weight": weight},
        )  # fmt: skip
        totals.append(np.average(logs[np.arange(150), y], weights=weight))
    assert_allclose(np.average(chosen.scores_[0], 1, chosen.fold_weights_), totals, 1e-2)
    assert CS[np.argmax(totals)] == chosen.C_


def test_groups_are_routed():
    groups, search = np.arange(150) % 7, SoftmaxRegressionCV(Cs=[1], cv=GroupKFold(3))
    expected = search.fit(X, y, groups=groups).scores_
    with config_context(enable_metadata_routing=True):
        assert_array_equal(make_pipeline(search).fit(X, y, groups=groups)[0].scores_, expected)


def test_a_random_state_is_drawn_from_once():
    state, twin = np.random.RandomState(0), np.random.RandomState(0)
    one = SoftmaxRegressionCV(Cs=CS, random_state=state, n_jobs=2).fit(X, y)
    other = SoftmaxRegressionCV(Cs=CS, random_state=twin.randint(2**31 - 1), n_jobs=1).fit(X, y)
    assert_array_equal(one.scores_, other.scores_)
    assert state.rand() == twin.rand()


def test_ctrl_c_drops_the_folds_that_have_not_begun():
    X, y = reference.table(0, 200, 3, raw=False)
    scored = []

    def interrupting(estimator, X, y):
        scored.append(len(y))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        SoftmaxRegressionCV(Cs=[1], cv=KFold(200), scoring=interrupting, n_jobs=2).fit(X, y)
    assert len(scored) < 100


@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_missing_group_is_refused(missing):
    rows, labels = reference.table(0, 60)
    with pytest.raises(ValueError, match="groups has a missing value"):
        SoftmaxRegressionCV().fit(rows, labels, groups=[missing, *range(59)])
