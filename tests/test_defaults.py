"""Defaults that must give the right result, keep a user's rows private, and lose no work."""

import errno
import os
import pickle
import struct

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, model_selection
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import cmlr
from cmlr import SoftmaxRegression, SoftmaxRegressionCV

X, y = reference.table(6, 600, 4, raw=False)


def test_folds_are_shuffled_by_the_seed_and_keep_groups_whole():
    groups = np.arange(600) // 20
    for kind, given in (
        (model_selection.StratifiedKFold, None),
        (model_selection.StratifiedGroupKFold, groups),
    ):
        by_count = SoftmaxRegressionCV(Cs=[1], cv=3, random_state=7).fit(X, y, groups=given)
        stated = SoftmaxRegressionCV(Cs=[1], cv=kind(3, shuffle=True, random_state=7))
        assert_array_equal(by_count.scores_, stated.fit(X, y, groups=given).scores_)


def test_folds_may_have_names():
    folds = np.arange(600) % 3
    named = SoftmaxRegressionCV(Cs=[1], cv=np.array(["a", "b", "c"])[folds]).fit(X, y)
    assert_array_equal(named.scores_, SoftmaxRegressionCV(Cs=[1], cv=folds).fit(X, y).scores_)


class Halving(FunctionTransformer):
    """It maps the rows of its own fit in another way, as a target encoder does."""

    def fit_transform(self, X, y=None):
        return self.fit(X).transform(X) / 2


def test_a_feature_map_acts_as_in_a_pipeline():
    pipeline = make_pipeline(Halving(), SoftmaxRegression())
    mapped = SoftmaxRegression(feature_map=Halving()).fit(X, y)
    assert_allclose(mapped.predict_proba(X), pipeline.fit(X, y).predict_proba(X))
    folds = model_selection.KFold(3)
    tuned = SoftmaxRegressionCV(Cs=[1], cv=folds, feature_map=Halving()).fit(X, y)
    expected = model_selection.cross_val_score(pipeline, X, y, cv=folds, scoring="neg_log_loss")
    assert_allclose(tuned.scores_[0, 0], expected, 1e-3)


@pytest.mark.parametrize("tol", [1e-5, 1e-6, 1e-9])
def test_float32_keeps_a_tolerance_that_is_given(tol):
    rows, labels = reference.table(0, 2000, 200, 10, raw=False)
    rows = rows.astype(np.float32)
    fit = SoftmaxRegression(C=0.1, tol=tol).fit(rows, labels)
    assert reference.gap(fit, rows, labels) <= fit.gap_ + 1e-13 <= tol


def test_several_labels_in_a_row_are_not_counts():
    several = (X[:, :3] > 0).astype(int)
    for fit in SoftmaxRegression().fit, SoftmaxRegression().partial_fit, SoftmaxRegressionCV().fit:
        with pytest.raises(ValueError, match="multi-label"):
            fit(X, several)
    with pytest.raises(ValueError, match="multi-label"):
        SoftmaxRegression().fit_batches(lambda: [(X, several)])
    counts = np.vstack([[2, 0, 1], several[1:]])
    streamed = SoftmaxRegression().fit_batches(lambda: [(X[:9], counts[:9]), (X[9:], counts[9:])])
    assert_allclose(streamed.coef_, SoftmaxRegression().fit(X, counts).coef_, atol=1e-2)


@pytest.mark.parametrize("sizes", [[600], [10] * 60, [300, *[1] * 20]])
def test_a_pickle_of_online_updates_holds_no_value_of_a_row(sizes):
    rows, online = X + np.array([0, 0, 0, 1000]), SoftmaxRegression()
    rows[7, 1], rows[8] = 123456.789, 1e4 * rows[8]
    for part in np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1]):
        saved = pickle.dumps(online.partial_fit(rows[part], y[part], [0, 1, 2]))
        assert not any(value.tobytes() in saved for value in rows[: part[-1] + 1].ravel())


@pytest.mark.parametrize("size", [1, 200])
def test_a_class_that_rushes_in_late_is_refused(size):
    online = SoftmaxRegression().partial_fit(X[y > 0], y[y > 0], [0, 1, 2])

    def go_on():
        for first in range(0, 60, size):
            online.partial_fit(X[y == 0][first : first + size], y[y == 0][first : first + size])

    with pytest.raises(ValueError, match=r"classes \[0\] make up .* Use fit"):
        go_on()


def test_shuffled_rows_of_many_classes_are_not_refused():
    labels, online = np.random.default_rng(0).integers(0, 150, 600), SoftmaxRegression()
    for part in np.split(np.arange(600), 20):
        online.partial_fit(X[part, :1], labels[part], range(150))
    assert online.converged_


@pytest.mark.parametrize(("feature_map", "offset"), [(np.tanh, None), (None, X[:, :3])])
def test_a_checkpoint_that_cannot_score_resumes_but_is_no_model(feature_map, offset, tmp_path):
    fit, path = SoftmaxRegression(feature_map=feature_map).fit, tmp_path / "c"
    assert fit(X, y, offset=offset, checkpoint=path).n_iter_ > 1
    with pytest.raises(ValueError, match="it is the checkpoint of a fit"):
        cmlr.load(path)
    assert fit(X, y, offset=offset, checkpoint=path).n_iter_ <= 1


