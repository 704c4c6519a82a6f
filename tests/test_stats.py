"""What cmlr.stats takes, shows and refuses."""

import math  # noqa: F401  (a formula names it)
import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit, softmax

pd = pytest.importorskip("pandas")
pytest.importorskip("formulaic")
from test_stats_references import survey  # noqa: E402

import cmlr  # noqa: E402
from cmlr import stats  # noqa: E402

DATA = survey()


def test_polars_and_missing_values():
    polars = pytest.importorskip("polars")
    holed = DATA.astype({"age": "Int64"}).assign(
        unused=np.nan, rich=(DATA.pay > 1).astype("boolean")
    )
    holed.loc[0, "age"] = holed.loc[1, "town"] = holed.loc[2, "vote"] = holed.loc[3, "pay"] = None
    holed.loc[4, "rich"] = None
    formula = "vote ~ center(age) + town + pay + rich"
    clean = stats.fit(formula, DATA[5:].assign(rich=DATA.pay > 1))
    for data in holed, polars.from_pandas(holed):
        result = stats.fit(formula, data)
        pd.testing.assert_frame_equal(result.params, clean.params)
        assert "5 rows dropped" in result.summary()
        assert result.predict(data[:6]).isna().all(axis=1).tolist() == [1, 1, 0, 1, 1, 0]
    ordered = polars.from_pandas(DATA).cast(
        {"town": polars.Enum(["west", "moon", "north", "east"])}
    )
    assert stats.fit("vote ~ town", ordered).params.index[1:].tolist() == [
        "town[T.north]",
        "town[T.east]",
    ]


def test_formulas_take_odd_names_dots_and_the_callers_functions():
    def doubled(x):
        return 2 * x

    data = DATA.rename(columns={"age": "age.years", "pay": "net pay"})
    plain = stats.fit("vote ~ age + pay + town", DATA, weights="n")
    assert_allclose(stats.fit("vote ~ .", data, weights="n").params, plain.params)
    result = stats.fit("vote ~ age.years + doubled(`net pay`) + town", data, weights="n")
    assert_allclose(result.marginal_effects().estimate, plain.marginal_effects().estimate, 1e-6)


def test_the_result_and_the_data_share_no_memory():
    data = DATA.copy()
    result = stats.fit("vote ~ 0 + pay", data)
    pd.testing.assert_frame_equal(data, DATA)
    before = result.marginal_effects()
    data.loc[:, "pay"] = 1.0
    pd.testing.assert_frame_equal(result.marginal_effects(), before)


def test_the_reference_changes_no_probability():
    first, last = (stats.fit("vote ~ age + town", DATA, reference=label) for label in "ac")
    assert last.params.columns.tolist() == ["a", "b"]
    assert_allclose(last.params["a"], -first.params["c"], atol=1e-9)
    assert_allclose(last.predict(DATA, True), first.predict(DATA, True), atol=1e-6)


def test_intervals_far_from_the_data_stay_probabilities():
    found = stats.fit("vote ~ age", DATA).predict({"age": [-1e5, 40, 1e5]}, interval=True)
    ends = np.array([found[part] for part in ("lower", "estimate", "upper")])
    assert (np.diff(ends, axis=0, prepend=0, append=1) >= 0).all()


def test_a_step_has_no_slope():
    with pytest.warns(UserWarning, match="'age' have no slope"):
        effects = stats.fit("vote ~ I(age > 40) + pay", DATA).marginal_effects()
    assert effects.estimate.isna().tolist() == [True] * 3 + [False] * 3


def test_numbers_as_categories_keep_their_spelling():
    result = stats.fit("vote ~ C(n, contr.treatment(base=2))", DATA)
    assert [name[-5:] for name in result.params.index[1:]] == ["[T.1]", "[T.3]"]
    effects = result.marginal_effects()
    shares = pd.crosstab(DATA.n, DATA.vote, normalize="index")
    assert effects.level.tolist() == [1] * 3 + [3] * 3
    assert_allclose(effects.estimate, (shares - shares.loc[2]).loc[[1, 3]].stack(), atol=1e-9)


