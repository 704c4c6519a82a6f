"""Data frames, and their categorical columns."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import cmlr
from cmlr import SoftmaxRegression

pd = pytest.importorskip("pandas")

rng = np.random.default_rng(0)
X, y = reference.table(7, 3000, 2)
FRAME = pd.DataFrame(
    {
        "town": np.array(list("abcdefgh"))[(y + rng.integers(6, size=len(y)))],
        "age": X[:, 0],
        "year": pd.Categorical(rng.choice([2007, 2008], len(y)), [2007, 2008, 2050]),
        "is_tall": X[:, 1] > np.median(X[:, 1]),
    }
)
ONE_HOT = np.column_stack(
    [pd.get_dummies(FRAME.town), FRAME.age, FRAME.year == 2007, FRAME.year == 2008, FRAME.is_tall]
).astype(float)


@pytest.fixture(params=["pandas", "polars", "pyarrow"])
def convert(request):
    library = pytest.importorskip(request.param)
    if request.param == "polars":
        return lambda frame: library.from_pandas(frame.astype({"year": str}))
    return library.table if request.param == "pyarrow" else lambda frame: frame


def test_categories_give_the_optimum_of_one_hot_columns(convert):
    estimator = SoftmaxRegression().fit(convert(FRAME), y)
    assert estimator.coef_names_[7:].tolist() == [
        "town=h",
        "age",
        "year=2007",
        "year=2008",
        "is_tall",
    ]
    assert abs(reference.gap(estimator, ONE_HOT, y)) < 1e-6
    expected = reference.softmax(ONE_HOT @ estimator.coef_.T + estimator.intercept_, axis=1)
    shuffled = FRAME[FRAME.columns[::-1]].assign(spare="x")
    for scorer in estimator, estimator.to_model():
        for n_rows in 1, 100:
            assert_allclose(scorer.predict_proba(convert(shuffled[:n_rows])), expected[:n_rows])


@pytest.mark.parametrize("options", [{"l1_ratio": 1}, {"l1_ratio": 0.5, "grouped": True}])
def test_sparse_penalties_on_categories(options):
    many = FRAME.assign(shop=rng.integers(60, size=len(y)).astype(str))
    estimator = SoftmaxRegression(C=0.1, tol=1e-10, **options).fit(many, y)
    expanded = np.column_stack([ONE_HOT, pd.get_dummies(many.shop)])
    assert reference.violation(estimator, expanded, reference.targets(y)) < 1e-5


@pytest.mark.parametrize("n_rows", [1, 100])
def test_unseen_levels(convert, n_rows, tmp_path):
    new = convert(FRAME[:n_rows].assign(town="moon"))
    estimator = SoftmaxRegression().fit(FRAME, y)
    with pytest.raises(ValueError, match="'town' has the level 'moon'"):
        estimator.predict(new)
    estimator.set_params(unseen="ignore").to_model().save(tmp_path / "model")
    scores = ONE_HOT[:n_rows, 8:] @ estimator.coef_[:, 8:].T + estimator.intercept_
    for scorer in estimator, cmlr.load(tmp_path / "model"):
        assert_allclose(scorer.predict_proba(new), reference.softmax(scores, axis=1))


@pytest.mark.parametrize("n_rows", [3, 100])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda frame: frame.assign(age=frame.age.shift()), "missing values: 1 in column 'age'"),
        (lambda frame: frame.assign(town=frame.town.shift()), "missing values: 1 in column 'town'"),
        (lambda frame: frame.assign(age="old"), "'age' must hold numbers"),
        (lambda frame: frame.drop(columns="age"), r"lacks the columns \['age'\]"),
    ],
)
def test_faults_name_their_column(convert, n_rows, change, cause):
    with pytest.raises(ValueError, match=cause):
        SoftmaxRegression().fit(FRAME, y).predict(convert(change(FRAME[:n_rows])))


def test_frames_in_batches_and_folds():
    whole = SoftmaxRegression().fit(FRAME, y)
    parts = [(part, y[part.index]) for _, part in FRAME.groupby("town")]
    streamed = SoftmaxRegression().fit_batches(lambda: parts)
    assert_array_equal(streamed.coef_names_, whole.coef_names_)
    assert abs(reference.gap(streamed, ONE_HOT, y)) < 1e-6
    by_codes, by_columns = (
        cmlr.SoftmaxRegressionCV(Cs=[1e-3, 1, 1e3], tol=1e-10) for _ in range(2)
    )
    with pytest.warns(UserWarning, match="end of the grid"):
        assert_allclose(by_codes.fit(FRAME, y).scores_, by_columns.fit(ONE_HOT, y).scores_, 1e-4)


@pytest.mark.parametrize("unseen", ["error", "ignore"])
def test_onnx_has_an_input_for_each_column(unseen):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    frame = FRAME.rename(columns={"town": "label", "age": "_Gemm_1"}).astype({"year": str})
    model = SoftmaxRegression(unseen=unseen).fit(frame, y).to_model()
    onnx.checker.check_model(model.to_onnx(), full_check=True)
    session = runtime.InferenceSession(model.to_onnx().SerializeToString())

    def run(rows):
        kinds = {name: object if name in model.categories else float for name in rows}
        return session.run(None, {name: rows[[name]].to_numpy(kinds[name]) for name in rows})

    assert_array_equal(run(frame)[0], model.predict(frame))
    assert_allclose(run(frame)[1], model.predict_proba(frame))
    if unseen == "ignore":
        assert_allclose(run(new := frame.assign(label="moon"))[1], model.predict_proba(new))
    else:
        with pytest.raises(Exception, match="levels of label"):
            run(frame.assign(label="moon"))


def test_arrow_batches_are_frames_too():
    batch = pytest.importorskip("pyarrow").RecordBatch.from_pandas(FRAME[FRAME.columns[::-1]])
    estimator = SoftmaxRegression().fit(FRAME, y)
    assert_array_equal(estimator.to_model().predict(batch), estimator.predict(FRAME))


def test_categories_need_named_columns():
    with pytest.raises(ValueError, match="categorical column"):
        SoftmaxRegression().fit(FRAME[["age", "year"]].set_axis([0, 1], axis=1), y)


def test_booleans_match_levels_in_any_case():
    spelled = FRAME.assign(is_tall=FRAME.is_tall.map({False: "FALSE", True: "TRUE"}))
    estimator = SoftmaxRegression(unseen="ignore").fit(spelled, y)
    assert_array_equal(estimator.predict_proba(FRAME), estimator.predict_proba(spelled))


@pytest.mark.parametrize("library", ["pandas", "pyarrow"])
def test_counts_and_offsets_are_matched_to_the_classes_by_name(library):
    make = pd.DataFrame if library == "pandas" else pytest.importorskip(library).table
    names, counts, offset = np.array(list("zam")), np.eye(3)[y], rng.normal(size=(len(y), 3))

    def named(matrix, order):
        return make({str(names[k]): matrix[:, k] for k in order})

    estimator = SoftmaxRegression().fit(X, named(counts, [0, 1, 2]), None, named(offset, [2, 0, 1]))
    assert abs(reference.gap(estimator, X, y, offset=offset)) < 1e-6
    assert_array_equal(*(estimator.predict(X, o) for o in (offset, named(offset, [1, 0, 2]))))

    streamed = SoftmaxRegression().fit_batches(lambda: [(X, named(counts, [0, 1, 2]))], names)
    assert abs(reference.gap(streamed, X, np.searchsorted(streamed.classes_, names[y]))) < 1e-6
    with pytest.raises(ValueError, match="in the order"):
        SoftmaxRegression().fit_batches(lambda: [(X, counts)], names)
    with pytest.raises(ValueError, match="in the order"):
        SoftmaxRegression().partial_fit(X, counts, names)


def test_a_checkpoint_keeps_the_columns(tmp_path):
    estimator = SoftmaxRegression().fit(FRAME, y, checkpoint=tmp_path / "model")
    backwards = FRAME[FRAME.columns[::-1]]
    saved = cmlr.load(tmp_path / "model")
    assert_allclose(saved.predict_proba(backwards), estimator.predict_proba(FRAME))
    with pytest.raises(ValueError, match="other classes or features"):
        estimator.fit(backwards, y, checkpoint=tmp_path / "model")


def test_arrows_null_labels_and_views_of_text():
    pa = pytest.importorskip("pyarrow")
    labels = pa.chunked_array([pa.array(["a", None, "b", "b"]).dictionary_encode()])
    with pytest.raises(ValueError, match="missing"):
        SoftmaxRegression().fit(X[:4], labels)
    inside = pa.array(["u", "v", None, None]).dictionary_encode(null_encoding="encode")
    imputed = SoftmaxRegression(missing="impute").fit(pa.table({"g": inside}), [0, 0, 1, 1])
    assert imputed.categories_ == {"g": ["u", "v"]}
    viewed = pa.table({"g": pa.array(list("uvuv"), pa.string_view())})
    assert SoftmaxRegression().fit(viewed, [0, 1, 0, 1]).coef_names_.tolist() == ["g=u", "g=v"]


def test_a_column_of_objects_is_typed_by_all_its_rows():
    mixed = pd.DataFrame({"x": pd.Series(["1"] * 200 + [2] * 200, dtype=object)})
    for rows in mixed, mixed[::-1]:
        with pytest.raises(ValueError, match="'x' mixes text"):
            SoftmaxRegression().fit(rows, y[:400])
    late = pd.DataFrame({"x": pd.Series([None] * 200 + [1, 2] * 100, dtype=object)})
    assert SoftmaxRegression(missing="impute").fit(late, y[:400]).coef_names_.tolist() == ["x"]


@pytest.mark.parametrize("n_rows", [1, 9000])
def test_numbers_find_the_levels_that_spell_them(n_rows):
    def model(*levels):
        return cmlr.Model([[1.0, 2]], columns=["g"], categories={"g": levels}, unseen="ignore")

    twos = pd.DataFrame({"g": [2] * n_rows})
    for levels in ("01", "02"), ("1.0", "2.0"):
        assert (model(*levels).decision_function(twos)[:, 1] == 2).all()
    with pytest.raises(ValueError, match="could be the level '002' or '02'"):
        model("002", "02").predict(twos)


def test_an_online_fit_keeps_declared_levels():
    estimator = SoftmaxRegression().partial_fit(FRAME, y, classes=[0, 1, 2])
    assert estimator.categories_["year"] == ["2007", "2008", "2050"]


def test_penalty_factors_and_bounds_are_matched_by_name():
    factor = pd.Series({"is_tall": 1, "year": 1, "age": 0, "town": 1})
    estimator = SoftmaxRegression(C=1e-5, l1_ratio=1, penalty_factor=factor).fit(FRAME, y)
    assert estimator.coef_names_[estimator.coef_.any(axis=0)].tolist() == ["age"]
    estimator = SoftmaxRegression(bounds=(-factor, factor)).fit(FRAME, y)
    assert estimator.coef_names_[~estimator.coef_.any(axis=0)].tolist() == ["age"]
    with pytest.raises(ValueError, match=r"penalty_factor .*'town'"):
        SoftmaxRegression(penalty_factor=factor[:3]).fit(FRAME, y)


LEVELS = ["", "b", "twelve bytes", "thirteen byte", "ünï" * 9]


def text_columns(values):
    """The same values in each way that a library may hold them: sliced, and in several pieces."""
    pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    padded = ["unseen"] * 3 + values
    for kind in pa.string(), pa.large_string(), pa.string_view():
        whole = pa.array(padded, kind)
        yield pa.table({"k": pa.chunked_array([whole[3:12], whole[:0], whole[12:]])})
    for index in "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64":
        known = pa.array(["spare", *dict.fromkeys(padded)])[1:]  # a null is among them
        codes = pa.array(list(map(known.to_pylist().index, padded)), index)
        yield pa.table({"k": pa.DictionaryArray.from_arrays(codes, known)[3:]})
    yield pa.record_batch({"k": pa.array(padded).dictionary_encode()[3:]})
    for kind in pl.String, pl.Categorical, pl.Enum(sorted({*padded} - {None})), pl.Object:
        yield pl.DataFrame({"k": pl.Series(padded, dtype=kind)})[3:]
    for kind in object, "category", "string[python]", "string[pyarrow]", pd.ArrowDtype(pa.string()):
        yield pd.DataFrame({"k": pd.Series(padded, dtype=kind)})[3:]


def test_text_is_read_in_every_form():
    imputation = {"fill": np.zeros(5), "features": [0], "coef": [[9.0]]}
    model = cmlr.Model(
        [[1.0, 2, 3, 4, 5]], columns=["k"], categories={"k": sorted(LEVELS)}, imputation=imputation
    )
    scores = dict(zip(sorted(LEVELS), range(1, 6), strict=True)) | {None: 9, " B ": 2}
    values = list(np.random.default_rng(0).choice(list(scores), 70))
    for frame in text_columns(values):
        assert model.decision_function(frame)[:, 1].tolist() == [scores[v] for v in values]
    for frame in text_columns([*values, "other"]):
        with pytest.raises(ValueError, match="'k' has the level 'other'"):
            model.predict(frame)


@pytest.mark.parametrize(
    ("kinds", "precision"),
    [
        (("uint8", "uint8"), np.float64),
        (("bool", "bool"), np.float64),
        (("float32", "float32"), np.float32),
        (("float32", "int8"), np.float64),
        (("float32", "bool"), np.float64),
    ],
)
def test_the_precision_follows_the_columns(convert, kinds, precision):
    numbers = (X.mean(axis=0) < X).astype(int)
    frame = pd.DataFrame({"year": numbers[:, 0].astype(kinds[0]), "b": numbers[:, 1]})
    frame = frame.astype({"b": kinds[1]}).assign(a=frame.year)
    rows = convert(frame)
    rows = rows.select(["a", "b"]) if hasattr(rows, "select") else rows[["a", "b"]]
    fit = SoftmaxRegression().fit(rows, y)
    assert fit.coef_.dtype == fit.to_model().predict_proba(rows).dtype == precision
    assert reference.gap(fit, numbers, y) < 1e-4


def test_small_integers_with_a_null_give_a_float64_model():
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame({"a": [1, None, 3, 4], "b": [0, 1, 1, 0]}).cast(pl.Int8)
    assert SoftmaxRegression(missing="impute").fit(frame, [0, 1, 0, 1]).coef_.dtype == np.float64


def test_a_value_past_the_limit_is_named_by_its_own_column():
    frame = pd.DataFrame({"kind": list("abcabc"), "size": [1, 2, 3, 4, 5, 1e305]})
    with pytest.raises(ValueError, match="Column 'size' of X has values beyond 1e300"):
        SoftmaxRegression().fit(frame, [0, 1] * 3)
    after_empty_columns = sparse.csr_array(([1, 1e305], ([0, 1], [7, 90])), (6, 100))
    with pytest.raises(ValueError, match="Column 90 of X"):
        SoftmaxRegression().fit(after_empty_columns, [0, 1] * 3)
