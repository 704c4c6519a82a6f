"""The solver's parts alone: factors, preconditioners, directions and the line search."""

import numpy as np
import pytest
from cmlr._solvers.curvature.cholesky import Cholesky
from cmlr._solvers.curvature.preconditioner import Preconditioner
from cmlr._solvers.line_search import Direction, LineSearch
from cmlr._solvers.methods.history import History
from cmlr._solvers.methods.subproblem import Subproblem
from cmlr._solvers.plan import Form
from numpy.testing import assert_allclose, assert_array_equal
from parts import EXACT, Small, flat
from scipy.linalg import block_diag
from scipy.optimize import minimize

from cmlr._objective.arrays import blocks_at
from cmlr._penalties.group_lasso import GroupLasso
from cmlr._penalties.lasso import Lasso
from cmlr._runtime.buffer import Vector

DIAGONAL, MATRIX_FREE, BY_CLASS, WHOLE = Form


def rebuild(built, point, form, step=1e5):
    """With so much oversampling that every term is kept."""
    plan = {"form": form, "build": 0, "step": step, "n_entries": 0}
    plan |= {"is_newton": False, "is_exact": False}
    built.rebuild(point, plan, 0, 0, 1e30)
    return built


def preconditioner(small, form):
    return rebuild(Preconditioner(small.objective), small.point(), form)


def solve(small, built, x):
    out = small.matrix()
    built.solve(small.matrix(x), out)
    return flat(out.to_array())


def factor_of(small, is_coupled, dtype="f8"):
    mask = np.ones(small.theta.shape, bool)
    mask[:, 0] &= small.n_vectors == 1  # with a reference class, the Hessian is regular
    recipe = EXACT | {"is_coupled": is_coupled}
    blocks = blocks_at(small.objective, small.theta.astype(dtype), mask, recipe)
    factor = Cholesky(small.pool, blocks)
    factor.forget(np.finfo(dtype).eps)
    return factor, blocks.to_array()


@pytest.mark.parametrize("is_coupled", [False, True])
def test_a_factor_follows_its_active_set(is_coupled):
    small = Small(d=30)
    factor, H = factor_of(small, is_coupled)
    is_active, b = np.ones(len(H), bool), small.rng.normal(size=len(H))
    for n_changes in [0, 1, 2, 1, 40, 2, 3, 1, 1]:
        is_active[small.rng.choice(len(H), n_changes, replace=False)] ^= True
        factor.restrict_to(Vector(is_active))
        x, expected = Vector(b), np.zeros(len(H))
        factor.solve(x)
        expected[is_active] = np.linalg.solve(H[np.ix_(is_active, is_active)], b[is_active])
        assert_allclose(x.to_array(), expected, atol=1e-7)


@pytest.mark.parametrize(("dtype", "error"), [("f8", 1e-10), ("f4", 1e-2)])
def test_a_factor_of_several_tiles(dtype, error):
    small = Small(2, n=3000, d=700)
    small.theta /= 10
    factor, H = factor_of(small, True, dtype)
    factor.factorise_all()
    x = Vector(H @ np.ones(len(H)))
    factor.solve(x)
    assert_allclose(x.to_array(), 1, atol=error)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_whole_preconditioner_inverts_the_hessian(n_classes):
    small = Small(n_classes)
    x = small.random()
    solved = solve(small, preconditioner(small, WHOLE), x)
    assert_allclose(small.hessian(with_ridge=True) @ solved, flat(x), atol=1e-10)


def test_the_preconditioner_by_class_inverts_its_blocks():
    small = Small()
    x, within = small.random(), block_diag(*np.ones((4, 8, 8)))
    solved = solve(small, preconditioner(small, BY_CLASS), x)
    assert_allclose(small.hessian(with_ridge=True) * within @ solved, flat(x), atol=1e-10)


@pytest.mark.parametrize("stiff", [[], [1, 4]])
def test_the_diagonal_keeps_the_intercept_and_the_stiff_columns_whole(stiff):
    small = Small(ridge=np.where(np.isin(np.arange(8), stiff), 1e-9, 0.01))
    H, x = small.hessian(with_ridge=True), small.random()
    is_dense = np.tile(np.isin(np.arange(8), [*stiff, 7]), 4)
    centred = H * np.outer(is_dense, is_dense) if stiff else np.diag(H.diagonal() * is_dense)
    centring = np.eye(32)
    for at in np.flatnonzero(~is_dense):
        intercept = at // 8 * 8 + 7
        centring[intercept, at] = mean = H[intercept, at] / H[intercept, intercept]
        centred[at, at] = H[at, at] - mean * H[intercept, at]
    solved = solve(small, preconditioner(small, DIAGONAL), x)
    assert_allclose(centring.T @ centred @ centring @ solved, flat(x), atol=1e-6)


