"""From a table's cells to the features, labels and weights of a fit."""

from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np

from .._types import Array
from . import cells
from .reading import pa, pc, read_whole


class Training(NamedTuple):
    features: Any  # an Arrow table
    labels: Array
    weights: Array | None
    unused: dict[str, str]  # what became of the columns that are no features
    names: list[str]
    n_skipped: int


def read_training(options: Namespace) -> Training:
    table = read_whole(options)
    target = table.find(options.target)
    if not len(table.row_numbers):
        raise ValueError(f"{options.table} has no rows below its header.")
    numeric, categorical = (
        set(map(table.find, names)) for names in (options.numeric, options.categorical)
    )
    if both := numeric & categorical:
        raise ValueError(f"Column {both.pop()!r} cannot be both --numeric and --categorical.")
    unused = dict.fromkeys(map(table.find, options.drop), "dropped") | {target: "target"}
    columns = {target: cells.as_levels(table, target)}
    if target not in categorical:
        _check_labels(target, columns[target])
    weight = options.weight and table.find(options.weight)
    if weight:
        unused[weight], columns[weight] = "weight", cells.as_numbers(table, weight, options)
    for name, column in zip(table.names, table.columns, strict=True):
        if column.null_count == len(column):
            unused.setdefault(name, "dropped, as it is empty")

    features = [name for name in table.names if name not in unused]
    if not features:
        raise ValueError(f"The table has no column to predict {target!r} from.")
    for name in features:
        if name in numeric or (name not in categorical and cells.holds_numbers(table, name)):
            columns[name] = cells.as_numbers(table, name, options)
        else:
            columns[name] = cells.as_levels(table, name)
            if name not in categorical:
                cells.check_one_spelling(name, columns[name])
    is_complete = cells.complete_rows(table, columns, options)
    if not is_complete.any():
        raise ValueError("Every row has a missing value. Leave out a column with --drop.")
    rows = pa.table(columns).filter(is_complete)
    weights = rows[weight].to_numpy() if weight else None
    n_skipped = int((~is_complete).sum())
    labels = np.asarray(rows[target], object)
    return Training(rows.select(features), labels, weights, unused, table.names, n_skipped)


def _check_labels(target: str, labels: Any) -> None:
    cells.check_one_spelling(target, labels)
    classes = labels.unique()
    has_fractions = pc.any(pc.match_substring_regex(classes, r"^[+-]?\d*[.,]\d*[1-9]\d*$")).as_py()
    if len(classes) > cells.MANY and (has_fractions or 2 * len(classes) > len(labels)):
        raise ValueError(
            f"The target {target!r} has {len(classes):,} different values in {len(labels):,} rows, "
            "so it hardly holds classes. If it does, name it with --categorical."
        )
