import os
import pickle
import signal
from contextlib import ExitStack
from itertools import count

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from cmlr import SoftmaxRegression, SoftmaxRegressionCV

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
pd = pytest.importorskip("pandas")
on_dask = pytest.importorskip("cmlr._sources.distributed")
OnDask = on_dask.OnDask

X, y = reference.table(6, 2000, 6, 3)


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 0.5, "C": 0.01, "grouped": True}])
def test_chunks_need_not_line_up(options):
    weight = np.random.default_rng(0).exponential(size=len(y))
    spread = SoftmaxRegression(**options)
    spread.fit(da.from_array(X, (700, 4)), da.from_array(y, 450), weight)
    whole = SoftmaxRegression(**options).fit(X, y, weight)
    assert_allclose(spread.history_["objective"][-1], whole.history_["objective"][-1], 1e-6)


def as_if_sent(value):
    """A worker finds arrays inside the message that brought them, at any address."""
    buffers = []
    message = distributed.protocol.pickle.dumps(value, buffer_callback=buffers.append)
    return pickle.loads(message, buffers=[memoryview(bytearray(1) + b.raw())[1:] for b in buffers])


@pytest.mark.parametrize(
    "options",
    [{}, {"missing": "impute", "l1_ratio": 0.5, "grouped": "columns"}, {"C": np.inf}],
    ids=str,
)
@pytest.mark.parametrize("is_sparse", [False, True])
def test_jobs_and_rows_may_arrive_misaligned(monkeypatch, options, is_sparse):
    rows = np.hstack([X[:300], np.zeros((300, 200))]) if is_sparse else X[:300] + 100
    rows[::7, 1] = np.nan if "missing" in options else rows[0, 1]
    whole = SoftmaxRegression(**options).fit(rows, y[:300])
    apply = on_dask._apply
    monkeypatch.setattr(on_dask, "_identity", as_if_sent)
    monkeypatch.setattr(on_dask, "_apply", lambda *given: as_if_sent(apply(*given)))
    lazy = da.from_array(rows, (150, -1))
    lazy = lazy.map_blocks(sparse.csr_matrix) if is_sparse else lazy
    spread = SoftmaxRegression(**options).fit(lazy, y[:300])
    assert_allclose(spread.predict_proba(lazy).compute(), whole.predict_proba(rows), atol=5e-3)
    assert_allclose(spread.to_model().moments, whole.to_model().moments, atol=1e-9)


def test_predictions_are_lazy():
    estimator = SoftmaxRegression().fit(X, np.array(list("abc"))[y])
    for method in "predict", "predict_proba", "decision_function":
        lazy = getattr(estimator, method)(da.from_array(X, (700, 4)))
        assert isinstance(lazy, da.Array)
        assert_array_equal(lazy.compute(), getattr(estimator, method)(X))
    lazy_parts = estimator.top_k(da.from_array(X, (700, 4)), 2)
    for lazy, whole in zip(lazy_parts, estimator.top_k(X, 2), strict=True):
        assert_array_equal(lazy.compute(), whole, strict=True)
    with pytest.raises(ValueError, match="k must be"):
        estimator.top_k(da.from_array(X), 4)


def test_frames_with_levels_that_some_partitions_lack():
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(g=np.repeat(list("wxyz"), 500), y=y)
    lazy = dd.from_pandas(frame, npartitions=4)
    lazy, frame = lazy[lazy.g != "x"], frame[frame.g != "x"]
    spread = SoftmaxRegression().fit(lazy.drop(columns="y"), lazy.y)
    whole = SoftmaxRegression().fit(frame.drop(columns="y"), frame.y)
    assert_array_equal(spread.coef_names_, whole.coef_names_)
    assert_allclose(spread.predict_proba(lazy).compute(), whole.predict_proba(frame), atol=1e-3)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
def test_rows_and_sums_may_arrive_at_any_address(stored, monkeypatch):
    def moved(value):
        buffers = []
        header = pickle.dumps(value, 5, buffer_callback=buffers.append)
        odd = [memoryview(b"." + buffer.raw())[1:] for buffer in buffers]
        return pickle.loads(header, buffers=odd)

    lazy = da.from_array(X, (700, -1)).map_blocks(stored, meta=stored(X[:0]))
    expected, add_up = SoftmaxRegression().fit(lazy, y), on_dask._sum
    monkeypatch.setattr(on_dask, "_sum", lambda *given: add_up(*moved(given)))
    assert_array_equal(SoftmaxRegression().fit(lazy, y).coef_, expected.coef_)


def test_what_cannot_work_is_refused():
    with pytest.raises(ValueError, match="in memory"):
        SoftmaxRegressionCV().fit(da.from_array(X), y)
    with pytest.raises(ValueError, match="y has 1999 rows"):
        SoftmaxRegression().fit(da.from_array(X), y[1:])
    with pytest.raises(ValueError, match="NaN"):
        SoftmaxRegression().fit(da.from_array(X, 500) * np.nan, y)


