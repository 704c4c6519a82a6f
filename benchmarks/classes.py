"""1,000 and 10,000 classes, with 100 features and 30,000 rows, against scikit-learn's default."""

from functools import partial

import measure
import numpy as np
from peers import default_call
from problems import Problem

N_ROWS, N_FEATURES = 30_000, 100
SIGNAL = 0.35  # the spread of the classes' means, beside noise of one
CUT = 3  # a peer that takes this many times as long is cut off

for n_classes in 1000, 10_000:
    rng, y = np.random.default_rng(0), np.arange(N_ROWS) % n_classes
    X = SIGNAL * rng.normal(size=(n_classes, N_FEATURES))[y] + rng.normal(size=(N_ROWS, N_FEATURES))
    problem = Problem("", X, y)
    estimator = problem.estimator()
    ours = measure.isolated(lambda e=estimator, X=X, y=y: e.fit(X, y).gap_)
    fit = partial(measure.fitted, default_call(problem), problem)
    theirs = measure.isolated(fit, CUT * ours.seconds)
    print(
        f"{n_classes:6} classes: cmlr {ours.seconds:5.1f} s, gap {ours.result:.0e}, "
        f"{ours.megabytes:.0f} MB | default {theirs.seconds:5.1f} s | "
        f"{measure.ratio(theirs, ours.seconds)}"
    )
