"""The scorer against float64 NumPy, on both sides of each edge of its blocks."""

import inspect
import itertools
import os
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special

from cmlr import Model, SoftmaxRegression

TYPES = list(itertools.product([np.float32, np.float64], repeat=2))
METHODS = "predict", "predict_proba", "predict_log_proba", "decision_function"
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def around(*edges):
    return [edge + side for edge in edges for side in (-1, 0, 1)]


# Rows, features and vectors. The edges are those of vectors, panels, patches, tiles and chunks.
SHAPES = [
    *[(n, 37, m) for n in [1, *around(4, 8, 96)] for m in (1, 10, 16)],
    *[(9, d, m) for d in [1, *around(4, 8, 16, 228, 456, 512), 2100] for m in (1, 3, 24)],
    *[(13, 70, m) for m in [2, *around(4, 8, 16, 24, 48)]],
    *[(n, 3, m) for n in (17, 100) for m in around(256, 512, 576)],
    *[(n, 2, 600) for n in around(16, 21, 40, 42, 80, 85)],
    *[(1, 2, m) for m in around(4096, 8192)],
    *[(14, 2050, m) for m in (32, 34, 35)],  # more weights than stay in the cache
    *[(n, d, 50) for n in (15, 16) for d in around(16, 96, 192)],  # panels made on the way
    (530, 5, 27),  # an estimator packs its coefficients for so many rows
]


def with_int64_indices(rows):
    rows = sparse.csr_array(rows)
    rows.indices, rows.indptr = rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
    return rows


def with_missing(rows):
    return np.hstack([rows, rows])[::-1, : rows.shape[1]][::-1]


LAYOUTS = np.array, with_missing, np.asfortranarray, sparse.csr_array, with_int64_indices


def draw(rng, shape, dtype, density=0.7):
    """Multiples of 1/8, whose sums are exact in any order. So scores tie, and tie everywhere."""
    return (rng.integers(-8, 9, shape) / 8 * (rng.random(shape) < density)).astype(dtype)


def as_estimator(coef, intercept):
    estimator = SoftmaxRegression()
    estimator.coef_, estimator.intercept_ = coef, intercept
    estimator.classes_ = np.arange(max(len(coef), 2))
    return estimator


