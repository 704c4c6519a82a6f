"""Where a path stops."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

from cmlr import regularization_path


def losses(path, X, y):
    return np.array([log_loss(y, model.predict_proba(X)) for model in path])


def test_the_default_path_ends_once_the_loss_is_flat():
    X, y = reference.table(0, 2000, 5, 3, raw=False)
    short, whole = regularization_path(X, y), regularization_path(X, y, Cs=100)
    assert 30 < len(short) < 90
    assert_array_equal(short.Cs, whole.Cs[: len(short)])
    assert_allclose(losses(short, X, y)[-1], losses(whole, X, y)[-1], rtol=2e-4)


def test_the_default_path_ends_once_the_rows_are_fitted():
    X = np.random.default_rng(0).normal(size=(200, 3))
    X[:, 0] += 3 * np.sign(X[:, 0])
    loss = losses(regularization_path(X, X[:, 0] > 0), X, X[:, 0] > 0)
    assert loss[-1] < 1e-3 * loss[0] < loss[-2]


def test_a_flat_loss_does_not_end_a_path_before_a_narrow_column_enters():
    X, y = reference.table(1, 1000, 3, 2, raw=False)
    assert regularization_path(X * [1e5, 1, 1], y).n_features_used[-1] == 3


@pytest.mark.parametrize("Cs", [None, 30])
def test_max_features(Cs):
    X, y = reference.table(2, 300, 40, 3, raw=False)
    short, whole = (regularization_path(X, y, Cs=Cs, max_features=most) for most in (7, None))
    assert short.n_features_used.max() <= 7 < whole.n_features_used[len(short)]
    assert_array_equal(short.objectives, whole.objectives[: len(short)])


def test_max_features_is_checked_and_leaves_one_fit():
    X, y = reference.table()
    assert len(regularization_path(X, y, Cs=[1, 2], max_features=0)) == 1
    with pytest.raises(ValueError, match="max_features must be an integer"):
        regularization_path(X, y, max_features=0.5)
