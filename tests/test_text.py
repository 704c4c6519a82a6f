"""Text features, in Python and C, against scikit-learn's vectorisers."""

import pickle
import unicodedata

import numpy as np
import pytest
import records_in_c
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MaxAbsScaler, Normalizer

import cmlr
from cmlr import Model, SoftmaxRegression

ALL = [chr(c) for c in range(1, 0x110000) if not 0xD800 <= c < 0xE000]
ASSIGNED = [c for c in ALL if unicodedata.category(c) not in ("Cn", "Co", "Lo")]
TRICKY = list("ΣΣΣσςİIıǅßẞﬁ'.:\u0301\u0345\u00ad\u02b0_09aAéÉ한北")  # noqa: RUF001
SPACES = [" ", " ", " ", "  ", "\t", "\n", "\r\n", "\xa0", "\u2003", "\x1c", "\u200b", "-", ""]
TEXTS = ["the cat sat", "a dog ran", "the dog sat down", "cats ran off"] * 3
LABELS = [0, 1, 2, 0] * 3


def draw_texts(rng, count):
    def word():
        letters = (ALL, ASSIGNED, TRICKY, TRICKY, "abcAB")[rng.integers(5)]
        return "".join(letters[at] for at in rng.integers(len(letters), size=rng.integers(1, 6)))

    words = [word() for _ in range(60)] + ["the", "And", "of"]
    pieces = lambda n: (words[rng.integers(63)] + SPACES[rng.integers(13)] for _ in range(n))  # noqa: E731
    return [SPACES[rng.integers(13)] + "".join(pieces(n)) for n in rng.geometric(0.1, count) - 1]


def draw_vectoriser(rng):
    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    low = one_of(1, 1, 2, 4)
    options = {"analyzer": one_of("word", "word", "char", "char_wb"), "binary": one_of(True, False)}
    options |= {"ngram_range": (low, low + one_of(0, 1, 3)), "lowercase": one_of(True, True, False)}
    options["strip_accents"] = one_of(None, None, "unicode", "ascii")
    if options["analyzer"] == "word":
        options["token_pattern"] = one_of(r"(?u)\b\w\w+\b", r"\b\w+\b", r"\w{3,}")
        options["stop_words"] = one_of(None, "english", ["the", "aaa"])
    norm = one_of("l1", "l2", None)
    weights = {"norm": norm, "sublinear_tf": one_of(True, False), "use_idf": one_of(True, False)}
    hashing = options | {"n_features": one_of(7, 1000, 2**14)}
    return one_of(
        CountVectorizer(**options),
        TfidfVectorizer(**options, **weights),
        HashingVectorizer(**hashing, norm=norm, alternate_sign=one_of(True, False)),
        make_pipeline(
            HashingVectorizer(**hashing, norm=None, alternate_sign=False),
            TfidfTransformer(**weights),
        ),
    )


@pytest.mark.filterwarnings("ignore:Your stop_words")
@pytest.mark.parametrize("seed", range(120))
def test_any_vectoriser_on_any_text(seed):
    rng = np.random.default_rng(seed)
    texts = draw_texts(rng, 80)
    fit = SoftmaxRegression(feature_map=draw_vectoriser(rng)).fit(texts[:50], np.arange(50) % 3)
    model = Model.from_bytes(fit.to_model().to_bytes())
    texts += ["", " ", "Σ", " ".join(texts * (40 if seed % 10 == 0 else 1)), "a" * 5000]
    expected = fit.feature_map_.transform(texts)
    assert abs(model.transform(texts) - expected).max() <= 1e-12
    assert_allclose(model.predict_proba(texts), fit.predict_proba(texts), 0, 1e-10)
    in_c = records_in_c.proba(model, [{"text": text} for text in texts])
    assert_allclose(in_c, fit.predict_proba(texts), 0, 1e-10)


@pytest.mark.parametrize("strip_accents", [None, "unicode", "ascii"])
@pytest.mark.parametrize("analyzer", ["word", "char_wb"])
def test_every_character_beside_a_sigma(analyzer, strip_accents):
    vectoriser = HashingVectorizer(analyzer=analyzer, strip_accents=strip_accents, n_features=2**16)
    model = SoftmaxRegression(feature_map=vectoriser).fit(TEXTS, LABELS).to_model()
    texts = ["".join(ALL[at : at + 4096]) + "\0" for at in range(0, 0x32000, 4096)]
    texts += [" ".join(f"a{c}Σ Σ{c} aΣ{c}" for c in ASSIGNED[at::7]) for at in range(7)]
    assert abs(model.transform(texts) - vectoriser.transform(texts)).max() <= 1e-12


@pytest.mark.parametrize(
    "later",
    [
        [TruncatedSVD(3)],
        [TruncatedSVD(3), Normalizer()],
        [SelectKBest(chi2, k=4), MaxAbsScaler()],
        [SelectKBest(chi2, k=4), Normalizer("max")],
    ],
)
def test_later_steps_and_unions(later):
    both = make_union(TfidfVectorizer(), CountVectorizer(analyzer="char", ngram_range=(2, 3)))
    pipeline = make_pipeline(both, *later, cmlr.LogisticRegression()).fit(TEXTS, LABELS)
    texts = [*TEXTS, "", "a new cat"]
    assert_allclose(
        Model.from_sklearn(pipeline).predict_proba(texts), pipeline.predict_proba(texts)
    )


@pytest.fixture(scope="module")
def fit():
    return SoftmaxRegression(feature_map=TfidfVectorizer(ngram_range=(1, 2))).fit(TEXTS, LABELS)


