"""Comparing a `Model` with the whole scikit-learn object that it was made of, on trial rows."""

import warnings
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from .._data.records import is_number
from .._data.values import as_level, is_missing
from .._types import Array
from .examples import example_rows
from .lines import Source

LEAST_ROWS, MOST_CELLS = 8, 2**22  # between these, there is a row for each level of a column
MOST_CLASSES = 64  # whose scores are made moderate


def check_agreement(estimator: Any, kind: str, model: Any, sources: list[Source] | None) -> None:
    """`sources` has the object's own columns, if they are not just the model's."""
    if sources is None:
        names = model.columns or range(model.coef.shape[1])
        sources = [Source(name, model.categories.get(name, ())) for name in names]
    trials = _trials if model._about.terms is None else _trials_of_features
    for at, (what, rows) in enumerate(trials(model, sources)):
        with warnings.catch_warnings(action="ignore"):  # of unseen levels, or of missing names
            try:
                theirs = np.asarray(estimator.predict_proba(rows))
                is_alike = model._about.terms is None or _scores_alike(estimator, model, rows)
            except (ValueError, TypeError) as error:
                if at:  # it refuses these rows, so there is no answer to differ from
                    continue
                raise ValueError(f"This {kind} cannot be checked on trial rows: {error}") from None
        ours = model.predict_proba(rows)
        is_alike &= theirs.shape == ours.shape
        if not (is_alike and np.allclose(theirs, ours, rtol=1e-4, atol=1e-12)):
            raise ValueError(
                f"On {what}, the probabilities of this {kind} are not the softmax of its scores, "
                "so it cannot become a Model. A one-versus-rest model is one such case, and a "
                "step or a subclass that computes in its own way is another."
            )


def _scores_alike(estimator: Any, model: Any, rows: Any) -> bool:
    """Such rows cannot be made moderate, and a difference could hide behind a probability of 1."""
    if not hasattr(estimator, "decision_function"):
        return True
    theirs, ours = np.asarray(estimator.decision_function(rows)), model.decision_function(rows)
    theirs = theirs[:, None] if theirs.ndim == 1 else np.diff(theirs)
    limit = 1e-4 * np.abs(ours).max(axis=1, keepdims=True).clip(1)
    return theirs.shape == np.diff(ours).shape and bool(
        (abs(theirs - np.diff(ours)) <= limit).all()
    )


