"""A formula, and the design matrix that it makes of a table."""

import math
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from itertools import product
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.parser.algos import tokenize
from formulaic.parser.types import Term
from formulaic.transforms import TRANSFORMS

from .._types import Array
from .._warn import warn
from ._pitfalls import FUNCTIONS, check_adds_no_booleans, check_is_not_r
from ._tables import in_levels, is_factor, tidied

MAX_PARAMETERS = 4000  # their covariance is dense
MOST_REPEATED_ROWS = 2**22

# In a Python expression: a `quoted name`, Q("a name"), a text to skip, or a plain name,
# with the bracket that follows it if it is called.
_NAMES = re.compile(
    r"""`(.+?)`|\bQ\('(.+?)'\)|'.*?'|".*?"|(?<![\w.])([^\W\d]\w*)\b(?!=[^=])(\s*\()?"""
)
_AS_FACTOR = re.compile(r"C\(`?([^`,()]+)`?(,.*)?\)")
_WITH_BASE = re.compile(
    r"""\bC\(`?([^`,()]+)`?, (?:contr\.treatment|Treatment)\((?:'[^']*'|"[^"]*"|[^()'"])*\)\)"""
)


def label(name: object) -> str:
    """Of a term or a column. The choice of a base level shows in the levels that remain."""
    return _WITH_BASE.sub(r"\1", str(name))


class Parsed(NamedTuple):
    response: str
    terms: SimpleFormula
    variables: list[str]
    scope: dict[str, Any]  # the caller's functions and constants that the terms name

    @classmethod
    def of(cls, formula: str, table: Any, extras: list[str], caller: Mapping[str, Any]) -> "Parsed":
        """A dot stands for all the table's columns but the response and the `extras`."""
        columns = table.columns
        if not isinstance(formula, str):
            raise ValueError(f"formula must be text, such as 'vote ~ age'; got {formula!r}.")
        free = [name for name in columns if name not in extras]
        with _explained():
            check_is_not_r(list(tokenize(formula)), caller)
            parts = Formula.from_spec(formula, context={"__formulaic_variables_available__": free})
        left, terms = getattr(parts, "lhs", []), getattr(parts, "rhs", [])
        if not all(isinstance(side, SimpleFormula) for side in (left, terms)) or len(left) != 1:
            raise ValueError(f"formula must have the form 'response ~ terms'; got {formula!r}.")
        if not len(terms):
            raise ValueError("The formula has no terms, and no intercept.")
        for term in terms:
            if len(term.factors) > 1 and "literal" in (f.eval_method.value for f in term.factors):
                raise ValueError(f"The term {term} has a constant factor. Write it as I(2 * x).")
        response = ":".join(factor.expr for factor in left[0].factors)
        if response not in columns and (wrapped := _AS_FACTOR.fullmatch(response)):
            response = wrapped[1]
        variables, scope = [], {}
        for factor in (factor for term in terms for factor in term.factors):
            for name, is_called in _mentions(factor):
                if not _is_python(factor) or (name in columns and not is_called):
                    variables.append(name)
                elif name in caller and name not in TRANSFORMS:
                    scope[name] = _constant(name, caller[name], len(table))
                elif name in FUNCTIONS:
                    scope[name] = FUNCTIONS[name]
        return cls(response, terms, list(dict.fromkeys(variables)), scope)

    @property
    def codes(self) -> list[str]:
        """The variables that the formula marks as categories."""
        marks = (_AS_FACTOR.fullmatch(part.expr) for term in self.terms for part in term.factors)
        return [mark[1] for mark in marks if mark]

    @property
    def bare(self) -> set[str]:
        """The variables that some term takes as they are."""
        factors = (factor for term in self.terms for factor in term.factors)
        return {name for factor in factors if not _is_python(factor) for name in names_in(factor)}


def names_in(factor: Any) -> list[str]:
    return [name for name, is_called in _mentions(factor) if not is_called]


def _mentions(factor: Any) -> list[tuple[str, bool]]:
    """Each name in a factor, and whether it is called.

    formulaic's own list leaves out the arguments of transforms such as center and poly.
    """
    if _is_python(factor):
        found = _NAMES.findall(factor.expr)
        return [("".join(names), bool(bracket)) for *names, bracket in found if any(names)]
    return [(factor.expr, False)] if factor.eval_method.value == "lookup" else []


def _constant(name: str, value: Any, n_rows: int) -> Any:
    """Values for each row would be paired by position, and be taken for those of any new rows."""
    shape = (len(value),) if isinstance(value, list) else getattr(value, "shape", None)
    if isinstance(shape, tuple) and shape[:1] == (n_rows,):
        raise ValueError(
            f"The data has no column {name!r}, but the calling code has a variable of that name "
            "with a value for each row. If that is meant, add it to the data as a column."
        )
    return value


