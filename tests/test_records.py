"""Scoring by name: dicts, and frames of each size that has a way of its own."""

import enum
import pickle
from collections import defaultdict
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

from cmlr import Model, SoftmaxRegression

LEVELS = {"weather": ["rain", "sun", "été", "\udc80"], "year": ["2007", "2008"]}
COEF = np.random.default_rng(0).normal(size=(3, 8))
OPTIONS = {"columns": ["km", "weather", "year", "age"], "categories": LEVELS}
MODEL = Model(COEF, [0, 1, 2], list("abc"), **OPTIONS)
RECORD = {"age": 30, "spare": [], "weather": "sun", "year": "2008", "km": 3.5}


def one_hot(record):
    levels = [record[name] == level for name in LEVELS for level in LEVELS[name]]
    return [record["km"], *levels, record["age"]]


def expected(*records):
    return reference.softmax(np.array(list(map(one_hot, records))) @ COEF.T + [0, 1, 2], axis=1)


def test_a_record_scores_as_its_one_hot_row():
    records = [RECORD | {"weather": level, "km": at} for at, level in enumerate(LEVELS["weather"])]
    rows = np.array(list(map(one_hot, records)), float)
    for model in MODEL, pickle.loads(pickle.dumps(MODEL)):
        assert_allclose(model.predict_proba(RECORD), expected(RECORD))
        assert_allclose(model.predict_proba(tuple(records)), expected(*records))
        assert_allclose(model.decision_function(records), model.decision_function(rows))
        assert_array_equal(model.predict(records), model.predict(rows))
        assert_array_equal(model.top_k(records, 2)[0], model.top_k(rows, 2)[0])
    assert_allclose(MODEL.astype("f4").predict_proba(records), expected(*records), 1e-4)
    assert MODEL.predict_proba([]).shape == (0, 3)


class Weather(str, enum.Enum):  # noqa: UP042 (this kind prints as "Weather.SUN")
    SUN = "sun"


@pytest.mark.parametrize(
    "spelled",
    [
        {"km": np.float32(3.5), "age": np.int8(30)}, {"km": Decimal("3.5")}, {"year": 2008},
        {"year": 2008.0}, {"year": np.float32(2008)}, {"year": Decimal("2008.0")},
        {"weather": np.str_("sun")}, {"weather": Weather.SUN},
    ],
    ids=str,
)  # fmt: skip
def test_other_types_of_the_same_values(spelled):
    assert_allclose(MODEL.predict_proba(MappingProxyType(RECORD | spelled)), expected(RECORD))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"weather": "hail"}, "'weather' has the level 'hail'"),
        ({"weather": "2007"}, "'weather' has the level '2007'"),
        ({"year": 1999}, "'year' has the level '1999'"),
        ({"weather": 3}, "'weather' must hold text, but its type is int"),
        ({"weather": ["sun"]}, "'weather' must hold text, but its type is list"),
        ({"km": "3.5"}, "'km' must hold numbers, but its type is str"),
        ({"km": 1j}, "'km' must hold numbers"),
        ({"km": np.timedelta64(3, "s")}, "'km' must hold numbers"),
        ({"weather": None}, "missing values: 1 in column 'weather'"),
        ({"year": np.nan}, "missing values: 1 in column 'year'"),
        ({"year": np.inf}, "'year' must hold text"),
        *[({"age": value}, "missing values: 1 in column 'age'") for value in (None, np.nan)],
        *[({"age": huge}, "'age' has inf") for huge in (np.inf, 10**400)],
    ],
    ids=lambda value: str(value)[:20],
)
def test_each_fault_names_its_column(change, cause):
    with pytest.raises(ValueError, match=cause):
        MODEL.predict([RECORD, RECORD | change])


def test_a_missing_column_is_named_and_never_made_up():
    lacking = {name: value for name, value in RECORD.items() if name != "km"}
    for record in lacking, defaultdict(float, lacking):
        with pytest.raises(ValueError, match="lacks the column 'km'"):
            MODEL.predict(record)
        assert "km" not in record


def test_records_need_names_and_no_other_company():
    with pytest.raises(ValueError, match="no columns"):
        Model(COEF).predict(RECORD)
    with pytest.raises(ValueError, match="mixes records with a list"):
        MODEL.predict([RECORD, one_hot(RECORD)])


def test_unseen_levels_can_be_ignored_but_wrong_types_cannot():
    model = Model(COEF, [0, 1, 2], unseen="ignore", **OPTIONS)
    record = RECORD | {"weather": "hail", "year": 1999}
    assert_allclose(model.predict_proba(record), expected(record))
    with pytest.raises(ValueError, match="must hold text"):
        model.predict(RECORD | {"weather": 3})


