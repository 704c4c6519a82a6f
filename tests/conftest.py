import os
import signal

# OpenBLAS's idle threads would spin, and take the cores from the other test processes. This sends
# them to sleep at once. It must be set before NumPy loads.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

import pytest
from commands import Commands
from parts import OPEN_POOLS

from cmlr._runtime.pool import supported_targets


def pytest_addoption(parser):
    parser.addoption("--one-isa", action="store_true", help="test only the widest kernels")


def pytest_generate_tests(metafunc):
    if "every_isa" in metafunc.fixturenames:
        count = 1 if metafunc.config.getoption("one_isa") else None
        metafunc.parametrize("every_isa", supported_targets()[:count], indirect=True)


@pytest.fixture
def every_isa(request, monkeypatch):
    monkeypatch.setenv("CMLR_ISA", request.param)


@pytest.fixture(autouse=True)
def close_pools():
    yield
    while OPEN_POOLS:
        OPEN_POOLS.pop().close()


@pytest.fixture
def ctrl_c():
    """A job in the background inherits a SIGINT that is ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Commands(capsys)
