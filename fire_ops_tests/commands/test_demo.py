from datetime import date

import xarray as xr

from fire_ops.config import load_region
from fire_ops.demo.files import write_region


def test_writing_the_island_again_only_adds_days(tmp_path):
    first = load_region(write_region(tmp_path, date(2025, 12, 30)))
    weather, fires = xr.load_dataset(tmp_path / "weather_2025.nc"), (tmp_path / "modis_2025.csv").read_text()
    later = load_region(write_region(tmp_path, date(2026, 6, 1)))
    assert later.dates == first.dates
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "weather_2025.nc").sel(time=weather.time), weather)
    assert (tmp_path / "modis_2025.csv").read_text().startswith(fires)
