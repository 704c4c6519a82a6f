"""The source for Dask collections. Dask schedules the sums, adds them and recovers lost ones."""

from collections.abc import Callable, Iterable
from copy import copy, deepcopy
from functools import partial, reduce
from typing import Any

import dask
import dask.array as da
import dask.bag as db
import numpy as np
from distributed import get_client

from .._data.batch import Batch
from .._data.outline import Outline
from .._data.units import Units
from .._native.team import Team
from .reducer import Reducer
from .source import Answer, Job, remote
from .statistics import Statistics
from .workers import one_blas_thread

FAN_IN = 8


class OnDask:
    """Making one takes a round, which finds the classes and the levels."""

    def __init__(self, data: tuple[Any, ...], feature_map: Any) -> None:
        X, y, weight, offset = data
        blocks, lengths = _row_blocks(X)
        named = {"y": y, "sample_weight": weight, "offset": offset}
        others = [_aligned(values, name, lengths) for name, values in named.items()]
        items = [
            item
            for item, length in zip(zip(blocks, *others, strict=True), lengths, strict=True)
            if length
        ]
        if not items:
            raise ValueError("X has no rows.")
        pieces = _kept(db.from_delayed([dask.delayed(_listed)(*item) for item in items]))
        columns = None if getattr(y, "columns", None) is None else np.asarray(list(y.columns))
        outlines = pieces.map(
            _outline, feature_map, columns if columns is not None and len(columns) > 1 else None
        )
        self.outline: Outline = _fold(outlines, Outline.merged)
        self._batches = _kept(pieces.map(_batch, _shared(self.outline)))

    def reduce(self, job: Job[Answer]) -> Answer:
        shared = _shared(job)
        return _fold(self._batches.map(_sum, shared), job.merge)

    def reducer(self, units: Units, statistics: Statistics, team: Team) -> Reducer:
        converted = copy(self)
        converted._batches = _kept(self._batches.map(_convert, _shared(units)))
        return remote(converted, units, statistics, team)


def lazily(function: Callable[..., Any], X: Any, offset: Any, example: Any) -> Any:
    """A Dask array of `function(rows, offset)`, whose rows are like that of `example`."""
    blocks, lengths = _row_blocks(X, needs_lengths=offset is not None)
    shared, offsets = _shared(function), _aligned(offset, "offset", lengths)
    parts = [
        da.from_delayed(
            dask.delayed(_call)(shared, *item), (length, *example.shape[1:]), example.dtype
        )
        for *item, length in zip(blocks, offsets, lengths, strict=True)
    ]
    return da.concatenate(parts, allow_unknown_chunksizes=True)


def _row_blocks(X: Any, needs_lengths: bool = True) -> tuple[list[Any], tuple[Any, ...]]:
    if not isinstance(X, da.Array):
        if not hasattr(X, "columns"):
            raise ValueError(f"X must be a Dask array or frame, not a {type(X).__name__}.")
        lengths = X.map_partitions(len).compute() if needs_lengths else [np.nan] * X.npartitions
        return X.to_delayed(), tuple(lengths)
    if X.ndim != 2:
        raise ValueError(f"X must be 2-D, with a row per sample, but has shape {X.shape}.")
    if np.isnan(X.shape[0]) and needs_lengths:
        X = X.copy().compute_chunk_sizes()
    return list(X.rechunk({1: -1}).to_delayed().ravel()), X.chunks[0]


def _aligned(values: Any, name: str, lengths: tuple[Any, ...]) -> list[Any]:
    """Cut at the same rows as X."""
    if values is None or np.isscalar(values):
        return [values] * len(lengths)
    if hasattr(values, "to_dask_array"):
        values = values.to_dask_array(lengths=True)
    elif not isinstance(values, da.Array):
        values = da.from_array(np.asarray(values), chunks=-1)
    elif np.isnan(values.shape[0]):
        values = values.copy().compute_chunk_sizes()
    if len(values) != sum(lengths):
        raise ValueError(f"{name} has {len(values)} rows, but X has {sum(lengths)}.")
    return list(values.rechunk((lengths, *values.shape[1:])).to_delayed().ravel())


def _kept(bag: Any) -> Any:
    """A cluster keeps the rows between rounds. Without one they may not fit, and are read again."""
    try:
        get_client()
    except ValueError:
        return bag
    return bag.persist()


def _shared(value: Any) -> Any:
    """One task, which a worker fetches once. The wrapper keeps Dask from looking inside tuples."""
    return dask.delayed(partial(_identity, value), pure=False)()


def _fold(bag: Any, merge: Callable[[Any, Any], Any]) -> Any:
    merge_all = partial(_merge_all, merge)
    tree = bag.reduction(_only, merge_all, split_every=FAN_IN).to_delayed(optimize_graph=False)
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        return tree.compute()


def _merge_all(merge: Callable[[Any, Any], Any], parts: Iterable[Any]) -> Any:
    found = [part for part in parts if part is not None]
    # Merging writes to its first argument, which Dask may hand out again.
    return reduce(merge, found[1:], deepcopy(found[0])) if found else None


def _identity(value: Any) -> Any:
    return value


def _only(parts: Iterable[Any]) -> Any:
    return next(iter(parts))


def _listed(*item: Any) -> list[Any]:
    return [item]


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def _outline(item: tuple[Any, ...], feature_map: Any, classes: Any) -> Outline:
    return Outline.of(item[0], item[1], feature_map, classes)


def _batch(item: tuple[Any, ...], outline: Outline) -> Batch:
    return outline.batch(*item)


def _convert(batch: Batch, units: Units) -> Batch:
    return units.convert(batch)


def _sum(batch: Batch, job: Job[Answer]) -> Answer | None:
    with one_blas_thread:
        return job.over(_realigned(batch), Team()) if batch.n_rows else None


def _realigned(value: Any) -> Any:
    """Arrays that came from another worker lie in its message, at any address."""
    if isinstance(value, tuple):
        return type(value)(*map(_realigned, value))
    return np.require(value, None, "A") if isinstance(value, np.ndarray) else value
