"""Splines, bins, functions and products, in Python and C, against scikit-learn and formulaic."""

import pickle

import numpy as np
import pytest
import records_in_c
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import calibration, decomposition, linear_model
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline

import cmlr
from cmlr import LogisticRegression, Model, SoftmaxRegression, SoftmaxRegressionCV

pd = pytest.importorskip("pandas")
formulaic = pytest.importorskip("formulaic")


def people(seed=0, n=300):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": rng.integers(18, 80, n) * 1.0, "income": rng.lognormal(10, 1, n)})
    frame["job"], frame["region"] = rng.choice(list("abc"), n), rng.choice(["north", "south"], n)
    frame["year seen"], frame["owns"] = rng.integers(2001, 2005, n), rng.random(n) < 0.5
    scores = np.c_[np.sin(frame.age / 9), np.log(frame.income) - 10, frame.job == "a"]
    return frame, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def assert_scores_alike(model, whole, frame):
    model, expected = Model.from_bytes(model.to_bytes()), whole.predict_proba(frame)
    records = frame.to_dict("records")
    for found in model.predict_proba(frame), model.predict_proba(records):
        assert_allclose(found, expected, 0, 1e-9)
    assert_allclose(records_in_c.proba(model, records), expected, 0, 1e-9)


def draw_curve(rng):
    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    return one_of(
        *[
            pre.SplineTransformer(
                one_of(5, 8), one_of(1, 2, 3, 4), knots=one_of("uniform", "quantile"),
                extrapolation=one_of("constant", "linear", "continue", "periodic", "error"),
                include_bias=one_of(True, False),
            )
        ] * 4,
        pre.KBinsDiscretizer(one_of(2, 7), encode=one_of("onehot", "ordinal"), strategy="uniform"),
        pre.PolynomialFeatures(one_of(2, 3), include_bias=False),
        pre.Binarizer(threshold=0.3),
        pre.Normalizer(one_of("l1", "l2", "max")),
    )  # fmt: skip


@pytest.mark.parametrize("seed", range(100))
def test_any_curve_at_and_beyond_its_knots(seed):
    rng, step = np.random.default_rng(seed), draw_curve(np.random.default_rng(seed))
    if getattr(step, "extrapolation", None) == "linear":
        step.degree = max(step.degree, 2)  # scikit-learn gets degree 1 wrong after the first column
    X = (rng.normal(size=(120, 2)) + rng.uniform(-5, 5, 2)) * 10 ** rng.uniform(-3, 3, 2)
    fit = SoftmaxRegression(feature_map=step, standardize=True).fit(X, np.arange(120) % 3)
    step, model = fit.feature_map_, Model.from_bytes(fit.to_model().to_bytes())
    knots = [s.t for s in getattr(step, "bsplines_", [])] or getattr(
        step, "bin_edges_", [[0.3]] * 2
    )
    knots = np.column_stack(list(knots))
    rows = np.vstack(
        [X, knots, *(np.nextafter(knots, end) for end in (-np.inf, np.inf)), 0 * X[:1]]
    )
    rows = np.vstack([rows, X.mean(axis=0) + X.std(axis=0) * np.array([[-30], [-5], [5], [30]])])
    if getattr(step, "extrapolation", None) == "error":
        with pytest.raises(ValueError, match=r"Column 'x0' .* outside the domain"):
            model.predict(rows[-1:])
        assert records_in_c.scored(model, [{"x0": rows[-1, 0], "x1": X[0, 1]}])[0] == [24]
        rows = rows[((rows >= X.min(axis=0)) & (rows <= X.max(axis=0))).all(axis=1)]
    expected = step.transform(rows)
    expected = expected.toarray() if hasattr(expected, "toarray") else expected
    assert_allclose(model.transform(rows).toarray(), expected, 1e-8, 1e-9)
    in_c = records_in_c.proba(model, [{"x0": a, "x1": b} for a, b in rows])
    assert_allclose(in_c, fit.predict_proba(rows), 0, 1e-8)


