"""A region's lightning records, and the weather that goes with them."""

import logging
from collections.abc import Sequence
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
import shapely
import xarray as xr

from fire_ops.config.lightning import LightningSettings
from fire_ops.errors import FireOpsError
from fire_ops.features.cells import REACH_IN_STEPS
from fire_ops.lightning.sites import DAILY, LOOK_BACK_DAYS, SiteWeather
from fire_ops.lightning.variables import DROUGHT, EARTH_RADIUS_KM, PLACE, SECTOR
from fire_ops.products.features import FeatureGrid
from fire_ops.products.layers import RegionGrid
from fire_ops.products.places import Places
from fire_ops.products.weather import AXES, Weather
from fire_ops.readers.tables.records import require_inside
from fire_ops.readers.tables.stations import (
    lightning_only,
    read_lightning_records,
    read_station_weather,
    read_stations,
)
from fire_ops.schema.days import DAY, between

log = logging.getLogger(__name__)

GRID = "grid"
"""The weather source of a model that was fitted on the region's own weather."""


class LightningInputs:
    """What the lightning model is trained on and served."""

    def __init__(self, region_grid: RegionGrid, weather: Weather, feature_grid: FeatureGrid) -> None:
        self.region, self.region_grid = region_grid.region, region_grid
        self.weather, self.feature_grid = weather, feature_grid

    @property
    def settings(self) -> LightningSettings:
        if not self.region.lightning:
            raise FireOpsError(
                f"{self.region.name} has no lightning records: add [lightning] to the region file."
            )
        return self.region.lightning

    @property
    def period(self) -> tuple[date, date]:
        """The stated period, or else from the first record's year to the last record of any cause."""
        settings = self.settings
        return (
            settings.first_day or date(self._records["date"].min().year, 1, 1),
            settings.last_day or self._records["date"].max().date(),
        )

    def fires(self, first: date, last: date) -> pd.DataFrame:
        """Return the lightning fires in the region. Sectors come from polygons, since cells need one too."""
        grid = self.region_grid.grid
        fires = self._records[self._records["date"].between(pd.Timestamp(first), pd.Timestamp(last))]
        fires = lightning_only(fires, self.settings.causes, self.settings.files[0])
        x_m, y_m = grid.project(*fires[PLACE].to_numpy().T)
        fires, inside = fires.drop(columns=SECTOR, errors="ignore"), grid.cell_at(x_m, y_m) >= 0
        if self.settings.sectors:
            fires[SECTOR] = self.sectors_at(x_m, y_m)
            inside &= fires[SECTOR].notna().to_numpy()
        if not inside.all():
            log.warning(
                "%d lightning records outside the region or its sectors are left out", (~inside).sum()
            )
        return fires[inside]

    def sectors_at(self, x_m: np.ndarray, y_m: np.ndarray) -> np.ndarray:
        """Return the name of each point's sector, or NaN."""
        places = Places(self.region_grid.grid, self.settings.sectors)
        return places.districts["name"].reindex(places.district_of(shapely.points(x_m, y_m))).to_numpy()

    def station_weather(self, train_until: int, last: date) -> SiteWeather:
        places, series = self.settings.stations, self.settings.station_weather
        assert places
        assert series
        stations = pd.concat(read_stations(path, places) for path in places.paths())
        stations = stations.drop_duplicates("station", keep="last")
        days = pd.concat(read_station_weather(path, stations, series) for path in series.paths())
        days = days[days["date"] <= pd.Timestamp(last)].drop_duplicates(["station", "date"], keep="last")
        if days.empty:
            raise FireOpsError(f"{series.files[0]} has no day up to {last}: add the records' years to it.")
        return SiteWeather.of_stations(stations, days, train_until)

    def look_back(self, days: Sequence[date]) -> list[date]:
        """Return the days of weather that the variables of `days` need."""
        return between(max(self.region.dates.first_day, min(days) - LOOK_BACK_DAYS * DAY), max(days))

    def daily_grid(self, days: Sequence[date]) -> xr.Dataset:
        """Return the published weather of some days and their look-back, with the days' own KBDI."""
        weather = self.weather.read(self.look_back(days))
        middle_c = (weather["temperature_max_c"] + weather["temperature_min_c"]) / 2
        drought_mm = np.concatenate(
            [fields[DROUGHT] for _, fields in self.feature_grid.fields_of(days, [DROUGHT])]
        )
        return weather.assign(
            temperature_mean_c=weather.get("temperature_mean_c", middle_c).fillna(middle_c),
            kbdi_mm=xr.DataArray(drought_mm, {"time": np.array(days, "datetime64[s]")}, AXES),
        )[DAILY]

    @cached_property
    def _records(self) -> pd.DataFrame:
        settings, tables = self.settings, []
        for path in settings.paths():
            offset_h = self.region.utc_offset_hours
            tables.append(read_lightning_records(path, settings, offset_h, own_weather=settings.own_weather))
            require_inside(tables[-1], self.region_grid.grid.bounds_lon_lat, path)
        if (records := pd.concat(tables, ignore_index=True)).empty:
            raise FireOpsError(f"{settings.files[0]} holds no record: check lightning.files.")
        return records


def grid_weather(daily: xr.Dataset) -> SiteWeather:
    """A weather point reaches as far here as it does for the cells' features."""
    step_deg = max(np.diff(daily[axis]).max() for axis in PLACE)
    return SiteWeather(daily, GRID, REACH_IN_STEPS * np.radians(step_deg) * EARTH_RADIUS_KM)
