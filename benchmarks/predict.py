"""float32 scoring on one thread, from Python and from C. It needs onnxruntime and skl2onnx."""

import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import measure
import numpy as np
import onnxruntime
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import cmlr

SHAPES = (16, 26), (54, 7), (384, 77), (784, 10)  # features, classes
COLD_START = """
import time, numpy
start = time.perf_counter()
import cmlr
model = cmlr.load({!r})
model.predict_proba(numpy.zeros((1, model.coef.shape[1])))
print((time.perf_counter() - start) * 1e3)
"""


def holding(estimator: object, model: cmlr.Model) -> Callable:
    vars(estimator).update(coef_=model.coef, intercept_=model.intercept, classes_=model.classes)
    return estimator.predict_proba


def peers(model: cmlr.Model) -> dict[str, Callable]:
    by_sklearn, transposed = holding(LogisticRegression(), model), model.coef.T.copy()
    graph = to_onnx(by_sklearn.__self__, model.coef[:1], options={"zipmap": False})
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)

    def by_numpy(X: np.ndarray) -> np.ndarray:
        scores = X @ transposed
        scores += model.intercept
        scores -= scores.max(axis=1, keepdims=True)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=1, keepdims=True)
        return scores

    return {
        "onnxruntime": lambda X: session.run(["probabilities"], {"X": X})[0],
        "numpy": by_numpy,
        "scikit-learn": by_sklearn,
    }


def percentiles(score: Callable, X: np.ndarray) -> str:
    """In microseconds, with the cost of reading the clock."""
    ends = []
    for _ in range(20_000):
        score(X)
        ends.append(time.perf_counter_ns())
    return "{:.2f} {:.2f}".format(*np.percentile(np.diff(ends), [50, 99]) / 1e3)


def output(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True).strip()


def main(folder: Path) -> None:
    flags = shlex.split(output(sys.executable, "-m", "cmlr", "config", "--cflags", "--libs"))
    output("cc", "-O2", Path(__file__).with_name("latency.c"), *flags, "-o", folder / "latency")
    rng, ratios, saved = np.random.default_rng(0), {1: [], 32: [], 1024: []}, folder / "model"
    for d, n_classes in SHAPES:
        coef = rng.normal(size=(n_classes, d)) * 2 / np.sqrt(d)
        model = cmlr.Model(coef, rng.normal(size=n_classes)).astype(np.float32)
        model.save(saved)
        others, by_estimator = peers(model), holding(cmlr.SoftmaxRegression(), model)
        for n_rows, found in ratios.items():
            X = rng.normal(size=(n_rows, d)).astype(np.float32)
            np.testing.assert_allclose(model.predict_proba(X), others["onnxruntime"](X), atol=1e-5)
            scorers = model.predict_proba, by_estimator, *others.values()
            ours, live, *theirs = np.array(measure.best_times(partial(f, X) for f in scorers)) * 1e6
            found.append(min(theirs) / ours)
            print(
                f"{d:3} x {n_classes:2}, {n_rows:4} rows: cmlr {ours:6.2f} us | "
                f"{list(others)[np.argmin(theirs)]:11} {min(theirs):6.2f} | {found[-1]:4.1f}x | "
                f"p50 p99: Python {percentiles(model.predict_proba, X)}, "
                f"C {output(folder / 'latency', saved, n_rows)} | "
                f"estimator against scikit-learn {theirs[-1] / live:.0f}x"
            )
    for n_rows, found in ratios.items():
        print(f"{n_rows} rows: ", end="")
        measure.print_mean(found)
    starts = [float(output(sys.executable, "-c", COLD_START.format(str(saved)))) for _ in range(9)]
    print(f"import, load and score, beyond NumPy's import: {np.median(starts):.1f} ms")


with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
