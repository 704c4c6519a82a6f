"""The classifier that chooses its penalty by cross-validation."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from . import _run
from ._classifier import Classifier
from ._feature_maps import as_feature_map
from ._fitting.dataset import Dataset
from ._fitting.progress import History
from ._fitting.settings import Settings, penalty_name
from ._pickles import State
from ._runtime.threads import working
from ._selection.curve import Curve, chosen, mean_and_error, padded
from ._selection.fold import Candidate
from ._selection.folds import Folds, cross_validating
from ._selection.grid import Range, checked_ratios, grid_of
from ._selection.scorers import rows_to_validate
from ._selection.search import search
from ._selection.splits import splits_of
from ._sources.source import InMemory
from ._types import Array, MatrixLike
from ._warn import warn

UNLIKE_UNITS = 10  # the ratio of two columns' spreads from which standardising is worth a try


class SoftmaxRegressionCV(Classifier):
    """`SoftmaxRegression`, with C and `l1_ratio` chosen by cross-validation and then refitted.

    It has the attributes of that class too.

    Parameters
    ----------
    Cs : int or array, optional
        By default, a search finds the best C. To fit a full grid, give its values, or a count for
        values that the data suggests.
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
    standardize : bool or "auto", default="auto"
        With "auto", a search tries both ways if X is dense and its columns' spreads differ more
        than tenfold. Otherwise "auto" means False.
    missing, unseen, tol, max_iter, n_jobs, verbose, random_state
        As for `SoftmaxRegression`. Each fold has its own scales and fills.

    Attributes
    ----------
    C_, l1_ratio_ : float
    standardize_ : bool
    l1_ratios_ : array of shape (n_l1_ratios,)
    Cs_ : array of shape (n_l1_ratios, n_Cs)
        The rising values that every fold was fitted at. After a search, short rows end in NaN.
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
    >>> lasso = cmlr.SoftmaxRegressionCV(l1_ratios=[1], rule="1se").fit(X, y)
    >>> lasso.standardize_, lasso.converged_
    (True, True)
    """

    # Under scikit-learn's metadata routing, groups arrive unasked, as they do at a splitter.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        *,
        Cs: Any = None,
        l1_ratios: Any = (0.0,),
        cv: Any = 5,
        scoring: Any = "neg_log_loss",
        rule: str = "best",
        fit_intercept: bool = True,
        class_weight: Any = None,
        feature_map: Any = None,
        grouped: bool | str = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        standardize: bool | str = "auto",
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
        """Score penalties on every fold, and fit all the rows with the chosen one.

        Parameters
        ----------
        X : array, sparse array or data frame
            The rows, (n_rows, n_columns). A frame's text columns are categories.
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
        ratios = checked_ratios(self.l1_ratios)
        feature_map = as_feature_map(self.feature_map, X, self.unseen)
        rows = rows_to_validate(X, y, sample_weight, offset, feature_map, self.scoring)
        splits = splits_of(self.cv, rows.X, rows.batch, groups, settings.random_state)
        may_try_both = self.Cs is None and isinstance(self.standardize, str)
        may_try_both &= not rows.batch.design.is_sparse_matrix
        with working(settings.n_jobs) as pool:
            source, schema = InMemory(rows.batch, pool), rows.features.named
            measuring = replace(settings, standardize=settings.standardize or may_try_both)
            dataset = Dataset.prepared(source, rows.classes, pool, schema, measuring)
            ways = [settings.standardize]
            if may_try_both and dataset.moments and dataset.moments.disparity > UNLIKE_UNITS:
                ways.append(True)
            penalties = [replace(settings, standardize=w, l1_ratio=r) for w in ways for r in ratios]
            with cross_validating(rows, splits, penalties[-1]) as folds:
                curves = [self._curve(folds, dataset, penalty) for penalty in penalties]
            Cs, scores, *_, n_used = map(padded, zip(*curves, strict=True))
            row, column = self._choose(Cs, *mean_and_error(scores, folds.weights))
            C, penalty = float(Cs[row, column]), replace(penalties[row], verbose=0)
            fit = _run.fit(dataset, penalty, C, History(), may_update=False)
        way = slice(row - row % len(ratios), row - row % len(ratios) + len(ratios))
        shown = way, slice(max(len(curve.Cs) for curve in curves[way]))
        return self._adopt(
            rows.features, fit, needs_offset_=offset is not None, C_=C,
            l1_ratio_=float(penalty.l1_ratio), standardize_=bool(penalty.standardize),
            l1_ratios_=ratios, Cs_=Cs[shown], scores_=scores[shown], fold_weights_=folds.weights,
            n_features_used_=np.median(n_used[shown][..., folds.weights > 0], axis=2),
        )  # fmt: skip

    @property
    def penalty(self) -> str:
        """The chosen penalty by scikit-learn's older name, which `SelectFromModel` reads."""
        return penalty_name(self.l1_ratio_)

    def __setstate__(self, state: State) -> None:
        """Releases 1.0 and 1.1 did not choose whether to standardise."""
        state = {"standardize": False} | state
        if "C_" in state:
            state.setdefault("standardize_", bool(state["standardize"]))
        super().__setstate__(state)

    def _curve(self, folds: Folds, dataset: Dataset, settings: Settings) -> Curve:
        if self.Cs is not None:
            Cs = grid_of(self.Cs, dataset, settings).tolist()
            outcomes = folds.fit(Candidate(settings, Cs[0]), Cs)
            return Curve.of(list(zip(Cs, outcomes, strict=True)))
        return search(folds, settings, Range.of(dataset, settings), self.rule)

    def _choose(self, Cs: Array, means: Array, errors: Array) -> tuple[int, int]:
        row, best = map(int, np.unravel_index(np.nanargmax(means), means.shape))
        if self.Cs is not None and best in (0, means.shape[1] - 1) and means.shape[1] > 1:
            warn(
                f"The best C, {Cs[row, best]:.3g}, is at the end of the grid. A better one may "
                "lie beyond it: leave out Cs, and a search will find it.",
                UserWarning,
            )
        return row, chosen(means[row], errors[row], self.rule)
