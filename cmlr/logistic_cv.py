"""Cross-validation behind scikit-learn's own arguments, grid, folds and attributes."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.metrics import get_scorer

from ._data.checks import class_weights
from ._drop_in import USUAL_TOL, DropIn, OneFit
from ._fitting.dataset import Parameters
from ._fitting.settings import Settings, check_options, penalty_name
from ._selection.curve import fold_shares
from ._selection.fold import Candidate, Outcome, Rows
from ._selection.folds import cross_validating
from ._selection.grid import checked_count, checked_ratios, checked_values
from ._selection.scorers import rows_to_validate
from ._selection.splits import splits_of
from ._selectors import SeenBySelectors
from ._sklearn import RELEASE
from ._types import Array, MatrixLike


class LogisticRegressionCV(DropIn):
    """scikit-learn's `LogisticRegressionCV`, with every fit taken to its optimum by cmlr.

    `SoftmaxRegressionCV` searches for C, which is faster and finds a better one.

    Parameters
    ----------
    Cs : int or array, default=10
        The values of C, or a count for a log grid from 1e-4 to 1e4.
    alphas : int or array, default=10
        The same as values of 1 / C, which scikit-learn asks for from 1.10 on. Give only one.
    l1_ratios : array, optional
        The values of `l1_ratio`. By default the penalty is ridge.
    cv : int, splitter or iterable of splits, optional
        A count gives stratified folds of the rows in their order. The default is 5.
    scoring : str or callable, optional
        None is the accuracy. The default is that of the installed scikit-learn.
    refit : bool, default=True
        If False, the model is the mean of each fold's best fit.
    use_legacy_attributes : bool, optional
        Whether the attributes have their older shapes. The default is that of the installed
        scikit-learn.
    penalty, dual, tol, fit_intercept, intercept_scaling, class_weight
        As for `LogisticRegression`.
    random_state, solver, max_iter, multi_class, verbose, n_jobs
        Likewise.

    Attributes
    ----------
    C_, alpha_, l1_ratio_, Cs_, alphas_, l1_ratios_, scores_, coefs_paths_, n_iter_
        As in scikit-learn.

    Examples
    --------
    >>> from cmlr import LogisticRegressionCV
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> LogisticRegressionCV(use_legacy_attributes=False).fit(X, y).scores_.shape
    (5, 1, 10)
    """

    __metadata_request__fit: ClassVar = {"groups": True}
    penalty = SeenBySelectors(lambda self: penalty_name(np.ravel(self.l1_ratio_)[0]))

    def __init__(
        self,
        *,
        Cs: Any = 10,
        alphas: Any = 10,
        l1_ratios: Any = None,
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str | None = "deprecated",
        scoring: Any = "warn",
        solver: str = "auto",
        tol: float = USUAL_TOL,
        max_iter: int = 100,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        multi_class: str = "deprecated",
        random_state: Any = None,
        use_legacy_attributes: bool | str = "warn",
    ) -> None:
        self.Cs = Cs
        self.alphas = alphas
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.penalty = penalty
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.multi_class = multi_class
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes

    def fit(self, X: MatrixLike, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Score every penalty on every fold, and fit all the rows with the best.

        Parameters
        ----------
        X : array, sparse array or data frame of shape (n_rows, n_features)
            Numbers.
        y : array of shape (n_rows,)
            A label for each row.
        sample_weight : array of shape (n_rows,), optional
            How many times each row counts.
        groups : array of shape (n_rows,), optional
            For a splitter of groups.

        Returns
        -------
        self
        """
        check_options(refit=self.refit)
        X, y = self._checked(X, y)
        (Cs, is_by_alpha), ratios = self._grid(), self._ratios()
        options, halves_ridge = self._options(X), self._halves_ridge(y)
        rows = rows_to_validate(X, y, sample_weight, None, None, self._scorer())
        grids = [self._as_softmax(Cs, ratio, halves_ridge) for ratio in ratios]
        fits = self._cross_validate(rows, groups, Settings.of(**options), grids)
        scores = _of_each(fits, lambda fit: fit.score)
        is_usable = fold_shares(scores.T, np.ones(len(scores)))[0]
        paths = _of_each(fits, _with_intercept(rows, bool(self.fit_intercept)))
        by_C = scores[is_usable].swapaxes(1, 2)  # a tie goes to the first C
        if self.refit:
            at, row = np.unravel_index(by_C.sum(axis=0).argmax(), by_C.shape[1:])
            estimator = OneFit(C=grids[row][0][at], l1_ratio=grids[row][1], **options)
            estimator.fit(X, y, sample_weight)
        else:
            at, row = np.unravel_index(by_C.reshape(len(by_C), -1).argmax(axis=1), by_C.shape[1:])
            mean = paths[np.flatnonzero(is_usable), row, at].mean(axis=0)
            d = rows.batch.design.n_columns
            parameters = Parameters(mean[:, :d].copy(), mean[:, d:].sum(axis=1), None)
            estimator = OneFit()._holding(rows.features, rows.classes, parameters)
        fitted = dict.fromkeys(name for name in vars(self) if name.endswith("_"))
        fitted = {name: None for name in fitted if name not in vars(estimator)}
        has_ratios = self.l1_ratios is not None or RELEASE >= (1, 10)
        C = float(1 / np.mean(1 / Cs[at]) if is_by_alpha else np.mean(Cs[at]))
        fitted |= {"Cs_": Cs, "alphas_": 1 / Cs, "C_": C, "alpha_": 1 / C}
        fitted |= {"l1_ratios_": ratios if has_ratios else np.array([None])}
        fitted |= {"l1_ratio_": float(np.mean(ratios[row]))}
        fitted |= {"scores_": scores, "coefs_paths_": paths}
        fitted |= {"n_iter_": _of_each(fits, lambda fit: fit.n_steps).astype(np.int32)}
        is_legacy = self.use_legacy_attributes
        if RELEASE < (1, 10) if is_legacy == "warn" else is_legacy:
            fitted |= _legacy(fitted, rows.classes, has_ratios)
        return self._take_over(estimator, **fitted)

    def score(self, X: MatrixLike, y: Any, sample_weight: Any = None) -> float:  # type: ignore[override]
        """The score that `scoring` names.

        Parameters
        ----------
        X : array, sparse array or data frame of shape (n_rows, n_features)
            Numbers.
        y : array of shape (n_rows,)
            A label for each row.
        sample_weight : array of shape (n_rows,), optional
            How many times each row counts.

        Returns
        -------
        float
        """
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._scorer()(self, X, y, **weights)

    def _scorer(self) -> Any:
        if self.scoring == "warn":
            return get_scorer("accuracy" if RELEASE < (1, 11) else "neg_log_loss")
        return get_scorer(self.scoring or "accuracy")

    def _grid(self) -> tuple[Array, bool]:
        """The values of C, and whether they were meant as values of alpha."""
        has_Cs, has_alphas = (
            str(given) not in ("10", "deprecated") for given in (self.Cs, self.alphas)
        )
        if has_Cs and has_alphas:
            raise ValueError("Set Cs or alphas, but not both.")
        given, name = (self.Cs, "Cs") if has_Cs else (self.alphas, "alphas")
        is_by_alpha = has_alphas or (not has_Cs and RELEASE >= (1, 10))
        if count := checked_count(given, name):
            return np.logspace(-4, 4, count), is_by_alpha
        values = checked_values(given, name)
        return 1 / values if has_alphas else values, is_by_alpha

    def _ratios(self) -> Array:
        if self.penalty in (None, "none"):
            raise ValueError("There is no C to choose without a penalty. Use LogisticRegression.")
        if self.penalty == "elasticnet" and self.l1_ratios is None:
            raise ValueError("l1_ratios must be specified when penalty is elasticnet.")
        given = 0 if self.l1_ratios is None else self.l1_ratios
        return checked_ratios({"l1": 1, "l2": 0}.get(self.penalty, given))

    def _cross_validate(
        self, rows: Rows, groups: Any, settings: Settings, grids: list[tuple[Array, float]]
    ) -> list[list[tuple[Outcome, ...]]]:
        """By l1_ratio, C and fold. As in scikit-learn, classes are balanced once, for all folds."""
        splits = splits_of(self.cv, rows.X, rows.batch, groups, seed=None)
        totals = rows.batch.class_totals(len(rows.classes))
        factors = class_weights(settings.class_weight, rows.classes, totals)
        if RELEASE >= (1, 10) and settings.class_weight is not None:  # they weigh the scores too
            weight, factors = rows.batch.weight * factors[rows.batch.target], np.ones(len(factors))
            rows = rows_to_validate(rows.X, rows.y, weight, None, None, self._scorer())
        settings = replace(settings, class_weight=dict(zip(rows.classes, factors, strict=True)))
        fits = []
        with cross_validating(rows, splits, settings) as folds:
            for Cs, l1_ratio in grids:
                rising, ranks = np.unique(Cs, return_inverse=True)
                candidate = Candidate(replace(settings, l1_ratio=l1_ratio), rising[0], True, True)
                found = folds.fit(candidate, rising.tolist())
                fits.append([found[rank] for rank in ranks])
        return fits


