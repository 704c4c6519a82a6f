"""The classifier that chooses its penalty by cross-validation."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import indexable

from ._classifier import Classifier
from ._data.checks import as_batch
from ._data.design import as_design
from ._data.features import Features
from ._data.matrices import as_finite, is_dask
from ._fitting import run
from ._fitting.dataset import Dataset
from ._fitting.progress import History, progress_bar, warn_of_shortfalls
from ._fitting.settings import Settings, penalty_name
from ._runtime.cores import thread_count
from ._runtime.threads import working
from ._selection.folds import Folds, Outcome, mean_and_error
from ._selection.grid import grid_of
from ._selection.scorers import HeldOutScorer
from ._selection.splits import splits_of
from ._sources.source import InMemory
from ._types import Array, MatrixLike
from ._warn import warn


class SoftmaxRegressionCV(Classifier):
    """`SoftmaxRegression`, with C and `l1_ratio` chosen by cross-validation and then refitted.

    It has the attributes of that class too.

    Parameters
    ----------
    Cs : int or array, default=20
        The values of C, or a count for a grid that the data suggests for each `l1_ratio`.
    l1_ratios : array, default=(0.0,)
        The values of `l1_ratio`.
    cv : int, splitter, iterable of splits or array, default=5
        A count gives stratified folds of shuffled rows, seeded by `random_state`. An array has
        each row's fold.
    scoring : str or callable, default="neg_log_loss"
        Any of scikit-learn's scorers. Held-out rows count by `sample_weight`.
    rule : {"best", "1se"}, default="best"
        "1se" takes the strongest penalty that is within one standard error of the best score.
    fit_intercept, class_weight, feature_map, grouped, penalty_factor, bounds
        As for `SoftmaxRegression`.
    standardize, missing, unseen, tol, max_iter, n_jobs, verbose, random_state
        Likewise. Each fold has its own scales and fills.

    Attributes
    ----------
    C_, l1_ratio_ : float
    l1_ratios_ : array of shape (n_l1_ratios,)
    Cs_ : array of shape (n_l1_ratios, n_Cs), rising
    scores_ : array of shape (n_l1_ratios, n_Cs, n_folds)
    fold_weights_ : array of shape (n_folds,)
        The weight of each fold's held-out rows, by which its score counts.
    n_features_used_ : array of shape (n_l1_ratios, n_Cs)
        The median over the folds.

    Examples
    --------
    >>> import cmlr
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> lasso = cmlr.SoftmaxRegressionCV(l1_ratios=[1], standardize=True, rule="1se").fit(X, y)
    >>> lasso.scores_.shape, lasso.converged_
    ((1, 20, 5), True)
    """

    # Under scikit-learn's metadata routing, groups arrive unasked, as they do at a splitter.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        *,
        Cs: Any = 20,
        l1_ratios: Any = (0.0,),
        cv: Any = 5,
        scoring: Any = "neg_log_loss",
        rule: str = "best",
        fit_intercept: bool = True,
        class_weight: Any = None,
        feature_map: Any = None,
        grouped: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        standardize: bool = False,
        missing: str = "error",
        unseen: str = "error",
        tol: float | None = None,
        max_iter: int = 2000,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = 0,
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.feature_map = feature_map
        self.grouped = grouped
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.standardize = standardize
        self.missing = missing
        self.unseen = unseen
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self,
        X: MatrixLike,
        y: Any,
        sample_weight: Any = None,
        offset: MatrixLike = None,
        groups: Any = None,
    ) -> Self:
        """Score every penalty on every fold, and fit all the rows with the chosen one.

        Parameters
        ----------
        X : array, sparse array or data frame
            The rows, (n_rows, n_features). A frame's text columns are categories.
        y : array of shape (n_rows,) or (n_rows, n_classes)
            A label for each row, or its counts or probabilities of the classes.
        sample_weight : array of shape (n_rows,), optional
            How many times each row counts.
        offset : array of shape (n_rows, n_classes), optional
            Added to the scores.
        groups : array of shape (n_rows,), optional
            Rows of one group stay in one fold, if `cv` is a count or a splitter of groups.

        Returns
        -------
        self
        """
        settings = Settings.of(**vars(self))
        ratios = np.atleast_1d(as_finite(self.l1_ratios, "l1_ratios")).astype(np.float64)
        if ratios.ndim != 1 or not len(ratios) or ratios.min() < 0 or ratios.max() > 1:
            raise ValueError(f"l1_ratios must be numbers from 0 to 1; got {self.l1_ratios!r}.")
        if is_dask(X):
            raise ValueError("Cross-validation needs X in memory. Compute it, or a sample of it.")
        features, matrix = Features.learn(X, y, self.feature_map)
        batch, classes = as_batch(as_design(matrix), y, sample_weight, offset)
        X = indexable(X)[0]
        is_own = isinstance(self.scoring, str) and self.scoring == "neg_log_loss"
        scorer = None if is_own else HeldOutScorer(self.scoring, X, batch.offset, classes)
        splits = splits_of(self.cv, X, batch, groups, settings.random_state)
        candidates = [replace(settings, l1_ratio=ratio) for ratio in ratios]

        with working(settings.n_jobs) as pool:
            dataset = Dataset.prepared(
                InMemory(batch, pool), classes, pool, features.named, settings
            )
            grids = np.array([grid_of(self.Cs, dataset, candidate) for candidate in candidates])
            n_jobs = max(1, thread_count(settings.n_jobs) // (len(ratios) * len(splits)))
            folds = Folds(X, y, self.feature_map, features, batch, classes, scorer, n_jobs)
            scores, weights, n_used = _run_all(folds, candidates, grids, splits)
            row, column = _choose(*mean_and_error(scores, weights[0, 0]), grids, self.rule)
            C = float(grids[row, column])
            fit = run.fit(
                dataset, replace(candidates[row], verbose=0), C, History(), may_update=False
            )
        return self._adopt(
            features, fit._replace(online_state=None), needs_offset_=offset is not None, C_=C,
            l1_ratio_=float(ratios[row]), l1_ratios_=ratios, Cs_=grids, scores_=scores,
            fold_weights_=weights[0, 0], n_features_used_=np.nanmedian(n_used, axis=2),
        )  # fmt: skip

    @property
    def penalty(self) -> str:
        """The chosen penalty by scikit-learn's older name, which `SelectFromModel` reads."""
        return penalty_name(self.l1_ratio_)


