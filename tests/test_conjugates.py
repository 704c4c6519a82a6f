"""What each penalty supplies, against direct searches over a row of three coefficients."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cmlr._penalties.group_lasso import GroupLasso
from cmlr._penalties.lasso import Lasso
from cmlr._penalties.ridge import Ridge
from cmlr._runtime.buffer import Vector
from cmlr._runtime.matrix import Matrix
from cmlr._runtime.pool import ThreadPool

GROUP = {"first": 0, "stop": 1}


class Row:
    def __init__(self, kind, seed, ridge=0.7, is_bounded=False):
        self.rng, self.pool, self.kind = np.random.default_rng(seed), ThreadPool(), kind
        self.ridge, self.lasso = ridge, 0 if kind is Ridge else 0.8
        self.low, self.high = np.full(3, -np.inf), np.full(3, np.inf)
        if is_bounded:
            self.low, self.high = (
                self.rng.choice([-np.inf, -0.5, 0], 3),
                self.rng.choice([0.6, 9], 3),
            )
        bounds = (self.low[None], self.high[None]) if is_bounded else None
        self.penalty = kind(self.pool, 3, [ridge], [self.lasso], bounds)
        is_used = self.rng.random(1 if kind is GroupLasso else 3) < 0.7
        self.x = (self.rng.normal(size=3) * is_used).clip(self.low, self.high)

    def norm(self, x):
        return self.lasso * np.linalg.norm(x, 2 if self.kind is GroupLasso else 1, axis=-1)

    def whole(self, x):
        return self.ridge * x @ x / 2 + self.norm(x)

    def least(self, metric, linear):
        """Where a quadratic plus the norm is least within the bounds, on ever finer grids."""
        best = np.zeros(3)
        for width in 30 * 0.6 ** np.arange(40):
            axes = [np.append(0, centre + width * np.linspace(-1, 1, 11)) for centre in best]
            x = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3).clip(self.low, self.high)
            best = x[np.argmin((metric * x**2 / 2 - linear * x).sum(axis=1) + self.norm(x))]
        return best

    def violation(self, loss_gradient):
        out, gradient = Vector(np.zeros(3)), loss_gradient + self.ridge * self.x
        self.penalty.violation(self.matrix(self.x), self.matrix(gradient), GROUP, out)
        return out

    def slack(self, loss_gradient, value):
        return self.penalty.fenchel_gap(
            self.matrix(self.x), GROUP, self.violation(loss_gradient), value
        )

    def matrix(self, x):
        return Matrix(self.pool, x[None])


KINDS = [(Ridge, False), (Lasso, False), (Lasso, True), (GroupLasso, False), (GroupLasso, True)]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("kind", "is_bounded"), KINDS[1:])
def test_prox(kind, is_bounded, seed):
    row = Row(kind, seed, is_bounded=is_bounded)
    metric, linear, x = 10 ** row.rng.uniform(-1, 1, 3), row.rng.normal(size=3), Vector(row.x)
    row.penalty.prox(GROUP, 0, Vector(metric), Vector(linear), x)
    assert_allclose(x.to_array(), row.least(metric, linear), atol=1e-5)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("kind", "is_bounded"), KINDS)
def test_the_kkt_violation_is_the_steepest_descent(kind, is_bounded, seed):
    row = Row(kind, seed, is_bounded=is_bounded)
    gradient = row.rng.normal(size=3)
    violation, h = row.violation(gradient).to_array(), 1e-7

    def slope(way):
        moved = (row.x + h * way).clip(row.low, row.high)
        return (row.whole(moved) - row.whole(row.x) + gradient @ (moved - row.x)) / h

    assert slope(-violation) == pytest.approx(-violation @ violation, abs=1e-5)
    for way in row.rng.normal(size=(100, 3)):
        assert slope(way) >= -np.linalg.norm(violation) * np.linalg.norm(way) - 1e-5


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("kind", "is_bounded"), KINDS)
def test_the_fenchel_gap_has_the_conjugate(kind, is_bounded, seed):
    row = Row(kind, seed, is_bounded=is_bounded)
    v = row.rng.normal(size=3) * 1.5
    best = row.least(row.ridge, v)
    true_gap = row.whole(row.x) + (v @ best - row.whole(best)) - v @ row.x
    slack = row.slack(-v, 1e9)
    assert slack["infeasibility"] == 0
    if is_bounded:  # only the bounds that x is at count
        assert slack["gap"] >= true_gap - 1e-9
    else:
        assert slack["gap"] == pytest.approx(true_gap, abs=1e-9)
    row.x = best
    assert row.slack(-v, 1e9)["gap"] < 1e-9


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("kind", "power"), [(Lasso, np.inf), (GroupLasso, 2)])
def test_a_pure_lasso_shrinks_the_dual_point(kind, power, seed):
    row = Row(kind, seed, ridge=0)
    v = row.rng.normal(size=3)
    slack, excess = row.slack(-v, 1), max(np.linalg.norm(v, power) / row.lasso - 1, 0)
    assert slack["infeasibility"] == pytest.approx(excess)
    assert slack["gap"] >= row.whole(row.x) - v @ row.x - 1e-12


def test_a_free_row_has_no_bound_unless_its_gradient_is_zero():
    row = Row(Ridge, 0, ridge=0)
    assert row.slack(np.zeros(3), 1)["gap"] == 0
    assert row.slack(np.array([0, 1e-30, 0]), 1)["gap"] == np.inf


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("ridge", [0, 0.7])
@pytest.mark.parametrize(("kind", "is_bounded"), KINDS)
def test_admit_finds_the_best_shift(kind, is_bounded, ridge, seed):
    row = Row(kind, seed, ridge, is_bounded)
    found = row.penalty.admit(row.x[None])[0]
    assert np.ptp(found - row.x) < 1e-15
    for x in row.x + np.linspace(-3, 3, 601)[:, None]:
        assert row.whole(found) <= row.whole(x) + 1e-15 or (x != x.clip(row.low, row.high)).any()