def _of_each(fits: list[list[tuple[Outcome, ...]]], part: Any) -> Array:
    """By fold, l1_ratio and C."""
    parts = [[list(map(part, by_fold)) for by_fold in by_C] for by_C in fits]
    return np.moveaxis(np.array(parts), 2, 0)


def _with_intercept(rows: Rows, fit_intercept: bool) -> Any:
    n_classes, width = len(rows.classes), rows.batch.design.n_columns + fit_intercept
    unfitted = np.full((1 if n_classes == 2 else n_classes, width), np.nan)
    return lambda fit: (
        np.column_stack(fit.parameters[: 1 + fit_intercept]) if fit.parameters else unfitted
    )


def _legacy(fitted: dict[str, Any], classes: Array, has_ratios: bool) -> dict[str, Any]:
    """An entry for each class, with C before l1_ratio, and that axis only if it was asked for."""
    classes = classes[1:] if len(classes) == 2 else classes
    scores, paths, n_iter = (
        fitted[name].swapaxes(1, 2)[:, :, slice(None) if has_ratios else 0]
        for name in ("scores_", "coefs_paths_", "n_iter_")
    )
    return {
        "C_": np.full(len(classes), fitted["C_"]),
        "alpha_": np.full(len(classes), fitted["alpha_"]),
        "l1_ratio_": np.full(len(classes), fitted["l1_ratio_"]),
        "scores_": dict.fromkeys(classes, scores),
        "coefs_paths_": dict(zip(classes, np.moveaxis(paths, -2, 0), strict=True)),
        "n_iter_": n_iter[None],
    }
