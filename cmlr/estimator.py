"""The scikit-learn classifier."""

from typing import Any, Self, cast

import numpy as np

from . import _run
from ._classifier import Classifier
from ._data.checks import Counts, as_batch, check_column_order
from ._data.design import as_design
from ._data.features import Features
from ._data.labels import as_classes, as_target
from ._data.matrices import is_dask
from ._data.outline import check_needs_no_fit
from ._extras import require
from ._feature_maps import as_feature_map
from ._fitting.checkpoint import Location
from ._fitting.dataset import Dataset, Parameters
from ._fitting.progress import History
from ._fitting.settings import Settings, penalty_name
from ._online import update as online
from ._online.state import OnlineState
from ._runtime.threads import working
from ._sources.source import InMemory, Source
from ._sources.streamed import Batches, Streamed
from ._types import Array, FilePath, MatrixLike


class SoftmaxRegression(Classifier):
    """Multi-class logistic regression, fitted to its optimum on raw data.

    It minimises `C * sum(weight * -log p) + l1_ratio * |W|_1 + (1 - l1_ratio) / 2 * |W|_2^2`.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the data against the penalty. `inf` is plain maximum likelihood.
    l1_ratio : float, default=0.0
        0 is ridge, 1 the lasso, and between them lies the elastic net.
    fit_intercept : bool, default=True
        Whether each class has an intercept. It is never penalised.
    class_weight : dict or "balanced", optional
        A factor on each class's rows. "balanced" evens out the classes' total weights.
    feature_map : callable, transformer or str, optional
        Applied to X before fitting and predicting. A transformer is cloned and fitted. A text is
        the right side of a formula, such as "bs(age, df=4) + job * region".
    grouped : bool or "columns", default=False
        With True, the lasso keeps a feature for all classes or for none. With "columns", it keeps
        all the features of a column or of a formula's term, or none.
    penalty_factor : array of shape (n_features,), optional
        A factor on each feature's whole penalty. 0 leaves it unpenalised, and `inf` leaves it out.
    bounds : (low, high), optional
        Limits on `coef_`: numbers, or arrays with an entry per feature or per coefficient.
    standardize : bool, default=False
        Whether the penalty acts as if each numeric feature had unit variance. X is not copied, and
        `coef_` and `bounds` stay in its units.
    missing : {"error", "impute"}, default="error"
        "impute" fills a missing value with its feature's mean. It also adds an indicator, so that
        the model can learn from the fact that the value is missing.
    unseen : {"error", "ignore"}, default="error"
        Whether a level that the fit did not see raises, or adds nothing to the scores.
    solver : {"auto", "gradient-ascent"}, default="auto"
        "gradient-ascent" is the textbook method, for teaching.
    step : float, optional
        The fixed step of gradient ascent. Without one it searches each line.
    tol : float, optional
        The fit stops once it has proved that its gap, `objective / optimum - 1`, is within this.
        The default is 1e-6, or 1e-4 for float32 input.
    max_iter : int, default=2000
        The most steps to take.
    warm_start : bool, default=False
        Whether to start from the current coefficients, if they fit the data's shape and classes.
    n_jobs : int, optional
        The threads. None uses every core, up to `OMP_NUM_THREADS`. It never changes the result.
    verbose : int, default=0
        Above zero, a progress bar is shown.
    random_state : int, RandomState or None, default=0
        Varies the rows that are sampled for curvature, and so the route to the optimum.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_ : array of shape (n_classes, n_features), or (1, n_features) for two classes
    intercept_ : array of shape (n_classes,), or (1,)
    imputation_ : dict
        With missing="impute". A missing value counts as its feature's "fill". The "features" that
        had missing values also have an indicator, and "coef" has the indicators' coefficients.
    moments_ : array of shape (2, n_features)
        The features' means and standard deviations. `partial_fit` measures them only with
        `standardize` or imputation.
    gap_ : float
        An upper bound on the gap of these coefficients. It is inf if the fit was cut short with
        no bound, and nan after `partial_fit`.
    converged_ : bool
    stop_reason_ : str
        "converged", "max_iter", "stalled", "diverged", "separation" or "rounding".
    history_ : dict
        The arrays "objective" and "seconds", with an entry per step.
    n_iter_ : array of shape (1,)
    n_features_in_ : int
    feature_names_in_, coef_names_, categories_
        After a fit on a data frame: its columns, a name for each feature, and the
        levels of each categorical column.

    Examples
    --------
    >>> import cmlr
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> estimator = cmlr.SoftmaxRegression().fit(X, y)
    >>> estimator.stop_reason_, estimator.predict(X[::80]).tolist()
    ('converged', [0, 1, 2])
    """

    _may_update = True  # whether a fit keeps what partial_fit needs, which costs a pass

    def __init__(
        self,
        *,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        class_weight: Any = None,
        feature_map: Any = None,
        grouped: bool | str = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        standardize: bool = False,
        missing: str = "error",
        unseen: str = "error",
        solver: str = "auto",
        step: float | None = None,
        tol: float | None = None,
        max_iter: int = 2000,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.feature_map = feature_map
        self.grouped = grouped
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.standardize = standardize
        self.missing = missing
        self.unseen = unseen
        self.solver = solver
        self.step = step
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self,
        X: MatrixLike,
        y: Any,
        sample_weight: Any = None,
        offset: MatrixLike = None,
        *,
        checkpoint: FilePath | None = None,
    ) -> Self:
        """Fit to the optimum, or warn.

        Parameters
        ----------
        X : array, sparse array, data frame or Dask collection
            The rows, (n_rows, n_columns). A frame's text columns are categories.
        y : array of shape (n_rows,) or (n_rows, n_classes)
            A label for each row, or its counts or probabilities of the classes.
        sample_weight : array of shape (n_rows,), optional
            How many times each row counts.
        offset : array of shape (n_rows, n_classes), optional
            Added to the scores.
        checkpoint : path, optional
            A file that keeps the latest coefficients. A fit that finds it starts from them.

        Returns
        -------
        self
        """
        settings, history = Settings.of(**vars(self)), History()
        with working(settings.n_jobs) as pool:
            if is_dask(X):
                source, features, classes = self._on_dask(X, y, sample_weight, offset)
            else:
                feature_map = as_feature_map(self.feature_map, X, self.unseen)
                features, matrix = Features.learn(X, y, feature_map)
                batch, classes = as_batch(as_design(matrix), y, sample_weight, offset)
                source = InMemory(batch, pool)
            dataset = Dataset.prepared(source, classes, pool, features.named, settings)
            location = self._location(checkpoint, offset)
            fit = _run.fit(
                dataset, settings, self.C, history, self._warm(classes), location, self._may_update
            )
        return self._adopt(features, fit, needs_offset_=offset is not None)

    def fit_batches(
        self, batches: Batches, classes: Any = None, *, checkpoint: FilePath | None = None
    ) -> Self:
        """Fit to the same optimum as `fit`, holding one batch at a time.

        Parameters
        ----------
        batches : callable
            It is called for each pass, and gives the same rows in any order, as tuples (X, y) or
            (X, y, sample_weight).
        classes : array, optional
            All the labels. By default the first pass finds them.
        checkpoint : path, optional
            A file that keeps the latest coefficients. A fit that finds it starts from them.

        Returns
        -------
        self
        """
        settings, history = Settings.of(**vars(self)), History()
        check_needs_no_fit(self.feature_map)
        with working(settings.n_jobs) as pool:
            source = Streamed(batches, self.feature_map, classes, pool)
            features, classes = source.outline.features, source.outline.classes
            dataset = Dataset.prepared(source, classes, pool, features.named, settings)
            location = self._location(checkpoint, offset=None)
            fit = _run.fit(dataset, settings, self.C, history, self._warm(classes), location)
        return self._adopt(features, fit, needs_offset_=False)

    def partial_fit(
        self, X: MatrixLike, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn from one more batch, and keep what earlier batches or a `fit` taught.

        The result is close to the optimum, but not on it.

        Parameters
        ----------
        X : array, sparse array or data frame
            The rows, (n_rows, n_columns). A frame's text columns are categories.
        y : array of shape (n_rows,) or (n_rows, n_classes)
            A label for each row, or its counts or probabilities of the classes.
        classes : array, optional
            All the labels, which the first call needs.
        sample_weight : array of shape (n_rows,), optional
            How many times each row counts.

        Returns
        -------
        self
        """
        settings, history = Settings.of(**vars(self)), History()
        self._check_online(X)
        past, known = None, None if classes is None else as_classes(classes)
        if hasattr(self, "coef_"):
            if known is not None and set(known.tolist()) != set(self.classes_.tolist()):
                raise ValueError(
                    f"classes differs from the model's classes, {self.classes_.tolist()}. Pass "
                    "the same ones or none, or start afresh with fit."
                )
            past = self._parameters(), cast(OnlineState, self._online_state_)
            features, known = self._features(), self.classes_
            matrix = features.matrix(X, self.unseen)
        elif known is None and np.ndim(y) < 2:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        else:
            features, matrix = Features.learn(X, y, self.feature_map, is_partial=True)
            Counts.of(as_target(y)).check()
        batch, known = as_batch(as_design(matrix), y, sample_weight, classes=known)
        if classes is not None:
            check_column_order(y, classes, known)
        with working(settings.n_jobs) as pool:
            dataset = online.dataset_of(
                InMemory(batch, pool), known, features.named, settings, past
            )
            fit = _run.update(dataset, settings, self.C, history, past)
        return self._adopt(features, fit, needs_offset_=False)

    @property
    def penalty(self) -> str:
        """The penalty by scikit-learn's older name, which `SelectFromModel` reads."""
        return penalty_name(self.l1_ratio)

    def _check_online(self, X: MatrixLike) -> None:
        if not hasattr(self, "coef_"):
            check_needs_no_fit(self.feature_map)
        obstacles = {
            "a Dask collection: pass it to fit": is_dask(X),
            "class_weight='balanced', which needs all the rows": self.class_weight == "balanced",
            "grouped='columns'": self.grouped == "columns",
            "solver='gradient-ascent'": self.solver != "auto",
            "a model that was fitted with an offset": getattr(self, "needs_offset_", False),
            "coefficients that were set by hand: call fit first": hasattr(self, "coef_")
            and not hasattr(self, "_online_state_"),
        }
        for obstacle, is_there in obstacles.items():
            if is_there:
                raise ValueError(f"partial_fit cannot work with {obstacle}.")

    def _on_dask(self, *data: Any) -> tuple[Source, Features, Array]:
        require("distributed", extra="dask")
        from ._sources.distributed import OnDask

        check_needs_no_fit(self.feature_map)
        source = OnDask(data, self.feature_map)
        return source, source.outline.features, source.outline.classes

    def _location(self, checkpoint: FilePath | None, offset: MatrixLike) -> Location | None:
        is_model = self.feature_map is None and offset is None
        return None if checkpoint is None else Location(checkpoint, is_model)

    def _warm(self, classes: Array) -> Parameters | None:
        if self.warm_start and np.array_equal(getattr(self, "classes_", ()), classes):
            return self._parameters()
        return None
