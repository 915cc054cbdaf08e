import shutil

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from fire_ops.bulletin import alerts
from fire_ops.config import load_region
from fire_ops.products.catalog import Pipeline
from fire_ops.products.outlook import Outlook
from fire_ops.schema.days import DAY, between
from fire_ops_tests.bulletin.cases import EARTH, NAMES, Inbox
from fire_ops_tests.homes import TODAY, copy_home, edit_region, fire_ops, on_morning, use_home


@pytest.fixture(scope="session")
def issued_home(island_home, tmp_path_factory):
    """The island after two nights, with awkward names, a line out to sea, and a fire 1.5 km east of that line."""
    home = tmp_path_factory.mktemp("duty") / "home"
    copy_home(island_home, home)
    with pytest.MonkeyPatch.context() as patch, on_morning():
        use_home(patch, home)
        edit_region(
            "[lines]",
            "[thresholds]\nline_high_share = 0.4\n"
            'line_danger_class = "V"\nmoderate_wind_ms = 2\nhigh_wind_ms = 3\n[lines]',
        )
        lines = gpd.read_file(path := home / "demo" / "lines.geojson")
        lines["name"] = [f"{NAMES[number % len(NAMES)]} {number}" for number in lines.index]
        longitude, latitude = shapely.get_coordinates(lines.geometry.to_numpy()).mean(axis=0)
        to_sea = shapely.LineString([(longitude, latitude), (longitude, latitude + 1.5)])
        pd.concat([lines, gpd.GeoDataFrame({"id": ["sea"]}, geometry=[to_sea], crs=4326)]).to_file(path)

        fires = pd.read_csv(path := home / "demo" / f"modis_{TODAY.year}.csv", dtype=str)
        east, north, _ = EARTH.fwd(longitude, latitude + 0.05, 90, 1500)
        planted = fires.tail(1).assign(
            longitude=east, latitude=north, acq_date=str(TODAY - DAY), acq_time="1430", confidence=60, type=0
        )
        pd.concat([fires, planted]).to_csv(path, index=False)

        pipeline = Pipeline(region := load_region())
        pipeline.line_spans.update()
        pipeline.line_risk.update(between(TODAY - 30 * DAY, TODAY))
        yesterday = Outlook(region, TODAY - DAY)
        yesterday.issue_weather()
        for product in (yesterday.feature_grid, yesterday.fire_risk, yesterday.line_risk):
            yesterday.issue(product)
        fire_ops("nightly")
    return home


@pytest.fixture
def issued(issued_home, tmp_path, monkeypatch):
    """The test's own copy of that home, as the region in use."""
    copy_home(issued_home, home := tmp_path / "home")
    use_home(monkeypatch, home)
    with on_morning():
        yield load_region()
    shutil.rmtree(home)


@pytest.fixture
def shared(issued_home, monkeypatch):
    """That home itself, for tests that change nothing."""
    use_home(monkeypatch, issued_home)
    with on_morning():
        yield load_region()


@pytest.fixture
def inbox(monkeypatch):
    """A receiver of the alerts and the heartbeat."""
    server = Inbox()
    monkeypatch.setenv(alerts.ALERT_URLS, server.address)
    monkeypatch.setenv(alerts.HEARTBEAT_URL, f"{server.url}/beat")
    yield server
    server.close()
