"""The gradient from C, Cython and Python, against plain NumPy. All have one thread."""

import math
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path

import measure
import numpy as np
from threadpoolctl import threadpool_limits

import cmlr

SHAPES = (32, 54, 7), (20_000, 54, 7), (20_000, 784, 10), (20_000, 384, 77), (5000, 384, 500)
WORK = 2e7  # multiplications in one timed call, which repeats a small gradient


def by_numpy(W: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    scores = X @ W.T
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(scores, out=scores)
    scores /= -scores.sum(axis=1, keepdims=True)
    scores[np.arange(len(y)), y] += 1
    return scores.T @ X


def build_loops(folder: Path) -> None:
    """Compiles loops.pyx, and links it to libcmlr as a C program would be."""
    here = Path(__file__).parent
    config = sys.executable, "-m", "cmlr", "config", "--cflags", "--libs"
    flags = shlex.split(subprocess.check_output(config, text=True))
    source, root = folder / "loops.c", Path(cmlr.__file__).parents[1]
    subprocess.check_call(
        [sys.executable, "-m", "cython", "-3", "-I", root, here / "loops.pyx", "-o", source]
    )
    headers = f"-I{sysconfig.get_path('include')}"
    subprocess.check_call(
        ["cc", "-O2", "-shared", "-fPIC", headers, source, *flags, "-o", folder / "loops.so"]
    )
    sys.path.append(str(folder))


def repeated(
    gradient: Callable, W: np.ndarray, X: np.ndarray, y: np.ndarray, times: int
) -> np.ndarray:
    for _ in range(times):
        found = gradient(W, X, y)
    return found


def main() -> None:
    loops, rng = import_module("loops"), np.random.default_rng(0)
    callers = {
        "NumPy": partial(repeated, by_numpy),
        "C": partial(loops.repeat, from_c=True),
        "Cython": partial(loops.repeat, from_c=False),
        "Python": partial(repeated, cmlr.gradient),
    }
    for (n, d, n_classes), dtype in product(SHAPES, ["float64", "float32"]):
        W = (rng.normal(size=(n_classes, d)) / np.sqrt(d)).astype(dtype)
        X, y = rng.normal(size=(n, d)).astype(dtype), rng.integers(n_classes, size=n, dtype="i4")
        times = math.ceil(WORK / (n * d * n_classes))
        calls = [partial(caller, W, X, y, times) for caller in callers.values()]
        for call in calls[1:]:
            np.testing.assert_allclose(call(), calls[0](), atol=n * 10 * np.finfo(dtype).eps)
        theirs, *ours = np.array(measure.best_times(calls, rounds=5)) / times * 1e6
        ratios = (
            f"{name} {us:9.1f} us {theirs / us:4.1f}x"
            for name, us in zip(list(callers)[1:], ours, strict=True)
        )
        print(f"{n:6} x {d:3} x {n_classes:3} {dtype}: NumPy {theirs:9.1f} us", *ratios, sep=" | ")


os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # or cmlr.gradient would start threads
with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
    build_loops(Path(scratch))
    main()