def _run_all(folds: Folds, candidates: list[Settings], grids: Array, splits: list[Any]) -> Array:
    """The outcomes, of shape (3, n_l1_ratios, n_Cs, n_folds)."""
    tasks = list(product(zip(candidates, grids, strict=True), splits))
    with progress_bar(candidates[0].verbose, " fits", grids.size * len(splits)) as bar:

        def run_path(task: Any) -> list[Outcome]:
            found = []
            for outcome in folds.outcomes(*task[0], *task[1]):
                found.append(outcome)
                if bar is not None:
                    bar.update()
            return found

        n_threads = min(thread_count(candidates[0].n_jobs), len(tasks))
        pool = ThreadPoolExecutor(n_threads, "cmlr")
        try:
            each = pool.map if n_threads > 1 else map
            outcomes = np.array(list(each(run_path, tasks)), np.float64)
        finally:
            folds.abandoned.set()
            pool.shutdown(cancel_futures=True)
    warn_of_shortfalls(folds.stops)
    if folds.left_out:
        warn(
            f"The classes {folds.classes[sorted(folds.left_out)].tolist()} are missing from a "
            "training fold, so their held-out rows are left out of its score.",
            UserWarning,
        )
    return outcomes.reshape(len(grids), len(splits), grids.shape[1], -1).transpose(3, 0, 2, 1)


def _choose(means: Array, errors: Array, grids: Array, rule: str) -> tuple[int, int]:
    row, best = map(int, np.unravel_index(means.argmax(), means.shape))
    if best in (0, means.shape[1] - 1) and means.shape[1] > 1:
        warn(
            f"The best C, {grids[row, best]:.3g}, is at the end of the grid. "
            "A better one may lie beyond it: widen Cs.",
            UserWarning,
        )
    slack = errors[row, best] if rule == "1se" else 0
    return row, int(np.argmax(means[row] >= means[row, best] - slack))
