"""Penalties that the solver was not written for, against general-purpose minimisers."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from parts import Small
from scipy.optimize import minimize

import cmlr
from cmlr._objective.objective import Objective
from cmlr._penalties.group_lasso import GroupLasso
from cmlr._solvers.minimise import minimise
from cmlr._solvers.monitor import Monitor

ROOT = Path(cmlr.__file__).parents[1]
SETUP = f"""
from Cython.Build import cythonize
from setuptools import Extension, setup
headers = [r"{ROOT / "src"}", r"{ROOT / "src/include"}"]
module = Extension("tilted_lasso", ["tilted_lasso.pyx"], include_dirs=headers)
options = dict(cdivision=True, infer_types=True)
setup(ext_modules=cythonize(module, include_path=[r"{ROOT}"], compiler_directives=options))
"""


@pytest.fixture(scope="module")
def tilted_lasso(tmp_path_factory):
    if not (ROOT / "src/kernels").exists():
        pytest.skip("it is built against the source")
    folder = tmp_path_factory.mktemp("penalty")
    shutil.copy(Path(__file__).with_name("tilted_lasso.pyx"), folder)
    command = [sys.executable, "-c", SETUP, "build_ext", "--inplace"]
    subprocess.run(command, cwd=folder, env=os.environ | {"CFLAGS": "-O0"}, check=True)
    sys.path.append(str(folder))
    return __import__("tilted_lasso").TiltedLasso


def solve(small, objective):
    solution = minimise(objective, 0 * small.theta, 1e-9, Monitor(small.pool, 200))
    assert solution.stop == "converged"
    return solution


def smooth_part(small, theta):
    ridged = small.ridge[:, None] * theta
    gradient = small.gradient(np.exp(small.log_proba(theta))) + ridged
    return small.loss(theta) + np.vdot(ridged, theta) / 2, gradient


@pytest.mark.parametrize(("n_classes", "d"), [(2, 7), (3, 7), (3, 60)])
def test_a_penalty_from_outside_the_package(tilted_lasso, n_classes, d):
    small = Small(n_classes, d=d, kind=tilted_lasso, lasso=0.015)
    found = solve(small, small.objective)

    def split(parts):
        above, below = parts.reshape(2, *small.theta.shape)
        value, gradient = smooth_part(small, above - below)
        lasso = small.lasso[:, None]
        slopes = np.ravel([gradient + lasso, 3 * lasso - gradient])
        return value + (lasso * (above + 3 * below)).sum(), slopes

    start = np.zeros(2 * small.theta.size)
    rival = minimize(split, start, jac=True, bounds=[(0, None)] * len(start), tol=1e-15)
    assert found.value == pytest.approx(rival.fun, rel=1e-8)
    assert found.value / rival.fun - 1 <= found.gap + 1e-15
    assert 0 < (found.theta[:-1] == 0).mean() < 1


@pytest.mark.parametrize(("n_classes", "d"), [(2, 12), (3, 12), (2, 60), (4, 60)])
def test_groups_of_several_columns(n_classes, d):
    small = Small(n_classes, d=d)
    unit = np.append(2.0 ** small.rng.integers(-1, 2, d), 0)
    starts = np.arange(0, d + 1, 3)
    pulls = (smooth_part(small, 0 * small.theta)[1][:-1] / unit[:-1, None]).reshape(d // 3, -1)
    strength = np.median(np.linalg.norm(pulls, axis=1))  # so that some groups stay at zero
    small.ridge, small.lasso = 0.01 * unit**2, strength * unit
    penalty = GroupLasso(small.pool, small.n_vectors, small.ridge, small.lasso, None, starts)
    found = solve(small, Objective(small.reducer, penalty, small.n_vectors, True))

    def norms(theta):
        return np.sqrt(np.add.reduceat(((small.lasso[:, None] * theta) ** 2).sum(1), starts))

    # Proximal gradient steps, in units in which each group's norm is round
    theta, scale = 0 * small.theta, np.where(unit, unit, 1)[:, None] ** 2
    for _ in range(5000):
        theta = theta - 0.1 * smooth_part(small, theta)[1] / scale
        shrunk = 1 - 0.1 * strength**2 / norms(theta)[:-1].clip(1e-300)
        theta[:-1] *= shrunk.clip(0).repeat(3)[:, None]
    assert found.value == pytest.approx(smooth_part(small, theta)[0] + norms(theta).sum(), rel=1e-8)
    is_used = found.theta[:-1].any(axis=1).reshape(-1, 3)
    assert (is_used == (norms(theta)[:-1, None] > 0)).all()
    assert 0 < is_used.mean() < 1
