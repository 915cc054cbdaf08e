import pytest

from fire_ops.bulletin import alerts
from fire_ops_tests.bulletin.cases import Inbox
from fire_ops_tests.homes import on_morning
from fire_ops_tests.watch.cases import lay_lines, use_firms


@pytest.fixture
def inbox(monkeypatch):
    server = Inbox()
    monkeypatch.setenv(alerts.ALERT_URLS, server.address)
    yield server
    server.close()


@pytest.fixture
def clock():
    with on_morning() as traveller:
        yield traveller


@pytest.fixture
def firms(island, monkeypatch):
    """The fire source of the island, which has the two lines of `lay_lines`."""
    lay_lines(island)
    yield (server := use_firms(monkeypatch))
    server.close()
