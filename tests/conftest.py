import signal

import pytest
from commands import Commands
from parts import OPEN_POOLS

from cmlr._runtime.pool import supported_targets


@pytest.fixture(params=supported_targets())
def every_isa(request, monkeypatch):
    monkeypatch.setenv("CMLR_ISA", request.param)


@pytest.fixture(autouse=True)
def close_teams():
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