# A killed worker leaves its sockets to the garbage collector.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_cluster_survives_the_death_of_a_worker(monkeypatch):
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options)
    with cluster, distributed.Client(cluster) as client:
        victims, rounds, reduce = [], count(), OnDask.reduce

        def kill_and_reduce(source, job):
            if next(rounds) == 5:
                holdings = client.has_what()
                busiest = max(holdings, key=lambda worker: len(holdings[worker]))
                victims.append(client.run(os.getpid, workers=[busiest])[busiest])
                os.kill(victims[0], signal.SIGKILL)
            return reduce(source, job)

        monkeypatch.setattr(OnDask, "reduce", kill_and_reduce)
        estimator = SoftmaxRegression().fit(da.from_array(X, 250), da.from_array(y, 600))
    assert len(victims) == 1
    assert estimator.n_iter_ > 2
    assert reference.gap(estimator, X, y) < 1e-6


def test_score_of_a_frame():
    frame = pd.DataFrame(X).add_prefix("x")
    estimator = SoftmaxRegression().fit(frame, y)
    spread = dd.from_pandas(frame, 3), dd.from_pandas(pd.Series(y), 2)
    assert estimator.score(*spread) == (estimator.predict(frame) == y).mean()


def merged():
    frame = pd.DataFrame(X).add_prefix("x").assign(key=range(len(y)))
    labels = pd.DataFrame({"key": frame.key, "y": y, "w": 1.0 + y}).sample(frac=1, random_state=0)
    return dd.from_pandas(frame, 4).merge(dd.from_pandas(labels, 3), on="key")


@pytest.mark.parametrize("on_cluster", [False, True])
@pytest.mark.parametrize("make", [merged, lambda: merged().set_index("w", drop=False)])
def test_shuffled_rows_keep_their_labels(make, on_cluster):
    names = [f"x{j}" for j in range(6)]
    with ExitStack() as stack:
        if on_cluster:
            options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
            cluster = distributed.LocalCluster(n_workers=2, processes=False, **options)
            stack.enter_context(distributed.Client(stack.enter_context(cluster)))
        rows = make()
        estimator = SoftmaxRegression().fit(rows[names], rows.y, rows.w)
        score = estimator.score(rows[names], rows.y, rows.w)
    assert reference.gap(estimator, X, y, 1.0 + y) < 1e-6
    assert_allclose(score, estimator.score(pd.DataFrame(X, columns=names), y, 1.0 + y))


def test_pairing_shuffled_rows_by_position_is_refused():
    estimator = SoftmaxRegression().fit(pd.DataFrame(X).add_prefix("x"), y)
    rows = dd.from_pandas(pd.DataFrame(X).add_prefix("x").assign(y=y, key=y % 2), 4)
    shuffled, features = rows.shuffle("key"), [f"x{j}" for j in range(6)]
    for pair in [
        (merged(), y),
        (shuffled[features], rows.y),
        (rows[features], shuffled.y),
        (shuffled[features], rows[["y", "key"]].shuffle("key").y),
    ]:
        with pytest.raises(ValueError, match="cannot be paired with y by position"):
            estimator.score(*pair)
    with pytest.raises(ValueError, match="no fixed order"):
        estimator.predict(merged())
    kept = merged().persist()
    assert (estimator.predict(kept).compute() == estimator.predict(kept.compute())).all()


def test_parquet_files_that_the_optimiser_joins(tmp_path):
    frame = pd.DataFrame(X).add_prefix("x")
    dd.from_pandas(frame.assign(y=y), 8).to_parquet(tmp_path / "rows")
    dd.from_pandas(frame[["x0"]].assign(y=y), 8).to_parquet(tmp_path / "labels")
    rows = dd.read_parquet(tmp_path / "rows")
    for labels in rows.y, dd.read_parquet(tmp_path / "labels").y, y:
        estimator = SoftmaxRegression().fit(rows[["x0", "x1"]], labels)
        assert reference.gap(estimator, X[:, :2], y) < 1e-6


@pytest.mark.parametrize("n_partitions", [2, 3])
def test_an_offset_frame_keeps_its_class_names(n_partitions):
    offset = pd.DataFrame(np.random.default_rng(0).normal(size=(len(y), 3)), columns=[2, 0, 1])
    rows = dd.from_pandas(pd.DataFrame(X).add_prefix("x"), 2)
    estimator = SoftmaxRegression().fit(rows, y, offset=dd.from_pandas(offset, n_partitions))
    assert reference.gap(estimator, X, y, offset=offset[[0, 1, 2]].to_numpy()) < 1e-6
