"""How good a model's predictions are, from sums that grow a piece at a time."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._types import ABSENT, Array
from ...model import Model
from .ranking import Ranking
from .text import for_terminal, label_text, print_grid

MOST_SCORES = 2**22  # at a time
MOST_IN_GRID = 30  # classes
OTHER = "(other)"
RANKED_VALUES, LEAST_RANKED, MOST_RANKED = 2**21, 2**10, 2**17  # for all the classes, and for each
BANDS = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.98, 1])  # of probability
LABELS = {"log_loss": "log-loss", "accuracy": "accuracy", "auc": "AUC", "brier": "Brier"}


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
        self._is_binary, self._squares = len(self.names) == 2, 0.0
        count = min(max(RANKED_VALUES // len(self.names), LEAST_RANKED), MOST_RANKED)
        self._rankings = {k: Ranking(count) for k in range(self._is_binary, len(self.names))}
        self._bands = np.zeros((3, len(BANDS) - 1))  # the weight, and what was predicted and seen

    def add(self, X: Any, codes: Array, weights: Array | None) -> None:
        n_classes = len(self.names)
        codes = np.where(self._is_learned[codes], codes, n_classes)
        weights = np.ones(len(codes)) if weights is None else weights
        for first in range(0, len(codes), self.most_rows):
            rows = slice(first, min(first + self.most_rows, len(codes)))
            logs, true, weight = self.model.predict_log_proba(X[rows]), codes[rows], weights[rows]
            known = np.flatnonzero(true < n_classes)
            if len(known):
                self._add_known(logs[known], true[known], weight[known])
            pairs, at = np.unique(np.int64(n_classes) * true + logs.argmax(1), return_inverse=True)
            for pair, total in zip(pairs.tolist(), np.bincount(at, weight).tolist(), strict=True):
                self._confusion[divmod(pair, n_classes)] += total
        self.n_rows += len(codes)

    def _add_known(self, logs: Array, true: Array, weight: Array) -> None:
        rows, proba = np.arange(len(true)), np.exp(logs, dtype=np.float64)
        self._loss -= float(weight @ logs[rows, true])
        for k, ranking in self._rankings.items():
            ranking.add(logs[:, k], true == k, weight)
        judged = 1 if self._is_binary else logs.argmax(axis=1)
        predicted = proba[rows, judged]
        band = np.searchsorted(BANDS[1:-1], predicted, "right")
        for total, values in zip(self._bands, (1, predicted, true == judged), strict=True):
            total += np.bincount(band, weight * values, len(total))
        proba[rows, true] -= 1
        self._squares += float(weight @ np.einsum("ik,ik->i", proba, proba))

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
            raise ValueError(
                "No row can be evaluated: each has a weight of zero, or a label that is not one "
                "of the model's classes. Check --target and --weight."
            )
        shares = true[:-1][true[:-1] > 0] / known
        classes = {
            name: {
                "precision": _ratio(hit, said),
                "recall": _ratio(hit, count),
                "rows": _count(count),
            }
            for name, hit, said, count in zip(self.names, hits, predicted, true, strict=False)
        }
        areas = [area for each in self._rankings.values() if (area := each.area()) is not None]
        half = 0.5 if self._is_binary else 1  # two classes have one error, as in scikit-learn
        calibration = [
            {
                "from": low,
                "to": high,
                "predicted": said / n,
                "observed": seen / n,
                "rows": _count(n),
            }
            for low, high, n, said, seen in zip(BANDS, BANDS[1:], *self._bands, strict=False)
            if n
        ]
        return {
            "log_loss": self._loss / known,
            "accuracy": hits.sum() / true.sum(),
            "auc": sum(areas) / len(areas) if areas else None,
            "brier": half * self._squares / known,
            "baseline": {
                "log_loss": (shares * np.log(1 / shares)).sum(),
                "accuracy": true[:-1].max() / true.sum(),
                "auc": 0.5,
                "brier": half * (1 - shares @ shares),
            },
            "rows": self.n_rows,
            "classes": classes,
            "calibration": calibration,
            "confusion": confusion,
        }


def print_results(results: dict[str, Any], prefix: str = "") -> None:
    for name, label in LABELS.items():
        guessed = f"({results['baseline'][name]:.4f} by always guessing the class shares)"
        print(f"{prefix}{label:8}  {_share(results[name]):6}  {guessed}")
    print(f"{prefix}rows      {results['rows']:,}")
    classes, confusion = results["classes"], results["confusion"]
    lines = [
        [name, _share(found["precision"]), _share(found["recall"]), _shown(found["rows"])]
        for name, found in classes.items()
    ]
    print_grid("By class", [["", "precision", "recall", "rows"], *lines])
    lines = [
        [
            f"{band['from']:.2f} to {band['to']:.2f}",
            *map(_share, (band["predicted"], band["observed"])),
            _shown(band["rows"]),
        ]
        for band in results["calibration"]
    ]
    judged = f"class {for_terminal([*classes][1])}" if len(classes) == 2 else "the predicted class"
    title = f"Calibration: rows by the probability of {judged}, and how often that was true"
    print_grid(title, [["", "predicted", "observed", "rows"], *lines])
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
