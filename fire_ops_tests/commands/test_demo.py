import socket
from datetime import date
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import xarray as xr

from fire_ops.config import load_region
from fire_ops.demo.files import write_region
from fire_ops.products.catalog import Pipeline
from fire_ops_tests.homes import fire_ops, use_home


def test_writing_the_island_again_only_adds_days(tmp_path):
    first = load_region(write_region(tmp_path, date(2025, 12, 30)))
    weather, fires = xr.load_dataset(tmp_path / "weather_2025.nc"), (tmp_path / "modis_2025.csv").read_text()
    later = load_region(write_region(tmp_path, date(2026, 6, 1)))
    assert later.dates == first.dates
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "weather_2025.nc").sel(time=weather.time), weather)
    assert (tmp_path / "modis_2025.csv").read_text().startswith(fires)


@pytest.mark.long
def test_the_demo_runs_offline_up_to_today(tmp_path, monkeypatch):
    use_home(monkeypatch, tmp_path)
    attempts = []
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: attempts.append(address))
    bulletin, serve = fire_ops("demo").splitlines()[-2:]
    assert attempts == []
    assert "simulated" in Path(urlsplit(bulletin.split()[-1]).path).read_text().lower()
    assert f"FIRE_OPS_CONFIG={tmp_path}/demo/region.toml" in serve
    assert serve.endswith(" serve")
    region = load_region()
    assert Pipeline(region).line_risk.records([region.today()])