def is_plain(term: Any) -> bool:
    """Whether the term is one column of the table, as it is or as a category."""
    factor, *others = term.factors
    wrapped = _AS_FACTOR.fullmatch(factor.expr)
    is_wrapped = wrapped is not None and wrapped[1] in names_in(factor)
    return not others and (is_wrapped or not _is_python(factor))


def category_in(factor: Any) -> str | None:
    """The column that a factor takes as it is, or as a category."""
    wrapped = _AS_FACTOR.fullmatch(factor.expr)
    return (wrapped[1] if wrapped else None) if _is_python(factor) else factor.expr


def _is_python(factor: Any) -> bool:
    return factor.eval_method.value == "python"


class Terms(NamedTuple):
    """A formula that has seen its data, and so knows its levels, knots and means."""

    spec: Any
    scope: dict[str, Any]
    variables: list[str]
    levels: dict[str, list[Any]]  # of the variables that are categories; the base comes first

    @classmethod
    def learn(
        cls, parsed: Parsed, frame: pd.DataFrame, counts: Array, n_vectors: int
    ) -> tuple["Terms", Array]:
        """Each row occurs `counts` times."""
        widths = {f: _least_width(f, frame, parsed.scope) for t in parsed.terms for f in t.factors}
        for factor in filter(_is_python, widths):
            check_adds_no_booleans(factor.expr, frame, parsed.scope)
        least = sum(math.prod(widths[factor] for factor in term.factors) for term in parsed.terms)
        _check_size(least, n_vectors)
        matrix = _materialised(parsed.terms, frame, parsed.scope)
        if state := _state_of_repeated_rows(matrix.model_spec, frame, counts, parsed.scope):
            matrix = _materialised(parsed.terms, frame, parsed.scope, transform_state=state)
        _check_size(matrix.shape[1], n_vectors)
        spec = matrix.model_spec
        levels = {name: _levels(name, frame[name], spec) for name in parsed.variables}
        levels = {name: found for name, found in levels.items() if found}
        terms = cls(spec, parsed.scope, parsed.variables, levels)
        return terms, terms.checked(np.asarray(matrix, np.float64))

    def __reduce__(self) -> tuple[Any, ...]:
        """pickle refuses a module, such as that of `math.pi`, so this gives its name."""
        scope = {
            name: _Import(value.__name__) if isinstance(value, ModuleType) else value
            for name, value in self.scope.items()
        }
        return Terms, tuple(self._replace(scope=scope))

    @property
    def columns(self) -> list[str]:
        return list(map(label, self.spec.column_names))

    def factors_by_column(self) -> dict[str, list[tuple[str, str]]]:
        """Each factor of a column, with what follows it in the label, such as "[T.yes]".

        A name or a level may hold colons and brackets too, so a label alone does not show these.
        """
        found = {}
        for _, scoped_terms, names in self.spec.structure:
            for scoped, name in product(scoped_terms, names):
                exprs = [each.factor.expr for each in scoped.factors]
                pattern = ":".join(rf"{re.escape(expr)}(\[.*?\]|)" for expr in exprs)
                if match := re.fullmatch(pattern, name, re.DOTALL):
                    found[label(name)] = list(zip(map(label, exprs), match.groups(), strict=True))
        return found

    @property
    def intercept(self) -> list[int]:
        """Its column, if there is one."""
        return next((at for term, at in self.spec.term_indices.items() if str(term) == "1"), [])

    def by_term(self) -> dict[Any, list[int]]:
        """The columns of each term but the intercept."""
        found = self.spec.term_indices.items()
        return {term: at for term, at in found if at and str(term) != "1"}

    def matrix(self, frame: pd.DataFrame) -> Array:
        """Of complete rows."""
        frame = tidied(frame[self.variables], self.levels)
        for name in self.variables:
            if name in self.levels:
                frame[name] = self._typed(in_levels(frame[name], self.levels[name]))
            elif is_factor(frame[name]):
                raise ValueError(f"Column {name!r} must hold numbers, as it did in the fit.")
            elif frame[name].dtype == bool:
                frame[name] = frame[name].astype(np.float64)
        with _explained():
            return np.asarray(self.spec.get_model_matrix(frame, context=self.scope), np.float64)

    def _typed(self, column: pd.Series) -> pd.Series:
        """With the type that it had in the fit, as formulaic encodes a column by its type."""
        dtype = pd.Index(self.levels[column.name]).dtype
        if dtype.kind == "b" or (dtype.kind in "iuf" and not is_factor(column)):
            column = column.astype(dtype)
        unmarked = (f for f in self.spec.factor_contrasts if not f.expr.startswith("C("))
        is_category = any(names_in(factor) == [column.name] for factor in unmarked)
        return column.astype("category") if is_category else column

    def check_row_wise(
        self, frame: pd.DataFrame, design: Callable[[Array], Array], sizes: Array
    ) -> None:
        """Refuse terms such as I(x - x.mean()), which mean something else on other rows. `design`
        gives some rows as the fit had them, and `sizes` the scale of each column."""
        numbers = frame.select_dtypes("number").to_numpy()
        for extremes in numbers.argmin(axis=0), numbers.argmax(axis=0):
            rows = np.append(extremes, 0)
            apart = self.matrix(frame.iloc[rows]) - design(rows)
            if not (is_same := (np.abs(apart) <= 1e-7 * sizes).all(axis=0)).all():
                raise ValueError(
                    f"{self.columns[is_same.argmin()]} depends on the other rows, so it cannot "
                    "be computed for new values. Use center or scale, or add it to the data."
                )

    def checked(self, matrix: Array) -> Array:
        is_finite = np.isfinite(matrix).all(axis=0)
        if not is_finite.all():
            raise ValueError(f"{self.columns[is_finite.argmin()]} is NaN or infinite in some rows.")
        return matrix


