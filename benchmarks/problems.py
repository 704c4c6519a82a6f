"""The benchmark problems, and a float64 judge of any library's coefficients.

They are read from the folder that CMLR_DATA names (see docs/performance.md). Without one, seeded
synthetic data of the same shapes stands in.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special
from sklearn import datasets

import cmlr


class Recipe(NamedTuple):
    n_rows: int
    n_features: int
    n_classes: int
    C: float
    row_length: int = 0  # of sparse data


RECIPES = {
    "letter": Recipe(16_000, 16, 26, 1),
    "shuttle": Recipe(43_500, 9, 7, 1),
    "flights": Recipe(261_876, 118, 16, 1),
    "fashion": Recipe(60_000, 784, 10, 1),
    "banking77": Recipe(10_003, 384, 77, 10),
    "news20": Recipe(11_314, 56_436, 20, 10, 150),
    "clinc150": Recipe(15_000, 30_848, 150, 10, 15),
}
TABLES = {
    "glass": Recipe(214, 9, 6, 1),
    "olive": Recipe(572, 8, 9, 1),
    "penguins_sex": Recipe(333, 11, 2, 1),
    "jobs": Recipe(4331, 26, 4, 1),
    "leaves": Recipe(1907, 80, 32, 1),
    "caravan": Recipe(5822, 85, 2, 1),
    "loans": Recipe(9857, 119, 2, 1),
    "nci60": Recipe(64, 6830, 14, 1),
    "tissues": Recipe(189, 500, 7, 1),
}


class Problem(NamedTuple):
    name: str
    X: Any
    y: np.ndarray
    C: float = 1.0
    l1_ratio: float = 0.0
    grouped: bool = False

    @property
    def gap(self) -> float:
        """What a default fit promises."""
        return 1e-4 if self.X.dtype == np.float32 else 1e-6

    def take(self, rows: Any) -> "Problem":
        return self._replace(X=self.X[rows], y=self.y[rows])

    def between(self, these: Any, those: Any) -> "Problem":
        """Telling some classes from others."""
        some = self.take(np.isin(self.y, [*these, *those]))
        return some._replace(y=np.isin(some.y, those).astype(int))

    def log_loss(self, coef: np.ndarray, intercept: np.ndarray) -> float:
        scores = self.X @ np.asarray(coef, float).T + np.ravel(intercept)
        scores = np.insert(scores, 0, 0, axis=1) if len(coef) == 1 else scores
        return -special.log_softmax(scores, axis=1)[np.arange(len(self.y)), self.y].mean()

    def objective(self, coef: np.ndarray, intercept: np.ndarray) -> float:
        coef, loss = np.asarray(coef, float), self.log_loss(coef, intercept) * len(self.y)
        kinks = np.linalg.norm(coef, axis=0).sum() if self.grouped else np.abs(coef).sum()
        return self.C * loss + self.l1_ratio * kinks + (1 - self.l1_ratio) / 2 * (coef**2).sum()

    def estimator(self, **options: Any) -> Any:
        penalty = {"C": self.C, "l1_ratio": self.l1_ratio, "grouped": self.grouped}
        return cmlr.SoftmaxRegression(**penalty | options)

    def optimum(self) -> float:
        """From a far tighter fit. A peer that got lower would show a negative gap."""
        fitted = self.estimator(tol=1e-11).fit(self.X.astype(float, copy=False), self.y)
        return self.objective(fitted.coef_, fitted.intercept_)


def load(name: str, part: str = "train") -> Problem:
    recipe, folder = RECIPES[name], os.environ.get("CMLR_DATA")
    if not folder:
        return Problem(name, *synthetic(recipe, seed=part != "train"), recipe.C)
    with np.load(Path(folder, f"{name}.npz")) as stored:
        key = f"X_{part}"
        if key in stored:
            X = stored[key].astype(float, "C") / (255 if name == "fashion" else 1)
        else:
            parts = stored[f"{key}_data"], stored[f"{key}_indices"], stored[f"{key}_indptr"]
            X = sparse.csr_matrix(parts, tuple(stored[f"{key}_shape"]), float)
        return Problem(name, X, stored[f"y_{part}"].astype(int), recipe.C)


def table(name: str) -> Problem:
    """One of the `TABLES`, or one that comes with scikit-learn."""
    folder = os.environ.get("CMLR_DATA")
    if name not in TABLES:
        return Problem(name, *getattr(datasets, f"load_{name}")(return_X_y=True))
    if not folder:
        return Problem(name, *synthetic(TABLES[name]))
    with np.load(Path(folder, "tables", f"{name}.npz")) as stored:
        return Problem(name, stored["X"], stored["y"].astype(int))


def synthetic(recipe: Recipe, seed: int = 0) -> tuple[Any, np.ndarray]:
    """Overlapping classes. The seed varies the rows, and not the model behind them."""
    n, d, n_classes, _, length = recipe
    model, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    y = rng.integers(n_classes, size=n)
    if length:  # words of falling frequency, of which a third depend on the class
        ranks = (d ** rng.random((n, length))).astype(np.int32)
        shifts = model.integers(d, size=n_classes, dtype=np.int32)[y, None]
        words = (ranks + shifts * (rng.random(ranks.shape) < 0.3)) % d
        values = np.full(words.size, length**-0.5)
        X = sparse.csr_matrix((values, words.ravel(), np.arange(n + 1) * length), (n, d))
        X.sum_duplicates()
        return X, y
    X = rng.standard_normal((n, d))
    X += (model.normal(size=(n_classes, d)) * 2 / np.sqrt(d))[y] + X[:, :1]
    X += model.uniform(-3, 3, d)
    X *= 10 ** model.uniform(-1, 1, d)
    return X, y


def standardised(problem: Problem, like: Problem | None = None) -> Problem:
    """Dense columns only."""
    if sparse.issparse(problem.X):
        return problem
    X = (like or problem).X
    spread = X.std(axis=0)
    return problem._replace(X=(problem.X - X.mean(axis=0)) / np.where(spread, spread, 1))
