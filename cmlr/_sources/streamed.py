"""The source of rows that come in batches, of which it holds one at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import reduce
from typing import Any

from .._data.batch import Batch
from .._data.checks import check_column_order
from .._data.columns import fingerprint
from .._data.labels import as_classes
from .._data.outline import Draft, has_rows
from .._data.units import Units
from .._loss.reducer import Reducer
from .._runtime.pool import ThreadPool
from .source import Answer, Job, remote
from .statistics import Statistics

Batches = Callable[[], Iterable[Any]]

AFRESH = "batches() must give the same rows every time that it is called"


class Streamed:
    """Making one takes a pass, which finds the classes and the levels."""

    def __init__(self, batches: Batches, feature_map: Any, classes: Any, pool: ThreadPool) -> None:
        if not callable(batches):
            raise ValueError("batches must be a function that returns a fresh iterable of batches.")
        self._batches, self._pool = batches, pool
        self._steps: list[Callable[[Batch], Batch]] = []
        self._seen: tuple[int, int] | None = None  # the count of rows, and their fingerprint
        draft, known = None, None if classes is None else as_classes(classes)
        for position, (X, y, *_) in self._items():
            with _naming(position):
                found = Draft.of(X, y, feature_map, known)
                if known is not None:
                    check_column_order(y, classes, known)
                draft = draft.merged(found) if draft else found
        if draft is None:
            raise ValueError(f"There are no rows. {AFRESH}.")
        self.outline = draft.outline()

    def reduce(self, job: Job[Answer]) -> Answer:
        return reduce(job.merge, self._answers(job))

    def mapped(self, step: Callable[[Batch], Batch]) -> "Streamed":
        mapped = copy(self)
        mapped._steps = [*self._steps, step]
        return mapped

    def reducer(self, units: Units, statistics: Statistics, pool: ThreadPool) -> Reducer:
        return remote(self, units, statistics, pool)

    def _answers(self, job: Job[Answer]) -> Iterator[Answer]:
        n_rows = mark = 0
        for position, item in self._items():
            with _naming(position):
                batch: Batch = self.outline.batch(*item)
                n_rows += batch.n_rows
                mark = (mark + fingerprint(batch, self._pool)) % 2**64
                if self._seen and n_rows > self._seen[0]:
                    break
                for step in self._steps:
                    batch = step(batch)
                if batch.n_rows:
                    yield job.over(batch, self._pool)
        if not n_rows:
            raise ValueError(
                f"The batches were exhausted after one pass, but a fit takes many. {AFRESH}."
            )
        self._seen = self._seen or (n_rows, mark)
        if self._seen != (n_rows, mark):
            what = "values" if n_rows == self._seen[0] else "count of rows"
            raise ValueError(f"The {what} changed between passes. {AFRESH}.")

    def _items(self) -> Iterator[tuple[int, Any]]:
        for position, item in enumerate(self._batches()):
            with _naming(position):
                if not (isinstance(item, tuple | list) and len(item) in (2, 3)):
                    raise ValueError("It must be a tuple (X, y) or (X, y, sample_weight).")
                is_empty = (
                    hasattr(item[0], "__len__") and not has_rows(item[0]) and not len(item[1])
                )
            if not is_empty:
                yield position, item


@contextmanager
def _naming(position: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Batch {position} (counting from 0): {error}") from error
