"""How the command line reads a file, and what a model remembers of that."""

import decimal
import gzip
import json

import numpy as np
import pytest
import reference
from commands import cells
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file

import cmlr

pa = pytest.importorskip("pyarrow")
pd = pytest.importorskip("pandas")

X, y = reference.table(4, 120, 2, raw=False)
SHOP = pd.DataFrame(
    {
        "price": (1500 + 400 * X[:, 0]).round(2),
        "share": (0.5 + X[:, 1] / 8).round(3),
        "aisle": np.array(["north", "south"])[np.arange(120) % 2],
        "sold": np.array(["few", "many", "some"])[y],
    }
)
FEATURES = SHOP.drop(columns="sold")
EXPECTED = cmlr.SoftmaxRegression().fit(FEATURES, SHOP.sold).predict_proba(FEATURES)
FIT, PREDICT = "fit table.csv --target sold -o model ", "predict model table.csv --proba "


def text(table=SHOP, **options):
    return table.to_csv(**{"index": False} | options)


def proba(output):
    return np.array(cells(output)[1:])[:, 1:].astype(float)


@pytest.mark.parametrize(
    ("price", "share"),
    [
        ("${:,.2f}", "{:.1%}"),
        ("{:,.2f} USD", "{:.1%}"),
        ("US$ {:.2f}", "{}"),
        ("{:_.2f} €", "{:.3e}"),
    ],
)
def test_amounts_and_percentages_are_numbers(run, price, share):
    prices = SHOP.price.map(price.format).str.replace("_", "\N{NO-BREAK SPACE}")
    table = text(SHOP.assign(price=prices, share=SHOP.share.map(share.format)))
    run(FIT, table)
    assert_allclose(proba(run(PREDICT, table)), EXPECTED, atol=1e-6)
    assert_allclose(cmlr.load("model").predict_proba(FEATURES), EXPECTED, atol=1e-6)


def test_negative_amounts(run):
    cmlr.Model([[0.1]], columns=["x"]).save("model")
    found = proba(run(PREDICT, "x\n($3)\n-$3\n$-3\n\N{MINUS SIGN}3\n"))
    assert_allclose(found[:, 1], 1 / (1 + np.exp(0.3)))
    for cell in "($3", "-$-3", "$":
        assert "is not a number" in run(PREDICT, f"x\n{cell}\n", fails=True)


def test_a_unit_must_be_that_of_the_fit(run):
    in_percent = text(SHOP.assign(share=SHOP.share.map("{:.1%}".format)))
    run(FIT, in_percent)
    assert "has the unit '%' in the fit" in run(PREDICT, text(), fails=True)
    assert_allclose(proba(run(PREDICT + "--numeric share", text())), EXPECTED, atol=1e-6)
    run(FIT, text(SHOP.assign(price=SHOP.price.map("${}".format))))
    assert "has plain numbers in the fit" in run(PREDICT, in_percent, fails=True)
    in_euros = text(SHOP.assign(price=SHOP.price.map("€{}".format)))
    assert "has the unit '$' in the fit" in run(PREDICT, in_euros, fails=True)
    assert "'%' elsewhere" in run(FIT, in_percent.replace("%", "", 1), fails=True)


def test_one_column_shows_the_marks_of_another(run):
    whole = SHOP.assign(price=SHOP.price.round())
    dotted = whole.price.map("{:,.0f}".format).str.replace(",", ".")
    run(FIT, text(whole.assign(price=dotted), sep=";", decimal=","))
    expected = cmlr.SoftmaxRegression().fit(whole.drop(columns="sold"), whole.sold)
    assert_allclose(cmlr.load("model").coef, expected.coef_, atol=1e-9)
    alone = whole[["sold"]].assign(price=whole.price.map("{:,.0f}".format))
    assert "--thousands" in run(FIT, text(alone), fails=True)


@pytest.mark.parametrize("later", ["-999", "-999.00", "-9.99e2", ""])
def test_a_code_for_missing_holds_in_later_files(run, later):
    holed = FEATURES.assign(price=SHOP.price.where(SHOP.index % 5 > 0))
    expected = cmlr.SoftmaxRegression(missing="impute").fit(holed, SHOP.sold)
    run(FIT + "--na=-999", text(holed.assign(sold=SHOP.sold), na_rep="-999"), warns=True)
    found = proba(run(PREDICT, text(holed, na_rep=later)))
    assert_allclose(found, expected.predict_proba(holed), atol=1e-6)
    as_number = proba(run(PREDICT + "--na=-1", text(holed, na_rep="-999")))
    assert_allclose(as_number, expected.predict_proba(holed.fillna(-999)), atol=1e-6)