FORMULAS = [
    "bs(age, df=4) + np.log1p(income) + job * region",
    "bs(age, df=6, degree=2, extrapolation='extend') + bs(income, df=4, extrapolation='clip')",
    "bs(age, knots=[30, 30, 50], degree=1, extrapolation='zero')"
    " + bs(income, df=3, degree=0, extrapolation='clip')",
    "cr(age, df=4):region + cc(income, df=5) + cr(np.log(income), df=3, constraints='center')",
    "poly(age, 4) + poly(income / 1e4, degree=2, raw=True) + np.sqrt(income)",
    "I(age**2 / 100) + I(age * income) + {2 - age} + I(age > 40) + I(age <= 30) + np.abs(age - 50)",
    "C(`year seen`, Sum) * center(age) + owns:job + scale(np.log10(income + 1))",
    "0 + C(job, Treatment('b')) + C(region, Helmert):bs(age, df=4, include_intercept=True)",
    "log(`year seen`) + I(income - 100 * age) + Q('year seen') + job:region:age",
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_in_a_fit_and_in_statistics(formula):
    frame, y = people()
    fit = SoftmaxRegression(feature_map=formula, standardize=True).fit(frame, y)
    design = formulaic.model_matrix(formula, frame)
    knots = [
        k
        for call, s in design.model_spec.transform_state.items()
        if "(age" in call
        for k in s.get("knots", ())
    ]
    ages = [*knots, 30, 40, 50, np.nextafter(40, 41), 18.5, 78.5]
    ages += [-20, 17, 80.5, 300] * ("df=4) +" not in formula[:20] and "include" not in formula)
    rows = pd.concat([frame, frame[: len(ages)].assign(age=ages)], ignore_index=True)
    expected = design.model_spec.get_model_matrix(rows).drop(columns="Intercept", errors="ignore")
    model = fit.to_model()
    names = expected.columns.str.replace("C(job, Treatment('b'))", "job")
    assert model.feature_names == tuple(names) == tuple(fit.coef_names_)
    assert_allclose(model.transform(rows).toarray(), expected.astype(float), 1e-8, 1e-9)
    if "`, Sum" in formula:
        rows = rows.assign(**{"year seen": rows["year seen"].astype(str)})
    assert_scores_alike(model, pickle.loads(pickle.dumps(fit)), rows)


@pytest.mark.parametrize("formula", [FORMULAS[0], FORMULAS[4], "0 + job + age:job + twice(age)"])
def test_statistics_score_raw_columns(formula):
    frame, y = people()

    def twice(x):
        return np.sin(2 * x)

    result = cmlr.stats.fit(f"y ~ {formula}", frame.assign(y=y))
    if "twice" in formula:
        with pytest.raises(ValueError, match=r"term twice\(age\) cannot"):
            result.to_model()
    else:
        assert_allclose(result.to_model().predict_proba(frame), result.predict(frame), 0, 1e-9)


def test_a_formula_with_missing_values_and_unseen_levels():
    frame, y = people()
    frame.loc[::7, "age"], frame.loc[::5, "job"] = np.nan, None
    with pytest.raises(ValueError, match="missing values"):
        SoftmaxRegression(feature_map=FORMULAS[0]).fit(frame, y)
    fit = SoftmaxRegression(feature_map=FORMULAS[0], missing="impute", unseen="ignore").fit(
        frame, y
    )
    frame.loc[::3, "region"] = "west"
    assert_scores_alike(fit.to_model(), fit, frame.drop(columns="owns"))
    coded = fit.to_model()._replace(missing_values=[-999, "?"])
    assert_allclose(
        coded.predict_proba(frame.fillna({"age": -999, "job": "?"})), fit.predict_proba(frame)
    )
    records = frame.fillna({"age": -999, "job": "?"}).to_dict("records")
    assert_allclose(records_in_c.proba(coded, records), fit.predict_proba(frame))


@pytest.mark.parametrize(
    ("change", "cause", "status"),
    [
        ({"age": 99}, "'age' has a value outside", 24),
        ({"income": -1}, "'income' has a value outside", 24),
        ({"income": np.inf}, "'income' has a missing or infinite", 3),
        ({"age": None}, "in column 'age'", 3),
        ({"job": "z"}, "'job' has the level 'z'", 18),
        ({"age": "old"}, "'age' must hold numbers", 19),
    ],
)
def test_bad_values_name_their_column(change, cause, status):
    frame, y = people()
    model = SoftmaxRegression(feature_map=FORMULAS[0]).fit(frame, y).to_model()
    record = frame.iloc[0].to_dict() | change
    with pytest.raises(ValueError, match=cause):
        model.predict(record)
    assert records_in_c.scored(model, [record])[0] == [status]


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ age", "only the right side"),
        ("age + height", "lacks the columns"),
        ("I(age - age.mean())", "depends on the other rows"),
        ("1", "no feature"),
        ("np.log(age - 50)", "NaN or infinite"),
        ("np.exp(age / 99)", "term np.exp"),
        ("I(age / income)", "cannot compute age / income"),
        ("C(age > 40)", "levels are computed"),
        ("age + C(age)", "both encoded and used as a number"),
        ("I(age / 100 > 0.7)", "cuts a computed number"),
    ],
)
def test_refusals(formula, cause):
    with pytest.raises(ValueError, match=cause):
        SoftmaxRegression(feature_map=formula).fit(*people()).to_model()


