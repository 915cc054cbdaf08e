"""The island's lightning fires, as an agency would record them."""

import numpy as np
import pandas as pd
import xarray as xr

from fire_ops.demo import seasons
from fire_ops.demo.island import SEED, Island

FIRES_A_YEAR = 120
STORM_DAYS_A_YEAR = 40


def lightning_fires(island: Island, year_of_weather: xr.Dataset) -> pd.DataFrame:
    """Storms come with the warm season's showers, and light high ground that the last month has dried."""
    rng = np.random.default_rng([SEED, 5, year_of_weather.indexes["time"][0].year])
    month = year_of_weather[["tasmax", "pr", "hursmin", "sfcWind"]].rolling(time=30, min_periods=1).mean()
    showers = (year_of_weather["pr"] > 0).mean(["lat", "lon"]) ** 0.25
    instability = (month["tasmax"].mean(["lat", "lon"]) + 10 * showers).to_series()
    stormy = month.sel(time=instability.nlargest(STORM_DAYS_A_YEAR).index.sort_values())
    fires = seasons.ignitions(island, stormy, rng, FIRES_A_YEAR, 200 + island.elevation_m.clip(0))
    return fires.round({"longitude": 4, "latitude": 4}).sort_values("date", kind="stable")
