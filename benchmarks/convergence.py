"""Draws the gap against time, for cmlr and for scikit-learn's solvers, to the given file."""

import sys
from functools import partial

import matplotlib.pyplot as plt
import measure
import numpy as np
import problems
from sklearn.linear_model import LogisticRegression

import cmlr

CAP = 16  # seconds

figure, grid = plt.subplots(1, 4, figsize=(12, 3.2), sharey=True, layout="constrained")
for ax, name in zip(grid, ["letter", "flights", "fashion", "news20"], strict=True):
    problem = problems.load(name)
    optimum = problem.optimum()
    fitted = problem.estimator().fit(problem.X, problem.y)
    cmlr.plots.convergence(fitted, optimum=optimum, label="cmlr", ax=ax)
    is_narrow = problem.X.shape[1] < 200
    for solver in ["lbfgs", "newton-cg"] + ["newton-cholesky"] * is_narrow:
        points = []  # scikit-learn keeps no history, so each is a fit of its own
        for n_steps in np.unique((2.5 ** np.arange(1, 15)).astype(int)).tolist():
            peer = LogisticRegression(C=problem.C, solver=solver, tol=0, max_iter=n_steps)
            run = measure.isolated(partial(measure.fitted, peer, problem), CAP, threads=1)
            if run.result:
                points.append(
                    (run.seconds, max(problem.objective(*run.result) / optimum - 1, 1e-9))
                )
            if run.seconds > CAP / 2 or points[-1][1] < measure.MISSING:
                break
        ax.plot(*np.reshape(points, (-1, 2)).T, marker=".", label=solver)
    ax.axhline(measure.MISSING, color="0.6", linestyle=":", linewidth=1)
    ax.set(title=name, xscale="log", ylim=(1e-8, 30))
    ax.label_outer()
    ax.get_legend().remove()
figure.legend(*grid[0].get_legend_handles_labels(), loc="outside right", frameon=False)
figure.savefig(sys.argv[1], dpi=90)
