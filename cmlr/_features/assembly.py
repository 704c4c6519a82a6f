"""From some steps and the coefficients on their result to a `Model` of the raw columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._data.schema import Schema
from .._serving.nodes import Kind, Node, encode
from .._types import Array, Imputation
from ..model import Model, checked_model
from .columns import Columns, Mapped, Reading, as_mapped, count_of, joined, selected
from .lines import Line, Lines, Source, as_in_a_fit, folded, imputed, levels_of, one_hot, unseen_of
from .steps import through_all


def carrying(steps: Sequence[Any], sources: list[Source], last: Model) -> Model:
    """The model that does the steps itself, and then scores as `last` does."""
    x = through_all(steps, list(map(Line, sources)))
    if last.categories:
        x = _with_levels(x, last._about.schema, last.unseen)
    coef, intercept, imputation = last.coef, last.intercept, last.imputation
    if count_of(x) != coef.shape[1]:
        raise ValueError(
            f"The steps make {count_of(x)} features, but the model has {coef.shape[1]}."
        )
    moments = last.moments
    if isinstance(x, Mapped) and not x.is_identity:
        if imputation:  # which belongs to the columns as they are
            x = Mapped.of(x.as_node())
        else:
            x, moments = x.pruned(), None
            coef, intercept = (
                (x.matrix.T @ coef.T).T.astype(coef.dtype),
                intercept + coef @ x.offset,
            )
    parts: list[Any] = x.parts if isinstance(x, Mapped) else []
    if all(isinstance(part, Reading) and part.lines for part in parts):
        lines = [line for part in parts for line in part.lines] if isinstance(x, Mapped) else x
        return _plain(sources, lines, coef, intercept, imputation, moments, last.classes)
    node = as_mapped(x).stacked()
    columns, categories, unseen = _bind(node, sources)
    terms, names = encode(node)
    return checked_model(
        coef, intercept, classes=last.classes, columns=columns, categories=categories,
        unseen=unseen, imputation=imputation, moments=moments, terms=terms, names=names,
    )  # fmt: skip


def _plain(
    sources: list[Source], lines: Lines, coef: Array, intercept: Array,
    imputation: Imputation | None, moments: Array | None, classes: Array,
) -> Model:  # fmt: skip
    if imputation:
        lines = imputed(lines, imputation["fill"], imputation["features"])
        coef = np.hstack([coef, imputation["coef"]])
    return Model(classes=classes, **folded(sources, lines, coef, intercept, moments))


def _with_levels(x: Columns, schema: Any, unseen: str) -> Columns:
    """A fit on a frame encodes its text columns itself."""
    pieces = [selected(x, [at]) for at in range(count_of(x))]
    for at, name in enumerate(schema.names):
        if name in schema.levels:
            pieces[at] = _encoded(pieces[at], name, schema, unseen)
    return joined(pieces)


def _encoded(x: Columns, name: str, schema: Schema, unseen: str) -> Lines:
    whole = as_mapped(x).pruned()
    lines: Any = getattr(whole.parts[0], "lines", ()) if whole.is_identity else ()
    if len(lines) != 1 or not lines[0].is_raw:
        raise ValueError(
            f"Column {name!r} has levels that a step computed, but a Model can look up levels "
            "only in a raw column. Compute that column before the pipeline."
        )
    levels = as_in_a_fit(one_hot(lines[0], schema.levels[name], unseen == "error"))
    if isinstance(fill := lines[0].if_missing, str):
        return [line._replace(if_missing=float(fill in line.levels)) for line in levels]
    return levels


def _bind(last: Node, sources: list[Source]) -> tuple[list[str], dict[str, list[str]], str]:
    """Give each reading its column. Return the columns, their levels and the rule for others."""
    readings: dict[Source, list[Reading]] = {source: [] for source in sources}
    for node in last.in_order():
        if isinstance(node, Reading):
            readings[node.source].append(node)
    if isinstance(sources[0].name, str):  # without names, the positions must stay
        readings = {source: found for source, found in readings.items() if found}
    categories, all_lines = {}, []
    for position, (source, found) in enumerate(readings.items()):
        all_lines += (lines := [line for node in found for line in node.lines])
        if source.is_text and lines:
            raise ValueError(
                f"Column {source.name!r} is used both as a text and in another way, which a Model "
                "cannot do. Give each use its own copy of the column."
            )
        if levels := levels_of(source.name, lines):
            categories[source.name] = levels
        column = Node(Kind.COLUMN, max(len(levels), 1) + 1, (), [position, len(levels)])
        for node in found:
            if source.is_text:
                node.integers[0] = position
            else:
                matrix = _matrix_of(node.lines, levels)
                node.inputs, node.reals = [column], matrix.data
                node.integers = np.append(matrix.indptr, matrix.indices)
    return [Line(source).name for source in readings], categories, unseen_of(all_lines)


def _matrix_of(lines: Sequence[Line], levels: list[str]) -> Any:
    """With a row for the number or for each level, one for a missing value, and one for ones."""
    position, last = {level: at for at, level in enumerate(levels)}, max(len(levels), 1) + 1
    entries = []
    for at, line in enumerate(lines):
        rows = [position[level] for level in line.levels] if line.encoding else [0]
        entries += [(line.slope, row, at) for row in rows]
        entries += [(line.if_missing - line.base, last - 1, at), (line.base, last, at)]
    values, rows, columns = np.array([entry for entry in entries if entry[0]]).reshape(-1, 3).T
    places = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((values, places), (last + 1, len(lines)))
