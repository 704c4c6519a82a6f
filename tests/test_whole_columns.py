"""`grouped="columns"`, against its optimality conditions in plain NumPy."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from scipy import sparse

from cmlr import SoftmaxRegression, SoftmaxRegressionCV, regularization_path

pd = pytest.importorskip("pandas")


def states(seed, n_classes, has_missing):
    rng, n = np.random.default_rng(seed), 600
    frame = pd.DataFrame({"age": 10 * rng.normal(size=n), "noise": rng.normal(size=n)})
    for name, count in ("state", 30), ("colour", 12), ("job", 3):
        frame[name] = pd.Categorical(rng.integers(count, size=n))
    effects = rng.normal(size=(30, n_classes))[frame.state] + np.outer(
        frame.age / 10, range(n_classes)
    )
    y = (effects + rng.gumbel(size=effects.shape)).argmax(axis=1)
    if has_missing:
        frame.loc[::7, "age"], frame.loc[::5, "colour"], frame.loc[::11, "state"] = [np.nan] * 3
    return frame, y


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("has_missing", [False, True])
@pytest.mark.parametrize("l1_ratio", [1, 0.5])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_conditions_of_the_optimum(n_classes, l1_ratio, has_missing, standardize):
    frame, y = states(0, n_classes, has_missing)
    options = {"l1_ratio": l1_ratio, "standardize": standardize, "missing": "impute", "tol": 1e-12}
    fit = SoftmaxRegression(C=0.15 * l1_ratio, grouped="columns", **options).fit(frame, y)
    table = fit.coef_table()
    names = table.drop_duplicates("feature")
    X = pd.get_dummies(frame.fillna({"age": frame.age.mean()}), prefix_sep="=")
    X = X.join(frame.isna().add_suffix(" is missing"))[names.feature].to_numpy(float)
    spread = np.where(names.feature.isin(["age", "noise"]) & standardize, X.std(axis=0), 1)
    coef = table.coef.to_numpy().reshape(len(names), -1)
    slope = fit.C * X.T @ reference.residual(coef.T, fit.intercept_, X, reference.targets(y))
    coef, slope = coef * spread[:, None], slope / spread[:, None]
    kept = []
    for column in frame:
        own = (names.column == column).to_numpy()
        weight, norm = l1_ratio * np.sqrt(own.sum()), np.linalg.norm(coef[own])
        kept.append(bool(norm))
        if norm:
            assert coef[own].all()
            assert_allclose(-slope[own], (weight / norm + 1 - l1_ratio) * coef[own], atol=1e-4)
        else:
            assert np.linalg.norm(slope[own]) <= weight
    assert kept[0]
    assert not all(kept)
    assert_allclose(fit.to_model().predict_proba(frame), fit.predict_proba(frame))


@pytest.mark.parametrize("has_missing", [False, True])
def test_a_path_starts_where_the_first_column_enters_and_a_search_keeps_whole_ones(has_missing):
    frame, y = states(1, 3, has_missing)
    options = {"grouped": "columns", "missing": "impute"}
    path = regularization_path(frame, y, Cs=30, **options)
    first = SoftmaxRegression(C=1.01 * path.Cs[0], l1_ratio=1, **options).fit(frame, y)
    assert (path.n_features_used[0], first.coef_.any(), path.converged.all()) == (0, True, True)
    late = SoftmaxRegression(C=path.Cs[20], l1_ratio=1, **options).fit(frame, y)
    assert_allclose(path[20].predict_proba(frame), late.predict_proba(frame), atol=2e-3)
    table = SoftmaxRegressionCV(l1_ratios=[1], rule="1se", **options).fit(frame, y).coef_table()
    shares = (table.coef != 0).groupby(table.column).mean()
    assert (set(shares) | {0}, shares["state"]) == ({0, 1}, 1)


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
def test_in_an_array_each_feature_is_a_column(storage):
    X, y = reference.table(0, 200, 8, raw=False)
    fits = [
        SoftmaxRegression(C=0.1, l1_ratio=1, grouped=way).fit(storage(X), y)
        for way in (True, "columns")
    ]
    assert_allclose(fits[0].coef_, fits[1].coef_, atol=1e-4)


def test_refusals():
    frame, y = states(0, 2, False)
    with pytest.raises(ValueError, match="same for all the features"):
        SoftmaxRegression(l1_ratio=1, grouped="columns", penalty_factor=np.arange(47)).fit(frame, y)
    with pytest.raises(ValueError, match="partial_fit cannot"):
        SoftmaxRegression(l1_ratio=1, grouped="columns").partial_fit(frame, y, [0, 1])
