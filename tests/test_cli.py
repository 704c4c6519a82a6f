import csv
import subprocess
import sys

import numpy as np
import pytest
from commands import cells
from numpy.testing import assert_allclose, assert_array_equal

import cmlr

pytest.importorskip("pyarrow")
pd = pytest.importorskip("pandas")

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "kind": rng.choice(["007", "yes", "né"], 90),
        "mass": rng.uniform(900, 3000, 90).round(2),
        "zone": rng.choice(["01", "02", "10"], 90),
        "sex": rng.choice(["female", "male", "NA"], 90),
    }
)
CLEAN = TABLE.to_csv(index=False)
HEAD, FIRST, *REST = CLEAN.splitlines(keepends=True)
MASS = str(TABLE.mass[0])
EXPECTED = cmlr.SoftmaxRegression().fit(TABLE.drop(columns="kind"), TABLE.kind)


@pytest.fixture
def run(run):
    run.table = CLEAN
    return run


FIT, PREDICT = "fit table.csv --target kind -o model ", "predict model table.csv "


def test_fit_predict_and_inspect(run):
    report = run(FIT)
    assert "category of 3: 01, 02, 10" in report
    assert "converged          yes" in report
    assert 0 <= float(report.split("gap                at most ")[1].split()[0]) < 1.1e-6
    assert f"accuracy  {EXPECTED.score(TABLE, TABLE.kind):.4f}" in report
    head, *lines = cells(run(PREDICT + "--proba"))
    assert head == ["class", "p_007", "p_né", "p_yes"]
    assert_array_equal([line[0] for line in lines], EXPECTED.predict(TABLE))
    assert_allclose(np.array(lines)[:, 1:].astype(float), EXPECTED.predict_proba(TABLE))
    spreads = pd.get_dummies(TABLE.drop(columns="kind")).std().to_numpy()
    strongest = EXPECTED.coef_names_[np.abs(EXPECTED.coef_[0] * spreads).argmax()]
    assert strongest in run("inspect model --top 1").split("Class 007")[1].splitlines()[2]


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (TABLE.to_csv(index=False, sep="\t"), ""),
        (TABLE.to_csv(index=False, sep=";", decimal=","), "--decimal ,"),
        (TABLE.to_csv(index=False, sep=";", decimal=","), ""),
        (TABLE.assign(mass=TABLE.mass.map("${:,}".format)).to_csv(index=False), ""),
        (HEAD + FIRST + "\ufeff" + HEAD.upper() + "".join(REST), ""),
        (CLEAN.replace(",", "\t").replace("\t", "\t\t", 9), ""),
        (("\ufeff" + CLEAN).encode("utf-16-le"), "--encoding utf-16-le"),
        (TABLE.assign(mass=TABLE.mass.map("{:,}".format)).to_csv(index=False), "--thousands ,"),
        (TABLE.to_csv(quoting=csv.QUOTE_ALL, lineterminator="\r\n").encode("utf-8-sig"), ""),
        (CLEAN.encode("latin-1"), "--encoding latin-1"),
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
        (CLEAN.replace(",", " , ").replace("\n", ",\n"), ""),
        ("A report,,,\n\n" + HEAD + "\n\n" + FIRST + "  \n" + "".join(REST), ""),
        ("Made on,Monday\n" + CLEAN, "--skip 1"),
        (HEAD + FIRST.replace("\n", "\r\n") + "".join(REST), ""),
        (("In €\n" + CLEAN).encode("cp1252"), "--encoding cp1252"),
        (TABLE.rename(str).to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC), ""),
    ],
    ids=range(17),
)
def test_files_as_people_save_them(run, table, options):
    run(FIT + options, table)
    assert_array_equal(cmlr.load("model").coef, EXPECTED.coef_)
    assert run(PREDICT + "--proba " + options, table) == run(PREDICT + "--proba")


def test_parquet_and_odd_names(run, tmp_path):
    name, folder = 'x"; DROP TABLE t; --', tmp_path / "year=2020"
    folder.mkdir()
    TABLE.rename(columns={"kind": name}).to_parquet(folder / "it's [a]*.parquet")
    TABLE[:5].to_parquet(folder / "it's a.parquet")
    run(["fit", str(folder / "it's [a]*.parquet"), "--target", name, "-o", "model"])
    assert_array_equal(cmlr.load("model").coef, EXPECTED.coef_)


