"""All the folds of a cross-validation, which share the threads."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from .._fitting.progress import progress_bar, warn_of_shortfalls
from .._fitting.settings import Settings
from .._runtime.cores import thread_count
from .._runtime.threads import new_pool, one_blas_thread
from .._solvers.solution import Stop
from .._warn import warn
from .fold import Candidate, Fold, Outcome, Rows
from .splits import Split

# Between two values of a search, at most so many folds keep their data and their solver, and
# together they may hold so many numbers. The others start again from their coefficients.
MOST_KEPT, MOST_KEPT_VALUES = 10, 2**28
SOLVER_ARRAYS = 20  # of the size of the coefficients
# With fewer products in a pass, a fit is mostly Python, and threads would only queue for the GIL.
WORTH_THREADS = 2e4


class AbandonedError(Exception):
    """Ends a fold's thread once another has failed or the user has interrupted."""


class Folds:
    """Use it through `cross_validating`."""

    def __init__(self, rows: Rows, splits: list[Split], settings: Settings, bar: Any) -> None:
        design, n_classes = rows.batch.design, len(rows.classes)
        n_values = rows.batch.n_rows * design.row_length
        size = n_values + SOLVER_ARRAYS * design.n_columns * n_classes
        self._n_kept = min(MOST_KEPT, int(MOST_KEPT_VALUES / size))
        is_worth_threads = n_values * n_classes > WORTH_THREADS
        self._n_threads = n_threads = thread_count(settings.n_jobs) if is_worth_threads else 1
        self._abandoned, self._bar, self._classes = threading.Event(), bar, rows.classes
        # The last folds to start are too few for the threads, so each has several.
        n_last = len(splits) % n_threads
        counts = [1] * (len(splits) - n_last) + [n_threads // max(n_last, 1)] * n_last
        self._folds = [
            Fold(rows, *split, settings, partial(new_pool, count, partial(_check, self._abandoned)))
            for split, count in zip(splits, counts, strict=True)
        ]
        self.weights = np.array([fold.weight for fold in self._folds])
        self._executor = ThreadPoolExecutor(min(n_threads, len(splits)), "cmlr")
        self._stops: list[Stop] = []
        self.scores_log_loss = rows.scorer is None

    def fit(
        self, candidate: Candidate, Cs: Sequence[float], will_go_on: bool = False
    ) -> list[tuple[Outcome, ...]]:
        """For each C, the outcome of each fold."""
        # The executor loses track of a thread if Ctrl-C comes while it starts one. Busy threads
        # would draw that moment out, so none works until all have started.
        starting = threading.Lock()

        def follow(position: int) -> list[Outcome]:
            with starting:
                fold, outcomes = self._folds[position], []
            with one_blas_thread():
                for C in Cs:
                    _check(self._abandoned)
                    outcomes.append(fold.fit(candidate, C))
                    if self._bar is not None:
                        self._bar.update()
            if not (will_go_on and position < self._n_kept):
                fold.release(will_go_on)
            return outcomes

        each = self._executor.map if self._n_threads > 1 else map
        with starting:
            pending = each(follow, range(len(self._folds)))
        by_fold = list(pending)
        self._stops += [outcome.stop for outcomes in by_fold for outcome in outcomes]
        return list(zip(*by_fold, strict=True))

    def close(self) -> None:
        self._abandoned.set()
        self._executor.shutdown(cancel_futures=True)
        for fold in self._folds:
            fold.release()

    def warn(self) -> None:
        warn_of_shortfalls(self._stops)
        if left_out := set().union(*(fold.left_out for fold in self._folds)):
            warn(
                f"The classes {self._classes[sorted(left_out)].tolist()} are missing from a "
                "training fold, so their held-out rows are left out of its score.",
                UserWarning,
            )


@contextmanager
def cross_validating(rows: Rows, splits: list[Split], settings: Settings) -> Iterator[Folds]:
    """The `settings` say how each fold's data is prepared."""
    with progress_bar(settings.verbose, " fits") as bar:
        folds = Folds(rows, splits, settings, bar)
        try:
            yield folds
        finally:
            folds.close()
    folds.warn()


def _check(abandoned: threading.Event) -> None:
    if abandoned.is_set():
        raise AbandonedError