def test_every_form_of_input(fit):
    pd, pl, pa = map(pytest.importorskip, ["pandas", "polars", "pyarrow"])
    model, expected = pickle.loads(pickle.dumps(fit.to_model())), fit.predict_proba(TEXTS)
    frames = [
        make({"text": TEXTS, "id": range(12)}) for make in (pd.DataFrame, pl.DataFrame, pa.table)
    ]
    for X in (
        *frames, *(frame["text"] for frame in frames), tuple(TEXTS), np.array(TEXTS),
        np.array(TEXTS, object)[:, None], [text.encode() for text in TEXTS],
        [{"text": text} for text in TEXTS], iter(TEXTS),
    ):  # fmt: skip
        assert_allclose(model.predict_proba(X), expected)
    for X in TEXTS[0], TEXTS[0].encode(), {"text": TEXTS[0]}:
        assert_allclose(model.predict_proba(X), expected[:1])
    assert model.predict([]).shape == (0,)
    assert_allclose(model.astype("float32").predict_proba(TEXTS), expected, 1e-5)


def test_features_have_their_words_for_names(fit):
    model = fit.to_model()
    assert model.feature_names == tuple(fit.feature_map_.get_feature_names_out())
    assert model.columns == model.text_columns == model.used_columns == ("text",)
    assert_array_equal(model.coef, fit.coef_)
    assert model.coef_table().feature.tolist() == fit.coef_table().feature.tolist()


def test_threads_change_no_bit(fit):
    model, texts = fit.to_model(), TEXTS * 3000
    assert_array_equal(model.predict_proba(texts, n_jobs=1), model.predict_proba(texts, n_jobs=3))
    assert_array_equal(model.predict(texts)[-12:], fit.predict(TEXTS))
    with pytest.raises(ValueError, match="not UTF-8, in row 20000"):
        model.predict([*texts[:20000], "\ud800", *texts, b"\xff"])


@pytest.mark.parametrize(
    ("text", "cause", "status"),
    [
        *((bad, "is not UTF-8", 22) for bad in (b"caf\xe9", b"\xc0\xaf", b"\xed\xa0\x80")),
        *((bad, "is not UTF-8", 22) for bad in (b"\xf4\x90\x80\x80", b"a\xe2\x82", b"\x80")),
        pytest.param("a" * (2**24 + 1), "past the limit", 23, id="long"),
        (None, "missing", 3),
        (3.5, "must hold text", 19),
    ],
)
def test_bad_texts_name_their_column(fit, text, cause, status):
    model = fit.to_model()
    with pytest.raises(ValueError, match=f"Column 'text' .*{cause}"):
        model.predict(["fine", text])
    assert records_in_c.scored(model, [{"text": text}])[0] == [status]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"analyzer": str.split}, "analyzer is a function"),
        ({"preprocessor": str.upper}, "preprocessor is a function"),
        ({"tokenizer": str.split, "token_pattern": None}, "tokenizer is a function"),
        ({"token_pattern": r"\S+"}, "token_pattern"),
        ({"ngram_range": (1, 40)}, "ngram_range"),
    ],
)
def test_refusals(options, cause):
    fit = SoftmaxRegression(feature_map=CountVectorizer(**options)).fit(TEXTS, LABELS)
    with pytest.raises(ValueError, match=f"CountVectorizer cannot .* {cause}"):
        fit.to_model()


def test_onnx_refuses_by_name(fit):
    with pytest.raises(ValueError, match="text features"):
        fit.to_model().to_onnx()


def test_a_search_and_a_path_carry_the_map():
    search = cmlr.SoftmaxRegressionCV(feature_map=TfidfVectorizer(), cv=3).fit(TEXTS, LABELS)
    assert_allclose(search.to_model().predict_proba(TEXTS), search.predict_proba(TEXTS))
    path = cmlr.regularization_path(TEXTS, LABELS, feature_map=TfidfVectorizer(), Cs=5)
    assert pickle.loads(pickle.dumps(path))[-1].predict(TEXTS).tolist() == LABELS
    assert (path[0].used_columns, len(path[0].predict(TEXTS))) == ((), 12)


def test_counts_of_a_boolean_type_are_flags():
    texts = ["red red sky", "blue sea", "red sea sea", "blue blue sky"]
    fit = cmlr.SoftmaxRegression(feature_map=CountVectorizer(dtype=bool)).fit(texts, [0, 1, 0, 1])
    assert fit.to_model().transform("sea red red").toarray().tolist() == [[0, 1, 1, 0]]


@pytest.mark.parametrize(
    "vectoriser",
    [
        TfidfVectorizer(),
        make_pipeline(CountVectorizer(), Normalizer()),
        make_union(CountVectorizer()),
    ],
)
def test_an_estimator_never_takes_a_name_for_the_text(vectoriser):
    pd = pytest.importorskip("pandas")
    fit = SoftmaxRegression(feature_map=vectoriser).fit(TEXTS, LABELS)
    for rows, cause in [
        ({"text": "a dog ran"}, "not a dict"),
        (pd.DataFrame({"text": ["a dog ran"]}), "Pass one column"),
        ([{"text": "a dog ran"}], "takes texts, but row 0"),
        (["a dog ran", None], "row 1 of X is None.*fillna"),
    ]:
        with pytest.raises(ValueError, match=cause):
            fit.predict(rows)
        with pytest.raises(ValueError, match=cause):
            SoftmaxRegression(feature_map=vectoriser).fit(rows, [0, 1])


def test_a_vectoriser_with_its_own_analyser_takes_anything():
    words = [text.split() for text in TEXTS]
    fit = SoftmaxRegression(feature_map=CountVectorizer(analyzer=list), C=9).fit(words, LABELS)
    assert fit.predict(words).tolist() == LABELS
