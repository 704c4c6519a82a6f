"""The node that counts a text's n-grams, from a fitted vectoriser of scikit-learn.

It carries this Python's knowledge of Unicode, which is found by asking `re` and `str` themselves.
"""

import re
from functools import cache
from typing import Any

import numpy as np
from sklearn.feature_extraction import text as vectorisers

from .._serving.nodes import Kind
from .._types import Array
from .columns import Columns, Mapped, Reading, UncarriedError

ANALYSERS = "word", "char", "char_wb"
LONGEST_N_GRAM, CLASS_BITS = 32, 4
N_CODE_POINTS, SURROGATES = 0x110000, slice(0xD800, 0xE000)
CAPITAL_SIGMA, FINAL_SIGMA, DOTTED_I = 0x3A3, 0x3C2, 0x130
# A run of word characters, with a least length: \b\w\w+\b, \w+, \w{3,} and their like.
PATTERN = re.compile(r"(?:\(\?u\))?(?:\\b)?((?:\\w)+)(?:\+|\{([1-9]\d?),\})(?:\\b)?")


def counts(vectoriser: Any, x: Columns) -> Mapped:
    if isinstance(x, Mapped) or len(x) != 1 or not x[0].is_raw:
        raise UncarriedError("it does not read one raw column")
    _check(vectoriser)
    x[0].source.is_text, has_words = True, vectoriser.analyzer == "word"
    stop_words = sorted(vectoriser.get_stop_words() or ()) if has_words else []
    if isinstance(vectoriser, vectorisers.HashingVectorizer):
        words, width, hashing = [], vectoriser.n_features, 1 + bool(vectoriser.alternate_sign)
    else:
        words = sorted(vectoriser.vocabulary_, key=vectoriser.vocabulary_.get)
        width, hashing = len(words), 0
    runs, replaced = _runs(), _replacements(bool(vectoriser.lowercase), vectoriser.strip_accents)
    try:
        strings = [string.encode() for string in (*replaced.values(), *stop_words, *words)]
    except (UnicodeEncodeError, AttributeError):
        raise UncarriedError("one of its words is not text that UTF-8 can hold") from None
    options = [0, ANALYSERS.index(vectoriser.analyzer), *vectoriser.ngram_range]
    is_binary = vectoriser.binary or np.dtype(vectoriser.dtype).kind == "b"
    options += [_least_letters(vectoriser.token_pattern) if has_words else 1, is_binary]
    options += [hashing, vectoriser.lowercase, vectoriser.strip_accents == "ascii"]
    options += [len(runs), len(replaced), len(stop_words)]
    ends = np.cumsum([0, *map(len, strings)])
    integers = np.concatenate([options, runs, list(replaced), ends]).astype(np.uint32)
    text = b"".join(strings)
    return Mapped.of(Reading(Kind.TEXT, width, (), integers, text=text, source=x[0].source))


def _check(vectoriser: Any) -> None:
    for option in "analyzer", "preprocessor", "tokenizer", "strip_accents":
        if callable(getattr(vectoriser, option)):
            raise UncarriedError(f"its {option} is a function, and a model file holds no code")
    if vectoriser.input != "content":
        raise UncarriedError(f"its input is {vectoriser.input!r}, and not the text itself")
    if not 1 <= vectoriser.ngram_range[0] <= vectoriser.ngram_range[1] <= LONGEST_N_GRAM:
        raise UncarriedError(f"its ngram_range is not within 1 to {LONGEST_N_GRAM}")


def _least_letters(pattern: str) -> int:
    if not (match := PATTERN.fullmatch(pattern)):
        raise UncarriedError(
            f"its token_pattern is {pattern!r}, and not a run of word characters such as "
            r"\b\w\w+\b or \b\w+\b"
        )
    return len(match[1]) // 2 - 1 + int(match[2] or 1)


def _code_points() -> Array:
    points = np.arange(N_CODE_POINTS, dtype="<u4")
    points[SURROGATES] = 0
    return points


def _text_of(points: Array) -> str:
    return points.tobytes().decode("utf-32-le")


@cache
def _runs() -> Array:
    """Where each run of characters of one class starts, with that class in the lowest bits."""
    points, classes = _code_points(), np.zeros(N_CODE_POINTS, np.uint32)
    everything = _text_of(points)
    for bit, pattern in (1, r"\w+"), (2, r"\s+"):
        for run in re.finditer(pattern, everything):
            classes[run.start() : run.end()] |= bit
    points[DOTTED_I] = ord("I")  # the only letter that lower() makes longer
    is_cased, is_cased_or_skipped = (_makes_sigma_final(first, points) for first in " a")
    classes[is_cased] |= 4
    classes[is_cased_or_skipped & ~is_cased] |= 8
    starts = np.flatnonzero(np.append(True, classes[1:] != classes[:-1]))
    return starts << CLASS_BITS | classes[starts]


def _makes_sigma_final(first: str, points: Array) -> Array:
    words = np.empty((len(points), 4), "<u4")
    words[:], words[:, 1] = (ord(first), 0, CAPITAL_SIGMA, ord(" ")), points
    return np.frombuffer(_text_of(words).lower().encode("utf-32-le"), "<u4")[2::4] == FINAL_SIGMA


@cache
def _replacements(lowercase: bool, strip_accents: str | None) -> dict[int, str]:
    """What each character becomes, if it changes."""
    if strip_accents == "ascii":  # which drops every other character, so those need no entry
        plain = _replacements(lowercase, "unicode").items()
        return {point: other.encode("ascii", "ignore").decode() for point, other in plain}
    options = {"lowercase": lowercase, "strip_accents": strip_accents}
    prepare, everything = (
        vectorisers.CountVectorizer(**options).build_preprocessor(),
        _text_of(_code_points()),
    )
    blocks = (everything[first : first + 256] for first in range(0, N_CODE_POINTS, 256))
    changing = (character for block in blocks if prepare(block) != block for character in block)
    return {ord(c): other for c in changing if (other := prepare(c)) != c}