def test_a_file_with_no_header_keeps_its_width(run):
    table = SHOP[["price", "sold", "share", "aisle"]]
    run("fit table.csv --target 1 --no-header -o model", text(table, header=False))
    for later in table, FEATURES:
        assert_allclose(proba(run(PREDICT, text(later, header=False))), EXPECTED, atol=1e-6)
    numbered = text(table.set_axis(range(4), axis=1))
    assert_allclose(proba(run(PREDICT, numbered)), EXPECTED, atol=1e-6)
    wider = text(table, header=False, index=True)
    assert "has 5 columns and no header" in run(PREDICT, wider, fails=True)
    assert_allclose(proba(run(PREDICT + "--columns id,0,1,2,3", wider)), EXPECTED, atol=1e-6)


def test_a_libsvm_model_keeps_its_first_index(run):
    rows = np.column_stack([np.zeros(120), X])
    dump_svmlight_file(rows, y, "rows")
    run("fit rows --format libsvm -o model")
    expected = cmlr.SoftmaxRegression().fit(X, y)
    found = proba(run(PREDICT + "--format libsvm", "0 0:5 1:2\n", warns=True))
    assert_allclose(found, expected.predict_proba([[2, 0]]), atol=1e-6)
    expected.to_model().save("model")
    assert "--first-index" in run(PREDICT + "--format libsvm", "0 1:2\n", fails=True)
    found = proba(run(PREDICT + "--format libsvm --first-index 0", "0 1:2\n"))
    assert_allclose(found, expected.predict_proba([[0, 2]]), atol=1e-6)
    lines = "0 1:2\n" * 40 + "1 2:1 1:1\n" + "1 1:1\n"
    assert "line 41 of" in run("fit table.csv --format libsvm -o model", lines, fails=True)


def test_a_row_counter_and_register_numbers_are_left_out(run):
    registry = [f"{7 * at + 500:06}{'KLMNP'[at % 5]}" for at in range(120)]
    run(FIT, text(SHOP.assign(line=range(1, 121), registry=registry)), warns=True)
    assert "'line' is left out, as it counts the rows" in run.said
    assert cmlr.load("model").columns == tuple(FEATURES)


def test_a_label_that_may_be_missing_stops_the_fit(run):
    table = text(SHOP.replace({"few": "NA"}))
    assert "--na 'NA'" in run(FIT, table, fails=True)
    run(FIT + "--categorical sold", table)
    assert cmlr.load("model").classes.tolist() == ["NA", "many", "some"]
    run(FIT + "--na NA", table, warns=True)
    assert cmlr.load("model").classes.tolist() == ["many", "some"]


def test_a_row_of_totals_is_no_row(run):
    table = text() + f"{SHOP.price.sum()},{SHOP.share.sum()},,Total\n\n"
    run(FIT, table, warns=True)
    assert_allclose(cmlr.load("model").predict_proba(FEATURES), EXPECTED, atol=1e-6)
    found = run("evaluate model table.csv --target sold --json", table, warns=True)
    assert json.loads(found)["rows"] == 120
    run(FIT, text(SHOP.replace({SHOP.sold[119]: "total"})))
    assert "total" in cmlr.load("model").classes


@pytest.mark.parametrize("is_last", [False, True])
def test_quotes_in_tsv(run, is_last):
    run(FIT, text())
    notes = ['"big', "plain", 'a 7" disc', '"so" good'] * 30
    lines = text(FEATURES, sep="\t").splitlines()
    pairs = zip(lines, ["note", *notes], strict=True)
    literal = "".join("\t".join(pair if is_last else pair[::-1]) + "\n" for pair in pairs)
    quoted = FEATURES.copy()
    quoted.insert(3 * is_last, "note", ["two\nlines", 'a "tab"\there', "", "x"] * 30)
    for table in literal, text(quoted, sep="\t"):
        assert_allclose(proba(run(PREDICT, table)), EXPECTED, atol=1e-6)


def test_repeated_and_blank_names(run):
    table = text(SHOP.set_axis(["x", "x", "", "sold"], axis=1))
    run(FIT, table)
    assert cmlr.load("model").columns == ("x", "x.1", "Unnamed: 2")
    assert_allclose(proba(run(PREDICT, table)), EXPECTED, atol=1e-6)
    run(FIT + "--drop x", table)
    assert cmlr.load("model").columns == ("Unnamed: 2",)
    cmlr.Model([[1.0]], columns=["x"]).save("model")
    assert "2 columns named 'x'" in run(PREDICT, table, fails=True)


def test_one_run_names_every_column_that_needs_an_option(run):
    table = SHOP.assign(price=SHOP.price.map("{} kg".format), code=[f"{i:03}" for i in range(120)])
    said = run(FIT, text(table).replace("north", "North", 1), fails=True)
    assert "3 columns" in said
    assert all(f"Column {name!r}" in said for name in ("price", "code", "aisle"))


