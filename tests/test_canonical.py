"""Among a lasso's many optima, a fit returns the one with the least sum of squares."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from scipy import optimize, sparse

import cmlr
from cmlr._penalties.shifts import Shifts

pd = pytest.importorskip("pandas")


def by_programming(x, weight, low, high):
    """The least penalty by a linear program, and a test of least squares at that penalty."""
    (n, K), identity = x.shape, np.eye(x.size)
    shifts = np.hstack([np.kron(np.eye(n), np.ones((K, 1))) * (K > 1), np.tile(np.eye(K), (n, 1))])
    rows = np.block(
        [[shifts, -identity], [-shifts, -identity], [shifts, 0 * identity], [-shifts, 0 * identity]]
    )
    limits = np.concatenate([-x, x, high - x, x - low], axis=None).clip(max=1e6)
    cost = np.append(np.zeros(n + K), weight.repeat(K))
    least = optimize.linprog(cost, rows, limits, bounds=(None, None)).fun

    def steepest_slope(found):
        """Of the sum of squares, from there towards any other point with that penalty."""
        slope = np.append(found.ravel() @ shifts, np.zeros(x.size))
        within = np.vstack([rows, cost]), np.append(limits, least + 1e-9)
        return optimize.linprog(slope, *within, bounds=(None, None)).fun + np.vdot(found, x - found)

    return least, steepest_slope


@pytest.mark.parametrize("seed", range(150))
def test_the_shift_is_that_of_least_penalty_and_then_least_squares(seed):
    rng = np.random.default_rng(seed)
    n, K = rng.integers(1, 8), rng.choice([1, 2, 3, 4, 6])
    x = rng.normal(size=(n, K)).round(rng.choice([1, 9])) * (
        rng.random((n, K)) < rng.random() + 0.3
    )
    weight = rng.choice([1.0, 2.0], n) if seed % 4 == 0 else np.full(n, float(seed % 10 > 0))
    low, high = np.full((2, n, K), [[[-np.inf]], [[np.inf]]])
    if seed % 3 == 0:
        low, high = np.minimum(x, rng.choice([-np.inf, 0], x.shape)), np.maximum(x, 0.5)
    found, rows = x.copy(), np.arange(n, dtype=np.int32)
    added = Shifts(weight, np.ones(n), (low, high), K, False, n).settle_levels(found, rows, rows)
    assert_allclose(np.ptp(found - x - added, axis=1) if K > 1 else found - x - added, 0, atol=1e-9)
    least, steepest_slope = by_programming(x, weight, low, high)
    assert ((low <= found) & (found <= high)).all()
    assert weight @ np.abs(found).sum(axis=1) < least + 1e-8
    assert steepest_slope(found) > -1e-6


def table(n_classes):
    X, y = reference.table(n_classes, 1200, 5, n_classes, raw=False)
    levels = {
        "two": np.where(X[:, 0] > 0.5, "a", "b"),
        "four": np.array(list("pqrs"))[np.digitize(X[:, 1], [-0.6, 0, 0.6])],
        "holed": np.where(X[:, 2] > 0, "there", None),
    }
    return pd.DataFrame(X[:, 3:]).add_prefix("x").assign(**levels), y


@pytest.mark.parametrize("n_classes", [2, 3, 4])
@pytest.mark.parametrize("options", [{}, {"grouped": True}, {"standardize": True}, {"C": np.inf}])
def test_the_order_the_start_and_the_storage_change_nothing(n_classes, options):
    frame, y = table(n_classes)
    options = {"C": 0.5, "l1_ratio": 1, "tol": 1e-11, "missing": "impute"} | options
    first = cmlr.SoftmaxRegression(**options).fit(frame, y)
    warm = cmlr.SoftmaxRegression(**options | {"C": 5, "warm_start": True}).fit(
        frame[::-1], y[::-1]
    )
    warm.coef_[:, 2:4] += 0.01
    fits = [
        warm.set_params(C=options["C"]).fit(frame[::-1], y[::-1]),
        cmlr.SoftmaxRegression(**options).fit_batches(
            lambda: [(frame[9:], y[9:]), (frame[:9], y[:9])]
        ),
    ]
    for fit in fits:
        assert_allclose(fit.coef_, first.coef_, atol=5e-4)
        assert_allclose(fit.intercept_, first.intercept_, atol=5e-4)
    Cs = [0.01, 0.1, options.pop("C")]
    path = cmlr.regularization_path(frame, y, Cs=Cs, **options)
    assert_allclose(path[2].coef[-len(first.coef_) :], first.coef_, atol=5e-4)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_dummies_in_an_array_are_found_and_lookalikes_are_not(storage):
    frame, y = table(4)
    frame, lasso = frame.drop(columns="holed"), cmlr.SoftmaxRegression(l1_ratio=1, tol=1e-11)
    dummies = pd.get_dummies(frame).to_numpy(float)
    assert_allclose(lasso.fit(frame, y).coef_, lasso.fit(storage(dummies), y).coef_, atol=5e-4)
    dummies[:, 2] = np.roll(dummies[:, 2], 1)  # the counts still sum to that of the rows
    expected = lasso.fit(storage(2 * dummies), y).predict_proba(2 * dummies)
    found = lasso.set_params(C=2).fit(storage(dummies), y).predict_proba(dummies)
    assert_allclose(found, expected, atol=1e-4)


def test_a_path_moves_smoothly():
    frame, y = table(4)
    path = cmlr.regularization_path(
        frame, y, Cs=np.geomspace(1, 2, 40), missing="impute", tol=1e-10
    )
    assert np.abs(np.diff([model.coef for model in path], axis=0)).max() < 0.01
