"""The command line on tables as they come, and its reports."""

import gzip
import json

import numpy as np
import pytest
import reference
from commands import cells
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.datasets import dump_svmlight_file

import cmlr
from cmlr._cli.report.ranking import Ranking

pa = pytest.importorskip("pyarrow")
pd = pytest.importorskip("pandas")

rng = np.random.default_rng(0)
X, y = reference.table(2, 200, 2, raw=False)
LOANS = pd.DataFrame(
    {
        "loan_id": rng.permutation(5000)[:200],
        "income": np.where(rng.random(200) < 0.2, np.nan, (5e4 + 1e4 * X[:, 0]).round()),
        "rate": (X[:, 1] / 1e5).round(8),
        "home": rng.choice(["own", "rent", None], 200),
        "opened": pd.date_range("2020-01-01", periods=10).strftime("%b %d, %Y").repeat(20),
        "note": [f"=call {at} back" for at in range(200)],
        "grade": np.array(list("ABC"))[y],
    }
)
TEXT, USED = LOANS.to_csv(index=False), LOANS[["income", "rate", "home"]]
FIT, PREDICT = "fit table.csv --target grade -o model ", "predict model table.csv "
EVALUATE = "evaluate model table.csv --target grade "
EXPECTED = cmlr.SoftmaxRegression(missing="impute", standardize=True).fit(USED, LOANS.grade)


@pytest.fixture
def fitted(run):
    run(FIT + "--standardize", TEXT, warns=True)
    return run


def test_a_table_is_taken_as_it_comes(fitted):
    said = fitted.said
    assert "'loan_id' is left out, as it holds ids" in said
    assert "'opened' is left out, as it holds dates" in said
    assert "'note' is left out, as it holds ids or free text" in said
    assert f"imputed: {LOANS.income.isna().sum()} in 'income'" in said
    assert_allclose(cmlr.load("model").predict_proba(LOANS), EXPECTED.predict_proba(USED))
    fitted(FIT + "--categorical opened --numeric loan_id", TEXT, warns=True)
    assert cmlr.load("model").columns == ("loan_id", "income", "rate", "home", "opened")
    assert "--missing impute" in fitted(FIT + "--missing error", TEXT, fails=True, warns=True)


def test_inspect_ranks_by_the_spread(fitted):
    ranked = fitted("inspect model").split("Columns")[1].split("Class")[0].splitlines()[1:]
    one_hot = pd.get_dummies(USED.fillna({"income": USED.income.mean()}))
    one_hot = one_hot.assign(income_na=USED.income.isna(), home_na=USED.home.isna()).astype(float)
    coef = np.hstack([EXPECTED.coef_, EXPECTED.imputation_["coef"]])
    effects = {
        name: one_hot.loc[:, own].dot(coef[:, own].T).std(ddof=0).max()
        for name in USED
        if (own := one_hot.columns.str.startswith(name)).any()
    }
    assert [line.split()[0] for line in ranked] == sorted(effects, key=effects.get, reverse=True)
    assert_allclose(
        [float(line.split()[1]) for line in ranked], sorted(effects.values())[::-1], 0, 1e-3
    )


def test_r_spells_a_missing_level_na(run):
    run(FIT, LOANS[[*USED, "grade"]].to_csv(index=False, na_rep="NA"), warns=True)
    model = cmlr.load("model")
    assert_allclose(model.predict_proba(USED), model.predict_proba(USED.fillna({"home": "NA"})))


def test_evaluate_agrees_with_scikit_learn(fitted, monkeypatch):
    monkeypatch.setattr("cmlr._cli.report.scorecard.MOST_SCORES", 100)
    found = json.loads(fitted(EVALUATE + "--json --weight loan_id", TEXT))
    given = {"y_true": LOANS.grade, "sample_weight": LOANS.loan_id}
    predicted, shares = EXPECTED.predict(USED), np.bincount(y, LOANS.loan_id) / LOANS.loan_id.sum()
    weight = {"sample_weight": LOANS.loan_id}
    assert_allclose(found["log_loss"], metrics.log_loss(y, EXPECTED.predict_proba(USED), **weight))
    assert_allclose(found["accuracy"], metrics.accuracy_score(y_pred=predicted, **given))
    guessed = -shares @ np.log(shares), shares.max(), 0.5, shares @ (1 - shares)
    assert_allclose(list(found["baseline"].values()), guessed)
    by_class = metrics.precision_recall_fscore_support(y_pred=predicted, average=None, **given)
    assert_allclose(pd.DataFrame(found["classes"]).astype(float), np.array(by_class)[[0, 1, 3]])
    confusion = pd.DataFrame(found["confusion"]).T.fillna(0)[["A", "B", "C"]]
    assert_allclose(confusion, metrics.confusion_matrix(y_pred=predicted, **given))
    first, second = fitted(EVALUATE, TEXT).splitlines()[:2]
    assert first.startswith("log-loss")
    assert second.startswith(f"accuracy  {EXPECTED.score(USED, LOANS.grade):.4f}")


