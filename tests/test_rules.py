"""The estimators, `cmlr.stats` and the command line read one table in one way."""

import decimal
from collections import namedtuple

import numpy as np
import pytest
import reference
from commands import cells
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import cmlr
from cmlr._cli.main import main

pd = pytest.importorskip("pandas")
pa = pytest.importorskip("pyarrow")
pytest.importorskip("formulaic")

X, y = reference.table(1, 150, 2, raw=False)
FIT = "fit table.csv --target y -C inf --tol 1e-10 --missing error -o model"
LEVELS = ["sun", "rain", "x-1", "é", "fog", "01"]
LABELS = [["-1", "1"], ["ash", "elm", "oak"], ["0", "1", "2"], ["yes", "no"]]


def respelled(rng, text):
    """Another spelling, which may or may not be the same value."""
    forms = [text.upper(), f" {text} ", f"+{text}", f"{text}.0", f"{text}.", text.lstrip("0")]
    return rng.choice([*forms, "", "NA", text.replace("é", "e\N{COMBINING ACUTE ACCENT}")])


def drawn(rng):
    labels, levels = LABELS[rng.integers(len(LABELS))], rng.permutation(LEVELS)[:3].tolist()
    table = pd.DataFrame({"x": X[:, 0], "g": rng.choice(levels, 150), "y": rng.choice(labels, 150)})
    for name in "gy":
        if rng.random() < 0.6:
            table.loc[:29, name] = table[name][:30].replace(
                table[name][0], respelled(rng, table[name][0])
            )
    return table, levels


def attempt(function, *arguments):
    try:
        return function(*arguments)
    except ValueError:
        return None


def by_estimator(table):
    return cmlr.SoftmaxRegression(C=np.inf, tol=1e-10).fit(table[["x", "g"]], table.y)


def by_stats(table):
    result = cmlr.stats.fit("y ~ x + g", table)
    return None if result.n_dropped else result


def by_command(table, capsys):
    table.to_csv("table.csv", index=False)
    status = main(
        [
            "fit",
            "table.csv",
            "--target",
            "y",
            "-C",
            "inf",
            "--tol",
            "1e-10",
            "--missing",
            "error",
            "-o",
            "model",
        ]
    )
    capsys.readouterr()
    return None if status else cmlr.load("model")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(60))
def test_the_three_agree(seed, run, capsys):
    """Each accepts the tables that the others do, and none is left with a missing value."""
    rng = np.random.default_rng(seed)
    table, levels = drawn(rng)
    fits = attempt(by_estimator, table), attempt(by_stats, table), by_command(table, capsys)
    assert len({fit is None for fit in fits}) == 1
    if (estimator := fits[0]) is None:
        return
    classes = [label.strip() for label in estimator.classes_]
    assert classes == [label.strip() for label in fits[1].classes] == fits[2].classes.tolist()
    for level in (respelled(rng, level) for level in levels):
        row = pd.DataFrame({"x": [0.5], "g": [level]})
        expected = attempt(estimator.predict_proba, row)
        by_result = attempt(lambda row=row: fits[1].predict(row).dropna().to_numpy())
        output = run("predict model table.csv --proba", row.to_csv(), fails=expected is None)
        if expected is None:
            assert by_result is None or not len(by_result)
        else:
            assert_allclose(by_result, expected, atol=1e-4)
            assert_allclose(np.array(cells(output)[1][1:], float), expected[0], atol=1e-4)


def test_spellings_of_one_number_are_one_class():
    labels = np.where(y == 0, "-1", np.where(np.arange(150) % 2, "+1", "1"))
    fit = cmlr.SoftmaxRegression().fit(X, labels)
    assert_array_equal(fit.coef_, cmlr.SoftmaxRegression().fit(X, y > 0).coef_)
    assert fit.score(X, labels) == fit.score(X, np.where(y == 0, "-1", "1"))