def check_every_result(scorer, X, scores, dtype):
    logs, k = special.log_softmax(scores, axis=1), min(5, scores.shape[1])
    tolerance, tiny = 100 * np.finfo(dtype).eps, np.finfo(dtype).tiny * 10
    order = np.argsort(-scores, kind="stable")[:, :k]
    proba, (labels, best) = scorer.predict_proba(X), scorer.top_k(X, k)
    assert proba.dtype == best.dtype == dtype
    assert_allclose(proba, np.exp(logs), tolerance, tiny)
    assert_allclose(scorer.predict_log_proba(X), logs, tolerance, tolerance)
    assert_array_equal(scorer.predict(X), order[:, 0])
    assert_array_equal(labels, order)
    assert_allclose(best, np.exp(np.take_along_axis(logs, order, 1)), tolerance, tiny)
    if isinstance(scorer, Model):
        assert_array_equal(scorer.decision_function(X), scores)
        other = np.empty(scores.shape, np.float32 if dtype == np.float64 else np.float64)
        assert_allclose(scorer.predict_proba(X, out=other), np.exp(logs), 1e-5, 1e-37)
        assert_allclose(scorer.predict_log_proba(X, out=other), logs, 1e-5, 1e-5)


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize(("model_type", "input_type"), TYPES)
def test_dense_models(model_type, input_type):
    rng, layouts = np.random.default_rng(0), itertools.cycle(LAYOUTS[1:])
    for n, d, m in SHAPES:
        coef, intercept = draw(rng, (m, d), model_type), draw(rng, m, model_type)
        rows = draw(rng, (n, d), input_type)
        scores, dtype = reference.scores(coef, intercept, rows), np.result_type(coef, rows)
        for X in rows, next(layouts)(rows):
            check_every_result(Model(coef, intercept), X, scores, dtype)
            check_every_result(as_estimator(coef, intercept), X, scores, dtype)


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize(("model_type", "input_type"), TYPES)
def test_mostly_zero_models(model_type, input_type):
    rng = np.random.default_rng(0)
    for n, d, m in [(9, 4200, 12), (100, 30, 20), *[(3, 5, m) for m in [*around(4096), 9000]]]:
        coef, intercept = draw(rng, (m, d), model_type, 0.02), draw(rng, m, model_type)
        rows, model = draw(rng, (n, d), input_type), Model(coef, intercept)
        scores, dtype = reference.scores(coef, intercept, rows), np.result_type(coef, rows)
        for layout in LAYOUTS:
            check_every_result(model, layout(rows), scores, dtype)
        for copy in model, Model.from_bytes(model.to_bytes()), pickle.loads(pickle.dumps(model)):
            assert_array_equal(copy.coef, coef, strict=True)
            assert not copy.coef.flags.writeable


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("m", [1, 3, 16, 700])
@pytest.mark.parametrize("density", [0, 1])
def test_nan_infinity_and_overflow_are_refused_wherever_they_lie(dtype, m, density):
    rng = np.random.default_rng(0)
    coef = draw(rng, (m, 41), dtype, density)
    coef[-1, 7] = 4
    model, huge = Model(coef), np.finfo(dtype).max
    faults = [(np.nan, 0, "NaN"), (np.inf, 33, "NaN"), (-np.inf, 40, "NaN"), (huge, 7, "overflow")]
    for (value, column, cause), row, layout in itertools.product(faults, [0, 98], LAYOUTS[::3]):
        rows = draw(rng, (99, 41), dtype)
        rows[row, column] = value
        for method in METHODS:
            with pytest.raises(ValueError, match=cause):
                getattr(model, method)(layout(rows))
        with pytest.raises(ValueError, match=cause):
            model.top_k(layout(rows), 2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("m", [3, 700])
def test_the_lowest_number_masks_a_class_unless_a_difference_overflows(dtype, m):
    lowest, rows = np.finfo(dtype).min, np.ones((20, 1), dtype)
    scores = np.tile(np.append(np.arange(m - 1) % 7, lowest), (20, 1))
    model = Model(np.ones((m, 1), dtype), scores[0] - 1)
    check_every_result(as_estimator(model.coef, model.intercept), rows, scores, dtype)
    scores[0, 0] = -lowest
    with pytest.raises(ValueError, match="overflow"):
        Model(np.ones((m, 1), dtype), scores[0]).predict_log_proba(rows)


@pytest.mark.parametrize("winner", [0, 300, 999])
def test_a_confident_row_keeps_its_digits_across_chunks(winner):
    intercept = np.full(1000, -60.0)
    intercept[winner] = 0
    logs = Model(np.ones((1000, 1)), intercept).predict_log_proba(np.zeros((100, 1)))
    assert_allclose(logs[:, winner], -999 * np.exp(-60), 1e-13)


@pytest.mark.parametrize("index", [-1, 4, 2**32])
def test_sparse_indices_are_checked(index):
    rows = with_int64_indices(np.ones((3, 4))) if index > 4 else sparse.csr_array(np.ones((3, 4)))
    rows.indices[-1] = index
    with pytest.raises(ValueError, match="malformed"):
        Model(np.ones((3, 4))).predict(rows)


@pytest.mark.parametrize(("n", "d", "m"), [(50_001, 30, 1), (20_003, 50, 10), (203, 200, 900)])
@pytest.mark.parametrize("layout", [np.array, np.asfortranarray, sparse.csr_array])
def test_threads_give_the_same_bits(n, d, m, layout):
    rng = np.random.default_rng(0)
    coef, rows = rng.normal(size=(m, d)), rng.normal(size=(n, d))
    model, X = Model(coef), layout(rows)
    expected = reference.softmax(reference.scores(coef, np.zeros(m), rows), axis=1)
    assert_allclose(model.predict_proba(X), expected, 1e-10)
    for method in METHODS:
        alone, shared = (getattr(model, method)(X, n_jobs=n_jobs) for n_jobs in (1, 3))
        assert_array_equal(alone, shared)
    assert_array_equal(model.top_k(X, 2, n_jobs=1), model.top_k(X, 2, n_jobs=-1))
    rows[-1, -1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.predict(layout(rows))


def test_more_pieces_than_one_round_holds():
    rng = np.random.default_rng(0)
    coef, rows = draw(rng, (300, 4), np.float64), draw(rng, (60_000, 4), np.float64)
    assert_array_equal(Model(coef).predict(rows), (rows @ coef.T).argmax(axis=1))


@pytest.mark.parametrize("n_jobs", [0, 1.0, True, "2"])
def test_bad_n_jobs(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        Model(np.eye(2)).predict(np.eye(2), n_jobs=n_jobs)


def run_alone(code):
    prelude = "import os, sys, numpy as np, cmlr\n"
    subprocess.run([sys.executable, "-W", "ignore", "-c", prelude + code], check=True, timeout=120)


@linux
def test_threads_work_after_a_fork_and_need_no_scipy():
    run_alone("""
model, X = cmlr.Model(np.eye(100)), np.ones((20_000, 100))
expected = model.predict_proba(X, n_jobs=2)
if not (child := os.fork()):
    os._exit(0 if np.array_equal(model.predict_proba(X), expected) else 1)
assert os.waitpid(child, 0)[1] == 0 and not {"scipy", "sklearn"} & sys.modules.keys()
""")


@pytest.mark.parametrize(("n_rows", "asks"), [(100, False), (20_000, True)])
def test_only_a_long_call_asks_for_threads(monkeypatch, n_rows, asks):
    asked = []
    monkeypatch.setattr("cmlr._serving.sharing.thread_count", lambda n: asked.append(n) or 2)
    Model(np.ones((50, 50))).predict(np.ones((n_rows, 50)), n_jobs=7)
    assert asked == [7] * asks


@linux
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_a_long_call_and_its_threads(n_jobs):
    model, X = Model(np.ones((2000, 2000))), np.broadcast_to(np.ones(2000), (10**7, 2000))
    before = len(os.listdir("/proc/self/task"))
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.predict(X, n_jobs=n_jobs)  # it would take most of an hour
    finally:
        signal.signal(signal.SIGALRM, handler)
    for _ in range(1000):  # a thread's last instructions come after its farewell
        time.sleep(0.01 * (len(os.listdir("/proc/self/task")) > before))
    assert len(os.listdir("/proc/self/task")) <= before


@linux
def test_a_mostly_zero_file_stays_small_in_memory(tmp_path):
    coef = np.zeros((2000, 20_000), np.float32)
    coef[np.arange(2000), np.arange(2000) * 7] = 1
    Model(coef).save(tmp_path / "model")
    run_alone(f"""
cmlr.Model(np.eye(2))
def pages(): return int(open("/proc/self/statm").read().split()[0])
before, model = pages(), cmlr.load({str(tmp_path / "model")!r})
assert model.predict(np.eye(1, 20_000, 21)) == 3 and "2000 classes" in repr(model)
assert (pages() - before) * os.sysconf("SC_PAGE_SIZE") < 2e7
""")


@pytest.mark.parametrize("name", [*METHODS, "top_k"])
def test_methods_have_signatures_and_help(name):
    for method in getattr(Model(np.eye(2)), name), getattr(as_estimator(np.eye(2), [0, 0]), name):
        assert next(iter(inspect.signature(method).parameters)) == "X"
        assert method.__doc__.strip().startswith("The ")


def test_the_estimators_top_k_gives_labels_and_takes_an_offset():
    X, y = reference.table(raw=False)
    estimator = SoftmaxRegression().fit(X, np.array(list("abc"))[y])
    offset = np.random.default_rng(0).normal(size=(len(X), 3))
    expected = reference.softmax(X @ estimator.coef_.T + estimator.intercept_ + offset, axis=1)
    labels, proba = estimator.top_k(X, 2, offset)
    assert_array_equal(labels, estimator.classes_[np.argsort(-expected)[:, :2]])
    assert_allclose(proba, -np.sort(-expected)[:, :2])


def test_too_many_classes_are_refused_but_open_if_they_were_saved():
    coef = np.zeros((2**20 + 1, 1), np.float32)
    with pytest.raises(ValueError, match="limit"):
        Model(coef)
    model = Model.__new__(Model)
    model.__setstate__(
        Model(np.eye(2)).__getstate__() | {"coef": coef, "intercept": None, "classes": None}
    )
    assert model.predict([[1]]) == 0
