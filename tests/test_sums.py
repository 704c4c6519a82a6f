"""Each sum over the rows, against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from parts import EXACT, Small, flat
from scipy.linalg import block_diag
from scipy.special import rel_entr

from cmlr._objective.arrays import blocks_at, dual_at, magnitudes_at, moments_at, product_at

pytestmark = pytest.mark.usefixtures("every_isa")


@pytest.fixture(params=[(k, s, c) for k in (2, 3, 9) for s, c in [(0, 0), (1, 0), (0, 1)]], ids=str)
def small(request, every_isa):
    n_classes, is_sparse, has_shares = request.param
    return Small(n_classes, is_sparse=is_sparse, has_shares=has_shares)


def test_every_piece_of_a_long_sum_counts():
    small = Small(n=40_000)
    point, theta = small.point(), small.theta
    assert point.value == pytest.approx(small.loss(theta) + small.ridge @ (theta**2).sum(1) / 2)
    expected = small.gradient(np.exp(small.log_proba(theta))) + small.ridge[:, None] * theta
    assert_allclose(point.gradient, expected, atol=1e-14)


def test_hessian_product(small):
    move = small.rng.normal(size=small.theta.shape) * 50
    out = product_at(small.objective, small.theta, move)
    assert_allclose(flat(out), small.hessian() @ flat(move), atol=1e-12)


def test_hessian_product_for_the_intercepts_alone(small):
    move = small.rng.normal(size=(1, small.n_vectors))
    out = product_at(small.objective, small.theta, move)
    assert_allclose(flat(out), small.hessian()[7::8, 7::8] @ move[0], atol=1e-14)


@pytest.mark.parametrize(("dtype", "error"), [("f8", 1e-14), ("f4", 1e-6)])
def test_moments(small, dtype, error):
    first, second = moments_at(small.objective, small.theta.astype(dtype))
    H = small.hessian().reshape(small.theta.shape[::-1] * 2)
    assert_allclose(first, np.einsum("kjk->jk", H[..., -1]), atol=error)
    assert_allclose(second, np.einsum("kjkj->jk", H), atol=error)


@pytest.mark.parametrize(("dtype", "error"), [("f8", 1e-14), ("f4", 1e-6)])
@pytest.mark.parametrize("chosen", ["all", "some rows", "some entries"])
@pytest.mark.parametrize("form", ["by class", "by pair", "crossed"])
def test_hessian_of_members(small, form, chosen, dtype, error):
    draws = small.rng.random(small.theta.shape)
    mask = {"all": draws >= 0, "some rows": draws[:, :1] + 0 * draws < 0.6}.get(chosen, draws < 0.6)
    by_pair = form == "by pair" and small.n_vectors > 1
    recipe = EXACT | {"is_coupled": form != "by class", "by_pair": by_pair}
    blocks = blocks_at(small.objective, small.theta.astype(dtype), mask, recipe)
    H = small.hessian()
    if form == "by class":
        H *= block_diag(*np.ones((small.n_vectors, len(mask), len(mask))))
    assert_allclose(blocks.to_array(), H[np.ix_(flat(mask), flat(mask))], atol=error)


def test_samples_average_to_the_hessian(small):
    H, mask = small.hessian(), np.ones(small.theta.shape, bool)
    importance, samples = 1 / H.diagonal().reshape(small.n_vectors, -1).T, []
    for phase in (np.arange(200) + 0.5) / 200:
        recipe = {"is_coupled": True, "by_pair": small.n_vectors > 1, "rate": 4, "phase": phase}
        blocks = blocks_at(small.objective, small.theta, mask, EXACT | recipe, importance)
        samples.append(blocks.to_array())
    assert np.abs(samples[0] - H).max() > 0.05 * H.max()
    assert np.abs(np.mean(samples, axis=0) - H).max() < 0.01 * H.max()


@pytest.mark.parametrize("length", [0.02, 5])
def test_dual_point(small, length):
    move, p = small.random() * length, np.exp(small.log_proba(small.theta))
    change = small.scores(move)
    q = p * np.maximum(1 + change - (p * change).sum(axis=1, keepdims=True), 0)
    q /= q.sum(axis=1, keepdims=True)
    dual = dual_at(small.objective, small.theta, move)
    expected = small.gradient(q) + small.ridge[:, None] * small.theta
    assert_allclose(dual.gradient, expected, atol=1e-14)
    divergence = small.weight @ rel_entr(q, p).sum(axis=1)
    assert divergence <= dual.divergence < divergence * (1.1 if length < 1 else np.inf)
    assert dual.loss_share == pytest.approx((1 - q / p).max())


def test_magnitudes(small):
    residual = np.exp(small.log_proba(small.theta)) - small.t
    out = magnitudes_at(small.objective, small.theta)
    expected = np.abs(small.Z).T @ np.abs(small.weight[:, None] * residual)[:, -small.n_vectors :]
    assert_allclose(out, expected)
