"""Scoring in the shapes that services meet. It needs onnxruntime, skl2onnx and pandas.

A call of up to 32 rows has one core on every side, and a larger one has two.
"""

import ctypes
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import measure
import numpy as np
import onnxruntime
import pandas as pd
import problems
from onnx import TensorProto, helper, numpy_helper
from scipy import sparse
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

import cmlr

Calls = dict[str, Callable[[], np.ndarray]]
REQUEST = 32
rng = np.random.default_rng(0)


def random_model(n_features: int, n_classes: int) -> cmlr.Model:
    n_vectors = 1 if n_classes == 2 else n_classes
    coef = rng.normal(size=(n_vectors, n_features)) * 2 / np.sqrt(n_features)
    return cmlr.Model(coef, rng.normal(size=n_vectors)).astype(np.float32)


def by_numpy(model: cmlr.Model, X: Any) -> Callable[[], np.ndarray]:
    transposed = model.coef.T.copy()

    def softmax() -> np.ndarray:
        scores = X @ transposed + model.intercept
        scores -= scores.max(axis=1, keepdims=True)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=1, keepdims=True)
        return scores

    def sigmoid() -> np.ndarray:
        second = 1 / (1 + np.exp(-(X @ model.coef[1] + model.intercept[1])))
        return np.stack([1 - second, second], axis=1)

    return sigmoid if len(model.classes) == 2 else softmax


