"""A fit holds BLAS to one thread, from any thread, and leaves the process as it found it."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from cmlr import SoftmaxRegression


def count():
    return max(found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas")


def fit(during=count):
    seen = []
    SoftmaxRegression(feature_map=lambda X: seen.append(during()) or X).fit([[0.0], [1.0]], [0, 1])
    return seen[0]


@pytest.fixture
def pool():
    if not any(found["user_api"] == "blas" for found in threadpool_info()) or count() == 1:
        pytest.skip("BLAS has no threads to limit")
    with ThreadPoolExecutor(1) as pool:
        yield pool


def test_every_thread_is_held_and_can_still_set_limits(pool):
    def limited():
        with threadpool_limits(1):
            return count()

    before = count()
    assert (fit(), pool.submit(fit).result(), fit()) == (1, 1, 1)
    assert (count(), pool.submit(limited).result(), limited()) == (before, 1, 1)
    with threadpool_limits(3):
        assert (pool.submit(fit).result(), count()) == (1, 3)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_overlapping_fits_and_a_fork_among_them(pool):
    before, inside, done = count(), threading.Event(), threading.Event()

    def outlasting():
        inside.set()
        done.wait(60)
        return count()

    later = fit(lambda: (pool.submit(fit, outlasting), inside.wait(60)))
    try:
        if hasattr(os, "fork"):
            if not (child := os.fork()):
                os._exit(count() != before)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        done.set()
    assert (later[0].result(), count()) == (1, before)


def test_a_limit_on_the_fitting_thread_neither_undoes_the_hold_nor_spreads(pool):
    """MKL and OpenMP keep a count for each thread."""

    def fit_under_a_limit():
        with threadpool_limits(2):
            return fit()

    before = count()
    assert (pool.submit(fit_under_a_limit).result(), count()) == (1, before)
