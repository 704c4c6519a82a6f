"""From a file's cells to the features, labels and weights of a fit."""

from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np

from .._types import Array
from .._warn import warn
from . import cells
from .kinds import MANY, Kind, kind_of
from .reading import read_pieces
from .table import Column, Piece, matches, pa, pc
from .text import listed

MANY_SKIPPED = 0.1  # of the rows


class Training(NamedTuple):
    features: Any  # an Arrow table, or sparse rows
    labels: Array
    weights: Array | None
    columns: list[str] | None  # of the features
    roles: dict[str, str | None]  # every column of a table, with what became of it if no feature
    n_gaps: dict[str, int]  # of the features that have any
    n_skipped: int

    def take(self, rows: Array) -> "Training":
        is_table = isinstance(self.features, pa.Table)
        return self._replace(
            features=self.features.take(rows) if is_table else self.features[rows],
            labels=self.labels[rows],
            weights=None if self.weights is None else self.weights[rows],
        )


def read_training(options: Namespace) -> Training:
    if options.format == "libsvm":
        return _read_libsvm(options)
    table = Piece.joined(list(read_pieces(options)))
    if options.target is None:
        raise ValueError(f"Name the column of classes with --target. {table.header.hint}")
    target, weight = table.header.find(options.target), None
    if not table.n_rows:
        raise ValueError(f"{options.table} has no rows below its header.")
    kinds = _stated_kinds(table, options)
    roles: dict[str, str | None] = dict.fromkeys(filter(None, table.header.names))
    roles |= dict.fromkeys(map(table.header.find, options.drop), "dropped") | {target: "target"}
    labels = table.column(target)
    needed = {target: cells.as_text(labels) if target in kinds else _labels(labels)}
    if options.weight:
        weight = table.header.find(options.weight)
        roles[weight], needed[weight] = "weight", cells.as_numbers(table.column(weight), options)
    features = _read_features(table, roles, kinds, options)
    if not features:
        raise ValueError(f"The table has no column to predict {target!r} from.")

    is_kept = _rows_to_keep(table, needed, features, options)
    rows = pa.table(features | needed).filter(is_kept)
    n_gaps = {name: rows[name].null_count for name in features if rows[name].null_count}
    if n_gaps:
        counts = [f"{count:,} in {name!r}" for name, count in n_gaps.items()]
        warn(f"Missing values are imputed: {listed(counts, 20)}.", UserWarning)
    return Training(
        rows.select(list(features)), np.asarray(rows[target], object),
        rows[weight].to_numpy() if weight else None, list(features), roles, n_gaps,
        int((~is_kept).sum()),
    )  # fmt: skip


def _read_libsvm(options: Namespace) -> Training:
    from . import libsvm

    if options.weight or options.drop or options.numeric or options.categorical:
        raise ValueError("A libsvm file has no columns for --weight, --drop and their like.")
    piece, X, columns = libsvm.read_whole(options.table)
    labels = _labels(piece.column(libsvm.TARGET))
    if labels.null_count:
        raise ValueError(f"{options.table} has a label that is NaN.")
    if n_gaps := np.isnan(X.data).sum():
        if options.missing == "error":
            raise ValueError(f"{n_gaps:,} values are NaN. To use them, give --missing impute.")
        warn(f"{n_gaps:,} values are NaN, and are imputed.", UserWarning)
    return Training(X, np.asarray(labels, object), None, columns, {}, {}, 0)


def _stated_kinds(table: Piece, options: Namespace) -> dict[str, Kind]:
    numeric = dict.fromkeys(map(table.header.find, options.numeric), Kind.NUMBERS)
    categorical = dict.fromkeys(map(table.header.find, options.categorical), Kind.LEVELS)
    if both := numeric.keys() & categorical.keys():
        raise ValueError(f"Column {both.pop()!r} cannot be both --numeric and --categorical.")
    return numeric | categorical


def _read_features(
    table: Piece, roles: dict[str, str | None], stated: dict[str, Kind], options: Namespace
) -> dict[str, Any]:
    """Of the columns that have no role. Those that are left out get one."""
    features = {}
    for column in (table.column(name) for name, role in roles.items() if role is None):
        is_stated = column.name in stated and column.cells.null_count < table.n_rows
        kind = stated[column.name] if is_stated else kind_of(column)
        if kind is Kind.NUMBERS:
            features[column.name] = cells.as_numbers(column, options)
        elif kind is Kind.LEVELS:
            features[column.name] = cells.as_text(column) if is_stated else cells.as_levels(column)
        else:
            roles[column.name] = f"left out, as {kind.value}"
            if kind is not Kind.EMPTY:
                warn(
                    f"Column {column.name!r} is left out, as {kind.value}. "
                    "To use it, name it with --categorical or --numeric.",
                    UserWarning,
                )
    return features


def _labels(column: Column) -> Any:
    labels = cells.as_labels(column)
    classes = labels.unique()
    has_fractions = pc.any(matches(classes, r"^[+-]?\d*[.,]\d*[1-9]\d*$")).as_py()
    if len(classes) > MANY and (has_fractions or 2 * len(classes) > len(labels)):
        raise ValueError(
            f"The target {column.name!r} has {len(classes):,} different values in {len(labels):,} "
            "rows, so it hardly holds classes. If it does, name it with --categorical."
        )
    return labels


def _rows_to_keep(
    table: Piece, needed: dict[str, Any], features: dict[str, Any], options: Namespace
) -> Array:
    """Nothing can stand in for what is `needed`: the target, and then any weight."""
    imputes = options.missing == "impute" and not options.skip_missing
    checked = needed if imputes else needed | features
    n_gaps = {name: values.null_count for name, values in checked.items() if values.null_count}
    if not n_gaps:
        return np.ones(table.n_rows, bool)
    worst_first = sorted(n_gaps, key=lambda name: -n_gaps[name])
    counts = listed([f"{n_gaps[name]:,} in {name!r}" for name in worst_first], 1000)
    if not (imputes or options.skip_missing):
        raise ValueError(
            f"Values are missing: {counts}. Give --missing impute to use those rows, "
            "or --skip-missing to leave them out."
        )
    is_kept = np.logical_and.reduce([np.asarray(checked[name].is_valid()) for name in n_gaps])
    advice = "" if imputes else " Without --skip-missing, the features' gaps are imputed."
    if not is_kept.any():
        raise ValueError(f"Every row has a missing value: {counts}.{advice}")
    labels, n_lost = next(iter(needed.values())), (~is_kept).sum()
    lost = sorted(set(cells.distinct(labels)) - set(cells.distinct(labels.filter(is_kept))))
    if imputes or lost or n_lost > MANY_SKIPPED * table.n_rows:
        classes = f", with every row of the classes {listed(lost)}," if lost else ""
        warn(
            f"{n_lost:,} of {table.n_rows:,} rows{classes} are skipped for missing values: "
            f"{counts}.{advice}",
            UserWarning,
        )
    return is_kept
