"""fit_batches, partial_fit, checkpoints and mapped files."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler, scale

from cmlr import SoftmaxRegression

X, y = reference.table(5, 3000, 8, 4)
WEIGHT = np.random.default_rng(0).exponential(size=len(y))
PARTS = np.array_split(np.arange(len(y)), 10)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1, "C": 0.01}, {"class_weight": "balanced"}])
def test_batches_sorted_by_class_give_the_optimum(storage, options):
    rng, parts = np.random.default_rng(0), np.array_split(np.argsort(y), 7)

    def batches():
        for at in rng.permutation(len(parts)):
            yield storage(X[parts[at]]), y[parts[at]], WEIGHT[parts[at]]

    streamed = SoftmaxRegression(**options).fit_batches(batches)
    whole = SoftmaxRegression(**options).fit(X, y, WEIGHT)
    assert_allclose(streamed.history_["objective"][-1], whole.history_["objective"][-1], 1e-6)
    assert_allclose(streamed.predict_proba(X), whole.predict_proba(X), atol=1e-3)


def test_a_source_that_changes_is_refused():
    spent, rng = iter([(X, y)]), np.random.default_rng(0)
    with pytest.raises(ValueError, match="exhausted"):
        SoftmaxRegression().fit_batches(lambda: spent)
    with pytest.raises(ValueError, match="values changed"):
        SoftmaxRegression().fit_batches(lambda: [(X, rng.permutation(y))])
    with pytest.raises(ValueError, match="function that returns"):
        SoftmaxRegression().fit_batches([(X, y)])


@pytest.mark.parametrize(
    ("bad", "cause"),
    [((X[:, :3], y), "3 features"), ((X, y[1:]), "rows"), (X, "tuple")],
)
def test_a_bad_batch_is_named(bad, cause):
    with pytest.raises(ValueError, match=f"Batch 2 .*{cause}"):
        SoftmaxRegression().fit_batches(lambda: [(X, y), (X, y), bad])


def test_a_transformer_cannot_be_fitted_on_batches():
    with pytest.raises(ValueError, match="feature_map must be fitted"):
        SoftmaxRegression(feature_map=StandardScaler()).fit_batches(lambda: [(X, y)])


def test_an_interrupted_fit_resumes(tmp_path):
    passes = []

    def batches(limit=np.inf):
        passes.append(None)
        if len(passes) > limit:
            raise KeyboardInterrupt
        return [(X, y)]

    whole = SoftmaxRegression().fit_batches(batches)
    n_passes = len(passes)
    passes.clear()
    with pytest.raises(KeyboardInterrupt):
        SoftmaxRegression().fit_batches(lambda: batches(n_passes - 3), checkpoint=tmp_path / "c")
    resumed = SoftmaxRegression().fit_batches(batches, checkpoint=tmp_path / "c")
    assert resumed.n_iter_ < whole.n_iter_ / 2
    assert reference.gap(resumed, X, y) < 1e-6
    with pytest.raises(ValueError, match="other classes or features"):
        SoftmaxRegression().fit(X[:, :2], y, checkpoint=tmp_path / "c")


ANONYMOUS_MEMORY = """
import re, sys, threading, numpy as np, cmlr

def taken():
    return 1024 * int(re.search(r"RssAnon:\\s*(\\d+)", open("/proc/self/status").read())[1])

def watch():
    while not done.wait(0.001):
        seen.append(taken())

