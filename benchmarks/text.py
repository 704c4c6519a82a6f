"""Scoring raw text, against scikit-learn and ONNX Runtime running the same pipeline.

It needs onnxruntime and skl2onnx. A call of up to 32 texts has one core on every side.
"""

import csv
import gzip
import os
from pathlib import Path
from typing import Any

import measure
import numpy as np
import onnxruntime
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import cmlr

# The vectoriser, the classes, the texts in a call, and the queries in a text
CASES = {
    "words, 1 query": (TfidfVectorizer(), 150, 1, 1),
    "words, 1,000 queries": (TfidfVectorizer(), 150, 1000, 1),
    "pairs, 32 queries": (TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), 20, 32, 1),
    "counts, 1 page": (CountVectorizer(stop_words="english"), 20, 1, 60),
    "letters, 1 query": (TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4)), 20, 1, 1),
    "hashed, 32 queries": (HashingVectorizer(n_features=2**18), 20, 32, 1),
}


def queries() -> tuple[list[str], np.ndarray]:
    """With 100 for each of 150 classes."""
    if folder := os.environ.get("CMLR_DATA"):
        with gzip.open(Path(folder, "clinc150_text.csv.gz"), "rt", encoding="utf-8") as file:
            rows = [row for row in csv.DictReader(file) if row["part"] == "train"]
        return [row["query"] for row in rows], np.array([row["intent"] for row in rows])
    y, rng = np.arange(15_000) // 100, np.random.default_rng(0)
    words = (5000 ** rng.random((len(y), 8))).astype(int) + 20 * y[:, None] * (np.arange(8) < 3)
    return [" ".join(f"w{word}" for word in row) for row in words], y


def peers(pipeline: Any, texts: list[str]) -> list[Any]:
    vectoriser, calls = pipeline[0], [lambda: pipeline.predict_proba(texts)]
    if vectoriser.analyzer != "word" or isinstance(vectoriser, HashingVectorizer):
        return calls  # skl2onnx converts no other
    options = {id(pipeline[1]): {"zipmap": False}, id(vectoriser): {"locale": "C"}}
    graph = to_onnx(
        pipeline, initial_types=[("text", StringTensorType([None, 1]))], options=options
    )
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1 if len(texts) <= 32 else 0
    settings.add_session_config_entry("session.force_spinning_stop", "1")  # or it slows the next
    session = onnxruntime.InferenceSession(graph.SerializeToString(), settings)
    inputs = {"text": np.array(texts, object)[:, None]}
    return [*calls, lambda: session.run(["probabilities"], inputs)]


def compare(vectoriser: Any, n_classes: int, n_texts: int, length: int) -> tuple[float, float]:
    known, y = queries()
    texts = [" ".join(known[::-1][at * length :][:length]) for at in range(n_texts)]
    X = vectoriser.set_params(dtype=np.float32).fit_transform(known[: 100 * n_classes])
    fit, last = cmlr.SoftmaxRegression(C=20).fit(X, y[: 100 * n_classes]), LogisticRegression()
    last.coef_, last.intercept_ = np.asfortranarray(fit.coef_), fit.intercept_
    last.classes_ = fit.classes_
    pipeline = make_pipeline(vectoriser, last)
    model = cmlr.Model.from_sklearn(pipeline)
    ours, *theirs = measure.best_times(
        [lambda: model.predict_proba(texts), *peers(pipeline, texts)]
    )
    return ours, min(theirs)


if __name__ == "__main__":
    ratios = []
    for name, case in CASES.items():
        ours, theirs = compare(*case)
        ratios.append(theirs / ours)
        print(
            f"{name:22} cmlr {1e6 * ours:8.1f} us | peer {1e6 * theirs:8.1f} us | {ratios[-1]:.1f}x"
        )
    measure.print_mean(ratios)