@pytest.mark.parametrize(("odd", "cause"), [("A", "both 'A' and 'a'"), ("NA", "missing one")])
def test_doubtful_labels_need_a_categorical_type(odd, cause):
    labels = np.array(["a", "b", odd])[y]
    with pytest.raises(ValueError, match=cause):
        cmlr.SoftmaxRegression().fit(X, labels)
    assert odd in cmlr.SoftmaxRegression().fit(X, pd.Categorical(labels)).classes_
    assert odd in cmlr.LogisticRegression().fit(X, labels).classes_


def test_no_route_takes_a_missing_label():
    words = np.array(["a", "b", "c"], object)[y]
    holed = [None, *words[1:]]
    forms = [
        pa.array(holed).dictionary_encode(),
        ["", *words[1:]],
        pd.Series(holed, dtype="string"),
    ]
    if hasattr(np.dtypes, "StringDType"):
        forms.append(np.array([np.nan, *words[1:]], np.dtypes.StringDType(na_object=np.nan)))
    fit = cmlr.SoftmaxRegression().fit(X, words)
    for labels in forms:
        for call in cmlr.SoftmaxRegression().fit, fit.score, cmlr.SoftmaxRegressionCV().fit:
            with pytest.raises(ValueError, match="missing"):
                call(X, labels)


def test_free_text_and_numbers_as_text_are_pointed_out():
    with pytest.warns(UserWarning, match="'note' has 150 different texts"):
        cmlr.SoftmaxRegression().fit(pd.DataFrame({"note": [f"n{i}" for i in range(150)]}), y)
    with pytest.raises(ValueError, match="numbers as text"):
        cmlr.SoftmaxRegression().fit(pd.DataFrame({"x": X[:, 0].astype(str)}), y)


def test_python_numbers_of_any_type_are_numbers():
    halves = (X[:, 0] * 2).round() / 2
    table = pd.DataFrame({"x": list(map(decimal.Decimal, halves)), "y": y})
    plain = table.assign(x=halves)
    assert_allclose(cmlr.stats.fit("y ~ x", table).params, cmlr.stats.fit("y ~ x", plain).params)
    huge = table.assign(y=pd.array([None, *(2**60 + y[1:])], "Int64"))
    assert list(cmlr.stats.fit("y ~ x", huge).classes) == [2**60, 2**60 + 1, 2**60 + 2]


def test_rows_with_names_are_read_by_them():
    fit = cmlr.SoftmaxRegression().fit(pd.DataFrame(X, columns=["a", "b"]), y)
    expected, values = fit.predict_proba(pd.DataFrame({"a": [1], "b": [2]})), {"b": 2, "a": 1}
    for row in namedtuple("Row", values)(**values), pd.Series(values):
        for scorer in fit, fit.to_model():
            assert_allclose(scorer.predict_proba([row]), expected)


def test_other_libraries_types():
    pl, xarray = pytest.importorskip("polars"), pytest.importorskip("xarray")
    whole = (10 * X).round()
    expected = cmlr.SoftmaxRegression().fit(whole, y).predict_proba(whole)
    for rows in (
        xarray.DataArray(whole),
        sparse.csr_array(whole.astype(np.longdouble)),
        pl.DataFrame(whole).cast(pl.Int128),
        pd.DataFrame(whole).convert_dtypes(),
    ):
        found = cmlr.SoftmaxRegression().fit(rows, y).predict_proba(rows)
        assert_allclose(found, expected, atol=1e-3)
    words = pl.DataFrame({"w": np.array(["u", "v", "w"])[y]})
    views = pd.DataFrame({"w": pd.Series(words["w"], dtype=pd.ArrowDtype(pa.string_view()))})
    labels = pa.table(words.cast(pl.Categorical))["w"]
    assert cmlr.SoftmaxRegression().fit(views, labels).score(views, labels) == 1


def test_a_column_may_be_named_like_the_end_of_a_function():
    t = 3  # noqa: F841
    table = pd.DataFrame({"t": np.exp(X[:, 0]), "root": np.exp(X[:, 0] / 2), "y": y})
    fits = (cmlr.stats.fit(f"y ~ {term}", table) for term in ("np.sqrt(t)", "root"))
    assert_allclose(*(fit.params for fit in fits))