@pytest.mark.parametrize("first", [pre.StandardScaler(), pre.FunctionTransformer(np.log1p)])
def test_only_a_raw_column_is_cut(first):
    frame, y = people()
    X, bins = frame[["age"]].mask(frame[["age"]] < 20), pre.KBinsDiscretizer(31, strategy="uniform")
    whole = make_pipeline(SimpleImputer(strategy="median"), bins, LogisticRegression()).fit(X, y)
    assert_scores_alike(Model.from_sklearn(whole), whole, X)
    whole.steps.insert(1, ("first", first))
    with pytest.raises(ValueError, match=r"step KBinsDiscretizer .* cuts a computed number"):
        Model.from_sklearn(whole.fit(X, y))


@pytest.mark.parametrize("seed", range(10))
def test_a_spline_of_a_computed_number_takes_the_extreme_rows_of_its_fit(seed):
    frame, y = people(seed)
    formula = "bs(scale(age), df=4) + bs(np.log10(income / 7), df=4)"
    fit = SoftmaxRegression(feature_map=formula).fit(frame, y)
    assert_scores_alike(fit.to_model(), fit, frame)


@pytest.mark.parametrize("fitted_as", ["category", None])
@pytest.mark.parametrize("formula", ["k * age", "k + np.log(age)", "C(k) + age:C(owns)", "owns"])
def test_a_column_keeps_its_role_whatever_type_it_arrives_in(formula, fitted_as):
    frame, y = people()
    plain = frame.assign(k=frame["year seen"] - 2000)
    frame = plain.astype({"k": fitted_as, "owns": fitted_as}) if fitted_as else plain
    design = formulaic.model_matrix(formula, frame).to_numpy(float)[:, 1:]
    expected = SoftmaxRegression().fit(design, y).predict_proba(design)
    fit = SoftmaxRegression(feature_map=formula).fit(frame, y)
    result = cmlr.stats.fit(f"y ~ {formula}", frame.assign(y=y))
    flags = [plain.astype({"owns": dtype}) for dtype in (int, "category")]
    for rows in plain, plain.astype({"k": float}), *flags:
        for model in fit, fit.to_model():
            assert_allclose(model.predict_proba(rows), expected, 0, 1e-5)
        for found in result.predict(rows), result.to_model().predict_proba(rows):
            assert_allclose(found, result.predict(frame), 0, 1e-9)


def test_a_formula_in_a_search_and_a_path_needs_only_the_terms_that_stay():
    frame, y = people()
    options = {
        "feature_map": FORMULAS[0].replace("*", "+"),
        "grouped": "columns",
        "standardize": True,
    }
    search = SoftmaxRegressionCV(l1_ratios=[1], rule="1se", **options).fit(frame, y)
    model = search.to_model()
    assert {"age", "income"} <= set(model.used_columns) <= {"age", "income", "job"}
    assert_scores_alike(model, search, frame)
    assert_array_equal(model.predict(frame[["age", "income", "job"]]), search.predict(frame))
    assert records_in_c.scored(model, [{"age": 30, "income": 1, "job": "a"}])[0] == [0]
    path = cmlr.regularization_path(frame, y, Cs=[search.C_], **options)
    assert_allclose(path[0].predict_proba(frame), search.predict_proba(frame), atol=1e-4)


def test_a_table_with_text_splines_levels_and_missing_values():
    frame, y = people()
    frame["note"] = np.array(["late fee", "paid on time", "new client, no fee"])[
        (y + frame.index // 100) % 3
    ]
    frame.loc[::7, "age"], frame.loc[::9, "income"] = np.nan, np.nan
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), pre.SplineTransformer()), ["age"]),
        (
            make_pipeline(pre.FunctionTransformer(np.log), SimpleImputer(add_indicator=True)),
            ["income"],
        ),
        (
            make_pipeline(pre.OneHotEncoder(handle_unknown="ignore"), pre.PolynomialFeatures()),
            ["job", "region"],
        ),
        (TfidfVectorizer(), "note"),
        (pre.StandardScaler(), ["year seen"]),
    )
    pipeline = make_pipeline(columns, VarianceThreshold(), LogisticRegression()).fit(frame, y)
    model = Model.from_sklearn(pipeline)
    assert (model.text_columns, "note=fee" in model.feature_names) == (("note",), True)
    assert_scores_alike(model, pipeline, frame.assign(job=frame.job.replace("b", "new")))