def test_numbers_name_levels_only_where_some_levels_are_numbers():
    def model(*levels):
        return Model([[1.0, 2]], columns=["n"], categories={"n": levels}, unseen="ignore")

    assert model("(none)", "2").decision_function({"n": 2})[0, 1] == 2
    with pytest.raises(ValueError, match="must hold text"):
        model("Nan", "Tom").predict({"n": 2})


def test_many_levels_are_told_apart():
    levels = sorted(f"{'x' * (at % 9)}{at}" for at in range(5000))
    model = Model([np.arange(5000.0)], columns=["id"], categories={"id": levels})
    scores = model.decision_function([{"id": level} for level in levels])
    assert_array_equal(scores[:, 1], np.arange(5000))


@pytest.mark.parametrize("n_rows", [0, 1, 400, 401, 8191, 8192])
@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_frames_score_as_their_records(library, n_rows):
    rng, module = np.random.default_rng(0), pytest.importorskip(library)
    columns = {
        "age": rng.integers(5, size=n_rows),
        "spare": np.zeros(n_rows),
        "year": rng.choice([2007, 2008], n_rows).astype(str),
        "weather": rng.choice(LEVELS["weather"][:3], n_rows),
        "km": rng.random(n_rows, np.float32),
    }
    make = module.table if library == "pyarrow" else module.DataFrame
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    assert_array_equal(MODEL.predict_proba(make(columns)), MODEL.predict_proba(records))
    faults = {
        "weather": np.full(n_rows, "hail"),
        "km": np.full(n_rows, np.inf),
        "age": columns["year"],
    }
    for name, fault in faults.items() if n_rows else ():
        with pytest.raises(ValueError, match=f"olumn '{name}'"):
            MODEL.predict(make(columns | {name: fault}))


def test_a_frame_of_numbers_is_matched_by_name_and_keeps_its_precision():
    pd = pytest.importorskip("pandas")
    model = Model(np.float32([[1, 2]]), columns=["a", "b"])
    frame = pd.DataFrame({"a": [1], "b": [10]}, dtype=np.float32)
    for X in frame, frame[["b", "a"]]:
        assert_array_equal(model.decision_function(X), np.float32([[0, 21]]), strict=True)
    with pytest.raises(ValueError, match="1 in column 'b'"):
        model.predict(frame.assign(b=np.nan))


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("n_rows", [1, 600, 9000])
def test_a_frames_size_does_not_change_what_is_read_or_refused(library, n_rows):
    pa, module = pytest.importorskip("pyarrow"), pytest.importorskip(library)
    columns = {name: pa.array([RECORD[name]] * n_rows) for name in MODEL.columns}

    def frame(**more):
        table = pa.table(columns | more)
        if library == "pandas":
            return table.to_pandas(types_mapper={pa.date32(): module.ArrowDtype(pa.date32())}.get)
        return module.from_arrow(table) if library == "polars" else table

    beyond_python = pa.array([2**31 - 1] * n_rows, pa.date32())
    assert_allclose(MODEL.predict_proba(frame(spare=beyond_python))[:1], expected(RECORD))
    with pytest.raises(ValueError, match="'age' must hold numbers"):
        MODEL.predict(frame(age=pa.array(["30"] * n_rows).dictionary_encode()))
    if library == "pandas":
        as_category = frame().astype({"age": "category"})
        assert_allclose(MODEL.predict_proba(as_category)[:1], expected(RECORD))


class Comparable(SoftmaxRegression):
    __hash__ = None


def test_an_estimator_follows_edits_to_its_columns():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"a": [0.0, 1, 2, 3], "b": [5.0, 1, 0, 0], Weather.SUN: list("xxyy")})
    estimator = Comparable(unseen="ignore").fit(frame, [0, 0, 1, 1])
    before = estimator.predict_proba(frame)
    assert_array_equal(estimator.to_model().predict_proba(frame), before)
    estimator.categories_["sun"][0] = "w"
    estimator.feature_names_in_[:2] = "b", "a"
    edited = frame.replace("x", "w").rename(columns={"a": "b", "b": "a"})
    assert_array_equal(estimator.predict_proba(edited), before)


def test_bytes_are_those_of_the_file(tmp_path):
    model = Model(COEF[:, :3], columns=["km", "w"], categories={"w": ["a", "é"]}, unseen="ignore")
    model.save(tmp_path / "model")
    data, records = model.to_bytes(), [{"km": 1, "w": "é"}, {"km": 2, "w": "new"}]
    assert data == (tmp_path / "model").read_bytes()
    for kind in bytes, bytearray, memoryview:
        copy = Model.from_bytes(kind(data))
        assert_array_equal(copy.predict_proba(records), model.predict_proba(records))
    with pytest.raises(ValueError, match="truncated"):
        Model.from_bytes(data[:-1])