def test_a_disk_that_fills_up_does_not_cost_the_fit(tmp_path, monkeypatch):
    calls = []

    def sync(_):
        calls.append(1)
        if len(calls) > 1:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.warns(UserWarning, match="could not be saved"):
        fit = SoftmaxRegression().fit(X, y, checkpoint=tmp_path / "c")
    assert_array_equal(fit.coef_, SoftmaxRegression().fit(X, y).coef_)
    assert cmlr.load(tmp_path / "c").coef.shape == (3, 4)


@pytest.mark.skipif(os.name != "posix", reason="POSIX modes")
@pytest.mark.parametrize("mode", [0o400, 0o444, 0o640, 0o666])
def test_saving_keeps_the_mode(mode, tmp_path):
    (path := tmp_path / "model").touch()
    path.chmod(mode)
    cmlr.Model([[1.0]]).save(path)
    assert path.stat().st_mode & 0o777 == mode


def test_saving_keeps_the_access_list_and_inherits_none(tmp_path):
    entries = [(1, 6, -1), (2, 4, 4321), (4, 0, -1), (16, 4, -1), (32, 0, -1)]  # tag, rights, id
    access = struct.pack("<I" + "HHi" * 5, 2, *np.ravel(entries))
    listed, plain = tmp_path / "listed", tmp_path / "plain"
    listed.touch(), plain.touch()
    try:
        os.setxattr(listed, "system.posix_acl_access", access)
        os.setxattr(tmp_path, "system.posix_acl_default", access)
    except (AttributeError, OSError):
        pytest.skip("this file system has no access lists")
    for path in listed, plain:
        cmlr.Model([[1.0]]).save(path)
    assert os.getxattr(listed, "system.posix_acl_access") == access
    assert "system.posix_acl_access" not in os.listxattr(plain)


def test_selectors_see_columns_and_not_features():
    pd = pytest.importorskip("pandas")
    noise = np.random.default_rng(0).normal(size=(600, 2))
    told = np.where(y == 0, np.nan, noise[:, 1])
    frame = pd.DataFrame(
        {"site": np.array(list("pqr"))[np.arange(600) % 3], "a": noise[:, 0], "b": told}
    )
    lasso = SoftmaxRegression(l1_ratio=1, C=0.03, missing="impute")
    assert SelectFromModel(lasso).fit(frame, y).get_support().tolist() == [False, False, True]
    assert RFE(lasso, n_features_to_select=1).fit(frame[["a", "b"]], y).support_.tolist() == [0, 1]
    assert not lasso.fit(frame, y).coef_.any()
    assert cmlr.regularization_path(frame, y, Cs=[0.03], missing="impute").n_features_used == [1]


def test_the_drop_in_behaves_as_scikit_learns_class():
    class Noting(cmlr.LogisticRegression):
        def fit(self, X, y):
            self.n_seen_ = len(X)
            return super().fit(X, y)

    ours, theirs = Noting().fit(X, y), linear_model.LogisticRegression().fit(X, y)
    assert ours.n_seen_ == 600
    ours.coef_, ours.intercept_, theirs.intercept_ = theirs.coef_, 0.5, 0.5
    for scorer in ours, ours.to_model():
        assert_allclose(scorer.predict_proba(X), theirs.predict_proba(X))
    assert type(ours.sparsify().coef_) is type(theirs.sparsify().coef_)
    selector = SelectFromModel(cmlr.LogisticRegression(l1_ratio=1)).fit(X * [1, 1, 1, 100], y)
    assert selector.get_support().all()
    assert selector.estimator_.get_params()["penalty"] == "deprecated"


@pytest.mark.parametrize("n_extreme", [1, 2])
def test_an_outlier_in_a_batch_of_its_own_does_no_harm(n_extreme):
    rows, online = X.copy(), SoftmaxRegression()
    rows[20, :n_extreme] = 9999
    for at in range(200):
        online.partial_fit(rows[[at]], y[[at]], [0, 1, 2])
    full = SoftmaxRegression().fit(rows[:200], y[:200])
    assert online.score(X[200:], y[200:]) > full.score(X[200:], y[200:]) - 0.03


def test_heavy_weights_do_not_make_a_class_late():
    labels, online = np.isin(np.arange(64), [3, 9]), SoftmaxRegression()
    for rows in np.split(np.arange(64), 2):
        online.partial_fit(X[rows], labels[rows], [False, True], 1 + 99 * labels[rows])
    assert online.converged_


def test_rows_with_heavy_tails_in_all_their_columns_do_no_harm():
    rng, online = np.random.default_rng(1), SoftmaxRegression()
    rows = rng.normal(size=(7000, 8)) / abs(rng.normal(size=(7000, 1)))
    labels = (rows @ rng.normal(size=(8, 3)) + rng.gumbel(size=(7000, 3))).argmax(axis=1)
    for part in np.split(np.arange(4000), 20):
        online.partial_fit(rows[part], labels[part], [0, 1, 2])
    assert reference.gap(online, rows[:4000], labels[:4000]) < 0.05