class Resampler:
    def fit_resample(self, X, y):
        return X, y


def wrapped(name, X, y):
    scaled = make_pipeline(pre.StandardScaler(), LogisticRegression())
    if name == "resampler":
        return Pipeline([("resample", Resampler()), *scaled.fit(X, y).steps]), scaled
    if "temperature" in name and not hasattr(calibration, "_TemperatureScaling"):
        pytest.skip("scikit-learn has no temperature scaling yet")
    inner = FrozenEstimator(scaled.fit(X, y)) if "frozen" in name else scaled
    whole = {
        "pca": make_pipeline(
            pre.StandardScaler(), decomposition.PCA(2, whiten=True), LogisticRegression()
        ),
        "selector": make_pipeline(
            SelectKBest(k=2), linear_model.LogisticRegression(solver="newton-cholesky")
        ),
        "search": GridSearchCV(scaled, {"logisticregression__C": [0.1, 1]}, cv=2),
        "rfe": RFE(LogisticRegression(), n_features_to_select=2),
    }.get(name) or calibration.CalibratedClassifierCV(inner, method="temperature", ensemble=False)
    return whole.fit(X, y), whole


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "name", ["pca", "selector", "search", "rfe", "resampler", "temperature", "frozen temperature"]
)
def test_linear_steps_and_wrappers_fold_into_a_plain_model(name, n_classes, monkeypatch):
    frame, y = people()
    X = frame[["age", "income", "year seen"]].to_numpy() / [1, 1e4, 1]
    whole, acting = wrapped(name, X, y % n_classes)
    if name == "resampler":  # as imbalanced-learn's pipeline does
        monkeypatch.setattr(whole, "predict_proba", acting.predict_proba, raising=False)
    model = Model.from_sklearn(whole)
    assert b"TERM" not in model.to_bytes()
    assert_allclose(model.predict_proba(X), acting.predict_proba(X), 0, 1e-9)


def test_other_calibrations_are_refused():
    frame, y = people()
    whole = calibration.CalibratedClassifierCV(LogisticRegression()).fit(frame[["age"]], y)
    with pytest.raises(ValueError, match=r"'sigmoid' cannot become part of a Model.*not a softmax"):
        Model.from_sklearn(whole)


def test_a_map_may_give_a_frame_with_levels():
    frame, y = people()
    frame.loc[::5, "job"] = None
    columns = make_column_transformer(
        (pre.SplineTransformer(), ["age"]),
        ("passthrough", ["job"]),
        verbose_feature_names_out=False,
    ).set_output(transform="pandas")
    fit = SoftmaxRegression(feature_map=columns, missing="impute").fit(frame, y)
    by_hand = SoftmaxRegression(missing="impute").fit(mapped := columns.fit_transform(frame), y)
    assert_array_equal(fit.coef_names_, by_hand.coef_names_)
    assert_allclose(
        pickle.loads(pickle.dumps(fit)).predict_proba(frame), by_hand.predict_proba(mapped)
    )
    assert_scores_alike(fit.to_model(), fit, frame)
    order = frame.job.fillna("").argsort().to_numpy()
    streamed = SoftmaxRegression(feature_map=columns.transform, missing="impute")
    streamed.fit_batches(lambda: ((frame.iloc[rows], y[rows]) for rows in np.split(order, 3)))
    assert_allclose(streamed.predict_proba(frame), fit.predict_proba(frame), atol=1e-3)


def test_transform_of_a_plain_model():
    model = Model(
        np.eye(3), columns=["km", "sky"], categories={"sky": ["rain", "sun"]}, missing_values=[-9]
    )
    found = model.transform([{"km": 2, "sky": "sun"}, {"km": -9, "sky": "rain"}]).toarray()
    assert_array_equal(found, [[2, 0, 1], [np.nan, 1, 0]])
    assert_array_equal(model.transform([[1, 0, 3]]).toarray(), [[1, 0, 3]])
