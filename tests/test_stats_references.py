"""cmlr.stats against statsmodels, R, refits and simulation."""

import json

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from scipy import optimize, special

pd = pytest.importorskip("pandas")
pytest.importorskip("formulaic")
from cmlr import stats  # noqa: E402


def survey(n=400, seed=0, n_classes=3):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"age": rng.integers(18, 80, n), "pay": rng.lognormal(size=n)})
    data["town"] = rng.choice(["east", "north", "west"], n)
    pulls = np.column_stack([data.age / 40 - 1, np.log(data.pay) / 2, data.town == "west"])
    scores = pulls @ rng.normal(size=(3, n_classes)) + rng.gumbel(size=(n, n_classes))
    return data.assign(
        vote=np.array(list("abcdef"))[scores.argmax(axis=1)], n=rng.integers(1, 4, n)
    )


@pytest.mark.skipif(not reference.SHARED.exists(), reason="the reference results are not here")
@pytest.mark.parametrize("name", ["anes96", "housing", "penguins"])
def test_published_results(name):
    stored = json.loads((reference.SHARED / f"{name}.json").read_text())
    model, mle = stored["model"], stored["mle"]
    levels = model["factors"] | {model["response"]: model["classes"]}
    data = pd.read_csv(reference.SHARED / f"{name}.csv", dtype=dict.fromkeys(levels, str))
    data = data.astype({column: pd.CategoricalDtype(found) for column, found in levels.items()})
    options = {"reference": model["reference_class"], "weights": model["frequency_weight"]}
    result = stats.fit(model["formula"], data, **options)

    assert result.params.index.tolist() == model["columns"]
    assert result.params.columns.tolist() == model["coef_classes"]
    assert_allclose(result.params.T, mle["coef"], rtol=0, atol=1e-9)
    assert_allclose(result.bse.T, mle["se"], rtol=1e-6)
    found = [result.llf, result.llnull, result.aic, result.bic, result.params.size]
    assert_allclose(
        found, [mle[key] for key in ("loglik", "loglik_null", "aic", "bic", "n_params")]
    )
    assert_allclose(result.predict(data[:5]), mle["proba_first5"], atol=1e-9)
    robust = stats.fit(model["formula"], data, cov="HC0", **options)
    assert_allclose(robust.bse.T, mle["se_hc0"], rtol=1e-6)
    clustered = stats.fit(model["formula"], data, cov="cluster", cluster="cluster", **options)
    assert_allclose(clustered.bse.T, mle["se_cluster_corrected"], rtol=1e-6)

    tests, expected = result.term_tests(), pd.DataFrame(mle["term_tests"]).set_index("term")
    assert_allclose(tests[["df", "lr", "wald"]], expected[["df", "lr", "wald"]], rtol=1e-6)
    assert_allclose(np.log(tests[["lr_p", "wald_p"]]), np.log(expected[["lr_p", "wald_p"]]), 1e-5)
    effects = result.marginal_effects()
    for effect in mle["ame_by_variable"]:
        lines = effects[effects["variable"] == effect["variable"]]
        lines = lines if effect["level"] is None else lines[lines["level"] == effect["level"]]
        assert_allclose(lines["estimate"], effect["estimate"], atol=1e-8)
        assert_allclose(lines["se"], effect["se"], rtol=1e-5)


def test_hc3_with_two_classes_is_the_textbook_formula():
    api = pytest.importorskip("statsmodels.api")
    data = survey(n_classes=2)
    result = stats.fit("vote ~ age + town", data, cov="HC3")
    X = result.design(data).to_numpy()
    peer = api.GLM(data.vote == "b", X, api.families.Binomial()).fit(tol=1e-14)
    leverage = peer.get_influence().hat_matrix_diag
    moves = X * (peer.resid_response.to_numpy() / (1 - leverage))[:, None] @ peer.cov_params()
    assert_allclose(result.cov_params(), moves.T @ moves, rtol=1e-5)


def test_hc3_sums_the_moves_that_leaving_out_each_row_causes():
    peer = pytest.importorskip("statsmodels.api").MNLogit
    data, formula = survey(150), "vote ~ age + town"
    results = {cov: stats.fit(formula, data, cov=cov) for cov in ("HC0", "HC1", "HC3")}
    X, y = results["HC3"].design(data).to_numpy(), pd.Categorical(data.vote).codes
    flat = results["HC3"].params.to_numpy().ravel("F")
    others = [peer(np.delete(y, row), np.delete(X, row, axis=0)) for row in range(len(y))]
    steps = np.array([np.linalg.solve(rest.hessian(flat), rest.score(flat)) for rest in others])
    assert_allclose(results["HC3"].cov_params(), steps.T @ steps, rtol=1e-5)

    refits = np.array([rest.fit(flat, disp=False).params.ravel("F") for rest in others])
    jackknife = np.linalg.norm(refits - flat, axis=0)
    misses = {cov: np.abs(results[cov].tidy().se - jackknife) for cov in results}
    assert (misses["HC3"] < misses["HC0"]).all()
    assert_allclose(results["HC1"].bse, results["HC0"].bse * np.sqrt(150 / (150 - 8)))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("is_separated", [False, True])
