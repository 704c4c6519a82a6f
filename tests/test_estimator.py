import multiprocessing
import os
import pickle
import signal
import threading

import numpy as np
import pytest
import reference
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info

from cmlr import SoftmaxRegression

X, y = reference.table()


@parametrize_with_checks([SoftmaxRegression()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["b", "a", "é"]),
        np.array(["b", "a", "c"], object),
        np.array([-5, 2**40, 0]),
        np.array([2.0, 1.0, 0.0]),
        np.array(["2020-01-01", "2019-01-01", "2021-01-01"], "datetime64[D]"),
    ],
)
def test_labels_of_any_sortable_type(labels):
    estimator = SoftmaxRegression().fit(X, labels[y])
    assert_array_equal(estimator.classes_, np.sort(labels))
    assert_array_equal(estimator.predict(X), labels[SoftmaxRegression().fit(X, y).predict(X)])


def test_two_classes_have_one_row():
    estimator = SoftmaxRegression().fit(X, y == 0)
    assert (estimator.coef_.shape, estimator.intercept_.shape) == ((1, 5), (1,))
    assert_allclose(estimator.decision_function(X), X @ estimator.coef_[0] + estimator.intercept_)


def test_predictions_follow_edited_coefficients():
    estimator = SoftmaxRegression().fit(X, y)
    estimator.coef_[0] *= 2
    estimator.intercept_ = [0, 1, 2]
    expected = special.log_softmax(X @ estimator.coef_.T + [0, 1, 2], axis=1)
    assert_allclose(estimator.predict_log_proba(X), expected, atol=1e-12)


def test_far_from_the_data():
    estimator = SoftmaxRegression().fit(X, y)
    assert np.isfinite(estimator.predict_log_proba(X * 1e30)).all()
    estimator.coef_ *= 1e200
    with pytest.raises(ValueError, match="overflow"):
        estimator.predict(X * 1e200)


def test_an_offset_is_needed_again_in_prediction():
    offset = np.random.default_rng(0).normal(size=(len(y), 3))
    estimator = SoftmaxRegression().fit(X, y, offset=offset)
    expected = reference.scores(estimator.coef_, estimator.intercept_, X, offset)
    assert_allclose(estimator.decision_function(X, offset), expected, atol=1e-12)
    with pytest.raises(ValueError, match="offset"):
        estimator.predict(X)
    with pytest.raises(ValueError, match="offset"):
        estimator.to_model()


def test_counts_are_like_repeated_rows():
    counts = np.random.default_rng(0).poisson(reference.targets(y) + 0.3)
    rows, labels = (np.repeat(index.ravel(), counts.ravel()) for index in np.indices(counts.shape))
    grouped = SoftmaxRegression(class_weight="balanced").fit(X, counts)
    repeated = SoftmaxRegression(class_weight="balanced").fit(X[rows], labels)
    assert_allclose(grouped.predict_proba(X), repeated.predict_proba(X), atol=1e-4)
    assert grouped.score(X, counts) == pytest.approx(grouped.score(X[rows], labels))


@pytest.mark.parametrize("feature_map", [np.arcsinh, PolynomialFeatures(2)])
def test_feature_map(feature_map):
    mapped = getattr(sklearn.clone(feature_map, safe=False), "fit_transform", feature_map)(X)
    estimator = SoftmaxRegression(feature_map=feature_map).fit(X, y)
    expected = SoftmaxRegression().fit(mapped, y).predict_proba(mapped)
    assert_allclose(pickle.loads(pickle.dumps(estimator)).predict_proba(X), expected)
    assert not hasattr(feature_map, "n_features_in_")
    if feature_map is np.arcsinh:
        with pytest.raises(ValueError, match="step arcsinh cannot"):
            estimator.to_model()
    else:
        assert_allclose(estimator.to_model().predict_proba(X), expected, atol=1e-9)


def test_weights_are_routed_through_a_search():
    weight = np.linspace(0.1, 2, len(y))
    with sklearn.config_context(enable_metadata_routing=True):
        last = SoftmaxRegression().set_fit_request(sample_weight=True)
        scorer = get_scorer("accuracy").set_score_request(sample_weight=True)
        steps = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), last)
        search = GridSearchCV(steps, {"softmaxregression__C": [0.1, 1]}, scoring=scorer)
        search.fit(X, y, sample_weight=weight)
    best = search.best_estimator_
    assert reference.gap(best[1], best[0].transform(X), y, weight) < 1e-6


def spoilt(value):
    return np.where(np.arange(X.size).reshape(X.shape) == 8, value, X)


def malformed(part, at, value):
    matrix = sparse.csr_array(X)
    getattr(matrix, part)[at] = value
    return matrix