@dataclass
class _Import:
    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (self.name,)


def _levels(name: str, column: pd.Series, spec: Any) -> list[Any]:
    """A number counts as a category only if every term takes each of its values as a level."""
    uses = {factor for term in spec.terms for factor in term.factors if name in names_in(factor)}
    states = [spec.factor_contrasts.get(factor) for factor in uses]
    if not (is_factor(column) or column.dtype == bool or all(states)):
        return []
    found = pd.Categorical(column).categories.tolist()
    for state in filter(None, states):
        if set(state.levels) == set(found):
            base = getattr(state.contrasts, "base", None)
            return sorted(state.levels, key=lambda level: level != base)
    return found if is_factor(column) or column.dtype == bool else []


def _materialised(terms: Any, frame: pd.DataFrame, scope: dict[str, Any], **spec: Any) -> Any:
    with _explained():
        spec |= {"output": "numpy", "na_action": "ignore"}
        return SimpleFormula(terms).get_model_matrix(frame, context=scope, **spec)


def _state_of_repeated_rows(
    spec: Any, frame: pd.DataFrame, counts: Array, scope: dict[str, Any]
) -> dict[str, Any] | None:
    """The means, scales and knots that count each row as often as it occurs, if that matters.

    formulaic's transforms take no weights, so they are shown the rows repeated.
    """
    stateful = [call for call, state in spec.transform_state.items() if state]
    if not stateful or (counts == 1).all():
        return None
    if (counts % 1).any() or counts.sum() > MOST_REPEATED_ROWS:
        warn(
            f"The weights cannot reach {', '.join(stateful)}, as they are not whole or sum to over "
            f"{MOST_REPEATED_ROWS:,}. Its means, scales or knots count each row once.",
            UserWarning,
        )
        return None
    factors = {f for term in spec.terms for f in term.factors if _is_python(f)}
    factors = {f for f in factors if any(f"{call.split('(')[0]}(" in f.expr for call in stateful)}
    names = [name for name in frame if any(name in names_in(factor) for factor in factors)]
    repeated = frame[names].take(np.repeat(frame.index, counts.astype(int))).reset_index(drop=True)
    terms = [Term([factor]) for factor in factors]
    return _materialised(terms, repeated, scope).model_spec.transform_state


def _least_width(factor: Any, frame: pd.DataFrame, scope: dict[str, Any]) -> int:
    """Found without expanding a category."""
    if _is_python(factor):
        if not (factor.expr.startswith("C(") and factor.expr.endswith(")")):
            return 1
        as_codes = {"C": lambda values, *_, **__: pd.factorize(np.asarray(values))[0]}
        return max(int(_materialised([Term([factor])], frame, scope | as_codes).max()), 1)
    if factor.expr not in frame:
        return 1
    if (column := frame[factor.expr]).dtype.kind in "mM":
        raise ValueError(f"Column {factor.expr!r} holds times. Convert it to numbers or levels.")
    return max(column.nunique() - 1, 1) if is_factor(column) else 1


def _check_size(n_columns: int, n_vectors: int) -> None:
    if n_columns * n_vectors > MAX_PARAMETERS:
        raise ValueError(
            f"The model has at least {n_columns * n_vectors:,} parameters: {n_columns:,} columns "
            f"for each of {n_vectors:,} classes. The limit is {MAX_PARAMETERS:,}."
        )


@contextmanager
def _explained() -> Iterator[None]:
    """formulaic's faults as ValueError. It would only warn of a level that it codes as zeros."""
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except (FormulaicError, DataMismatchWarning, SyntaxError, TypeError) as error:
        cause = re.sub(r"\x1b\[.*?m", "", str(error))
        raise ValueError(f"The formula does not work: {cause}") from None