@pytest.mark.parametrize("n", [400, 60_000])
def test_separation_names_terms_and_classes(n):
    data = survey(n)
    data.loc[(data.town == "west") & (data.vote == "c"), "vote"] = "a"
    with pytest.raises(
        ValueError, match=r"separation: town \(town\[T.west\]\) .* 'c' in"
    ) as caught:
        stats.fit("vote ~ age + town + pay", data)
    assert not any(word in str(caught.value) for word in ("age", "pay", "'a'", "'b'"))
    assert np.isfinite(stats.fit("vote ~ age + town + pay", data, firth=True).bse).all(axis=None)


def test_complete_separation_names_only_the_term_that_does_it():
    data = DATA.assign(vote=np.where(DATA.age > 50, "old", "young"))
    with pytest.raises(ValueError, match=r"separation: age rules out [^;]*firth=True"):
        stats.fit("vote ~ pay + age + town", data)


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        (
            "vote ~ age + pay + I(2 * age + 1)",
            {},
            r"I\(2 \* age \+ 1\) follows from Intercept, age\.",
        ),
        ("vote ~ I(0 * age)", {}, "zero in every row"),
        ("vote ~ height", {}, "height"),
        ("vote ~ np.log(height)", {}, "height"),
        ("vote ~ np.log(age - 18)", {}, r"np.log\(age - 18\) is NaN or infinite"),
        ("vote ~ age +", {}, "formula"),
        ("~ age", {}, "response ~ terms"),
        ("vote ~ 0", {}, "no terms"),
        ("pay ~ age", {}, "continuous"),
        ("vote ~ C(pay):C(age)", {}, "limit is 4,000"),
        ("vote ~ age", {"reference": "z"}, "reference is 'z'"),
        ("vote ~ age", {"cov": "HC2"}, "cov must be"),
        ("vote ~ age", {"cov": "cluster"}, "go together"),
        ("vote ~ age", {"cluster": "town"}, "go together"),
        ("vote ~ age", {"weights": "town"}, "'town' must hold numbers"),
        ("vote ~ age", {"weights": DATA.n}, "name of a column"),
        ("vote ~ age", {"offset": np.zeros((400, 2))}, "offset must"),
        ("vote ~ age", {"offset": {"z": "pay"}}, "offset is 'z'"),
    ],
)
def test_bad_input(formula, options, cause):
    with pytest.raises(ValueError, match=cause):
        stats.fit(formula, DATA, **options)


def test_an_unseen_level():
    result = stats.fit("vote ~ town + C(n)", DATA)
    with pytest.raises(ValueError, match="'town' has the level 'south'"):
        result.predict(DATA.assign(town="south"))
    with pytest.raises(ValueError, match="'n' has the level 7,"):
        result.predict(DATA.assign(n=7))


@pytest.mark.parametrize(
    ("formula", "data", "cause"),
    [
        ("vote ~ pay + n", DATA, "not nested"),
        ("vote ~ age + pay", DATA[1:], "differ in their rows"),
    ],
)
def test_fits_that_are_not_nested(formula, data, cause):
    with pytest.raises(ValueError, match=cause):
        stats.lr_test(stats.fit("vote ~ age", DATA), stats.fit(formula, data))


@pytest.mark.parametrize(
    "terms", ["town + age + C(n)", "0 + C(town, contr.sum) + rich", "age * town"]
)
def test_serving(terms, tmp_path):
    data = DATA.assign(rich=DATA.pay > 1)
    result = pickle.loads(pickle.dumps(stats.fit(f"vote ~ {terms}", data, reference="b")))
    result.to_model().save(tmp_path / "model")
    assert_allclose(cmlr.load(tmp_path / "model").predict_proba(data), result.predict(data))


def test_the_summary_escapes_names():
    data = DATA.replace({"a": "<b>", "west": "<script>"}).rename(columns={"age": "<i>"})
    summary = stats.fit("vote ~ `<i>` + town", data).summary()
    assert "town[T.east]" in summary
    assert "c vs <b>" in repr(summary)
    assert "&lt;i&gt;" in summary._repr_html_()
    assert not any(tag in summary._repr_html_() for tag in ("<b>", "<i>", "<script>"))