def _trials_of_features(model: Any, sources: list[Source]) -> Iterator[tuple[str, Any]]:
    """For a model that computes its features. Each kind has those rows that the model scores."""
    rng, most_levels = np.random.default_rng(0), max(len(source.values) for source in sources)
    n_rows = max(min(most_levels, MOST_CELLS // 64 // len(sources)), 3 * LEAST_ROWS)
    examples = example_rows(model, n_rows, rng)
    plain = {s.name: _levels(s, n_rows, rng) for s in sources}
    names = {s.name: s.name if isinstance(s.name, str) else f"x{s.name}" for s in sources}
    plain |= {
        s.name: examples[names[s.name]]
        for s in sources
        if names[s.name] in examples and not len(s.values)
    }
    odd = {"plain rows": {}, "missing values": {s.name: np.nan for s in sources if not s.is_text}}
    odd["unseen levels"] = {
        s.name: _unseen(s.values) for s in sources if s.name in model.categories
    }
    for what, values in odd.items():
        columns = dict(plain)
        for at, (name, value) in enumerate(values.items()):  # one in each row
            columns[name] = np.where(np.arange(n_rows) == at % n_rows, value, plain[name])
        rows = [{names[own]: cells[at] for own, cells in columns.items()} for at in range(n_rows)]
        kept = [at for at, row in enumerate(rows) if _is_scored(model, row)]
        if not (kept or values):
            raise ValueError(
                "The Model cannot be checked against the estimator: every row that cmlr made up "
                "for the comparison is outside the domain of one of its functions or splines."
            )
        columns = {name: cells[kept] for name, cells in columns.items()}
        if kept:
            yield (
                what,
                columns[sources[0].name].tolist() if sources[0].is_alone else _table(columns),
            )


def _is_scored(model: Any, row: dict[str, Any]) -> bool:
    """A record must spell a level such as an interval or a date."""
    row = {name: value if is_number(value) else as_level(value) for name, value in row.items()}
    try:
        return bool(len(model.predict(row)))
    except ValueError:
        return False


def _trials(model: Any, sources: list[Source]) -> Iterator[tuple[str, Any]]:
    """Plain rows first, and then any other kinds that the model scores."""
    rng, most_levels = np.random.default_rng(0), max(len(source.values) for source in sources)
    n_rows = max(min(most_levels, MOST_CELLS // len(sources)), LEAST_ROWS)
    names = model.columns or range(len(sources))
    widths = np.array([len(model.categories.get(name, "0")) for name in names])
    first = dict(zip(names, (widths.cumsum() - widths).tolist(), strict=True))
    numeric = [name for name in names if name not in model.categories]
    numbers = _moderate(model.coef[:, [first[name] for name in numeric]], model.intercept, n_rows)
    plain = {source.name: _levels(source, n_rows, rng) for source in sources}
    plain |= zip(numeric, numbers.T, strict=True)
    yield "plain rows", _table(plain)

    def with_some(values: dict[Any, Any]) -> Any:
        """Each in half of its column's rows."""
        mixed = dict(plain)
        for name, value in values.items():
            mixed[name] = np.where(rng.permutation(n_rows) % 2, plain[name], value)
        return _table(mixed)

    used = [source for source in sources if source.name in first]
    if model.imputation:
        # Data frames turn None into NaN, so an encoder that has learned None cannot be tried.
        filled = [s.name for s in used if all(value is not None for value in s.values)]
        filled = [name for name in filled if not np.isnan(model.imputation["fill"][first[name]])]
        yield "missing values", with_some(dict.fromkeys(filled, np.nan))
    if model.unseen == "ignore" and model.categories:
        unseen = {s.name: _unseen(s.values) for s in used if s.name in model.categories}
        yield "unseen levels", with_some(unseen)


def _moderate(coef: Array, intercept: Array, n_rows: int) -> Array:
    """Random rows with scores near zero, where no difference hides behind a probability of 1."""
    coef, intercept = coef[-MOST_CLASSES:].astype(np.float64), intercept[-MOST_CLASSES:]
    coef, intercept = coef - coef[0], intercept - intercept[0]
    size = np.abs(coef).max(axis=0)
    size[size == 0] = 1
    # A class with no weight in the fit has an intercept that no row could make up for.
    centre = np.linalg.lstsq(coef / size, -intercept * (abs(intercept) < 1e20), rcond=1e-6)[0]
    noise = np.random.default_rng(0).normal(size=(n_rows, len(size))) / max(len(size), 1) ** 0.5
    return (centre + noise) / size


def _levels(source: Source, n_rows: int, rng: np.random.Generator) -> Array:
    """Zeros for a column that has none."""
    values = [value for value in source.values if not is_missing(value)] or [0.0]
    kind = object if isinstance(values[0], str) else getattr(source.values, "dtype", None)
    return rng.permutation(np.resize(np.array(values, kind), n_rows))


def _unseen(values: Sequence[Any]) -> Any:
    known = [value for value in values if not is_missing(value)]
    if is_number(known[0]):
        return abs(max(known)) * 2 + 7
    return max(map(str, known)) + " (unseen)"


def _table(columns: dict[Any, Array]) -> Any:
    """A data frame if the columns have names. Any library of those will do."""
    library: Any = next(filter(find_spec, ("pandas", "polars", "pyarrow")), None)
    if library is None or not isinstance(next(iter(columns)), str):
        return np.column_stack(list(columns.values()))
    import narwhals.stable.v2 as nw

    lists = {
        name: values if library == "pandas" else values.tolist() for name, values in columns.items()
    }
    return nw.from_dict(lists, backend=library).to_native()