X, y = np.load(sys.argv[1], mmap_mode=sys.argv[2] or None), np.load(sys.argv[3])
cmlr.SoftmaxRegression(l1_ratio=0.5).fit(X[:300], y[:300])
seen, done = [taken()], threading.Event()
threading.Thread(target=watch).start()
cmlr.SoftmaxRegression(l1_ratio=0.5, n_jobs=2).fit(X, y)
done.set()
print(max(seen) - seen[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_mapped_array_is_not_copied(tmp_path):
    wide, labels = reference.table(0, 100_000, 100)
    np.save(tmp_path / "X.npy", wide)
    np.save(tmp_path / "y.npy", labels)

    def growth(mode):
        files = tmp_path / "X.npy", mode, tmp_path / "y.npy"
        return int(subprocess.check_output([sys.executable, "-c", ANONYMOUS_MEMORY, *files]))

    assert growth("r") < wide.nbytes / 3 < growth("")


def online(parts, estimator=None, X=X):
    estimator = estimator or SoftmaxRegression()
    for rows in parts:
        estimator.partial_fit(X[rows], y[rows], classes=range(4))
    return estimator


def excess(estimator, X=X):
    full = SoftmaxRegression(**estimator.get_params()).fit(X, y)
    return log_loss(y, estimator.predict_proba(X)) / log_loss(y, full.predict_proba(X)) - 1


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1}, {"fit_intercept": False}])
@pytest.mark.parametrize("n_parts", [10, 300])
def test_one_online_pass_comes_close(options, n_parts):
    parts = np.array_split(np.arange(len(y)), n_parts)
    assert excess(online(parts, SoftmaxRegression(**options))) < 0.02


def test_wide_unscaled_rows_online(monkeypatch):
    monkeypatch.setattr("cmlr._online.update.MAX_WHOLE_ENTRIES", 0)
    monkeypatch.setattr("cmlr._online.update.MAX_BLOCK_ENTRIES", 0)
    assert excess(online(PARTS)) < 0.06


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("value", [-1e4, 1e4, 1e9])
@pytest.mark.parametrize("row", range(4))
def test_an_early_outlier_does_no_lasting_harm(row, value, storage):
    spoiled = reference.table(5, 3000, 8, 4, raw=False)[0]
    spoiled[row, 0] = value
    assert reference.gap(online(PARTS, X=storage(spoiled)), spoiled, y) < 0.01


@pytest.mark.parametrize("is_scaled", [False, True])
def test_one_pass_over_classes_that_nearly_separate(is_scaled):
    digits, labels = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(labels))
    digits, train, test = scale(digits) if is_scaled else digits, order[:1350], order[1350:]
    full, updated = SoftmaxRegression().fit(digits[train], labels[train]), SoftmaxRegression()
    for rows in np.array_split(train, 15):
        updated.partial_fit(digits[rows], labels[rows], range(10))
    ours, best = (
        log_loss(labels[test], fit.predict_proba(digits[test])) for fit in (updated, full)
    )
    assert ours < 1.05 * best


def test_single_rows_under_a_weak_penalty():
    wide, labels = np.random.default_rng(0).normal(size=(30, 40)), np.arange(30) % 2
    estimator = SoftmaxRegression(C=1e4).fit(wide, labels)
    for row in range(30):
        estimator.partial_fit(wide[[row]], labels[[row]])
    assert reference.gap(estimator, wide, labels, np.full(30, 2)) < 0.2


def test_a_class_may_come_late():
    assert (
        excess(online([PARTS[0][y[PARTS[0]] == 1], PARTS[1][y[PARTS[1]] < 2], *PARTS[2:]])) < 0.06
    )


def test_an_update_keeps_what_fit_learned():
    assert excess(online([[0, 1, 2]], SoftmaxRegression().fit(X[3:], y[3:]))) < 1e-3


def test_updates_survive_a_pickle_and_a_refused_batch():
    estimator = pickle.loads(pickle.dumps(online(PARTS[:5])))
    for bad in (X * np.nan, y), (X, y + 1), (X[:, :2], y):
        with pytest.raises(ValueError, match=r"NaN|label 4|2 features"):
            estimator.partial_fit(*bad)
    assert_array_equal(online(PARTS[5:], estimator).coef_, online(PARTS).coef_)


def test_running_out_of_steps_online_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        online(PARTS[:1], SoftmaxRegression(max_iter=1))
