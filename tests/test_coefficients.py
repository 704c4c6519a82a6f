"""Reading a fit's coefficients, leaving features out, and scoring without unused columns."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.preprocessing import PolynomialFeatures

import cmlr
from cmlr import Model, SoftmaxRegression, SoftmaxRegressionCV

pd = pytest.importorskip("pandas")


def trips(n_classes=3):
    X, y = reference.table(0, 400, 3, n_classes)
    frame = pd.DataFrame(X, columns=["km", "age", "fare"])
    frame.insert(1, "sky", np.array(["fog", "rain", "sun"])[np.arange(400) % 3])
    return frame, y


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_table_has_every_feature_and_indicator(n_classes):
    frame, y = trips(n_classes)
    frame.loc[(y == 1) & (frame.index % 4 == 0), "km"] = np.nan
    frame.loc[::9, "sky"] = None
    fit = SoftmaxRegression(missing="impute").fit(frame, y)
    features = {"km": frame.km.fillna(frame.km.mean()), "km is missing": frame.km.isna()}
    features |= {f"sky={level}": frame.sky == level for level in ("fog", "rain", "sun")}
    features |= {"sky is missing": frame.sky.isna(), "age": frame.age, "fare": frame.fare}
    X = pd.DataFrame(features).astype(float)
    plain, classes = SoftmaxRegression().fit(X, y), [1] if n_classes == 2 else [0, 1, 2]
    for table in fit.coef_table(), Model.from_bytes(fit.to_model().to_bytes()).coef_table():
        assert list(table) == ["column", "feature", "class", "coef", "standardized"]
        assert table.feature.tolist() == list(X.columns.repeat(len(classes)))
        assert table["class"].tolist() == classes * 8
        assert table.column[:: len(classes)].tolist() == [*["km"] * 2, *["sky"] * 4, "age", "fare"]
        assert_allclose(table.coef, plain.coef_.T.ravel(), 1e-3, 1e-5)
        assert_allclose(table.standardized, table.coef * X.std(ddof=0)[table.feature].to_numpy())


@pytest.mark.parametrize("storage", [np.array, np.float32, sparse.csr_array])
def test_any_fit_has_weighted_deviations(storage):
    X, y = reference.table(1, 200, 4)
    X[::2, 1], X[:, 2], weight = 0, X[:, 2] + 1e4, np.arange(200) % 3
    X = storage(np.c_[X, np.zeros((200, 300))])
    repeated = reference.dense(X).repeat(weight, axis=0)
    fit = SoftmaxRegression(class_weight="balanced").fit(X, y, weight)
    assert_allclose(fit.moments_, [repeated.mean(axis=0), repeated.std(axis=0)], 1e-9)
    assert_allclose(fit.coef_table().standardized, (fit.coef_ * repeated.std(axis=0)).T.ravel())


def test_the_names_of_a_feature_map_and_a_model_without_moments():
    frame, y = trips(2)
    fit = SoftmaxRegression(feature_map=PolynomialFeatures()).fit(frame[["km", "age"]], y)
    assert fit.coef_table().feature.tolist() == ["1", "km", "age", "km^2", "km age", "age^2"]
    table = Model([[1.0, 2], [4, 7]]).coef_table()
    assert (table.feature.tolist(), table.coef.tolist()) == (["x0", "x1"], [3, 5])
    assert table.standardized.isna().all()


@pytest.mark.parametrize(
    "options", [{}, {"C": np.inf}, {"l1_ratio": 1, "grouped": True}, {"bounds": (-0.2, 0.3)}]
)
@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
def test_an_infinite_factor_leaves_a_feature_out(options, storage):
    X, y = reference.table(2, 300, 6, raw=False)
    X[::7, 1], kept = np.nan, [0, 2, 5]
    factor = np.where(np.isin(range(6), kept), 1, np.inf)
    fit = SoftmaxRegression(penalty_factor=factor, missing="impute", **options).fit(storage(X), y)
    narrow = SoftmaxRegression(**options).fit(X[:, kept], y)
    assert not fit.coef_[:, factor > 1].any()
    assert not fit.imputation_["coef"].any()
    assert_allclose(fit.predict_proba(X), narrow.predict_proba(X[:, kept]), atol=1e-3)


def test_an_infinite_factor_in_a_path_a_search_and_an_update():
    X, y = reference.table(3, raw=False)
    factor = [1, np.inf, 1, np.inf, 1]
    path, narrow = cmlr.regularization_path(X, y, penalty_factor=factor, Cs=5), X[:, ::2]
    assert_allclose(path.objectives, cmlr.regularization_path(narrow, y, Cs=5).objectives, 1e-5)
    search = SoftmaxRegressionCV(penalty_factor=factor).fit(X, y)
    assert pytest.approx(SoftmaxRegressionCV().fit(narrow, y).C_) == search.C_
    online = SoftmaxRegression(penalty_factor=factor).partial_fit(X, y, [0, 1, 2])
    assert online.coef_.any(axis=0).tolist() == [True, False, True, False, True]


@pytest.mark.parametrize("n_rows", [1, 400, 9000])
@pytest.mark.parametrize(
    ("columns", "unused"),
    [
        (["km", "sky", "age"], ["age"]),
        (["km", "sky", "age"], ["sky"]),
        (["km", "sky", "age"], ["km", "sky", "age"]),
        (["km", "age", "fare"], ["age"]),
    ],
)
def test_an_unused_column_is_not_read(columns, unused, n_rows):
    frame, y = trips()
    factor = pd.Series({name: np.inf if name in unused else 1 for name in columns})
    fit = SoftmaxRegression(penalty_factor=factor).fit(frame[columns], y)
    rows = frame.sample(n_rows, replace=True, random_state=0)
    X = pd.get_dummies(frame[columns], prefix_sep="=").loc[rows.index, fit.coef_names_]
    expected = reference.scores(fit.coef_, fit.intercept_, X)
    model = Model.from_bytes(fit.to_model().to_bytes())
    assert model.used_columns == tuple(name for name in columns if name not in unused)
    lacking, spoiled = (
        rows.drop(columns=unused),
        rows[columns].assign(**dict.fromkeys(unused, np.nan)),
    )
    for given in lacking, spoiled, lacking.to_dict("records"), rows.assign(**{unused[0]: "?"}):
        for scorer in fit, model:
            assert_allclose(scorer.decision_function(given), expected, atol=1e-12)


def test_a_column_that_acts_only_when_missing_is_needed():
    imputation = {"fill": [0, 0], "features": [1], "coef": [[2.0]]}
    model = Model([[1.0, 0]], columns=["a", "b"], imputation=imputation)
    assert_array_equal(model.decision_function({"a": 1, "b": None}), [[0, 3]])
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        model.predict({"a": 1})


def test_an_estimator_follows_its_live_coefficients():
    frame, y = trips()
    fit = SoftmaxRegression().fit(frame, y)
    kept, fit.coef_[:, 0] = fit.coef_[:, 0].copy(), 0
    fit.predict(frame.drop(columns="km"))
    fit.coef_[:, 0] = kept
    with pytest.raises(ValueError, match="lacks the columns"):
        fit.predict(frame.drop(columns="km"))


def test_a_term_has_one_indicator():
    pytest.importorskip("formulaic")
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"home": rng.choice([*"abcd", None], 400)})
    y = rng.random(400) < np.where(frame.home.isna(), 0.8, 0.3)
    fit = cmlr.SoftmaxRegression(feature_map="home", missing="impute").fit(frame, y)
    for table in fit.coef_table(), fit.to_model().coef_table():
        assert table.feature.tolist()[3:] == ["home is missing"]
        assert table.coef[3] == pytest.approx(fit.imputation_["coef"].sum())