def test_workbooks(run):
    pytest.importorskip("openpyxl")
    pytest.importorskip("python_calamine")
    with pd.ExcelWriter("shop.xlsx") as book:
        pd.DataFrame({"Read me": ["Sales in May"]}).to_excel(book, sheet_name="notes")
        SHOP.to_excel(book, sheet_name="May", index=False, startrow=2, startcol=1)
    run("fit shop.xlsx --target sold -o model", "")
    found = run("predict model shop.xlsx --proba --decimal ,")  # which is for text alone
    assert_allclose(proba(found), EXPECTED, atol=1e-6)
    with pd.ExcelWriter("shop.xlsx", mode="a") as book:
        SHOP[:5].to_excel(book, sheet_name="June", index=False)
    assert "--sheet" in run("predict model shop.xlsx", fails=True)
    assert len(cells(run("predict model shop.xlsx --sheet June"))) == 6
    assert "as an Excel workbook" in run(PREDICT + "--format excel", text(), fails=True)


@pytest.mark.parametrize("name", ["shop.jsonl", "shop.ndjson.gz"])
def test_json_lines(run, name):
    SHOP.to_json(name, orient="records", lines=True)
    run(f"fit {name} --target sold -o model")
    assert_allclose(proba(run(f"predict model {name} --proba")), EXPECTED, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.arff", b"@relation t", "an ARFF file"),
        ("t.csv.xz", b"\xfd7zXZ", "packed with xz"),
        ("t.json", b"[]", "--format jsonl"),
        ("t.txt", b'{"a": 1}', "--format jsonl"),
        ("t.csv", b"PK\x03\x04", "--format excel"),
    ],
)
def test_other_formats_are_named(run, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert cause in run(f"fit {name} --target a -o model", fails=True)


def test_parquet_keeps_the_digits_of_decimals_and_refuses_durations(run):
    labels = [10**18 + 1, 10**18 + 2, 5]
    table = SHOP.assign(sold=[decimal.Decimal(labels[k]) for k in y])
    table.to_parquet("t.parquet")
    run("fit t.parquet --target sold -o model")
    assert_array_equal(cmlr.load("model").classes, list(map(str, labels)))
    table.assign(wait=pd.to_timedelta(y, "s")).to_parquet("t.parquet")
    assert "'wait' holds duration" in run("fit t.parquet --target sold -o model", fails=True)


def test_output_is_what_its_name_says(run, tmp_path, monkeypatch):
    monkeypatch.setattr("cmlr._cli.commands.predict.MOST_CELLS", 100)
    run(FIT, text())
    run(PREDICT + "-o out.csv.gz", text())
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode() == run(PREDICT, text())
    assert "Cannot write" in run(PREDICT + "-o out.xlsx", text(), fails=True)


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--grouped", "--l1-ratio"), ("--rule 1se", "--cv"), ("--sheet May", "excel files only")],
)
def test_an_option_that_would_do_nothing_is_refused(run, option, cause):
    assert cause in run(FIT + option, text(), fails=True)


def test_a_remembered_decimal_comma_is_not_forced_on_another_kind_of_file(run):
    run(FIT, text(sep=";", decimal=","))
    assert_allclose(proba(run(PREDICT, text())), EXPECTED, atol=1e-6)
    assert "--thousands" in run(PREDICT, "price,share,aisle\n1.234,1,north\n", fails=True)


def test_a_mark_far_down_settles_a_file(run):
    run("fit table.csv --target y -o model", "x;y\n" + "1.500;a\n900;b\n" * 1100 + "2,5;b\n")
    assert cmlr.load("model").predict([[1500], [900]]).tolist() == ["a", "b"]


def test_stored_numbers_must_be_shares_where_the_fit_had_percentages(run):
    run(FIT, text(SHOP.assign(share=SHOP.share.map("{:.1%}".format))))
    SHOP.to_parquet("t.parquet")
    assert_allclose(proba(run("predict model t.parquet --proba")), EXPECTED, atol=1e-6)
    SHOP.assign(share=100 * SHOP.share).to_parquet("t.parquet")
    assert "has the unit '%'" in run("predict model t.parquet", fails=True)


def test_names_that_were_given_hold_for_later_files(run):
    table = SHOP[["sold", "aisle", "price", "share"]]
    run(FIT + "--columns sold,aisle,price,share", text(table, header=False))
    for later in text(table, header=False), text(FEATURES):
        assert_allclose(proba(run(PREDICT, later)), EXPECTED, atol=1e-6)
    assert "--columns" in run(PREDICT, "north,5,0.5,\n", fails=True)


def test_a_known_level_is_no_row_of_totals(run):
    run(FIT, text(SHOP.replace({"south": "average"})))
    assert len(proba(run(PREDICT, text(SHOP[::2]) + "9,0.5,Average,few\n"))) == 61


def test_dates_in_json_lines_keep_their_spelling(run):
    SHOP.replace({"north": "2024-01-01", "south": "2024-01-02"}).to_json(
        "t.jsonl", orient="records", lines=True
    )
    run("fit t.jsonl --target sold --categorical aisle -o model")
    assert cmlr.load("model").categories["aisle"] == ("2024-01-01", "2024-01-02")
