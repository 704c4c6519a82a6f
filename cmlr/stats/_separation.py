"""Which terms and classes keep the likelihood from having a maximum."""

from typing import Any

import numpy as np

from .._types import Array
from ._formula import Terms
from ._likelihood import maximise
from ._sample import Sample

MOST_CAUSES, MOST_NAMES = 3, 6


def explanation(sample: Sample, terms: Terms, classes: list[Any], direction: Array) -> str:
    """`direction` separates with all the terms."""
    left, causes = terms.by_term(), list[str]()
    found: Array | None = direction
    while found is not None and left and len(causes) < MOST_CAUSES:
        needed, found = _fewest(sample, terms, left, found)
        causes.append(_describe(sample, terms, classes, needed, found))
        left = {term: columns for term, columns in left.items() if term not in needed}
        found = _direction(sample, terms, left)
    return (
        f"There is no finite fit, because of separation: {'; '.join(causes)}. "
        "Use firth=True for a finite, bias-reduced fit, or drop a term or merge its levels."
    )


def _direction(sample: Sample, terms: Terms, chosen: dict[Any, list[int]]) -> Array | None:
    columns = terms.intercept + [column for columns in chosen.values() for column in columns]
    coef, is_separated = maximise(sample, columns)
    return coef if is_separated else None


def _fewest(
    sample: Sample, terms: Terms, chosen: dict[Any, list[int]], direction: Array
) -> tuple[dict[Any, list[int]], Array]:
    """Terms that separate together, and of which none can be spared."""
    sizes = _sizes(sample, direction)
    for spared in sorted(chosen, key=lambda term: sizes[chosen[term]].max()):
        fewer = {term: columns for term, columns in chosen.items() if term != spared}
        if (found := _direction(sample, terms, fewer)) is not None:
            chosen, direction = fewer, found
    return chosen, direction


def _sizes(sample: Sample, direction: Array) -> Array:
    """How much each column of the design moves the scores, as a share of the most."""
    sizes = np.abs(sample.to_design(direction)).max(axis=0) * np.abs(sample.triangle.diagonal())
    return sizes / sizes.max()


def _describe(
    sample: Sample, terms: Terms, classes: list[Any], chosen: dict[Any, list[int]], direction: Array
) -> str:
    scores = sample.rows @ direction.T
    margins = scores[np.arange(len(scores)), sample.codes, None] - scores
    n_rows = (margins > 1e-2 * margins.max()).sum(axis=0)
    ruled_out = [f"{classes[k]!r} in {n_rows[k]:,} rows" for k in np.flatnonzero(n_rows)]
    sizes, subject = _sizes(sample, direction), " with ".join(map(str, chosen))
    moved = [terms.columns[j] for columns in chosen.values() for j in columns if sizes[j] > 1e-3]
    if moved != list(map(str, chosen)):
        subject += f" ({_listed(moved)})"
    return f"{subject} rules out the class {_listed(ruled_out)}"


def _listed(names: list[str]) -> str:
    more = len(names) - MOST_NAMES
    return ", ".join(names[:MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")