BAD_X = [
    (spoilt(np.nan), "NaN"),
    (spoilt(-np.inf), "infinity"),
    (sparse.csr_array(spoilt(np.nan)), "NaN"),
    (malformed("indices", 3, 5), "malformed"),
    (malformed("indices", 3, -1), "malformed"),
    (malformed("indptr", 3, 10**6), "malformed"),
    (X[:, 0], "2-D"),
    (X + 1j, "Complex"),
    (np.full(X.shape, "a"), "numbers"),
    (np.ma.masked_greater(X, 0), "masked"),
]


@pytest.mark.parametrize(("bad", "cause"), BAD_X)
def test_bad_features_are_refused_and_lose_no_model(bad, cause):
    estimator = SoftmaxRegression().fit(X, y)
    before = pickle.dumps(estimator)
    with pytest.raises(ValueError, match=cause):
        estimator.fit(bad, y)
    with pytest.raises(ValueError, match=cause):
        estimator.predict(bad)
    assert pickle.dumps(estimator) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"y": y[1:]}, "y has 299 rows"),
        ({"y": y * 0}, "1 class"),
        ({"y": y + 0.5}, "continuous"),
        ({"y": [None, *y[1:]]}, "missing"),
        ({"y": -reference.targets(y)}, "negative"),
        ({"sample_weight": -y}, "sample_weight has a negative"),
        ({"sample_weight": y * 0}, "sample_weight is zero"),
        ({"sample_weight": y[1:]}, "sample_weight has shape"),
        ({"offset": X}, "offset has shape"),
    ],
)
def test_other_bad_arguments(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        SoftmaxRegression().fit(X, **{"y": y} | arguments)


@pytest.mark.parametrize(
    "options",
    [
        {"C": 0}, {"C": np.nan}, {"C": "1"}, {"l1_ratio": 2}, {"tol": -1}, {"max_iter": 1.5},
        {"solver": "saga"}, {"step": 0.1}, {"n_jobs": 0}, {"fit_intercept": "no"},
        {"class_weight": "even"}, {"class_weight": {"a": 1}}, {"class_weight": {0: -1}},
        {"feature_map": 3}, {"random_state": "a"}, {"penalty_factor": [1]},
        {"penalty_factor": [-1] * 5}, {"bounds": (1, 0)}, {"bounds": (np.nan, 1)},
        {"bounds": ([0, 0], 1)}, {"bounds": 1}, {"unseen": "skip"},
    ],
    ids=str,
)  # fmt: skip
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SoftmaxRegression(**options).fit(X, y)


def test_unsorted_sparse_input_is_summed_and_left_as_it_was():
    indices = np.tile([4, 3, 2, 1, 0, 0], len(X))
    values = np.column_stack([X[:, :0:-1], X[:, 0] / 2, X[:, 0] / 2]).ravel()
    matrix = sparse.csr_array((values.copy(), indices.copy(), np.arange(len(X) + 1) * 6))
    estimator = SoftmaxRegression().fit(matrix, y)
    assert reference.gap(estimator, X, y) < 1e-6
    assert_allclose(estimator.predict_proba(matrix), estimator.predict_proba(X))
    assert_array_equal(matrix.indices, indices)
    assert_array_equal(matrix.data, values)


def test_ctrl_c_leaves_the_model_the_threads_and_blas_as_they_were(ctrl_c):
    estimator = SoftmaxRegression().fit(X, y)
    coef, pools, n_threads = estimator.coef_, threadpool_info(), threading.active_count()
    estimator.set_params(solver="gradient-ascent", step=1e-14, max_iter=10**5)
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        timer.start()
        estimator.fit(np.tile(X, (200, 1)), np.tile(y, 200))
    timer.join()
    assert estimator.coef_ is coef
    assert (threadpool_info(), threading.active_count()) == (pools, n_threads)


def threaded_fit():
    return SoftmaxRegression(n_jobs=2).fit(*reference.table(n=40_000)).coef_


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_fits_after_a_fork():
    coef = threaded_fit()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(threaded_fit).get(60), coef)


def test_verbose_shows_a_bar(capsys):
    SoftmaxRegression().fit(X, y)
    assert capsys.readouterr() == ("", "")
    steps = SoftmaxRegression(verbose=1).fit(X, y).n_iter_[0]
    assert f"{steps} steps" in capsys.readouterr().err


@pytest.mark.parametrize("kind", [object, bytes, str])
def test_score_takes_the_labels_that_fit_takes(kind):
    estimator, labels = SoftmaxRegression().fit(X, y.astype(kind)), np.where(y == 1, 7, y)
    hits = SoftmaxRegression().fit(X, y).predict(X) == labels
    assert estimator.score(X, labels.astype(kind)) == pytest.approx(hits.mean())
    with pytest.raises(ValueError, match="classes are of another type"):
        estimator.score(X, y if kind is str else y.astype(str))
