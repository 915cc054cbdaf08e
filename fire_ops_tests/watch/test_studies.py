"""The figures of docs/watch.md. Run with `-s` to see them."""

import re
import resource
import subprocess
import sys
import time

import dagster as dg
import geopandas as gpd
import numpy as np
import pytest
import shapely

from fire_ops import home
from fire_ops.config import load_region
from fire_ops.products.catalog import Pipeline
from fire_ops_tests.browser import serving, wait_for
from fire_ops_tests.homes import SPAIN, use_home
from fire_ops_tests.watch.cases import HOUR, lay_lines, place, use_firms

pytestmark = pytest.mark.study


def round_cpu_s():
    """Make a round as its own process, and return its CPU time and the first line that it printed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.check_output([sys.executable, "-m", "fire_ops", "watch"], text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{cpu_s:.1f} CPU s, {output.splitlines()[0]}")
    return cpu_s, output


def test_rounds_over_250000_km_of_line(real_data, tmp_path, monkeypatch, inbox):
    text = (
        SPAIN.read_text()
        .replace("../../../shared/data", str(real_data))
        .replace("last_day = 2024-12-31\n", "")
    )
    lines = tmp_path / "lines.gpkg"
    (tmp_path / "region.toml").write_text(
        re.sub(r"\[lines\].*?\n\n", f'[lines]\nfiles = "{lines}"\n\n', text, flags=re.S)
    )
    use_home(monkeypatch, tmp_path, tmp_path / "region.toml")
    firms, random = use_firms(monkeypatch), np.random.default_rng(0)
    pipeline = Pipeline(load_region())
    pipeline.region_grid.update()
    pipeline.static_layers.update()
    grid = pipeline.grid
    starts_m, angles = random.choice(np.column_stack(grid.centres_m), 10_000), random.uniform(0, 7, 10_000)
    ends_m = starts_m + 25_000 * np.c_[np.cos(angles), np.sin(angles)]
    gpd.GeoDataFrame(geometry=shapely.linestrings(np.stack([starts_m, ends_m], 1)), crs=grid.crs).to_file(
        lines
    )
    pipeline.line_spans.update()

    world, places = firms.world, np.column_stack(grid.centres_lon_lat)
    for fires in (200, 10_000):  # two satellites see each of 10,000 places
        middles = np.repeat(random.choice(places, fires), 10_000 // fires, axis=0)
        times = world.utc.floor("min") - random.choice([3, 9, 15, 21], 10_000) * HOUR
        world.lit = [
            (*each, at, 0) for each, at in zip(random.normal(middles, 0.015).round(5), times, strict=True)
        ]
        busy_s, output = round_cpu_s()
        assert "Alerts sent: 0" not in output
        quiet_s, output = round_cpu_s()
        assert "nothing new" in output
        assert (busy_s < 30, quiet_s < 3) == (True, True)
    firms.close()


def test_under_serve_a_detection_on_a_line_alerts_once_within_a_poll_and_across_a_restart(
    island, monkeypatch, inbox
):
    lay_lines(island)
    firms = use_firms(monkeypatch, "[watch]\nevery_minutes = 1")

    def polls():
        return sum("/MODIS_NRT/" in call for call in firms.calls)

    def fire_alerts():
        return [each["message"] for each in inbox.messages if "fire near a line" in each["title"]]

    def light(north_km):
        firms.world.light(*place(0.1, north_km))
        return polls(), time.monotonic()

    with serving():
        wait_for(lambda: (home.home() / "data/demo/watch/watch.json").exists())
        before, lit = light(-8)
        wait_for(fire_alerts)
        print(f"Alerted after {time.monotonic() - lit:.0f} s")
        assert polls() == before + 1
        wait_for(lambda: polls() == before + 2)
    before, _ = light(8)
    with serving():
        wait_for(lambda: len(fire_alerts()) == 2)
        assert polls() == before + 1
        wait_for(lambda: polls() == before + 3)
    firms.close()
    assert [text.count("Hot pixels") for text in fire_alerts()] == [1, 1]
    assert len(set(fire_alerts())) == 2
    runs = dg.DagsterInstance.from_config(str(home.dagster_home())).get_runs()
    assert "demo_watch" not in {run.job_name for run in runs}