@pytest.mark.parametrize("n_pairs", [1, 3, 40])
def test_lbfgs_is_bfgs_on_its_latest_pairs(n_pairs):
    small, history = Small(2), History()
    steps = small.rng.normal(size=(n_pairs, 8))
    pairs = [(s, small.hessian(with_ridge=True) @ s + 0.01 * s**3) for s in steps]
    for s, y in pairs:
        assert history.add(small.matrix(s[:, None]), small.matrix(y[:, None]), np.inf)
    inverse = 3 * np.eye(8)
    for s, y in pairs[-30:]:
        away = np.eye(8) - np.outer(s, y) / (s @ y)
        inverse = away @ inverse @ away.T + np.outer(s, s) / (s @ y)
    gradient, step = small.point().gradient, small.matrix()
    history.first_loop(gradient, gradient, -3, step)
    history.second_loop(step)
    assert_allclose(flat(step), -inverse @ flat(gradient), atol=1e-10)


@pytest.mark.parametrize("is_bounded", [False, True])
@pytest.mark.parametrize("kind", [Lasso, GroupLasso])
def test_the_proximal_step_minimises_its_model(kind, is_bounded):
    limit = np.vstack([np.full((7, 3), 0.2 if is_bounded else 9), np.full(3, np.inf)])
    small = Small(3, kind=kind, lasso=0.03, bounds=(-limit, limit))
    small.theta = small.theta.clip(-limit / 2, limit / 2)
    point, H, out = small.point(), 1.5 * small.hessian(with_ridge=True), small.matrix()
    gradient = point.gradient.to_array()

    def model(theta, softness=0):
        squares = (theta**2).sum(axis=1, keepdims=True) if kind is GroupLasso else theta**2
        step = flat(theta - small.theta)
        norms = np.sqrt(squares + softness**2).sum(axis=1)
        return flat(gradient) @ step + step @ H @ step / 2 + small.lasso @ norms

    Subproblem(preconditioner(small, WHOLE)).solve(point.theta, point.gradient, 1.5, np.inf, out)
    rival, box = small.theta.ravel(), np.column_stack([-limit.ravel(), limit.ravel()])
    for softness in 1e-2, 1e-4, 1e-6:
        rival = minimize(
            lambda x, s=softness: model(x.reshape(8, 3), s),
            rival,
            jac="3-point",
            bounds=box,
            tol=1e-15,
        ).x
    found, best, start = model(out.to_array()), model(rival.reshape(8, 3)), model(small.theta)
    assert found - best < 1e-4 * (start - best)
    assert (np.abs(out) <= limit).all()
    assert (np.asarray(out)[:-1] == 0).any()


def search(small, step):
    point, direction = small.point(), Direction(small.pool)
    direction.step.assign(step)
    direction.slope = np.vdot(point.gradient, step)
    return LineSearch(small.objective).search(point, direction), point, direction.slope


def newton_step(small):
    gradient = flat(small.point().gradient.to_array())
    return -np.linalg.solve(small.hessian(with_ridge=True), gradient)[:, None]


@pytest.mark.parametrize("factor", [1, 3, 1e3, 1e30])
def test_the_line_search_meets_the_conditions_of_armijo_and_wolfe(factor):
    small = Small(2)
    step = factor * newton_step(small)
    length, point, slope = search(small, step)
    assert (length == 1) == (factor == 1)
    assert_allclose(point.theta, small.theta + length * step)
    assert point.value <= small.point().value + 1e-4 * length * slope
    assert np.vdot(point.gradient, step) >= 0.7 * slope


def test_the_line_search_goes_by_slopes_once_values_are_noise():
    small = Small(2)
    for _ in range(8):
        small.theta += newton_step(small)
    small.theta += 1e-10 * small.random()
    assert search(small, newton_step(small))[0] == 1
    assert search(small, 4 * newton_step(small))[0] == pytest.approx(0.25, abs=0.01)


def test_the_line_search_leaves_the_point_if_no_trial_is_finite():
    small = Small(2)
    length, point, _ = search(small, np.full((8, 1), np.nan))
    assert length == 0
    assert_array_equal(point.theta, small.theta)


def test_a_preconditioner_of_groups_leaves_no_block_behind():
    small = Small(d=300, kind=GroupLasso, lasso=0.03)
    point, x, built = small.point(), small.random(), preconditioner(small, BY_CLASS)
    Subproblem(built).solve(point.theta, point.gradient, 1, np.inf, small.matrix())
    rebuild(built, point, DIAGONAL, step=1)
    fresh = rebuild(Preconditioner(small.objective), point, DIAGONAL, step=1)
    assert_array_equal(solve(small, built, x), solve(small, fresh, x))
