"""Plots of fits. Each draws on `ax`, or on a new figure, and returns it."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._drawing import axes, finish, plain
from .path import Path

__all__ = ["coefficient_path", "convergence", "cv_curve"]

N_NAMED = 8


def coefficient_path(path: Path, *, label: Any = None, ax: Any = None) -> Any:
    """Each feature's coefficient for the class `label` against C; without one, its norm over all.

    The features that enter first are named in the legend.
    """
    classes = path.classes.tolist()[-path.coefs[0].shape[0] :]
    if label is not None and label not in classes:
        raise ValueError(f"label must be one of {classes}; got {label!r}.")
    at = 0 if label is None else classes.index(label)
    is_norm = label is None and len(classes) > 1
    lines = np.array(
        [
            np.sqrt((coef**2).sum(axis=0)) if is_norm else np.eye(1, len(classes), at)[0] @ coef
            for coef in path.coefs
        ]
    )
    used = np.flatnonzero(lines.any(axis=0))
    used = used[np.lexsort([-np.abs(lines[-1, used]), (lines[:, used] != 0).argmax(axis=0)])]
    names, ax = path.feature_names, axes(ax)
    for column in used[:N_NAMED]:
        ax.plot(
            path.Cs,
            lines[:, column],
            label=plain(names[column] if names else f"x{column}"),
            zorder=3,
        )
    if len(used) > N_NAMED:
        others = ax.plot(path.Cs, lines[:, used[N_NAMED:]], color="0.8", linewidth=0.8)
        others[0].set_label(f"{len(others):,} more")
    title = "norm of the coefficients" if is_norm else f"coefficient for {plain(classes[at])}"
    return finish(ax, xscale="log", xlabel="C", ylabel=title)


def cv_curve(estimator: Any, *, ax: Any = None) -> Any:
    """A `SoftmaxRegressionCV`'s mean score against C, in a band of one standard error."""
    check_is_fitted(estimator)
    ax, scores = axes(ax), estimator.scores_
    scores = scores[:, :, np.isfinite(scores).all(axis=(0, 1))]
    for ratio, Cs, by_fold in zip(estimator.l1_ratios_, estimator.Cs_, scores, strict=True):
        mean = by_fold.mean(axis=1)
        error = by_fold.std(axis=1) / np.sqrt(max(by_fold.shape[1] - 1, 1))
        (line,) = ax.plot(Cs, mean, marker=".", label=f"l1_ratio = {ratio:g}")
        ax.fill_between(
            Cs, mean - error, mean + error, color=line.get_color(), alpha=0.2, linewidth=0
        )
    chosen = f"chosen: C = {estimator.C_:.3g}" + (
        f", l1_ratio = {estimator.l1_ratio_:g}" if len(scores) > 1 else ""
    )
    ax.axvline(estimator.C_, color="0.3", linestyle="--", linewidth=1, label=chosen)
    name = estimator.scoring if isinstance(estimator.scoring, str) else "score"
    return finish(ax, xscale="log", xlabel="C", ylabel=f"held-out {name}")


def convergence(
    estimator: Any, *, optimum: float | None = None, label: str | None = None, ax: Any = None
) -> Any:
    """The gap against time, measured from `optimum` or else from the fit's own lowest objective."""
    check_is_fitted(estimator)
    objective, seconds = estimator.history_["objective"], estimator.history_["seconds"]
    gap = objective / (optimum or objective.min(initial=np.inf)) - 1
    ax = axes(ax)
    ax.plot(seconds[gap > 0], gap[gap > 0], marker=".", label=label and plain(label))
    return finish(ax, yscale="log", xlabel="seconds", ylabel="gap: objective / optimum - 1")
