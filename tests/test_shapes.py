"""The methods that a problem's shape calls for: a sketch of the Hessian for many classes, and a
start in the span of the rows for wide data."""

import numpy as np
import pytest
import reference
from cmlr._solvers.curvature.sketched import SketchedSystem
from numpy.testing import assert_allclose, assert_array_equal
from parts import Small, flat
from scipy import sparse

from cmlr import SoftmaxRegression, _run


def sketch_solves(small, count, phase=0.5, n_steps=1):
    """The share of a Newton step's gain that steps on the sketch make."""
    newton, out, x = SketchedSystem(small.objective), small.matrix(), small.random()
    assert newton.suits()
    for _ in range(3):  # each draw sets the rate for the next
        newton.rebuild(small.matrix(small.theta), count, 0, phase)
    H, step = small.hessian(with_ridge=True), 0 * x
    for _ in range(n_steps):
        newton.solve(small.matrix(x - (H @ flat(step)).reshape(x.T.shape).T), out)
        step = step + out.to_array()
    best, step = flat(x) @ np.linalg.lstsq(H, flat(x), rcond=None)[0] / 2, flat(step)
    return (flat(x) @ step - step @ H @ step / 2) / best


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize(("n_classes", "d"), [(3, 7), (20, 33), (9, 70)])
def test_a_sketch_of_every_entry_soon_solves_newtons_equations(n_classes, d, is_sparse):
    small = Small(n_classes, n=400, d=d, is_sparse=is_sparse, ridge=0.001)
    assert sketch_solves(small, 10**6, n_steps=4) > 0.99


@pytest.mark.parametrize("phase", [0.1, 0.8])
def test_a_sketch_of_a_tenth_of_the_entries_gives_much_of_one(phase):
    assert sketch_solves(Small(20, n=5000, d=10), 10_000, phase) > 0.75


def test_a_sketch_does_not_suit_a_column_that_the_ridge_cannot_hold():
    small = Small(ridge=np.where(np.arange(8) == 2, 1e-12, 0.01))
    assert not SketchedSystem(small.objective).suits()


def words(seed, n=900, d=1500, n_classes=12):
    rng, y = np.random.default_rng(seed), np.arange(n) % n_classes
    rates = 20 / d * rng.gamma(0.3, 3, (n_classes, d))
    return sparse.csr_array(rng.poisson(rates[y]) / 4), y


def gap_by_duality(fit, X, y):
    """Of a ridge with no intercept, where the gradient's square bounds it."""
    t, W = reference.targets(y), fit.coef_.astype(float)
    gradient = fit.C * reference.residual(W, 0, X, t).T @ reference.dense(X) + W
    return (gradient**2).sum() / 2 / reference.objective(W, 0, X, t, fit.C)


@pytest.mark.parametrize("C", [0.1, 1000])
@pytest.mark.parametrize("layout", ["sparse", "dense"])
def test_many_classes_reach_the_optimum_with_any_count_of_threads(layout, C):
    X, y = words(0) if layout == "sparse" else reference.table(0, 2000, 100, 70, raw=False)
    one, two = (SoftmaxRegression(C=C, fit_intercept=False, n_jobs=n).fit(X, y) for n in (1, 2))
    assert gap_by_duality(one, X, y) <= 1.001 * one.gap_ < 1e-6
    assert_array_equal(one.coef_, two.coef_)


def test_the_default_tol_is_looser_for_float32_alone():
    X, y = words(1)
    default, tight = (
        SoftmaxRegression(fit_intercept=False, **options).fit(X.astype("f4"), y)
        for options in ({}, {"tol": 1e-7})
    )
    assert 1e-6 < gap_by_duality(default, X, y) < 1e-4
    assert gap_by_duality(tight, X, y) < 1e-7


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_wide_data_starts_in_the_span_of_its_rows(n_classes, fit_intercept):
    X, y = reference.table(2, 30, 150, n_classes)
    rng = np.random.default_rng(0)
    weight = rng.exponential(size=30) * (np.arange(30) != 9)
    options = {"fit_intercept": fit_intercept, "penalty_factor": rng.uniform(0.5, 2, 150)}
    before = X.copy()
    fit = SoftmaxRegression(C=0.01, **options).fit(X, y, weight)
    assert abs(reference.gap(fit, X, y, weight)) < 1e-6
    assert_array_equal(X, before)


def test_the_start_in_the_span_is_the_optimum(monkeypatch):
    starts, start_in_span = [], _run.start_in_span
    monkeypatch.setattr(
        _run, "start_in_span", lambda *given: starts.append(start_in_span(*given)) or starts[0]
    )
    X, y = reference.table(3, 40, 400, 4, raw=False)
    X[5] = X[4]
    fit = SoftmaxRegression(tol=1e-12).fit(X + 3, y)
    assert_allclose(starts[0][0], fit.coef_, atol=1e-6)
    assert_allclose(starts[0][1], fit.intercept_, atol=1e-4)
