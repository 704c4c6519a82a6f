"""`LogisticRegressionCV`, against scikit-learn's own when that is run to convergence."""

import inspect
import warnings

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GroupKFold
from sklearn.utils.estimator_checks import parametrize_with_checks

from cmlr import LogisticRegressionCV, Model

THEIRS = inspect.signature(linear_model.LogisticRegressionCV).parameters
LEGACY = [{"use_legacy_attributes": way} for way in (True, False)]
LEGACY = LEGACY if "use_legacy_attributes" in THEIRS else [{}]


def both(X, y, *weight, **options):
    ours = LogisticRegressionCV(tol=1e-7, **options).fit(X, y, *weight)
    options = {name: value for name, value in options.items() if name in THEIRS}
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        theirs = linear_model.LogisticRegressionCV(tol=1e-10, max_iter=10**5, **options)
        return ours, theirs.fit(X, y, *weight)


def assert_alike(ours, theirs, name):
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        found, expected = getattr(ours, name), getattr(theirs, name)
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = list(found.values()), list(expected.values())
    assert np.shape(found) == np.shape(expected), name
    if name != "n_iter_":
        assert_allclose(np.array(found, float), np.array(expected, float), 0, 2e-3, err_msg=name)


@pytest.mark.filterwarnings("ignore:The classes")
@parametrize_with_checks([LogisticRegressionCV(Cs=3)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_has_scikit_learns_arguments():
    assert set(THEIRS) <= set(LogisticRegressionCV().get_params())


@pytest.mark.parametrize("legacy", LEGACY)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scoring": "neg_log_loss", "Cs": [10, 0.01, 1, 0.1], "cv": 3},
        {"scoring": "neg_log_loss", "class_weight": "balanced", "fit_intercept": False},
        {"scoring": "neg_log_loss", "refit": False},
        {
            "Cs": [0.1, 1],
            "l1_ratios": np.array([0.3, 0.8]),
            "penalty": "elasticnet",
            "solver": "saga",
        },
    ],
)
def test_every_attribute(options, n_classes, legacy):
    X, y = reference.table(1, 150, 8, n_classes, raw=False)
    ours, theirs = both(X, np.array(list("abc"))[y], **options, **legacy)
    names = "C_", "Cs_", "l1_ratios_", "scores_", "coefs_paths_", "coef_", "intercept_", "n_iter_"
    for name in names + ("alpha_", "alphas_") * ("alphas" in THEIRS):
        assert_alike(ours, theirs, name)
    assert_allclose(ours.l1_ratio_, np.nan_to_num(np.array(theirs.l1_ratio_, float)))
    labels = ours.classes_[y]
    assert ours.score(X, labels) == pytest.approx(theirs.score(X, labels), abs=1e-4)
    assert_allclose(Model.from_sklearn(ours).predict_proba(X), theirs.predict_proba(X), atol=1e-3)


def test_alphas_are_the_inverses_of_cs():
    X, y = reference.table(2, raw=False)
    by_alpha = LogisticRegressionCV(alphas=[100, 4], use_legacy_attributes=False).fit(X, y)
    by_C = LogisticRegressionCV(Cs=[0.01, 0.25], use_legacy_attributes=False).fit(X, y)
    assert (by_alpha.C_, by_alpha.alpha_) == (by_C.C_, by_C.alpha_) == (0.25, 4)
    assert_allclose(by_alpha.coef_, by_C.coef_)


def test_groups_and_selectors():
    X, y = reference.table(2, 150, 12, raw=False)
    lasso = LogisticRegressionCV(Cs=[0.05], penalty="l1", cv=GroupKFold(3))
    lasso.fit(X, y, groups=np.arange(150) % 6)
    support = SelectFromModel(lasso, prefit=True).get_support()
    assert support.tolist() == lasso.coef_.any(axis=0).tolist()


def test_no_refit_leaves_no_earlier_verdict():
    X, y = reference.table(3, raw=False)
    estimator = LogisticRegressionCV().fit(X, y).set_params(refit=False).fit(X, y)
    assert not hasattr(estimator, "gap_")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"penalty": None}, "no C to choose"),
        ({"penalty": "elasticnet"}, "l1_ratios must be specified"),
        ({"Cs": [-1]}, "Cs must be"),
        ({"alphas": [-1]}, "alphas must be"),
        ({"Cs": 3, "alphas": 4}, "not both"),
        ({"multi_class": "ovr"}, "one model for each class"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(ValueError, match=cause):
        LogisticRegressionCV(**options).fit(*reference.table())