def test_evaluate_with_missing_and_unknown_labels(fitted):
    table = LOANS.assign(grade=[None, "Z", *LOANS.grade[2:].str.lower()]).to_csv(index=False)
    found = json.loads(fitted(EVALUATE + "--json", table, warns=True))
    assert (found["rows"], found["skipped"]) == (199, 1)
    assert_allclose(found["accuracy"], EXPECTED.score(USED[2:], LOANS.grade[2:]) * 198 / 199)
    assert "none of the model's classes" in fitted.said


def test_holdout_is_honest_and_the_model_has_all_rows(run):
    noise = pd.DataFrame(rng.normal(size=(200, 150))).add_prefix("x").assign(grade=LOANS.grade)
    noise.loc[0, "grade"] = "rare"
    report = run(FIT + "--holdout 0.3", noise.to_csv(index=False))
    accuracy = float(report.split("held-out accuracy")[1].split()[0])
    assert "training accuracy  1.0000" in report
    assert accuracy < 0.55
    assert f"held-out rows      {(noise.grade.value_counts() * 0.3).round().sum():.0f}" in report
    whole = cmlr.SoftmaxRegression().fit(noise.drop(columns="grade"), noise.grade)
    assert_allclose(cmlr.load("model").coef, whole.coef_, atol=1e-6)


def test_kept_columns(fitted):
    table = LOANS.assign(**{"class": "a\r=b"}).to_csv(index=False, lineterminator="\r\n")
    head, *lines = cells(fitted(PREDICT + "--keep loan_id --keep NOTE --keep class -o -", table))
    assert head == ["loan_id", "note", "input_class", "class"]
    expected = zip(LOANS.loan_id, LOANS.note, EXPECTED.predict(USED), strict=True)
    assert lines == [[str(key), f"'{note}", "a\r\n=b", label] for key, note, label in expected]
    LOANS.to_parquet("table.parquet")
    fitted("predict model table.parquet --keep loan_id --keep note --proba -o out.parquet")
    out = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(out[["loan_id", "note"]], LOANS[["loan_id", "note"]])
    assert_allclose(out.filter(like="p_"), EXPECTED.predict_proba(USED))


def test_skipping_names_the_column_and_the_lost_class(run):
    table = USED.assign(grade=LOANS.grade.where(LOANS.income.notna(), "D"))
    run(FIT + "--skip-missing", table.to_csv(index=False), warns=True)
    assert "every row of the classes D," in run.said
    assert f"{LOANS.home.isna().sum()} in 'home'" in run.said


@pytest.mark.parametrize("mark", [",", "   ", "\t"])
def test_files_with_no_header(run, mark):
    rows = X.round(3)
    table = "".join(f" {a}{mark}{b}{mark}{'uvw'[k]} \n" for (a, b), k in zip(rows, y, strict=True))
    assert "--no-header" in run("fit table.csv --target u -o model", table, fails=True)
    run("fit table.csv --target 2 --no-header -o model", table)
    assert_allclose(cmlr.load("model").coef, cmlr.SoftmaxRegression().fit(rows, y).coef_)
    assert len(cells(run(PREDICT + "--no-header", table))) == 201


def test_years_may_be_names(run):
    table = pd.DataFrame(X, columns=[2019, 2020]).assign(grade=LOANS.grade).to_csv(index=False)
    run(FIT + "--header", table)
    assert len(cells(run(PREDICT, table))) == 201


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm(run, zero_based, tmp_path, monkeypatch):
    monkeypatch.setattr("cmlr._cli.tables.libsvm.PIECE_LINES", 7)
    rows = np.column_stack([np.arange(200) == 150, X * (X > 0), np.arange(200) == 9])
    dump_svmlight_file(rows, y - 1, "rows", zero_based=zero_based)
    assert "--format libsvm" in run("fit rows -o model", fails=True)
    run("fit rows --format libsvm -o model")
    estimator = cmlr.SoftmaxRegression().fit(rows, y - 1)
    estimator.to_model().save("nameless")
    for model in "model", "nameless":
        lines = np.array(cells(run(f"predict {model} rows --format libsvm --proba"))[1:], float)
        assert_allclose(lines[:, 1:], estimator.predict_proba(rows), atol=1e-3)
        found = json.loads(run(f"evaluate {model} rows --format libsvm --json"))
        assert found["accuracy"] == estimator.score(rows, y - 1)
    (tmp_path / "one").write_text("1 1:2\n")
    proba = np.array(cells(run("predict model one --format libsvm --proba"))[1][1:], float)
    assert_allclose(proba, estimator.predict_proba(2 * np.eye(4)[[int(zero_based)]])[0], atol=1e-3)


