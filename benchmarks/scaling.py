"""What ten times the rows, non-zeros or classes cost: a float32 pass, and a whole fit's memory."""

import measure
import numpy as np
from passes import our_pass
from problems import Recipe, synthetic

import cmlr
from cmlr._runtime.threads import working

DENSE, SPARSE = Recipe(100_000, 100, 20, 1), Recipe(100_000, 20_000, 20, 1, 20)
PAIRS = {
    "dense rows": (DENSE, DENSE._replace(n_rows=10**6)),
    "dense classes": (DENSE, DENSE._replace(n_classes=200)),
    "sparse rows": (SPARSE, SPARSE._replace(n_rows=10**6)),
    "non-zeros": (SPARSE, SPARSE._replace(row_length=200)),
    "sparse classes": (SPARSE, SPARSE._replace(n_classes=200)),
}


def costs(recipe: Recipe) -> tuple[float, float]:
    X, y = synthetic(recipe)
    run = measure.isolated(lambda: cmlr.SoftmaxRegression().fit(X, y).converged_)
    with working(None) as pool:
        (seconds,) = measure.best_times([our_pass(X.astype(np.float32), y, pool)], 15)
    return seconds * 1e3, run.megabytes


cmlr.SoftmaxRegression().fit(np.eye(2), [0, 1])  # pays for the imports
for name, pair in PAIRS.items():
    (time, memory), (more_time, more_memory) = map(costs, pair)
    print(
        f"{name:15} {time:5.1f} to {more_time:5.1f} ms, {more_time / time:4.1f}x | "
        f"{memory:4.0f} to {more_memory:4.0f} MB, {more_memory / memory:4.1f}x"
    )
X, y = synthetic(Recipe(10**6, 20, 1000, 1))
run = measure.isolated(lambda: cmlr.SoftmaxRegression().fit(X, y).stop_reason_)
print(f"1,000,000 x 20, 1,000 classes: {run.result} in {run.seconds:.0f} s, {run.megabytes:.0f} MB")
