"""What a fit found, labelled by class and term."""

from collections.abc import Mapping, Set
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from .._pickles import State, with_version, without_version
from ..model import Model
from . import _effects, _export, _hypotheses, _plots, _wald
from ._analysis import Analysis
from ._latex import as_latex
from ._likelihood import log_likelihood
from ._sample import probabilities
from ._summary import Summary
from ._tables import as_offset, as_table, select


class Result:
    """What `cmlr.stats.fit` returns.

    Attributes
    ----------
    params, bse, zvalues, pvalues, rrr : data frames
        A row per design column and a column per class but the reference: the log odds against it,
        their errors, z, p, and the relative-risk ratios exp(params).
    llf, llnull, aic, bic, prsquared : float
        The log-likelihood, that of intercepts alone, the information criteria, and McFadden's R².
    classes, reference
    nobs : float
        The rows that were used, counted by their weights.
    n_dropped : int
        The rows with a missing value.
    """

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, sample = analysis, analysis.sample
        self.classes, self.reference = list(analysis.classes), analysis.classes[sample.reference]
        self.nobs, self.n_dropped = sample.n_obs, analysis.n_dropped

        fitted = [label for label in self.classes if label != self.reference]
        terms = pd.Index(analysis.terms.columns, name="term")
        coef = sample.to_design(analysis.coef[sample.is_fitted])
        self.params = pd.DataFrame(coef.T, terms, pd.Index(fitted, name="class"))
        errors = np.sqrt(np.diag(self.cov_params())).reshape(coef.shape)
        self.bse = pd.DataFrame(errors.T, terms, self.params.columns)
        self.zvalues = self.params / self.bse
        self.pvalues = 2 * special.ndtr(-self.zvalues.abs())
        self.rrr = _exp(self.params)

        self.llf = log_likelihood(sample, analysis.coef)
        self.llnull = _hypotheses.null_log_likelihood(analysis)
        self.aic = 2 * coef.size - 2 * self.llf
        self.bic = float(np.log(self.nobs)) * coef.size - 2 * self.llf
        if analysis.has_sampling_weights:  # which give no true likelihood, and are no counts
            self.aic = self.bic = np.nan
            self.nobs = round(self.nobs, 6)
        self.prsquared = 1 - self.llf / self.llnull

    def cov_params(self) -> pd.DataFrame:
        """The covariance of the coefficients, indexed by class and term.

        Returns
        -------
        DataFrame
        """
        sample = self._analysis.sample
        back, kept = sample.inverse, sample.is_fitted
        blocks = back @ self._analysis.covariance[kept][:, :, kept].swapaxes(1, 2) @ back.T
        index = pd.MultiIndex.from_product([self.params.columns, self.params.index])
        return pd.DataFrame(blocks.swapaxes(1, 2).reshape(len(index), -1), index, index)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """The `lower` and `upper` ends of Wald intervals, indexed by class and term.

        Parameters
        ----------
        alpha : float, default=0.05
            One minus the intervals' level.

        Returns
        -------
        DataFrame
        """
        return self.tidy(alpha).set_index(["class", "term"])[["lower", "upper"]]

    def tidy(self, alpha: float = 0.05) -> pd.DataFrame:
        """A row per coefficient, with its error, z, p, interval and relative-risk ratio.

        Parameters
        ----------
        alpha : float, default=0.05
            One minus the intervals' level.

        Returns
        -------
        DataFrame
        """
        index = pd.MultiIndex.from_product([self.params.columns, self.params.index])
        table = index.to_frame(index=False).assign(
            estimate=self.params.to_numpy().ravel("F"), se=self.bse.to_numpy().ravel("F")
        )
        table = _with_tests(table, alpha)
        table[["rrr", "rrr_lower", "rrr_upper"]] = _exp(table[["estimate", "lower", "upper"]])
        return table

    def summary(self, alpha: float = 0.05) -> str:
        """The fit's figures as text for a terminal, which a notebook shows as tables.

        Parameters
        ----------
        alpha : float, default=0.05
            One minus the intervals' level.

        Returns
        -------
        str
        """
        analysis = self._analysis
        method = "Firth's penalised likelihood" if analysis.is_firth else "maximum likelihood"
        method += ", with sampling weights" if analysis.has_sampling_weights else ""
        facts = [
            f"Multinomial logit by {method}: {analysis.formula}",
            f"Observations: {self.nobs:,.10g} ({self.n_dropped:,} rows dropped for missing values)",
            f"Standard errors: {analysis.kind_of_errors}",
            f"Log-likelihood: {self.llf:,.2f} (intercepts alone: {self.llnull:,.2f})",
            f"AIC: {self.aic:,.2f}   BIC: {self.bic:,.2f}   McFadden's R2: {self.prsquared:.4f}",
        ]
        return Summary.of(facts, self.tidy(alpha), self.reference, _level(alpha))

    def to_latex(self, alpha: float = 0.05, *, digits: int = 2) -> str:
        """The relative-risk ratios with their intervals, as a `tabular` that needs booktabs.

        Parameters
        ----------
        alpha : float, default=0.05
            One minus the intervals' level.
        digits : int, default=2
            After the decimal point.

        Returns
        -------
        str
        """
        if not (isinstance(digits, Integral) and 0 <= int(digits) <= 15):
            raise ValueError(f"digits must be an integer from 0 to 15; got {digits!r}.")
        facts = {"Observations": f"{self.nobs:,.10g}", "Log-likelihood": f"${self.llf:.1f}$"}
        facts["Standard errors"] = self._analysis.kind_of_errors
        if self._analysis.is_firth:
            facts["Method"] = "Firth's penalised likelihood"
        factors = self._analysis.terms.factors_by_column()
        return as_latex(self._slopes(alpha), factors, self.reference, _level(alpha), digits, facts)

    def term_tests(self) -> pd.DataFrame:
        """A type II likelihood-ratio test of each term, and a Wald test in the whole model.

        Returns
        -------
        DataFrame
            `df`, `lr`, `lr_p`, `wald` and `wald_p`, for each term.
        """
        return _hypotheses.term_tests(self._analysis)

    def wald_test(
        self, hypothesis: Any = None, value: Any = 0, *, classes: Any = None
    ) -> pd.Series:
        """A joint Wald test of linear constraints, with the fit's covariance.

        Parameters
        ----------
        hypothesis : str, dict, array, or a list of one of them, optional
            Names of terms or of their columns, whose coefficients are tested; by default all but
            the intercept. Or factors on the coefficients, for a constraint each: a dict such as
            `{("bus", "age"): 1, ("car", "age"): -2}`, or a row in the order of `cov_params()`.
        value : float or array, default=0
            What each constraint equals.
        classes : list, optional
            With names: the classes to compare, each less the last. One alone is compared with the
            reference, as by default all are.

        Returns
        -------
        Series
            `df`, `wald` and `wald_p`.
        """
        constraints = _wald.as_hypothesis(self._analysis, hypothesis, classes)
        df, wald = _wald.statistic(self._analysis, constraints, value)
        return pd.Series({"df": df, "wald": wald, "wald_p": special.chdtrc(df, wald)})

    def marginal_effects(
        self,
        alpha: float = 0.05,
        *,
        by: str | list[str] | None = None,
        at: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """Each probability's mean slope in each variable, or its change from the base level.

        Parameters
        ----------
        alpha : float, default=0.05
            One minus the intervals' level.
        by : str or list of str, optional
            Variables of the formula. The effects are averaged within each of their groups.
        at : dict, optional
            One or more values for some variables. All rows are given each combination in turn.

        Returns
        -------
        DataFrame
            `variable`, `level`, a column for each of `by` and `at`, `class`, `estimate`, `se`,
            `z`, `p`, `lower` and `upper`.
        """
        table = _effects.marginal_effects(self._for_new_rows, _listed(by), _all_listed(at))
        return _with_tests(table, alpha)

    def average_probabilities(
        self,
        alpha: float = 0.05,
        *,
        by: str | list[str] | None = None,
        at: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """Each class's predicted probability, averaged over the fitted rows: Stata's `margins`.

        Parameters
        ----------
        alpha : float, default=0.05
            One minus the intervals' level.
        by : str or list of str, optional
            Variables of the formula. The probabilities are averaged within each of their groups.
        at : dict, optional
            One or more values for some variables. All rows are given each combination in turn.

        Returns
        -------
        DataFrame
            A column for each of `by` and `at`, `class`, `estimate`, `se`, `lower` and `upper`.
            The intervals are symmetric in the log-odds, so they stay between 0 and 1.
        """
        analysis = self._for_new_rows
        return _effects.average_probabilities(analysis, _listed(by), _all_listed(at), _z(alpha))

    def predict(
        self, new_data: Any, interval: bool = False, *, alpha: float = 0.05, offset: Any = None
    ) -> pd.DataFrame:
        """The probabilities of new rows. A row with a missing value gets NaN.

        Parameters
        ----------
        new_data : data frame or dict
            Rows with the formula's variables.
        interval : bool, default=False
            Whether to give three frames side by side: "estimate", "lower" and "upper".
        alpha : float, default=0.05
            One minus the intervals' level.
        offset : dict or array, optional
            As for `fit`. By default, the columns that the fit named.

        Returns
        -------
        DataFrame
            A column for each class.
        """
        analysis, table = self._for_new_rows, as_table(new_data)
        frame, added = select(table, analysis.terms.variables), self._offset(offset, table)
        is_complete = frame.notna().all(axis=1).to_numpy() & np.isfinite(added).all(axis=1)
        values = np.full((3 if interval else 1, *added.shape), np.nan)
        if is_complete.any():
            design = analysis.terms.checked(analysis.terms.matrix(frame[is_complete]))
            rows, added = analysis.sample.in_basis(design), added[is_complete]
            values[0, is_complete] = probabilities(rows, analysis.coef, added)
            if interval:
                values[1:, is_complete] = _effects.intervals(analysis, rows, added, _z(alpha))
        columns = pd.Index(self.classes, name="class")
        if interval:
            columns = pd.MultiIndex.from_product([["estimate", "lower", "upper"], columns])
        index = new_data.index if isinstance(new_data, pd.DataFrame) else None
        return pd.DataFrame(np.hstack(list(values)), index, columns)

    def design(self, new_data: Any) -> pd.DataFrame:
        """The columns that the formula makes of complete rows.

        Parameters
        ----------
        new_data : data frame or dict
            Rows with the formula's variables.

        Returns
        -------
        DataFrame
        """
        terms = self._for_new_rows.terms
        frame = select(as_table(new_data), terms.variables)
        if len(lacking := frame.columns[frame.isna().any()]):
            raise ValueError(f"Column {lacking[0]!r} has a missing value.")
        return pd.DataFrame(terms.checked(terms.matrix(frame)), columns=terms.columns)

    def to_model(self) -> Model:
        """A `Model` for serving. It scores raw columns, and computes the formula's terms itself.

        Returns
        -------
        Model
        """
        return _export.to_model(self._analysis)

    def plot_coefficients(self, *, alpha: float = 0.05, ax: Any = None) -> Any:
        """Each coefficient but the intercepts, with its interval.

        Parameters
        ----------
        alpha : float, default=0.05
            One minus the intervals' level.
        ax : matplotlib Axes, optional
            Where to draw; by default, on a new figure.

        Returns
        -------
        matplotlib Axes
        """
        tidy = self._slopes(alpha)
        return _plots.coefficients(tidy, self.classes, self.reference, _level(alpha), ax)

    def plot_probabilities(
        self,
        variable: str,
        at: dict[str, Any] | None = None,
        *,
        alpha: float = 0.05,
        ax: Any = None,
    ) -> Any:
        """Each class's probability along one variable. The title says where the others stay.

        Parameters
        ----------
        variable : str
            One of the formula.
        at : dict, optional
            Values for other variables; by default, their mean or commonest level. A list of
            values shows an interaction, with a style of line for each of up to four combinations.
        alpha : float, default=0.05
            One minus the intervals' level.
        ax : matplotlib Axes, optional
            Where to draw; by default, on a new figure.

        Returns
        -------
        matplotlib Axes
        """
        sweeps = _plots.sweeps(self._analysis, variable, chosen := _all_listed(at))
        predicted = [self.predict(rows, interval=True, alpha=alpha) for rows in sweeps]
        is_level = variable in self._analysis.terms.levels
        return _plots.probabilities(sweeps, variable, is_level, chosen, predicted, ax)

    def __getstate__(self) -> State:
        return with_version(vars(self))

    def __setstate__(self, state: State) -> None:
        vars(self).update(without_version(state))

    def __repr__(self) -> str:
        return f"<cmlr.stats.Result: {self._analysis.formula}>"

    @cached_property
    def _for_new_rows(self) -> Analysis:
        self._analysis.check_row_wise()
        return self._analysis

    def _slopes(self, alpha: float) -> pd.DataFrame:
        """`tidy` without the intercepts, unless there is nothing else."""
        tidy = self.tidy(alpha)
        return tidy[(tidy["term"] != "Intercept") | (len(self.params) == 1)]

    def _offset(self, offset: Any, table: Any) -> Any:
        offset = self._analysis.offset_columns if offset is None else offset
        if offset is None and self._analysis.sample.offset is not None:
            raise ValueError("This model was fitted with an offset, so pass one in prediction too.")
        return as_offset({} if offset is None else offset, table, self.classes)


def lr_test(first: Result, second: Result) -> pd.Series:
    """The likelihood-ratio test of two nested fits.

    Parameters
    ----------
    first, second : Result
        Fits of the same rows, in either order.

    Returns
    -------
    Series
        `df`, `lr` and `lr_p`.
    """
    smaller, larger = sorted([first, second], key=lambda result: result.params.size)
    return _hypotheses.nested_test(smaller._analysis, larger._analysis)


def _listed(values: Any) -> list[Any]:
    if isinstance(values, Set):
        return sorted(values)
    return [] if values is None else list(values) if np.ndim(values) else [values]


def _all_listed(at: Any) -> dict[str, list[Any]]:
    if not isinstance(at, Mapping | None):
        raise ValueError(f"at must be a dict of variables and their values; got {at!r}.")
    return {name: _listed(given) for name, given in (at or {}).items()}


def _with_tests(table: pd.DataFrame, alpha: float) -> pd.DataFrame:
    estimate, reach = table["estimate"], _z(alpha) * table["se"]
    z = estimate / table["se"]
    p = 2 * special.ndtr(-z.abs().to_numpy(float))
    return table.assign(z=z, p=p, lower=estimate - reach, upper=estimate + reach)


def _z(alpha: float) -> float:
    if not (isinstance(alpha, Real) and 0 < float(alpha) < 1):
        raise ValueError(f"alpha must lie between 0 and 1; got {alpha!r}.")
    return float(-special.ndtri(alpha / 2))


def _level(alpha: float) -> str:
    return f"{100 - 100 * alpha:g}%"


def _exp(values: pd.DataFrame) -> Any:
    with np.errstate(over="ignore"):
        return np.exp(values)