@pytest.mark.parametrize("n_before", [3, 3000])
@pytest.mark.parametrize(
    ("line", "cause"), [('1,"cut\n', "has a quote that"), ("1\n", "ends before the column 'b'")]
)
def test_no_row_is_lost_or_padded(run, n_before, line, cause):
    cmlr.SoftmaxRegression(missing="impute").fit(X, y).to_model().save("model")
    table = "a,b\n" + "1,2\n" * n_before + line + "1,2\n" * 500
    assert f"Row {n_before + 1:,} {cause}" in run(PREDICT, table, fails=True)


@pytest.mark.parametrize("suffix", ["gz", "zst"])
def test_packed_files_whole_and_cut(fitted, suffix, tmp_path):
    text = TEXT.encode()
    packed = gzip.compress(text) if suffix == "gz" else pa.compress(text, "zstd", asbytes=True)
    (tmp_path / f"t.csv.{suffix}").write_bytes(packed)
    assert fitted(f"predict model t.csv.{suffix}") == fitted(PREDICT, TEXT)
    (tmp_path / f"t.csv.{suffix}").write_bytes(packed[:-20])
    assert "Cannot read" in fitted(f"predict model t.csv.{suffix}", fails=True)


def test_spellings_of_numeric_labels(run):
    labels = [f"{k}{'.0' * (at % 2)}" for at, k in enumerate(y)]
    table = pd.DataFrame({"x": X[:, 0], "grade": ["NA", *labels[1:]]})
    run(FIT, table.to_csv(index=False), warns=True)
    assert "1 of 200 rows are skipped" in run.said
    assert_array_equal(cmlr.load("model").classes, ["0", "1", "2"])


def test_a_dot_among_semicolons_stops_the_fit(run):
    table = "x;grade\n" + "853;a\n2.070;b\n" * 5
    assert "--thousands" in run(FIT, table, fails=True)
    run(FIT + "--thousands .", table)
    assert run(PREDICT, "x\n900\n2.000\n").split() == ["class", "a", "b"]
    assert run(PREDICT + "--decimal .", "x\n900\n2.000\n").split() == ["class", "a", "a"]
    assert cmlr.load("model").predict([[900], [2000]]).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("table", "options", "rows"),
    [
        ("x note z q\n1 a 2 3\n-4  6 7\n", "", [[1, 2], [-4, 6]]),
        ("x   z\n 1  22 \n-4   6\n", "", [[1, 22], [-4, 6]]),
        ('x , n , z\n1 , "a" , "2" \n', "", [[1, 2]]),
        ("x,z\n-999.0,2\n1,2\n", "--na=-999", [[0, 2], [1, 2]]),
    ],
)
def test_cells_stay_in_their_columns(run, table, options, rows):
    imputation = {"fill": [0, 0], "features": [], "coef": [[]]}
    (model := cmlr.Model([[0.1, 0.2]], columns=["x", "z"], imputation=imputation)).save("model")
    lines = cells(run(PREDICT + "--proba " + options, table))[1:]
    assert_allclose(np.array(lines, float)[:, 1:], model.predict_proba(rows))


def test_rows_that_may_have_slipped(run):
    cmlr.Model([[0.1, 0.2]], columns=["x", "z"]).save("model")
    assert "ends before the column 'q'" in run(PREDICT, "x  z  q\n1  2  3\n4     6\n", fails=True)
    assert "has no name" in run(PREDICT, "x,z\n1.5,234.5,7\n2.5,100.0,3\n", fails=True)
    assert "--row-names" in run(PREDICT, "x,z\n1,234.5,7\n2,100.0,3\n", fails=True)
    named = run(PREDICT + "--proba --row-names", "x,z\nu,2,7\nv,-9,3\n")
    assert named == run(PREDICT + "--proba", "x,z\n2,7\n-9,3\n")
    cmlr.Model([[0.1, 0.2]]).save("model")
    assert len(cells(run(PREDICT + "--no-header", ",\n1,2\n3,4\n", warns=True))) == 4
    assert "Row 1 ends" in run(PREDICT + "--no-header", "-5\n1,2\n", fails=True)


def test_one_column_with_spaces(run):
    cmlr.Model([[-1, 1]], columns=["city"], categories={"city": ["La Paz", "New York"]}).save(
        "model"
    )
    assert run(PREDICT, "city\nNew York\nLa Paz\n").split() == ["class", "1", "0"]