def session(graph: Any, n_rows: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1 if n_rows <= REQUEST else 2
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or it slows the next
    return onnxruntime.InferenceSession(graph.SerializeToString(), options)


def network(model: cmlr.Model, k: int) -> Any:
    constants = {"coef": model.coef, "intercept": model.intercept}
    nodes = [
        helper.make_node("Gemm", ["X", *constants], ["scores"], transB=1),
        helper.make_node("Softmax", ["scores"], ["proba"]),
    ]
    if k:
        constants["k"] = np.array([k])
        nodes.append(helper.make_node("TopK", ["proba", "k"], ["best", "labels"]))
    graph = helper.make_graph(
        nodes,
        "head",
        [helper.make_tensor_value_info("X", TensorProto.FLOAT, [None, model.coef.shape[1]])],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def dense(n_features: int, n_classes: int, n_rows: int, k: int = 0) -> Calls:
    model = random_model(n_features, n_classes)
    X = rng.normal(size=(n_rows, n_features)).astype(np.float32)
    estimator, runtime = cmlr.SoftmaxRegression(), session(network(model, k), n_rows)
    vectors = slice(n_classes == 2, None)
    estimator.coef_, estimator.intercept_ = model.coef[vectors], model.intercept[vectors]
    estimator.classes_ = model.classes

    def score(scorer: Any) -> np.ndarray:
        return scorer.top_k(X, k)[1] if k else scorer.predict_proba(X)

    return {
        "cmlr": partial(score, model),
        "estimator": partial(score, estimator),
        "onnxruntime": lambda: runtime.run(None, {"X": X})[0],
    } | ({} if k else {"numpy": by_numpy(model, X)})


def text(name: str, n_rows: int) -> Calls:
    problem = problems.load(name, "test")
    model = random_model(problem.X.shape[1], problem.y.max() + 1)
    X = sparse.csr_array(problem.X[:n_rows], dtype=np.float32)
    return {"cmlr": partial(model.predict_proba, X), "scipy": by_numpy(model, X)}


def named(n_rows: int, is_frame: bool) -> Calls:
    """Eight numbers and four texts of thirty levels. The peer's time includes making its inputs."""
    numbers = {f"x{j}": rng.normal(size=3000).astype(np.float32) for j in range(8)}
    texts = {f"c{j}": [f"level {at}" for at in rng.integers(30, size=3000)] for j in range(4)}
    frame, y = pd.DataFrame(numbers | texts), rng.integers(5, size=3000)
    model = cmlr.SoftmaxRegression(tol=1e-10).fit(frame, y).to_model()
    pipeline = make_pipeline(
        make_column_transformer((OneHotEncoder(), list(texts)), remainder="passthrough"),
        LogisticRegression(solver="newton-cholesky", tol=1e-10),
    ).fit(frame, y)
    types = dict.fromkeys(numbers, np.float32) | dict.fromkeys(texts, object)
    runtime = session(to_onnx(pipeline, frame[:1].astype(types), options={"zipmap": False}), n_rows)
    X = frame.sample(n_rows, replace=True, random_state=0)
    X = X if is_frame else X.to_dict("records")

    def column(name: str) -> np.ndarray:
        if is_frame:
            return X[name].to_numpy(types[name])[:, None]
        return np.array([[record[name]] for record in X], types[name])

    return {
        "cmlr": partial(model.predict_proba, X),
        "onnxruntime": lambda: runtime.run(["probabilities"], {n: column(n) for n in types})[0],
    }


CASES = {
    "bulk/54 x 7, 100,000 rows": partial(dense, 54, 7, 100_000),
    "bulk/784 x 10, 20,000 rows": partial(dense, 784, 10, 20_000),
    "bulk/384 x 77, 20,000 rows": partial(dense, 384, 77, 20_000),
    "heads/768 x 1,000, 1 row": partial(dense, 768, 1000, 1),
    "heads/768 x 1,000, 32 rows": partial(dense, 768, 1000, 32),
    "heads/384 x 10,000, 1 row, top 5": partial(dense, 384, 10_000, 1, 5),
    "heads/384 x 10,000, 64 rows, top 5": partial(dense, 384, 10_000, 64, 5),
    "heads/100 x 5,000, 200 rows": partial(dense, 100, 5000, 200),
    "binary/30, 1,024 rows": partial(dense, 30, 2, 1024),
    "binary/768, 32 rows": partial(dense, 768, 2, 32),
    "text/news20, 1 row": partial(text, "news20", 1),
    "text/news20, 256 rows": partial(text, "news20", 256),
    "text/clinc150, 32 rows": partial(text, "clinc150", 32),
    "records/1 dict": partial(named, 1, False),
    "records/64 dicts": partial(named, 64, False),
    **{f"records/a frame of {n:,}": partial(named, n, True) for n in (1, 30, 300, 1000, 100_000)},
}


def microseconds(calls: Calls) -> dict[str, float]:
    """NumPy has one thread: its idle ones would spin, and take a core from the next call."""
    expected, cores = calls["cmlr"](), os.sched_getaffinity(0)
    for call in calls.values():
        np.testing.assert_allclose(call(), expected, atol=1e-4)
    os.sched_setaffinity(0, sorted(cores)[: 1 if len(expected) <= REQUEST else 2])
    with threadpool_limits(1):
        seconds = measure.best_times(calls.values())
    os.sched_setaffinity(0, cores)
    return dict(zip(calls, np.multiply(seconds, 1e6), strict=True))


def memory() -> Iterator[str]:
    """Of a model that was loaded, and has scored in both precisions."""
    for shape, density in ((2000, 5000), 1), ((3, 10**6), 1), ((2000, 20_000), 1e-3):
        coef = (rng.random(shape, np.float32) < density) * np.float32(0.01)
        data = cmlr.Model(coef).to_bytes()

        def held(data: bytes = data, n_features: int = shape[1]) -> float:
            ctypes.CDLL(None).malloc_trim(0)  # or the model would reuse memory that is counted
            before, model = measure.megabytes("RssAnon"), cmlr.Model.from_bytes(data)
            for dtype in np.float32, np.float64:
                model.predict(sparse.eye_array(1, n_features, dtype=dtype, format="csr"))
            return measure.megabytes("RssAnon") - before

        yield (
            f"{shape}, density {density}: coefficients {coef.nbytes / 2**20:.1f} MB, "
            f"file {len(data) / 2**20:.2f}, model {measure.isolated(held).result:.1f}"
        )


def main() -> None:
    print(*memory(), sep="\n")
    ratios = defaultdict(list)
    for name, make in CASES.items():
        if not name.startswith(tuple(sys.argv[1:]) or ""):
            continue
        times = microseconds(make())
        ours, live = times.pop("cmlr"), times.pop("estimator", np.nan)
        peer = min(times, key=times.__getitem__)
        ratios[name.split("/")[0]].append(times[peer] / ours)
        print(
            f"{name:35} cmlr {ours:7.1f} us, estimator {live:7.1f} | "
            f"{peer:11} {times[peer]:7.1f} | {times[peer] / ours:5.2f}x",
            flush=True,
        )
    for group, found in ratios.items():
        print(f"{group}: ", end="")
        measure.print_mean(found)


main()
