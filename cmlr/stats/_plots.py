"""Plots of a result, from its tables."""

import math
import textwrap
from collections.abc import Container
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from .._drawing import axes, finish, plain
from ._analysis import Analysis
from ._tables import as_table, select

N_POINTS = 101
STYLES = ("-", "o"), ("--", "s"), (":", "^"), ("-.", "x")  # a line, or for levels a marker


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


def sweeps(analysis: Analysis, variable: str, at: dict[str, list[Any]]) -> list[pd.DataFrame]:
    """Rows along one variable, for each combination of the values `at`.

    Any other variable stays at its mean or commonest level.
    """
    frame, levels, weight = analysis.frame, analysis.terms.levels, analysis.sample.weight
    known = [*frame.columns, *(analysis.offset_columns or {}).values()]
    if variable not in frame or not at.keys() <= set(known):
        raise ValueError(f"The fit's variables are {known}; got {[variable, *at]}.")
    if variable in at:
        raise ValueError(f"The plot runs along {variable!r}, so at must not hold it fixed.")
    if not 1 <= (count := math.prod(map(len, at.values()))) <= len(STYLES):
        raise ValueError(f"at must give 1 to {len(STYLES)} combinations of values; got {count}.")
    if lacking := [name for name in known if name not in frame and name not in at]:
        raise ValueError(f"The fit has an offset, so at must give a value for {lacking[0]!r}.")
    if lacking := [name for name, values in at.items() if pd.isna(values).any()]:
        raise ValueError(f"at has a missing value for {lacking[0]!r}.")
    typical = {
        name: pd.Series(weight).groupby(column, observed=True).sum().idxmax()
        if name in levels
        else np.average(column, weights=weight)
        for name, column in frame.items()
    }
    column = frame[variable]
    along = {variable: levels.get(variable) or np.linspace(column.min(), column.max(), N_POINTS)}
    chosen = (dict(zip(at, values, strict=True)) for values in product(*at.values()))
    tables = (pd.DataFrame(typical | values | along) for values in chosen)
    return [select(as_table(rows), rows.columns) for rows in tables]


def probabilities(
    sweeps: list[pd.DataFrame], variable: str, is_level: bool, chosen: Container[str],
    predicted: list[Any], ax: Any,
) -> Any:  # fmt: skip
    """A colour for each class, and a style for each sweep."""
    ax, classes, values = axes(ax), predicted[0]["estimate"].columns, sweeps[0][variable]
    settings = [_settings(rows.drop(columns=variable), chosen) for rows in sweeps]
    if fixed := [each for each in settings[0] if all(each in others for others in settings)]:
        ax.set_title(plain(textwrap.fill(f"At {', '.join(fixed)}", 90)), fontsize="medium")
    curves = list(product(enumerate(classes), enumerate(predicted)))
    for ((k, label), (at, table)), shift in zip(curves, _dodges(len(curves)), strict=True):
        estimate, low, high = (table[part][label] for part in ("estimate", "lower", "upper"))
        (line, marker), style = STYLES[at], {"color": f"C{k}", "label": "" if at else plain(label)}
        if is_level:
            reach = np.abs([estimate - low, high - estimate])
            ax.errorbar(values.index + shift, estimate, reach, fmt=marker, **style)
        else:
            ax.plot(values, estimate, line, **style)
            ax.fill_between(values, low, high, color=f"C{k}", alpha=0.2 / len(sweeps), linewidth=0)
    if len(sweeps) > 1:
        for own, styles in zip(settings, STYLES, strict=False):
            label = plain(", ".join(each for each in own if each not in fixed))
            ax.plot([], [], styles[is_level], color="0.3", label=label)
    if is_level:
        ax.set_xticks(values.index, list(map(plain, values)))
    return finish(ax, xlabel=plain(values.name), ylabel="probability", ylim=(0, 1))


def _settings(rows: pd.DataFrame, chosen: Container[str]) -> list[str]:
    """A mean is rounded, but a value that the user chose is not."""

    def shown(name: str, value: Any) -> Any:
        if not isinstance(value, float):
            return value
        return f"{value if name in chosen else float(f'{value:.4g}'):.12g}"

    return [f"{name} = {shown(name, column[0])}" for name, column in rows.items()]


def _dodges(count: int) -> Any:
    return (np.arange(count) - (count - 1) / 2) * 0.6 / count