def test_firth_maximises_the_penalised_likelihood(n_classes, is_separated):
    data = survey(60, 1, n_classes).assign(age=lambda table: table.age / 40 - 1)
    if is_separated:
        data.loc[data.town == "west", "vote"] = "b"
    result = stats.fit("vote ~ age + town", data, weights="n", firth=True)
    X, weight = result.design(data).to_numpy(), data.n.to_numpy()
    counts = pd.get_dummies(data.vote).to_numpy() * weight[:, None]

    def loss(flat, kept):
        scores = np.insert(X[:, kept] @ flat.reshape(len(kept), -1), 0, 0, axis=1)
        p = special.softmax(scores, axis=1)[:, 1:]
        variance = p[:, :, None] * (np.eye(n_classes - 1) - p[:, None, :])
        information = np.einsum("i,ikl,ia,ib->kalb", weight, variance, X, X)
        penalty = np.linalg.slogdet(information.reshape(result.params.size, -1))[1] / 2
        return -(counts * special.log_softmax(scores, axis=1)).sum() - penalty

    def best(kept):
        start = np.zeros(len(kept) * (n_classes - 1))
        return optimize.minimize(loss, start, (kept,), jac="3-point", options={"gtol": 1e-8})

    whole = best([0, 1, 2, 3])
    assert_allclose(result.params.to_numpy().ravel(), whole.x, atol=1e-4)
    assert_allclose(result.term_tests().lr["town"], 2 * (best([0, 1]).fun - whole.fun), atol=1e-6)


def test_intervals_cover_the_truth():
    rng = np.random.default_rng(0)
    truth, x = np.array([[0, 0.3, -0.5], [0, 0.8, -0.6]]), rng.normal(size=500)
    proba = special.softmax(truth[0] + x[:, None] * truth[1], axis=1)
    slope = (proba * (truth[1] - proba @ truth[1, :, None])).mean(axis=0)
    hits = []
    for _ in range(300):
        data = pd.DataFrame({"x": x, "y": (np.log(proba) + rng.gumbel(size=(500, 3))).argmax(1)})
        result = stats.fit("y ~ x", data)
        pairs = [
            (result.conf_int(), truth[:, 1:].ravel("F")),
            (result.marginal_effects(), slope),
            (result.predict(data[:1], interval=True).iloc[0], proba[0]),
        ]
        hits.append([((ends["lower"] < at) & (at < ends["upper"])).mean() for ends, at in pairs])
    assert_allclose(np.mean(hits, axis=0), 0.95, atol=0.025)  # two standard errors of 300 draws


@pytest.mark.parametrize(
    "terms",
    ["age + I(age**2)", "age * town + np.log(pay)", "bs(age, df=4) + pay", "center(age):pay"],
)
def test_effects_are_the_slopes_of_the_predictions(terms):
    data = survey()
    result = stats.fit(f"vote ~ {terms}", data, weights="n")
    effects = result.marginal_effects().query("variable == 'age'")
    low, high = (data.assign(age=(data.age + step).clip(18, 79)) for step in (-1e-4, 1e-4))
    designs = [result.design(end).to_numpy() for end in (low, high)]

    def effect(flat):
        coef = np.insert(flat.reshape(2, -1), 0, 0, axis=0)
        before, after = (special.softmax(X @ coef.T, axis=1) for X in designs)
        return np.average((after - before) / (high.age - low.age).to_numpy()[:, None], 0, data.n)

    flat = result.params.to_numpy().ravel("F")
    moves = np.linalg.cholesky(result.cov_params()).T * 1e-3
    changes = np.array([effect(flat + move) - effect(flat - move) for move in moves]) / 2e-3
    assert_allclose(effects["estimate"], effect(flat), atol=1e-8)
    assert_allclose(effects["se"], np.sqrt((changes**2).sum(axis=0)), rtol=1e-4)


@pytest.mark.parametrize("cov", ["nonrobust", "HC3"])
def test_ill_conditioned_columns_cost_no_accuracy(cov):
    data = survey().assign(year=lambda table: table.age + 10_000)
    tame, wild = (
        stats.fit(f"vote ~ {x} + I({x}**2) + I({x}**3)", data, cov=cov) for x in ("age", "year")
    )
    assert_allclose(wild.params.iloc[-1], tame.params.iloc[-1], rtol=1e-5)
    assert_allclose(wild.bse.iloc[-1], tame.bse.iloc[-1], rtol=1e-5)
    assert_allclose(wild.predict(data, True), tame.predict(data, True), atol=1e-6)


