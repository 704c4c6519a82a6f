"""cmlr.LogisticRegression, as programs written for scikit-learn use it."""

import pickle

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn.feature_selection import SelectFromModel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from cmlr import LogisticRegression, SoftmaxRegression, SoftmaxRegressionCV

X, y = reference.table(1, 300, 12)


@parametrize_with_checks([LogisticRegression()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"solver": "sag", "max_iter": 1, "tol": 0.5}, {}),
        ({"penalty": "l2", "l1_ratio": None, "dual": True, "multi_class": "auto"}, {}),
        ({"penalty": "l1", "C": 0.1}, {"l1_ratio": 1, "C": 0.1}),
        ({"l1_ratio": 1, "solver": "saga"}, {"l1_ratio": 1}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"alpha": 4, "C": "deprecated", "solver": "newton-cd"}, {"C": 0.25}),
        ({"alpha": 0}, {"C": np.inf}),
        ({"penalty": None}, {"C": np.inf}),
        ({"penalty": "none", "multi_class": "multinomial"}, {"C": np.inf}),
        ({"tol": 1e-12, "class_weight": "balanced"}, {"tol": 1e-12, "class_weight": "balanced"}),
    ],
    ids=str,
)
def test_old_and_new_arguments_reach_the_optimum(theirs, ours):
    estimator = LogisticRegression(**theirs).fit(X, y)
    assert estimator.converged_
    assert_array_equal(estimator.coef_, SoftmaxRegression(**ours).fit(X, y).coef_)
    assert estimator.get_params().items() >= theirs.items()


def test_other_models_are_refused_with_the_way_to_get_them():
    for estimator, target in (
        (LogisticRegression(multi_class="ovr"), y),
        (LogisticRegression(), np.eye(3)[y]),
    ):
        with pytest.raises(ValueError, match="OneVsRestClassifier"):
            estimator.fit(X, target)
    with pytest.warns(UserWarning, match="OneVsRestClassifier"):
        LogisticRegression(solver="liblinear").fit(X, y)
    each = OneVsRestClassifier(LogisticRegression(multi_class="ovr", solver="liblinear")).fit(X, y)
    assert_array_equal(each.estimators_[1].coef_, SoftmaxRegression().fit(X, y == 1).coef_)
    with pytest.raises(ValueError, match="solver must be"):
        LogisticRegression(solver="adam").fit(X, y)


def test_two_multinomial_classes_each_bear_the_ridge():
    small, labels = reference.table(0, 40, 2, 2, raw=False)
    t = reference.targets(labels)
    best = optimize.minimize(
        lambda w: reference.objective(w.reshape(2, 2), 0, small, t), np.zeros(4)
    )
    estimator = LogisticRegression(multi_class="multinomial", fit_intercept=False, tol=1e-8)
    assert_allclose(estimator.fit(small, labels).coef_[0], best.x[2:] - best.x[:2], atol=1e-4)


@pytest.mark.filterwarnings("ignore:The best C")
@pytest.mark.parametrize(
    "lasso",
    [
        LogisticRegression(penalty="l1", C=0.1),
        SoftmaxRegression(l1_ratio=1, C=0.1),
        SoftmaxRegressionCV(l1_ratios=[1], Cs=[0.1]),
    ],
    ids=repr,
)
def test_selectors_keep_all_that_a_lasso_uses(lasso):
    selector = SelectFromModel(lasso).fit(*reference.table(1, 300, 12, raw=False))
    assert_array_equal(selector.get_support(), selector.estimator_.coef_.any(axis=0))


def test_sparse_coefficients_and_warm_starts():
    estimator = LogisticRegression(penalty="l1", warm_start=True).fit(X, y)
    expected = estimator.predict_proba(X)
    estimator = pickle.loads(pickle.dumps(estimator.sparsify()))
    assert sparse.issparse(estimator.coef_)
    assert_array_equal(estimator.predict_proba(X), expected)
    assert_allclose(estimator.to_model().predict_proba(X), expected)
    assert estimator.fit(X, y).n_iter_ <= 1


def test_a_category_of_numbers_is_numbers():
    frame = pytest.importorskip("pandas").DataFrame({"a": X[:, 0], "b": np.arange(300) % 4})
    coded = frame.astype({"b": "category"})
    expected = LogisticRegression().fit(frame, y).predict_proba(frame)
    assert_allclose(LogisticRegression().fit(coded, y).predict_proba(coded), expected)
    with pytest.raises(ValueError, match="SoftmaxRegression"):
        LogisticRegression().fit(frame.assign(b="text"), y)
    spelled = pytest.importorskip("polars").DataFrame(frame.astype({"b": str}).to_dict("list"))
    assert_allclose(LogisticRegression().fit(spelled, y).predict_proba(spelled), expected)
