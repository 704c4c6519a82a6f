"""Dask collections as pieces, each of which has the same rows of X, y, the weights and offsets.

A shuffle gives its rows in another order each time that it runs. So all come from one graph.
"""

from itertools import compress
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.utils import key_split

from .labels import column_names
from .matrices import as_array, is_dask


def pieces_of(X: Any, **others: Any) -> tuple[list[Any], tuple[Any, ...]]:
    """Delayed tuples (X, *others), and their counts of rows, which may be NaN if X comes alone."""
    given = {name: v for name, v in others.items() if not (v is None or np.isscalar(v))}
    packed: list[str] = []
    if isinstance(X, da.Array):
        blocks, lengths = _row_blocks(X, needs_lengths=bool(given))
    elif hasattr(X, "columns"):
        frames = {name: v for name, v in given.items() if hasattr(v, "map_partitions")}
        alike = {name: v for name, v in frames.items() if v.npartitions == X.npartitions}
        blocks, lengths, packed = _partitions(X, alike, needs_lengths=bool(given))
    else:
        raise ValueError(f"X must be a Dask array or frame, not a {type(X).__name__}.")
    for name, values in given.items():
        if name not in packed and shuffles(values) != shuffles(X):
            raise _unpaired(name)
    cut = {
        name: _cut(values, name, lengths) for name, values in given.items() if name not in packed
    }
    constants = {name: None if name in given else value for name, value in others.items()}
    assemble = dask.delayed(_assemble, pure=False)
    pieces = [
        assemble(block, packed, constants, **{name: cut[name][at] for name in cut})
        for at, block in enumerate(blocks)
    ]
    return pieces, lengths


def shuffles(values: Any) -> set[Any]:
    """The tasks that end those shuffles whose order varies."""
    if not is_dask(values):
        return set()
    graph = (values.optimize() if hasattr(values, "optimize") else values).__dask_graph__()
    return {key for key in graph if key_split(key).endswith("barrier")}


def _unpaired(name: str) -> ValueError:
    return ValueError(
        f"A shuffle leaves rows in no fixed order, so X cannot be paired with {name} by position. "
        "Take them from one Dask frame, or persist them first."
    )


def _row_blocks(X: Any, needs_lengths: bool) -> tuple[list[Any], tuple[Any, ...]]:
    if X.ndim != 2:
        raise ValueError(f"X must be 2-D, with a row per sample, but has shape {X.shape}.")
    if np.isnan(X.shape[0]) and needs_lengths:
        X = X.copy().compute_chunk_sizes()
    return _delayed(X.rechunk({1: -1})), X.chunks[0]


def _partitions(
    X: Any, alike: dict[str, Any], needs_lengths: bool
) -> tuple[list[Any], tuple[Any, ...], list[str]]:
    """With the names of those frames that prove to be partitioned as X is, and travel with it."""
    # Optimising may join partitions, so it comes before they are counted.
    packs = X.map_partitions(_pack, *alike.values(), meta=(None, object)).optimize()
    # Parts of one frame share its shuffles. Any other frame lacks some of them, or adds its own.
    if alike and len({len(shuffles(part)) for part in (packs, X, *alike.values())}) > 1:
        raise _unpaired(" or ".join(alike))
    blocks = packs.to_delayed(optimize_graph=False)
    if not needs_lengths:
        return blocks, (np.nan,) * len(blocks), []
    lengths = np.array(dask.compute(*map(dask.delayed(_lengths), blocks)))
    agrees = (lengths == lengths[:, :1]).all(axis=0)[1:]
    if agrees.all():
        return blocks, tuple(lengths[:, 0].tolist()), list(alike)
    return _partitions(X, dict(compress(alike.items(), agrees)), needs_lengths)


def _cut(values: Any, name: str, lengths: tuple[Any, ...]) -> list[Any]:
    """At the same rows as X. A frame keeps its columns' names, which may be the classes."""
    columns = column_names(values) if getattr(values, "ndim", 2) == 2 else None
    if hasattr(values, "to_dask_array"):
        values = values.optimize().to_dask_array(lengths=True)
    elif not isinstance(values, da.Array):
        values = da.from_array(as_array(values, "An argument"), chunks=-1)
    elif np.isnan(values.shape[0]):
        values = values.copy().compute_chunk_sizes()
    if len(values) != sum(lengths):
        raise ValueError(f"{name} has {len(values)} rows, but X has {sum(lengths)}.")
    blocks = _delayed(values.rechunk((lengths, *values.shape[1:])))
    return blocks if columns is None else [dask.delayed(_named)(b, columns) for b in blocks]


def _delayed(array: Any) -> list[Any]:
    """Optimising one array alone would fuse the tasks that it shares with the others."""
    return list(array.to_delayed(optimize_graph=not shuffles(array)).ravel())


def _pack(*parts: Any) -> Any:
    """A partition of one cell."""
    import pandas as pd

    return pd.Series([parts], dtype=object)


def _lengths(pack: Any) -> list[int]:
    return [len(part) for part in pack.iloc[0]]


def _named(block: Any, columns: list[Any]) -> Any:
    import pandas as pd

    return pd.DataFrame(block, columns=columns)


def _assemble(block: Any, packed: list[str], constants: dict[str, Any], **cut: Any) -> Any:
    X, *parts = block.iloc[0] if hasattr(block, "iloc") else [block]
    return X, *(constants | dict(zip(packed, parts, strict=True)) | cut).values()
