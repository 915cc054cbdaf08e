"""A region file from `init`, pointed at the stand-ins, and its first day on them."""

import json
import re
from contextlib import contextmanager
from datetime import UTC, datetime

import pandas as pd
import time_machine

from fire_ops.config import load_region, region_path
from fire_ops.presets import URLS
from fire_ops.schema.days import DAY

QUEUE_POLLS, LOST_JOBS, FAILING_CALLS = 5, 0.2, 0.1


def point_at(services):
    """Change nothing in the region file but its addresses and the pause between tries."""
    static, text = services.static, region_path().read_text()
    local = {"era5": services.cds.url, "cems": services.ewds.url, "firms": services.firms.url}
    local |= {"elevation": static.dem_url, "land_cover": static.cover_url, "osm": static.osm_url}
    for name, url in local.items():
        text = text.replace(URLS[name], url)
    text = re.sub(r"urls = .*", f"urls = {json.dumps(services.open_data.urls)}", text)
    text = text.replace("[weather]", f'[weather]\nstore_url = "{services.arco.url}"')
    assert "https://" not in text
    region_path().write_text(text.replace("[downloads]", "[downloads]\npause_s = 0.01"))


@contextmanager
def on(day, services):
    """Set every clock to five in the morning in China."""
    services.world.now = datetime(day.year, day.month, day.day, 21, tzinfo=UTC) - DAY
    with time_machine.travel(services.world.now, tick=True):
        yield


def make_awkward(services, seed=1):
    """Every job queues and some are lost, and a share of all calls to every service fails."""
    services.arco.since = pd.Timestamp(load_region().dates.first_day) - pd.DateOffset(months=1)
    for store in (services.cds, services.ewds):
        store.queue_polls = QUEUE_POLLS
        store.lose_jobs(LOST_JOBS, seed)
    for server in services.servers:
        server.fail_at_random(FAILING_CALLS, seed)


def queued_requests(services):
    """Return how many different requests were queued at Copernicus, and how many jobs that took."""
    requests = [json.dumps(each, sort_keys=True) for each in services.cds.requests + services.ewds.requests]
    return len(set(requests)), len(requests)
