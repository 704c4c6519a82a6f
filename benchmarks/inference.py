"""A fit with standard errors against statsmodels: 100,000 rows, 30 columns and 6 classes."""

import measure
import numpy as np
import pandas as pd
from problems import Recipe, synthetic
from statsmodels.formula.api import mnlogit
from threadpoolctl import threadpool_limits

import cmlr

X, y = synthetic(Recipe(100_000, 30, 6, np.inf))
data = pd.DataFrame(X).add_prefix("x").assign(y=y)
formula = "y ~ " + " + ".join(data.columns[:-1])
fits = (
    lambda: cmlr.stats.fit(formula, data).bse,
    lambda: mnlogit(formula, data).fit(disp=False).bse,
)
np.testing.assert_allclose(fits[0](), fits[1](), rtol=1e-6)
times = []
for threads in 1, 2:
    with threadpool_limits(threads):
        times.append(measure.best_times(fits, rounds=3))
ours, theirs = np.min(times, axis=0)
print(f"cmlr {ours:.3f} s | MNLogit {theirs:.2f} s | {theirs / ours:.1f}x")