@pytest.mark.parametrize("cov", ["nonrobust", "HC0", "HC1", "HC3", "cluster"])
def test_a_weight_is_a_repeated_row(cov):
    data = survey(200)
    options = {"cov": cov, "cluster": "age" if cov == "cluster" else None}
    weighted = stats.fit("vote ~ pay * town", data, weights="n", **options)
    repeated = stats.fit("vote ~ pay * town", data.loc[data.index.repeat(data.n)], **options)
    assert_allclose(weighted.bic, repeated.bic)
    for table in ("cov_params", "term_tests"):
        assert_allclose(getattr(weighted, table)(), getattr(repeated, table)(), 1e-5, 1e-9)
    assert_allclose(weighted.marginal_effects().se, repeated.marginal_effects().se, 1e-5)


def test_type_two_tests_leave_out_wider_terms():
    data = survey()
    tests = stats.fit("vote ~ age * town", data).term_tests()
    small, large = stats.fit("vote ~ town", data), stats.fit("vote ~ age + town", data)
    assert_allclose(stats.lr_test(large, small), tests.loc["age", ["df", "lr", "lr_p"]], rtol=1e-7)
    assert_allclose(tests.lr["age"], 2 * (large.llf - small.llf))


def test_an_offset_takes_over_a_coefficient():
    data = survey()
    whole = stats.fit("vote ~ age + pay", data, reference="b")
    shifts = data.pay.to_numpy()[:, None] * np.insert(whole.params.loc["pay"], 1, 0)
    data[["for_a", "for_c"]] = shifts[:, [0, 2]]
    by_array = stats.fit("vote ~ age", data, reference="b", offset=shifts)
    by_name = stats.fit("vote ~ age", data, reference="b", offset={"a": "for_a", "c": "for_c"})
    for result, offset in (by_array, shifts), (by_name, None):
        assert_allclose(result.params, whole.params[:2], atol=1e-9)
        assert_allclose(result.predict(data, offset=offset), whole.predict(data), atol=1e-9)
        assert_allclose(result.llnull, stats.fit("vote ~ 1", data, offset=shifts).llf)
    with pytest.raises(ValueError, match="offset"):
        by_array.predict(data)


# The figures below are from R 4.5.3, with survey 4.5, VGAM 1.1.14 and marginaleffects 0.32.0.
SAMPLED = survey().assign(
    w=np.random.default_rng(1).lognormal(7, 1, 400).round(1), psu=np.arange(400) % 40
)


@pytest.mark.parametrize(
    ("design", "errors", "wald", "errors_of_b"),
    [
        (
            {},
            [0.5107383624, 0.008352999006, 0.4019711964, 0.3898369653],
            6.755422048,
            [0.6276516805, 0.01101173249, 0.4537989517, 0.4802655636],
        ),
        (
            {"cov": "cluster", "cluster": "psu"},
            [0.5351284341, 0.007062282655, 0.4264783849, 0.4451618215],
            6.87719356,
            [0.6411060843, 0.009943866523, 0.4779489017, 0.5631448424],
        ),
    ],
)
@pytest.mark.parametrize("scale", [1, 1e-9])
def test_sampling_weights_against_r(design, errors, wald, errors_of_b, scale):
    """svyglm and regTermTest; for three classes, svytotal of the influence values of vglm."""
    data = SAMPLED.assign(yes=SAMPLED.vote == "a", w=scale * SAMPLED.w)
    result = stats.fit("yes ~ age + town", data, sampling_weights="w", **design)
    coef = [-0.6608997277, -0.002101631233, -0.6443648815, 0.2922670616]
    assert_allclose([result.params[True], result.bse[True]], [coef, errors], 1e-6)
    assert_allclose([result.wald_test("town").wald, result.term_tests().wald["town"]], wald, 1e-6)
    assert np.isnan([result.aic, *result.term_tests().lr]).all()
    assert result.nobs == 400
    with pytest.raises(ValueError, match="wald_test"):
        stats.lr_test(result, result)
    three = stats.fit("vote ~ age + town", data, sampling_weights="w", **design)
    assert_allclose(three.bse["b"], errors_of_b, 1e-5)


