from datetime import UTC, datetime

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from fire_ops.features.grid import Grid

NOW = datetime(2021, 8, 15, 15, tzinfo=UTC)


@pytest.fixture(scope="session")
def grid():
    return Grid.covering(gpd.GeoSeries([shapely.box(-7, 38, -3, 42)], crs=4326), 5000)


@pytest.fixture(scope="session")
def now():
    return NOW


@pytest.fixture(scope="session")
def seen(grid):
    """Return a function that makes detections, in km from the grid's middle and in hours before `now`."""

    def rows(east_km, north_km, hours_ago, frp_mw=100.0, satellite="Aqua"):
        east_km, north_km, hours_ago = np.broadcast_arrays(np.atleast_1d(east_km), north_km, hours_ago)
        places = gpd.points_from_xy(east_km * 1000, north_km * 1000, crs=grid.crs).to_crs(4326)
        times = pd.Timestamp(NOW).tz_localize(None) - pd.to_timedelta(hours_ago, "h").round("min")
        about = {"time_utc": times, "frp_mw": frp_mw, "satellite": satellite}
        return pd.DataFrame({"longitude": places.x, "latitude": places.y, **about})

    return rows