def test_prediction_matches_names_and_levels_in_any_case(run):
    run(FIT)
    shouted = TABLE[["sex", "zone", "mass"]].to_csv(index=False).upper()
    assert run(PREDICT + "--proba", shouted) == run(PREDICT + "--proba")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (CLEAN.replace(MASS, '"22,5"'), "'22,5' is not a number with the decimal mark '.'"),
        (CLEAN.replace(MASS, "about 5"), "'about 5' is not a number"),
        (CLEAN.replace(MASS, "1e999"), "'1e999' is infinite"),
        (CLEAN.replace(MASS, "2237,62"), "Row 1 has the cell"),
        (TABLE.assign(mass=TABLE.mass.map("{} kg".format)).to_csv(), "kg' is not a number"),
        (TABLE.assign(mass=[f"{i:03}" for i in range(90)]).to_csv(), "--numeric or --categorical"),
        (TABLE.assign(kind=TABLE.mass).to_csv(), "does not look like a column of classes"),
        (CLEAN.replace(",male", ",Male", 1), "'Male'"),
        (CLEAN.replace("zone", "kind"), "2 columns named 'kind'"),
        (CLEAN.replace("kind", "sort"), "no column 'kind'"),
        (CLEAN.encode("latin-1"), "--encoding"),
        (HEAD, "no rows"),
        ("", "is empty"),
    ],
    ids=range(13),
)
def test_refusals_name_the_cause_and_keep_the_old_file(run, tmp_path, table, cause):
    (tmp_path / "model").write_text("old")
    assert cause in run(FIT, table, fails=True)
    assert (tmp_path / "model").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_skipping_missing_values_keeps_the_rows_in_line(run):
    holed = CLEAN.replace(MASS, "-999")
    assert "89 (1 skipped" in run(FIT + "--skip-missing --na=-999", holed)
    lines = cells(run(PREDICT + "--proba --skip-missing --na=-999", holed))
    assert lines[1] == [""] * 4
    assert lines[2:] == cells(run(PREDICT + "--proba"))[2:]


def test_a_fault_far_down_keeps_the_old_output(run, tmp_path):
    run(FIT)
    long = HEAD + FIRST * 70_000 + "yes,1,01,other\n"
    (tmp_path / "out").write_text("old")
    assert "row 70,001: the fit did not see the level 'other'" in run(
        PREDICT + "-o out", long, fails=True
    )
    assert (tmp_path / "out").read_text() == "old"
    run(PREDICT + "-o out --unseen ignore", long)
    assert len((tmp_path / "out").read_text().splitlines()) == 70_002
    assert "overwrite" in run(PREDICT + "-o table.csv", fails=True)


def test_labels_cannot_run_as_formulas(run):
    cmlr.Model(np.eye(4), None, ["=1+1", "-1", "@a", "-a"]).save("model")
    table = pd.DataFrame(np.eye(4), columns=list("abcd")).to_csv(index=False)
    assert run(PREDICT, table).split() == ["class", "'=1+1", "-1", "'@a", "'-a"]


def test_the_options_reach_the_estimator(run):
    run(FIT + "-C 0.5 --l1-ratio 0.3 --weight mass --numeric zone --class-weight balanced")
    expected = cmlr.SoftmaxRegression(C=0.5, l1_ratio=0.3, class_weight="balanced")
    expected.fit(TABLE[["zone", "sex"]].astype({"zone": float}), TABLE.kind, TABLE.mass)
    assert_array_equal(cmlr.load("model").coef, expected.coef_)


def test_as_a_program(tmp_path):
    kind = np.where(TABLE.mass + rng.normal(0, 400, 90) > 2000, "né", "no")
    TABLE.assign(kind=kind).to_csv(tmp_path / "table.csv")

    def run(command):
        program = [sys.executable, "-m", "cmlr", *command.split()]
        return subprocess.run(program, cwd=tmp_path, capture_output=True, encoding="utf-8")

    done = run(FIT + "--cv 3 --progress")
    assert "by cross-validation" in done.stdout
    assert " fits" in done.stderr
    failed = run("inspect table.csv")
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)


def test_parquet_loses_its_saved_index_and_keeps_its_booleans(run):
    table = TABLE.assign(sex=TABLE.sex == "male").sample(frac=1, random_state=0)
    table.to_parquet("table.parquet")
    run("fit table.parquet --target kind -o model")
    expected = cmlr.SoftmaxRegression().fit(table.drop(columns="kind"), table.kind)
    assert_array_equal(cmlr.load("model").coef, expected.coef_)
    lines = cells(run(PREDICT + "--proba", table.to_csv()))[1:]
    assert_allclose(np.array(lines)[:, 1:].astype(float), expected.predict_proba(table))


def test_a_row_with_no_values_keeps_its_place_among_skipped_ones(run):
    run(FIT)
    lines = cells(run(PREDICT + "--proba --skip-missing", HEAD + FIRST + ",,,\n" + FIRST))
    assert lines[1:] == [lines[1], [""] * 4, lines[1]]
    run(FIT + "--missing error", CLEAN + ",,,\n")
    assert cells(run(PREDICT + "--proba", HEAD + FIRST + ",,,\n" + FIRST, warns=True)) == lines
    refusal = run(PREDICT, CLEAN.replace(MASS, "n/a"), fails=True)
    assert "'mass', row 1: the value is missing. To leave such rows out" in refusal