@pytest.mark.parametrize(
    "term", ["I(age - age.mean())", "I(age / age.max())", "I(age > age.median())"]
)
def test_terms_that_depend_on_other_rows_are_not_carried_to_new_ones(term):
    result = stats.fit(f"vote ~ {term} + pay", DATA)
    for use in result.marginal_effects, lambda: result.predict(DATA[:5]):
        with pytest.raises(ValueError, match="depends on the other rows"):
            use()


def test_a_constant_factor_is_refused():
    with pytest.raises(ValueError, match="constant factor"):
        stats.fit("vote ~ 2:age", DATA)


def test_a_chosen_base_level_leaves_the_labels_plain():
    term = "C(town, contr.treatment('east'))"
    result = stats.fit(f"vote ~ {term} * age", DATA)
    assert result.params.index[[1, -1]].tolist() == ["town[T.north]", "town[T.west]:age"]
    assert result.term_tests().index.tolist() == ["town", "age", "town:age"]
    assert result.wald_test(term).wald == result.wald_test("town").wald > 0
    assert result.to_model().feature_names == tuple(result.params.index[1:])


@pytest.mark.parametrize(
    ("terms", "hint"),
    [
        ("pay + age^2", r"I\(age\*\*2\)"),
        ("np.log(age)**2", r"I\(np.log\(age\)\*\*2\)"),
        ("I(n^2)", r"write \*\*"),
        ("factor(n)", r"write C\(x\)"),
        ("as.factor(n)", r"write C\(x\)"),
        ("ns(age, 3)", r"write cr\("),
        ("relevel(town, 'east')", r"contr\.treatment"),
    ],
)
def test_the_spellings_of_r_get_a_hint(terms, hint):
    with pytest.raises(ValueError, match=hint):
        stats.fit(f"vote ~ {terms}", DATA)


def test_what_resembles_r_still_works():
    def ns(x):
        return x / 2

    data = DATA[["vote", "age", "pay"]]
    for terms in "(age + pay)^2", ".^2", "ns(age) * pay", "cr(age, df=3, constraints='center')":
        assert len(stats.fit(f"vote ~ {terms}", data).params) == 4


def test_average_probabilities_against_finite_differences():
    result = stats.fit("vote ~ age * town + pay", DATA, weights="n")
    found = result.average_probabilities(by="town", at={"age": [30, 60]}).set_index(["town", "age"])
    rows = DATA[DATA.town == "east"].assign(age=60)
    design, part = result.design(rows).to_numpy(), found.sort_index().loc["east", 60]

    def mean(params):
        scores = np.insert(design @ params.reshape(2, -1).T, 0, 0, axis=1)
        return np.average(softmax(scores, axis=1), axis=0, weights=rows.n)

    params = result.params.to_numpy().ravel("F")
    steps = 1e-6 * np.eye(len(params))
    slopes = np.array([mean(params + step) - mean(params - step) for step in steps]).T / 2e-6
    errors = np.sqrt(np.diag(slopes @ result.cov_params().to_numpy() @ slopes.T))
    assert_allclose(part[["estimate", "se"]].T, [p := mean(params), errors], rtol=1e-6)
    assert_allclose(logit(part.upper) - logit(p), 1.959964 * errors / (p * (1 - p)), rtol=1e-5)
    shares = DATA.groupby("vote").n.sum() / DATA.n.sum()
    assert_allclose(result.average_probabilities().estimate, shares)


def test_latex_has_the_ratios_and_escapes_names():
    data = DATA.rename(columns={"pay": r"[5%_\input{x}&"})
    result = stats.fit(r"vote ~ `[5%_\input{x}&` + town", data)
    lines = result.to_latex(digits=3).splitlines()
    name, ratio, interval, *_ = lines[5].split(" & ")
    first = result.tidy().iloc[1]
    assert name == r"{[}5\%\_\textbackslash{}input\{x\}\&"
    assert (ratio, interval) == (
        f"{first.rrr:.3f}",
        f"[{first.rrr_lower:.3f}, {first.rrr_upper:.3f}]",
    )
    assert lines[6].startswith("town = ")
    assert f"{first.rrr_upper:.4f}" in result.summary()


FLAGS = DATA.assign(a=DATA.pay > 1, b=DATA.age > 45)


