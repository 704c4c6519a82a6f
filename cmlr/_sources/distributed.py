"""The source for Dask collections. Dask schedules the sums, adds them and recovers lost ones."""

from collections.abc import Callable, Iterable
from copy import copy, deepcopy
from functools import partial, reduce
from itertools import compress
from types import MethodType
from typing import Any

import dask
import dask.array as da
import dask.bag as db
import numpy as np
from distributed import get_client

from .._data.batch import Batch
from .._data.outline import Draft, Outline
from .._data.partitions import pieces_of, shuffles
from .._data.units import Units
from .._loss.reducer import Reducer
from .._runtime.pool import ThreadPool
from .._runtime.threads import one_blas_thread
from .._types import Array
from .source import Answer, Job, remote
from .statistics import Statistics

FAN_IN = 8


class OnDask:
    """Making one takes a round, which finds the classes and the levels."""

    def __init__(self, data: tuple[Any, ...], feature_map: Any) -> None:
        X, y, weight, offset = data
        pieces, lengths = pieces_of(X, y=y, sample_weight=weight, offset=offset)
        listed = [dask.delayed(_listed)(piece) for piece in compress(pieces, lengths)]
        if not listed:
            raise ValueError("X has no rows.")
        # Kept as they are, since a bag's optimiser would break a cluster's shuffle.
        bag = db.from_delayed(list(_kept(*listed)))
        self.outline: Outline = _fold(bag.map(_draft, feature_map), Draft.merged).outline()
        (self._batches,) = _kept(bag.map(_batch, _shared(self.outline)))

    def reduce(self, job: Job[Answer]) -> Answer:
        shared = _shared(job)
        return _fold(self._batches.map(_sum, shared), job.merge)

    def mapped(self, step: Callable[[Batch], Batch]) -> "OnDask":
        mapped = copy(self)
        (mapped._batches,) = _kept(self._batches.map(_apply, _shared(step)))
        return mapped

    def reducer(self, units: Units, statistics: Statistics, pool: ThreadPool) -> Reducer:
        return remote(self, units, statistics, pool)


def lazily(function: Callable[..., Any], X: Any, offset: Any, *examples: Array) -> list[Any]:
    """A Dask array for each result of `function(rows, offset)`, with rows like its example's."""
    if shuffles(X):
        raise ValueError(
            "A shuffle leaves the rows of X in no fixed order, so these results could not be "
            "paired with its rows. Persist X first, or predict within map_partitions."
        )
    pieces, lengths = pieces_of(X, offset=offset)
    results, arrays = _each(function, pieces), []
    for at, example in enumerate(examples):
        parts = [result[at] for result in results] if len(examples) > 1 else results
        blocks = [
            da.from_delayed(part, (length, *example.shape[1:]), example.dtype)
            for part, length in zip(parts, lengths, strict=True)
        ]
        arrays.append(da.concatenate(blocks, allow_unknown_chunksizes=True))
    return arrays


def summed(function: Callable[..., Array], X: Any, **others: Any) -> Array:
    """The sum of `function(rows, *others)` over the pieces that have rows."""
    pieces, lengths = pieces_of(X, **others)
    if not any(lengths):
        raise ValueError("X has no rows.")
    return np.sum(dask.compute(*_each(function, compress(pieces, lengths))), axis=0)


def _each(function: Callable[..., Any], pieces: Iterable[Any]) -> list[Any]:
    shared = _shared(function)
    return [dask.delayed(_call)(shared, piece) for piece in pieces]


def _kept(*collections: Any) -> tuple[Any, ...]:
    """A cluster keeps the rows between rounds. Without one they may not fit, and are read again."""
    try:
        get_client()
    except ValueError:
        return collections
    return dask.persist(*collections)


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


def _listed(item: Any) -> list[Any]:
    return [item]


def _call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return function(*arguments)


def _draft(item: tuple[Any, ...], feature_map: Any) -> Draft:
    return Draft.of(item[0], item[1], feature_map)


def _batch(item: tuple[Any, ...], outline: Outline) -> Batch:
    return outline.batch(*item)


def _apply(batch: Batch, step: Callable[[Batch], Batch]) -> Batch:
    return _realigned(step)(_realigned(batch))


def _sum(batch: Batch, job: Job[Answer]) -> Answer | None:
    with one_blas_thread():
        return _realigned(job).over(_realigned(batch), ThreadPool()) if batch.n_rows else None


def _realigned(value: Any) -> Any:
    """Arrays that came from another worker lie in its message, at any address."""
    if isinstance(value, MethodType):
        return MethodType(value.__func__, _realigned(value.__self__))
    if isinstance(value, tuple):
        return type(value)(*map(_realigned, value))
    return np.require(value, None, "A") if isinstance(value, np.ndarray) else value
