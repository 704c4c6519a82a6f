"""How good a model's predictions are, from sums that grow a piece at a time."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._data.units import ABSENT
from ..._types import Array
from ...model import Model
from .text import label_text, print_grid

MOST_SCORES = 2**22  # at a time
MOST_IN_GRID = 30  # classes
OTHER = "(other)"


class Scorecard:
    """A label that is none of the model's classes has the code after the last.

    So does a class that had no weight in the fit.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.names = model, list(map(label_text, model.classes))
        self.most_rows = max(MOST_SCORES // len(self.names), 1)
        self._is_learned = np.append(model.intercept > ABSENT[np.float32], False)
        self.n_rows, self._loss = 0, 0.0
        self._confusion: Counter[tuple[int, int]] = Counter()  # of (true, predicted)

    def add(self, X: Any, codes: Array, weights: Array | None) -> None:
        n_classes = len(self.names)
        codes = np.where(self._is_learned[codes], codes, n_classes)
        weights = np.ones(len(codes)) if weights is None else weights
        for first in range(0, len(codes), self.most_rows):
            rows = slice(first, min(first + self.most_rows, len(codes)))
            logs, true, weight = self.model.predict_log_proba(X[rows]), codes[rows], weights[rows]
            known = np.flatnonzero(true < n_classes)
            self._loss -= float(weight[known] @ logs[known, true[known]])
            pairs, at = np.unique(np.int64(n_classes) * true + logs.argmax(1), return_inverse=True)
            for pair, total in zip(pairs.tolist(), np.bincount(at, weight).tolist(), strict=True):
                self._confusion[divmod(pair, n_classes)] += total
        self.n_rows += len(codes)

    def results(self) -> dict[str, Any]:
        true, predicted, hits = np.zeros((3, len(self.names) + 1))
        confusion: dict[str, dict[str, float]] = {}
        names = [*self.names, OTHER]
        for (row, column), weight in sorted(self._confusion.items()):
            true[row] += weight
            predicted[column] += weight
            hits[row] += weight * (row == column)
            confusion.setdefault(names[row], {})[names[column]] = _count(weight)
        if not (known := true[:-1].sum()):
            raise ValueError("No row has weight and a label that is one of the model's classes.")
        shares = true[:-1][true[:-1] > 0] / known
        classes = {
            name: {
                "precision": _ratio(hit, said),
                "recall": _ratio(hit, count),
                "rows": _count(count),
            }
            for name, hit, said, count in zip(self.names, hits, predicted, true, strict=False)
        }
        return {
            "log_loss": self._loss / known,
            "accuracy": hits.sum() / true.sum(),
            "baseline": {
                "log_loss": (shares * np.log(1 / shares)).sum(),
                "accuracy": true[:-1].max() / true.sum(),
            },
            "rows": self.n_rows,
            "classes": classes,
            "confusion": confusion,
        }


def print_results(results: dict[str, Any], prefix: str = "") -> None:
    for name in "log_loss", "accuracy":
        guessed = f"({results['baseline'][name]:.4f} by always guessing the class shares)"
        print(f"{prefix}{name.replace('_', '-')}  {results[name]:.4f}  {guessed}")
    print(f"{prefix}rows      {results['rows']:,}")
    classes, confusion = results["classes"], results["confusion"]
    lines = [
        [name, _share(found["precision"]), _share(found["recall"]), _shown(found["rows"])]
        for name, found in classes.items()
    ]
    print_grid("By class", [["", "precision", "recall", "rows"], *lines])
    if len(classes) > MOST_IN_GRID:
        return _print_commonest_errors(confusion)
    lines = [[true, *(_shown(row.get(c, 0)) for c in classes)] for true, row in confusion.items()]
    title = "Confusion: a row for each true class, and a column for each predicted one"
    print_grid(title, [["", *classes], *lines])


def _print_commonest_errors(confusion: dict[str, dict[str, float]]) -> None:
    errors = [(n, true, c) for true, row in confusion.items() for c, n in row.items() if c != true]
    lines: list[Sequence[str]] = [["true", "predicted", "rows"]]
    lines += [[true, c, _shown(n)] for n, true, c in sorted(errors, reverse=True)[:MOST_IN_GRID]]
    print_grid("Confusion: the commonest errors", lines)


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _count(weight: float) -> float:
    return int(weight) if weight.is_integer() else weight


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.4f}"


def _shown(count: float) -> str:
    return f"{count:,}" if isinstance(count, int) else f"{count:,.6g}"
