import time
from types import SimpleNamespace

import pytest

from fire_ops.sources.web import RequestLimits
from fire_ops_tests.standins import StandIns
from fire_ops_tests.standins.world import World


@pytest.fixture
def world():
    return World()


@pytest.fixture
def services(world):
    with StandIns(world) as stand_ins:
        yield stand_ins


@pytest.fixture
def settings(world, tmp_path):
    """The arguments that every daily source takes."""
    limits = RequestLimits(deadline_s=60, timeout_s=20, tries=3, pause_s=0.005)
    return {"folder": tmp_path, "bounds": world.bounds, "clock": world.clock, "limits": limits}


@pytest.fixture(scope="session")
def formats(real_data):
    return real_data / "formats"


@pytest.fixture
def pauses(monkeypatch):
    """The seconds of each pause that a client makes. They pass at once, and only they bring its deadline nearer."""
    made = []
    clock = SimpleNamespace(sleep=made.append, monotonic=lambda: sum(made), time=time.time)
    for module in ("fire_ops.sources.web", "fire_ops.sources.weather.cds", "tenacity", "tenacity.nap"):
        monkeypatch.setattr(f"{module}.time", clock)
    return made