def test_a_class_without_weight_is_not_in_the_log_loss(run):
    table = pd.DataFrame({"x": X[:, 0], "w": np.sign(y), "grade": y}).to_csv(index=False)
    run(FIT + "--weight w", table)
    assert json.loads(run(EVALUATE + "--json", table, warns=True))["log_loss"] < 1


@pytest.mark.parametrize("n_classes", [2, 4])
def test_auc_brier_and_calibration_are_scikit_learns(run, n_classes):
    X, y = reference.table(3, 900, 3, n_classes, raw=False)
    X, weight = X.round(1), np.arange(900) % 4  # rounding makes ties
    table = pd.DataFrame(X, columns=list("abc")).assign(w=weight, grade=y).to_csv(index=False)
    run(FIT + "--drop w", table)
    found = json.loads(run(EVALUATE + "--weight w --json", table))
    proba, truth = cmlr.load("model").predict_proba(X), np.eye(n_classes)[y]
    judged = slice(n_classes == 2, None)
    auc = metrics.roc_auc_score(truth[:, judged].squeeze(), proba[:, judged], sample_weight=weight)
    brier = np.average(((truth - proba)[:, judged] ** 2).sum(axis=1), weights=weight)
    assert (found["auc"], found["brier"]) == pytest.approx((auc, brier), abs=1e-6)
    said = proba[:, 1] if n_classes == 2 else proba.max(axis=1)
    is_true = y == (1 if n_classes == 2 else proba.argmax(axis=1))
    assert sum(band["rows"] for band in found["calibration"]) == weight.sum()
    for band in found["calibration"]:
        inside = weight * (said >= band["from"]) * (said < band["to"] + (band["to"] == 1))
        expected = np.average([said, is_true], 1, inside)
        assert (band["predicted"], band["observed"]) == pytest.approx(expected)


@pytest.mark.parametrize("spread", [1e-6, 1, 30])
def test_the_auc_of_a_long_sorted_stream_keeps_few_values(spread):
    rng = np.random.default_rng(0)
    is_own = rng.random(50_000) < 0.05
    scores = spread * (is_own + rng.normal(size=50_000))
    ranking, logs = Ranking(1024), -np.logaddexp(0, -scores)
    for rows in np.array_split(scores.argsort(), 20):
        ranking.add(logs[rows], is_own[rows], np.ones(len(rows)))
    assert len(ranking._keys) <= 1024
    assert ranking.area() == pytest.approx(metrics.roc_auc_score(is_own, scores), abs=1e-3)


def test_one_class_has_no_auc(fitted):
    table = LOANS[LOANS.grade == "A"].to_csv(index=False)
    assert json.loads(fitted(EVALUATE + "--json", table))["auc"] is None
    assert "AUC       -" in fitted(EVALUATE, table)


def test_no_two_figures_share_a_label(run):
    report = run(FIT + "--cv --holdout 0.3", TEXT, warns=True)
    figures = report.split("\nFit\n")[1].split("By class")[0].splitlines()
    labels = [line.strip().split("  ")[0] for line in figures]
    assert len(set(labels)) == len(labels)
    assert {"cross-validated log-loss", "held-out log-loss", "held-out AUC"} <= set(labels)


@pytest.mark.parametrize(("option", "way"), [("", "yes"), ("--no-standardize", "no")])
def test_the_search_tries_standardising(run, option, way):
    report = run(FIT + "--cv " + option, TEXT, warns=True)
    assert ["standardised", way] in map(str.split, report.splitlines())


def test_inspect_shows_an_indicator_and_odds_ratios(run):
    is_bad = (y == 0) | (LOANS.income.isna() & (np.arange(200) % 5 > 0))
    run(FIT, USED.assign(grade=np.where(is_bad, "bad", "good")).to_csv(index=False), warns=True)
    table = cmlr.load("model").coef_table().set_index("feature")
    coef, standardised = table.loc["income is missing", ["coef", "standardized"]]
    report = run("inspect model")
    assert report.count("Class ") == report.count("Class good against bad") == 1
    expected = f"income is missing {coef:+.4g} {np.exp(coef):.4g} {standardised:+.3f}"
    assert coef < -1
    assert expected.split() in map(str.split, report.splitlines())


@pytest.mark.parametrize("C", [0.001, 1e-9])
def test_a_file_need_not_have_an_unused_column(run, C):
    run(FIT + f"--l1-ratio 1 -C {C}", TEXT, warns=True)
    model = cmlr.load("model")
    assert model.used_columns == (("income",) if C > 1e-6 else ())
    lines = cells(run(PREDICT, LOANS[["income", "grade"]].dropna().to_csv(index=False)))
    assert_array_equal(np.ravel(lines[1:]), model.predict(LOANS.dropna(subset="income")))
