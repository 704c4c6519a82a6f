"""`cmlr fit --text` and `--formula`."""

import json

import numpy as np
import pytest
from commands import cells
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

import cmlr

pytest.importorskip("pyarrow")
pytest.importorskip("formulaic")
pd = pytest.importorskip("pandas")

rng = np.random.default_rng(0)
y = rng.integers(3, size=200)
WORDS = np.array([["refund", "money"], ["crash", "Café"], ["hello", "thanks"]])
TICKETS = pd.DataFrame(
    {
        "message": [
            f"{rng.choice(WORDS[k])}, please: {rng.choice(WORDS.ravel())} n{at}"
            for at, k in enumerate(y)
        ],
        "hours": (rng.lognormal(y, 1) * 100).round(1),
        "plan": rng.choice(["free", "pro", "team"], 200),
        "topic": np.array(["bill", "bug", "chat"])[y],
    }
)
FIT = ["fit", "table.csv", "--target", "topic", "-o", "model"]


def predicted(run, table):
    lines = cells(run("predict model table.csv --proba", table.to_csv(index=False)))
    return np.array(lines[1:])[:, 1:].astype(float)


def test_the_notice_names_the_option(run):
    run(FIT, TICKETS.to_csv(index=False), warns=True)
    assert "name it with --text" in run.said


@pytest.mark.parametrize("standardize", [[], ["--standardize"]])
def test_text_beside_other_columns(run, standardize):
    table = TICKETS.assign(message=TICKETS.message.mask(TICKETS.index < 3))
    report = run([*FIT, "--text", "Message", *standardize], table.to_csv(index=False))
    assert ["message", "text"] in map(str.split, report.splitlines())
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(
        table.message.fillna("")
    )
    hours = table[["hours"]] / (table.hours.std(ddof=0) if standardize else 1)
    X = sparse.hstack(
        [sparse.csr_array(hours.join(pd.get_dummies(table.plan)).astype(float)), words]
    )
    expected = cmlr.SoftmaxRegression().fit(X, y).predict_proba(X)
    assert_allclose(predicted(run, table), expected, atol=1e-3)
    assert_allclose(cmlr.load("model").predict_proba(table), expected, atol=1e-3)
    assert "message=refund" in run("inspect model")


def test_text_alone_with_a_search(run):
    table = TICKETS[["message", "topic"]]
    assert "held-out AUC" in run(
        [*FIT, "--text", "message", "--cv", "--holdout", "0.2"], table.to_csv(index=False)
    )
    assert cmlr.load("model").predict(["A refund of my money", "CAFÉ crash"]).tolist() == [
        "bill",
        "bug",
    ]
    found = json.loads(
        run("evaluate model table.csv --target topic --json", table.to_csv(index=False))
    )
    assert found["accuracy"] > 0.9


def test_a_formula(run):
    table, formula = (
        TICKETS.assign(hours=TICKETS.hours.mask(TICKETS.index < 9)),
        "bs(np.log(hours), df=4) * plan",
    )
    report = run(
        [*FIT, "--formula", formula, "--holdout", "0.3"], table.to_csv(index=False), warns=True
    )
    assert "message  not in the formula" in report
    fit = cmlr.SoftmaxRegression(feature_map=formula, missing="impute").fit(table, y)
    assert_allclose(predicted(run, table[["plan", "hours"]]), fit.predict_proba(table), atol=1e-3)
    assert "plan[T.pro]" in run("inspect model --top 30")
    said = run("predict model table.csv", "hours,plan\n1e9,pro\n", fails=True)
    assert "'hours' has a value outside" in said


def test_a_formula_beside_text_and_whole_columns(run):
    text = TICKETS.to_csv(index=False)
    run([*FIT, "--formula", "np.log(hours)", "--text", "message", "--cv"], text)
    assert cmlr.load("model").columns == ("message", "hours")
    run([*FIT, "--drop", "message", "--whole-columns", "--l1-ratio", "1", "-C", "0.1"], text)
    assert cmlr.load("model").used_columns == ("hours",)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--text", "topic"], "both --text and target"),
        (["--text", "message", "--numeric", "message"], "--text and also --numeric"),
        (["--formula", "hour"], "names hour, but"),
        (["--formula", "topic ~ hours"], "right side"),
        (["--formula", "hours +"], "does not work"),
        (["--whole-columns"], "needs --l1-ratio"),
    ],
)
def test_refusals(run, options, cause):
    assert cause in run([*FIT, *options], TICKETS.to_csv(index=False), fails=True)


def test_a_last_text_that_reads_total_is_a_row(run):
    table = TICKETS.assign(message=[*TICKETS.message[:-1], "Total"])
    run([*FIT, "--text", "Message"], table.to_csv(index=False))
    assert len(predicted(run, table)) == len(table)


@pytest.mark.parametrize("command", ["predict", "evaluate --target topic"])
def test_a_value_outside_a_domain_is_named_by_its_row_in_the_file(run, command):
    run([*FIT, "--formula", "np.log(hours)"], TICKETS.to_csv(index=False))
    text = "hours,topic\n,bug\n" + "2,bug\n" * 99_998 + "-9,bug\n"
    said = run(f"{command} model table.csv --skip-missing", text, fails=True)
    assert "'hours' has a value outside" in said
    assert "in row 100,000." in said