def test_effects_by_and_at_against_r():
    """avg_slopes of a multinom fit, the second on a counterfactual grid."""
    result = stats.fit("vote ~ age * town + np.log(pay)", SAMPLED)
    by = result.marginal_effects(by="town").query("variable == 'age' and `class` == 'a'")
    assert by.town.tolist() == ["east", "north", "west"]
    assert_allclose(by.estimate, [0.002647823447, -0.001762018329, 0.004492212614], 1e-4)
    assert_allclose(by.se, [0.002208155323, 0.002033604121, 0.002093452264], 1e-3)
    at = result.marginal_effects(at={"age": [30, 70]}).query("variable == 'pay' and `class` == 'a'")
    assert at.age.tolist() == [30, 70]
    assert_allclose(at.estimate, [0.1204605773, 0.123664553], 1e-3)
    assert_allclose(at.se, [0.02874512993, 0.03332810972], 1e-3)
    assert_allclose(result.wald_test(classes=["b", "c"])[["df", "wald"]], [6, 35.71074233], 1e-5)


def test_a_slope_at_one_value_of_its_own_variable():
    data = SAMPLED.assign(x=SAMPLED.age / 30 - 1.5)
    result = stats.fit("vote ~ I(x**2) + town", data)
    found = result.marginal_effects(at={"x": [0, 0.5], "town": "west"}).query("variable == 'x'")
    ends = result.predict({"x": [0.5 - 1e-5, 0.5 + 1e-5], "town": ["west"] * 2})
    assert_allclose(found.estimate, [0, 0, 0, *ends.diff().iloc[1] / 2e-5], atol=1e-8)
    for options, cause in ({"by": "pay"}, "fit's variables"), ({"at": {"town": "moon"}}, "'moon'"):
        with pytest.raises(ValueError, match=cause):
            result.marginal_effects(**options)


def test_the_forms_of_a_hypothesis_agree():
    result, by_b = (stats.fit("vote ~ age + town", SAMPLED, reference=base) for base in "ab")
    expected, row = by_b.zvalues["c"]["age"] ** 2, np.eye(8)[5] - np.eye(8)[1]
    for given in {("c", "age"): 1, ("b", "age"): -1}, row, [row, 2 * row]:
        assert_allclose(result.wald_test(given)[["df", "wald"]], [1, expected])
    assert_allclose(result.wald_test("age", classes=["b", "c"]).wald, expected)
    assert_allclose(by_b.wald_test("age", classes="c").wald_p, by_b.pvalues["c"]["age"])
    shifted = (by_b.params["c"]["age"] - 0.01) / by_b.bse["c"]["age"]
    assert_allclose(result.wald_test(row, 0.01).wald, shifted**2)
    assert_allclose(result.wald_test("age", 0.01, classes=["c", "b"]).wald, shifted**2)
    labelled = pd.Series(row, result.cov_params().index).sort_index()
    assert_allclose(result.wald_test(labelled).wald, expected)
    assert result.wald_test(["age", "town[T.west]"]).df == 4
    for given, cause in ((["wage"], 0), "none of"), (([row, row], [0, 1]), "contradicts"):
        with pytest.raises(ValueError, match=cause):
            result.wald_test(*given)


@pytest.mark.parametrize("terms", ["scale(age) * town", "bs(age, df=5)", "poly(center(pay), 2)"])
def test_frequencies_reach_the_transforms(terms):
    weighted = stats.fit(f"vote ~ {terms}", SAMPLED, weights="n")
    repeated = stats.fit(f"vote ~ {terms}", SAMPLED.loc[SAMPLED.index.repeat(SAMPLED.n)])
    assert_allclose([weighted.params, weighted.bse], [repeated.params, repeated.bse], 1e-6)
    with pytest.warns(UserWarning, match="weights cannot reach"):
        stats.fit(f"vote ~ {terms}", SAMPLED, weights="w")


def test_the_callers_array_does_not_stand_in_for_a_column():
    years = SAMPLED.age.to_numpy()  # noqa: F841
    with pytest.raises(ValueError, match="no column 'years'"):
        stats.fit("vote ~ scale(years * pay)", SAMPLED, weights="n")


def test_times_and_huge_factors_are_named():
    data = pd.DataFrame({"y": np.arange(9000) % 3, "day": pd.date_range("2000", periods=9000)})
    with pytest.raises(ValueError, match="'day' holds times"):
        stats.fit("y ~ day", data)
    with pytest.raises(ValueError, match="at least 9,000 parameters"):
        stats.fit("y ~ C(key // 2)", data.assign(key=data.index))


@pytest.mark.parametrize("options", [{}, {"cov": "cluster", "cluster": "area"}])
def test_a_surveys_errors_count_the_units_outside_its_domain(options):
    data = SAMPLED.assign(area=np.arange(len(SAMPLED)) % 10)
    outside = data.assign(w=data.w * (data.area < 4))
    barely = outside.assign(w=outside.w + 1e-12)
    fits = [stats.fit("vote ~ age", t, sampling_weights="w", **options) for t in (outside, barely)]
    assert_allclose(fits[0].bse, fits[1].bse, 1e-6)
