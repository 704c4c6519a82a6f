"""From a file's cells to the features, labels and weights of a fit."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ..._data.frames import as_frame
from ..._data.labels import StatedLabels
from ..._extras import require
from ..._types import Array
from ..._warn import warn
from ..report.text import listed
from .conventions import Conventions
from .heading import Expected
from .kinds import Kind, kind_of
from .levels import as_labels, as_levels, as_text
from .numbers import Notation
from .reading import read_pieces
from .table import Column, Header, Piece, distinct, pa

MANY_SKIPPED = 0.1  # of the rows


class Training(NamedTuple):
    features: Any  # an Arrow table, or sparse rows
    labels: Array
    weights: Array | None
    conventions: Conventions
    roles: dict[str, str | None]  # every column of a table, with what became of it if no feature
    n_missing: dict[str, int]  # of the columns that have any
    n_skipped: int
    texts: tuple[str, ...] = ()  # the columns that are free text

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
    expected = Expected([options.target] if options.target else [], texts=options.text)
    table = Piece.joined(list(read_pieces(options, expected)))
    header = table.header
    if options.target is None:
        raise ValueError(f"Name the column of classes with --target. {header.hint}")
    target, weight = header.find(options.target), options.weight and header.find(options.weight)
    if not table.n_rows:
        raise ValueError(f"{options.table} has no rows below its header.")
    roles: dict[str, str | None] = dict.fromkeys(header.names)
    roles |= dict.fromkeys(_named(header, options.drop), "dropped")
    roles |= {target: "target"} | ({weight: "weight"} if weight else {})
    texts = tuple(dict.fromkeys(_named(header, options.text)))
    if taken := [name for name in texts if roles[name]]:
        raise ValueError(f"Column {taken[0]!r} cannot be both --text and {roles[taken[0]]}.")
    if options.formula:
        roles |= dict.fromkeys(
            _outside_formula(options.formula, roles, texts), "not in the formula"
        )
    notation = Notation(options.decimal, options.thousands)
    features = _read_columns(table, roles, notation, options)
    needed = {name: features.pop(name) for name in (target, weight) if name}
    if not features:
        raise ValueError(f"The table has no column to predict {target!r} from.")

    is_kept = _rows_to_keep(table, needed, features, options)
    rows = pa.table(features | needed).filter(is_kept)
    n_missing = {name: rows[name].null_count for name in features if rows[name].null_count}
    if n_missing:
        counts = [f"{count:,} in {name!r}" for name, count in n_missing.items()]
        warn(f"Missing values are imputed: {listed(counts, 20)}.", UserWarning)
    return Training(
        pa.table({n: rows[n] if n in texts else _as_stated(rows[n]) for n in features}),
        np.asarray(rows[target], object).view(StatedLabels),
        rows[weight].to_numpy() if weight else None,
        _conventions(header, notation, target, list(features)),
        roles,
        n_missing,
        int((~is_kept).sum()),
        texts,
    )


def _outside_formula(formula: str, roles: dict[str, str | None], texts: Sequence[str]) -> list[str]:
    require("formulaic", extra="stats")
    from ...stats._map import parse

    free = [name for name, role in roles.items() if not role and name not in texts]
    variables = parse(formula, as_frame(pa.table({name: [] for name in free or [""]}))).variables
    if lacking := [name for name in variables if name not in free]:
        raise ValueError(
            f"--formula names {listed(lacking)}, but it can use only {listed(free, 50)}."
        )
    return [name for name in free if name not in variables]


def _read_libsvm(options: Namespace) -> Training:
    from . import libsvm

    if (
        options.weight
        or options.drop
        or options.numeric
        or options.categorical
        or options.text
        or options.formula
    ):
        raise ValueError(
            "A libsvm file has no named columns, so --weight, --drop, --numeric, --categorical, "
            "--text and --formula cannot be used with it."
        )
    piece, X, first_index = libsvm.read_whole(options)
    labels = as_labels(piece.column(libsvm.TARGET))
    if labels.null_count:
        raise ValueError(f"{options.table} has a label that is NaN.")
    if n_missing := np.isnan(X.data).sum():
        if options.missing == "error":
            raise ValueError(
                f"{n_missing:,} values are missing. To use them, give --missing impute."
            )
        warn(f"{n_missing:,} values are missing, and are imputed.", UserWarning)
    labels = np.asarray(labels, object).view(StatedLabels)
    return Training(X, labels, None, Conventions(first_index=first_index), {}, {}, 0)


def _named(header: Header, names: list[str]) -> list[str]:
    return [own for name in names for own in header.find_all(name)]


def _as_stated(values: Any) -> Any:
    """A categorical type tells the estimator that these levels are settled."""
    return values.combine_chunks().dictionary_encode() if values.type == pa.string() else values


def _conventions(header: Header, notation: Notation, target: str, used: list[str]) -> Conventions:
    return Conventions(
        decimal=notation.decimal if notation.is_notable else None,
        delimiter=header.delimiter if notation.is_notable else None,
        units={name: notation.units[name] for name in used if name in notation.units},
        repeated=[name for name in used if len(header.find_all(name)) > 1],
        columns=header.names if header.is_made_up else (),
        target=target if header.is_made_up else None,
    )


def _read_columns(
    table: Piece, roles: dict[str, str | None], notation: Notation, options: Namespace
) -> dict[str, Any]:
    """The values of the target, the weights and the features. A column left out gets a role.

    All the columns are tried, so that one error can name every option that the table needs.
    """
    stated, faults = _stated_kinds(table.header, options), list[str]()
    kinds: dict[str, tuple[Column, Kind]] = {}
    for name in (name for name, role in roles.items() if role in (None, "target", "weight")):
        with _noting(faults):
            column = table.column(name)
            kinds[name] = column, _kind(column, roles[name], stated.get(name))
    notation.settle(column for column, kind in kinds.values() if kind is Kind.NUMBERS)
    values = {}
    for name, (column, kind) in kinds.items():
        with _noting(faults):
            if kind is Kind.NUMBERS:
                values[name] = notation.numbers(column)
            elif kind is Kind.WORDS:
                values[name] = as_text(column).fill_null("")
            elif kind is Kind.LEVELS:
                settled = as_labels if roles[name] == "target" else as_levels
                values[name] = as_text(column) if name in stated else settled(column)
            else:
                roles[name] = _leave_out(column, kind)
    if len(faults := list(dict.fromkeys(faults))) > 1:
        raise ValueError("\n  ".join([f"{len(faults)} columns need attention.", *faults]))
    if faults:
        raise ValueError(faults[0])
    return values


@contextmanager
def _noting(faults: list[str]) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        faults.append(str(error))


def _stated_kinds(header: Header, options: Namespace) -> dict[str, Kind]:
    numeric = dict.fromkeys(_named(header, options.numeric), Kind.NUMBERS)
    categorical = dict.fromkeys(_named(header, options.categorical), Kind.LEVELS)
    if both := numeric.keys() & categorical.keys():
        raise ValueError(f"Column {both.pop()!r} cannot be both --numeric and --categorical.")
    texts = dict.fromkeys(_named(header, options.text), Kind.WORDS)
    if both := texts.keys() & (numeric | categorical):
        raise ValueError(
            f"Column {both.pop()!r} cannot be --text and also --numeric or --categorical."
        )
    return numeric | categorical | texts


def _kind(column: Column, role: str | None, stated: Kind | None) -> Kind:
    if role:
        return Kind.LEVELS if role == "target" else Kind.NUMBERS
    return stated if stated and column.cells.null_count < len(column.cells) else kind_of(column)


def _leave_out(column: Column, kind: Kind) -> str:
    """Return its role."""
    header = column.piece.header
    is_nameless_index = kind is Kind.INDEX and not header.given[header.positions[column.name]]
    options = "--text or --categorical" if kind is Kind.TEXT else "--categorical or --numeric"
    if kind is not Kind.EMPTY and not is_nameless_index:
        warn(
            f"Column {column.name!r} is left out, as {kind.value}. "
            f"To use it, name it with {options}.",
            UserWarning,
        )
    return f"left out, as {kind.value}"


def _rows_to_keep(
    table: Piece, needed: dict[str, Any], features: dict[str, Any], options: Namespace
) -> Array:
    """Nothing can stand in for what is `needed`: the target, and then any weight."""
    imputes = options.missing == "impute" and not options.skip_missing
    checked = needed if imputes else needed | features
    n_missing = {name: values.null_count for name, values in checked.items() if values.null_count}
    if not n_missing:
        return np.ones(table.n_rows, bool)
    worst_first = sorted(n_missing, key=lambda name: -n_missing[name])
    counts = listed([f"{n_missing[name]:,} in {name!r}" for name in worst_first], 1000)
    if not (imputes or options.skip_missing):
        raise ValueError(
            f"Values are missing: {counts}. Give --missing impute to use those rows, "
            "or --skip-missing to leave them out."
        )
    is_kept = np.logical_and.reduce([np.asarray(checked[name].is_valid()) for name in n_missing])
    advice = "" if imputes else " Without --skip-missing, missing input values are imputed."
    if not is_kept.any():
        raise ValueError(f"Every row has a missing value: {counts}.{advice}")
    labels, n_lost = next(iter(needed.values())), (~is_kept).sum()
    lost = sorted(set(distinct(labels)) - set(distinct(labels.filter(is_kept))))
    if imputes or lost or n_lost > MANY_SKIPPED * table.n_rows:
        classes = f", with every row of the classes {listed(lost)}," if lost else ""
        warn(
            f"{n_lost:,} of {table.n_rows:,} rows{classes} are skipped for missing values: "
            f"{counts}.{advice}",
            UserWarning,
        )
    return is_kept
