import pytest

from cmlr._native.team import supported_targets


@pytest.fixture(params=supported_targets())
def every_isa(request, monkeypatch):
    monkeypatch.setenv("CMLR_ISA", request.param)
