"""The jobs that the Sichuan preset queues before its first full bulletin, on stand-ins that queue and fail."""

import sys
import tempfile
from datetime import date
from pathlib import Path

import pytest

from fire_ops.config import load_region
from fire_ops.products.catalog import Pipeline
from fire_ops.products.first_history import estimate
from fire_ops.products.outlook import Outlook
from fire_ops_tests.homes import fire_ops, use_home
from fire_ops_tests.standins import KEY, StandIns, first_day
from fire_ops_tests.standins.world import World

TODAY = date(2026, 4, 9)
BOX = (101.2, 27.2, 101.8, 27.8)
"""A request's cost does not depend on its area, so a corner of the province has the same count."""


def queued_requests() -> int:
    """Count every job, also those that had to be submitted again."""
    with (
        tempfile.TemporaryDirectory() as folder,
        pytest.MonkeyPatch.context() as patch,
        StandIns(World()) as services,
        first_day.on(TODAY, services),
    ):
        use_home(patch, folder, Path(folder, "region.toml"))
        for name in ("CDSAPI_KEY", "FIRMS_MAP_KEY"):
            patch.setenv(name, KEY)
        fire_ops("init", "sichuan", "--box", *BOX)
        first_day.point_at(services)
        first_day.make_awkward(services)
        pipeline = Pipeline(load_region())
        pipeline.region_grid.update()
        foreseen = estimate(pipeline)
        fire_ops("start", "--until-bulletin")
        outlook = Outlook(load_region(), TODAY)
        if outlook.issued(outlook.line_risk) != outlook.weather.days:
            raise RuntimeError("The bulletin lacks days.")
        requests, jobs = first_day.queued_requests(services)
    print(f"{requests} requests in {jobs} jobs, and {foreseen.queued_requests} foreseen", file=sys.stderr)
    return jobs