@pytest.mark.parametrize(
    "term",
    ["I(a + b)", "I(-a)", "I(a - b)", "I((age > 45) + a)", "center(a + age.between(30, 50))"],
)
def test_booleans_are_not_added_as_an_or(term):
    with pytest.raises(ValueError, match=r"booleans for 0 and 1.*I\(1 \* a \+ b\)"):
        stats.fit(f"vote ~ {term}", FLAGS)
    with pytest.raises(ValueError, match="booleans for 0 and 1"):
        cmlr.SoftmaxRegression(feature_map=term).fit(FLAGS, FLAGS.vote)


def test_flags_are_counted_whether_they_are_booleans_or_numbers():
    numbers = FLAGS.astype({"a": int, "b": int})
    expected = stats.fit("vote ~ k", numbers.assign(k=numbers.a + numbers.b))
    proba = expected.predict({"k": numbers.a + numbers.b})
    for term, data in ("I(1 * a + b)", FLAGS), ("I(a + b)", numbers):
        result = stats.fit(f"vote ~ {term}", data)
        assert_allclose(result.params, expected.params)
        for rows in FLAGS, numbers:
            assert_allclose(result.predict(rows), proba)
            assert_allclose(result.to_model().predict_proba(rows), proba)
    either = stats.fit("vote ~ k", FLAGS.assign(k=FLAGS.a | FLAGS.b))
    assert_allclose(stats.fit("vote ~ I(a | b)", FLAGS).params, either.params)


@pytest.mark.parametrize(
    "bands",
    [
        lambda age: pd.cut(age, [0, 35, 55, 200]),
        lambda age: pd.Categorical(pd.to_datetime((1990 + (age > 45)).astype(str))),
        lambda age: pd.Categorical(pd.PeriodIndex((1990 + (age > 45)).astype(str), freq="Y")),
    ],
)
def test_levels_of_any_type_reach_a_model(bands):
    data = DATA.assign(band=bands(DATA.age))
    result = stats.fit("vote ~ band * pay", data)
    assert_allclose(result.to_model().predict_proba(data), result.predict(data))
    fit = cmlr.SoftmaxRegression(feature_map="band + pay").fit(data, data.vote)
    assert_allclose(fit.to_model().predict_proba(data), fit.predict_proba(data))


def test_a_formula_has_rs_functions_and_pickles_with_a_module():
    expected = stats.fit("vote ~ np.sqrt(age) + np.log1p(age) + I(pay * np.pi)", DATA)
    result = stats.fit("vote ~ sqrt(age) + log1p(age) + I(pay * math.pi)", DATA)
    for each in pickle.loads(pickle.dumps(result)), result:
        assert_allclose(each.predict(DATA), expected.predict(DATA))
    assert_allclose(result.to_model().predict_proba(DATA), expected.predict(DATA))
    powers = stats.fit("vote ~ exp10(age / 50)", DATA).design(DATA)
    assert_allclose(powers.iloc[:, 1], 10 ** (DATA.age / 50))


def test_latex_keeps_colons_and_brackets_in_names_and_levels():
    levels = np.where(DATA.age > 45, "a", "time: 5 [min]")
    data = DATA.assign(**{"Q1: pay": DATA.pay, "z": levels, "c[T.x]": DATA.age})
    lines = stats.fit("vote ~ z * `Q1: pay` + `c[T.x]`", data).to_latex().splitlines()
    assert [line.split(" & ")[0] for line in lines[5:9]] == [
        "z = time: 5 {[}min]",
        "Q1: pay",
        "c{[}T.x]",
        r"z = time: 5 {[}min] $\times$ Q1: pay",
    ]


def test_latex_gives_extreme_ratios_as_powers_and_names_firths_fit():
    result = stats.fit("vote ~ I(pay / 500)", DATA, firth=True)
    table = result.to_latex()
    mantissa, power = re.match(
        r"\$(.+) \\times 10\^\{(.+)\}\$", table.splitlines()[5].split(" & ")[1]
    ).groups()
    assert_allclose(float(f"{mantissa}e{power}"), result.rrr.iloc[1, 0], 0.005)
    assert "Firth" in table
