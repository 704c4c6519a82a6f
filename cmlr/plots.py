"""Plots of fits. Each draws on `ax`, or on a new figure, and returns it."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._drawing import axes, finish, plain
from ._selection.curve import mean_and_error
from .path import Path

__all__ = ["coefficient_path", "convergence", "cv_curve"]

N_NAMED, N_COUNTS = 10, 10  # features in a legend, and counts along an axis


def coefficient_path(path: Path, *, label: Any = None, ax: Any = None) -> Any:
    """Each feature's coefficient against C. Those that enter first are named in the legend.

    If the path standardised or imputed, each is per standard deviation of its feature.

    Parameters
    ----------
    path : Path
        What `regularization_path` gave.
    label : optional
        The class to show. Without one, it is the norm over all classes.
    ax : matplotlib Axes, optional
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib Axes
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
    moments = path.moments if path._shows_standardized else None
    lines = lines if moments is None else lines * moments[1]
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
    title += "" if moments is None else ", per standard deviation"
    return finish(ax, xscale="log", xlabel="C", ylabel=title)


def cv_curve(estimator: Any, *, ax: Any = None) -> Any:
    """The mean held-out score against C, in a band of one standard error.

    The top axis has the count of features in use.

    Parameters
    ----------
    estimator : SoftmaxRegressionCV
        A fitted one.
    ax : matplotlib Axes, optional
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib Axes
    """
    check_is_fitted(estimator)
    ax, scores, ratios = axes(ax), estimator.scores_, estimator.l1_ratios_
    # An estimator that release 1.0 pickled has neither the weights nor the counts.
    weights = getattr(estimator, "fold_weights_", np.ones(scores.shape[2]))
    curves = zip(ratios, estimator.Cs_, *mean_and_error(scores, weights), strict=True)
    for ratio, *curve in curves:
        Cs, mean, error = (values[~np.isnan(curve[0])] for values in curve)
        (line,) = ax.plot(Cs, mean, marker=".", label=f"l1_ratio = {ratio:g}")
        ax.fill_between(
            Cs, mean - error, mean + error, color=line.get_color(), alpha=0.2, linewidth=0
        )
    of_ratio = f" for l1_ratio = {estimator.l1_ratio_:g}" if len(ratios) > 1 else ""
    chosen = f"chosen: C = {estimator.C_:.3g}\n{of_ratio.strip()}".strip()
    ax.axvline(estimator.C_, color="0.3", linestyle="--", linewidth=1, label=chosen)
    name = estimator.scoring if isinstance(estimator.scoring, str) else "score"
    finish(ax, xscale="log", xlabel="C", ylabel=f"held-out {name}")
    if hasattr(estimator, "n_features_used_"):
        row = np.argmax(ratios == estimator.l1_ratio_)
        positions = np.log(estimator.Cs_[row][np.isfinite(estimator.Cs_[row])])
        # A search's values crowd near the best, so one is labelled in each stretch of the axis.
        stretches = np.round((positions - positions[0]) / (np.ptp(positions) or 1) * N_COUNTS)
        shown = np.unique(stretches, return_index=True)[1]
        counts = [f"{count:.0f}" for count in estimator.n_features_used_[row, shown]]
        top = ax.secondary_xaxis("top", xlabel=f"features in use{of_ratio}, in the median fold")
        top.set_xticks(estimator.Cs_[row, shown], counts)
        top.tick_params(which="minor", top=False, labeltop=False)
    return ax


def convergence(
    estimator: Any, *, optimum: float | None = None, label: str | None = None, ax: Any = None
) -> Any:
    """A fit's gap against time.

    Parameters
    ----------
    estimator : SoftmaxRegression
        A fitted one.
    optimum : float, optional
        The least objective; by default, the fit's own lowest.
    label : str, optional
        For the legend.
    ax : matplotlib Axes, optional
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib Axes
    """
    check_is_fitted(estimator)
    objective, seconds = estimator.history_["objective"], estimator.history_["seconds"]
    gap = objective / (optimum or objective.min(initial=np.inf)) - 1
    ax = axes(ax)
    ax.plot(seconds[gap > 0], gap[gap > 0], marker=".", label=label and plain(label))
    return finish(ax, yscale="log", xlabel="seconds", ylabel="gap: objective / optimum - 1")
