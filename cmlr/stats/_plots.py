"""Plots of a result, from its tables."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from .._drawing import axes, finish, plain
from ._analysis import Analysis
from ._tables import as_table, select

N_POINTS = 101


def coefficients(
    tidy: pd.DataFrame, classes: list[Any], reference: Any, level: str, ax: Any
) -> Any:
    ax, names, groups = axes(ax), tidy["term"].unique(), tidy.groupby("class", sort=False)
    for (label, lines), shift in zip(groups, _dodges(len(groups)), strict=True):
        estimate = lines["estimate"]
        reach = [estimate - lines["lower"], lines["upper"] - estimate]
        style = {"color": f"C{classes.index(label)}", "label": plain(label)}  # as in other plots
        ax.errorbar(estimate, np.arange(len(names)) + shift, xerr=reach, fmt="o", **style)
    ax.axvline(0, color="0.6", linewidth=1, zorder=0)
    ax.set_yticks(range(len(names)), list(map(plain, names)))
    title = f"log odds against {plain(reference)}, with {level} intervals"
    return finish(ax, xlabel=title, ylim=(len(names) - 0.5, -0.5))


def sweep(analysis: Analysis, variable: str, at: dict[str, Any]) -> pd.DataFrame:
    """Rows along one variable. The others stay at `at`, or their mean or commonest level."""
    frame, levels, weight = analysis.frame, analysis.terms.levels, analysis.sample.weight
    known = [*frame.columns, *(analysis.offset_columns or {}).values()]
    if variable not in frame or not at.keys() <= set(known):
        raise ValueError(f"The fit's variables are {known}; got {[variable, *at]}.")
    if any(map(np.ndim, at.values())):
        raise ValueError(f"at must give each variable one value; got {at}.")
    typical = {
        name: pd.Series(weight).groupby(column, observed=True).sum().idxmax()
        if name in levels
        else np.average(column, weights=weight)
        for name, column in frame.items()
    }
    column = frame[variable]
    values = levels.get(variable) or np.linspace(column.min(), column.max(), N_POINTS)
    rows = pd.DataFrame(typical | at | {variable: values})
    return select(as_table(rows), rows.columns)


def probabilities(
    rows: pd.DataFrame, variable: str, is_level: bool, predicted: pd.DataFrame, ax: Any
) -> Any:
    ax, classes, values = axes(ax), predicted["estimate"].columns, rows[variable]
    fixed = [
        f"{name} = {column[0]:.4g}" if column.dtype.kind == "f" else f"{name} = {column[0]}"
        for name, column in rows.drop(columns=variable).items()
    ]
    if fixed:
        ax.set_title(plain(textwrap.fill(f"At {', '.join(fixed)}", 90)), fontsize="medium")
    for label, shift in zip(classes, _dodges(len(classes)), strict=True):
        estimate, low, high = (predicted[part][label] for part in ("estimate", "lower", "upper"))
        if is_level:
            reach = np.abs([estimate - low, high - estimate])
            ax.errorbar(values.index + shift, estimate, reach, fmt="o", label=plain(label))
        else:
            (line,) = ax.plot(values, estimate, label=plain(label))
            ax.fill_between(values, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    if is_level:
        ax.set_xticks(values.index, list(map(plain, values)))
    return finish(ax, xlabel=plain(values.name), ylabel="probability", ylim=(0, 1))


def _dodges(count: int) -> Any:
    return (np.arange(count) - (count - 1) / 2) * 0.6 / count
