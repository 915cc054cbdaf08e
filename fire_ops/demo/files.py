"""Write the island as the ordinary files that a user would bring."""

import json
from datetime import date, datetime, timedelta, timezone
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np
import pandas as pd
import rasterio
import xarray as xr

from fire_ops.demo import seasons, storms
from fire_ops.demo.island import Island
from fire_ops.schema.days import DAY, between

TIMEZONE = timezone(timedelta(hours=-1))
FORECASTS_KEPT = timedelta(days=10)
SPIN_UP_YEARS = TRAINING_YEARS = 2
PATROLS = "\n[patrols]\nkm_per_day = 100\n"


def write_region(folder: Path, today: date | None = None, for_show: bool = False) -> Path:
    """Write the inputs up to today, and return the region file. Writing again later only adds days.

    `for_show` adds a large fire that neared a line yesterday, and a budget that makes a long patrol list.
    """
    today = today or datetime.now(TIMEZONE).date()
    yesterday = today - DAY
    if not (start_file := folder / "start.json").exists():
        # The hemisphere in its fire season makes the better first bulletin.
        start = {
            "year": today.year - SPIN_UP_YEARS - TRAINING_YEARS,
            "north_deg": 39 if 5 <= today.month <= 10 else -34,
        }
        start_file.write_text(json.dumps(start))
    start = json.loads(start_file.read_text())
    island, first_fire_year = Island(start["north_deg"]), start["year"] + SPIN_UP_YEARS

    for name, image in (("elevation", island.elevation_m.astype(np.int16)), ("land_cover", island.cover)):
        profile = {"height": image.shape[0], "width": image.shape[1], "count": 1, "dtype": image.dtype}
        with rasterio.open(
            folder / f"{name}.tif", "w", crs="EPSG:4326", transform=island.transform, **profile
        ) as raster:
            raster.write(image, 1)
    for shapes in (island.boundary, island.districts, island.towns, island.roads, island.lines):
        shapes().to_file(folder / f"{shapes.__name__}.geojson")
    for year in range(start["year"], today.year + 1):
        weather = seasons.weather(island, year)
        weather.sel(time=slice(None, str(today))).to_netcdf(folder / f"weather_{year}.nc", engine="scipy")
        if year >= first_fire_year:
            fires = seasons.detections(island, weather)
            if for_show and year == yesterday.year:
                fires = pd.concat([fires, seasons.blaze(island, yesterday)]).sort_values(
                    "acq_date", kind="stable"
                )
            fires[fires["acq_date"] <= str(today)].to_csv(folder / f"modis_{year}.csv", index=False)
            struck = storms.lightning_fires(island, weather)
            struck[struck["date"] <= str(today)].to_csv(folder / f"lightning_{year}.csv", index=False)

    (folder / "forecasts").mkdir(exist_ok=True)
    truth = xr.concat([seasons.weather(island, today.year + offset) for offset in (-1, 0, 1)], "time")
    for issue_day in between(today - FORECASTS_KEPT, today):
        seasons.forecast(truth, issue_day).to_netcdf(folder / "forecasts" / f"{issue_day}.nc", engine="scipy")

    settings = Template(files(__package__).joinpath("region.toml").read_text()).substitute(
        first_day=date(start["year"], 1, 1),
        reference_years=[start["year"] + 1, first_fire_year + TRAINING_YEARS - 1],
        first_fire_day=date(first_fire_year, 1, 1),
        today=today,
    )
    (path := folder / "region.toml").write_text(settings + PATROLS * for_show)
    return path
