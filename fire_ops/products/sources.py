"""The sources that a region file asks for. To add a kind of source, add its case here."""

import os
from collections.abc import Sequence
from datetime import UTC, date, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import pandas as pd
import xarray as xr

from fire_ops import home
from fire_ops.config.services import EcmwfService, Era5Service, FirmsService, download_path
from fire_ops.config.sources import Era5Files, ForecastFiles
from fire_ops.occurrence.events import require_steady_satellites
from fire_ops.sources import era5, keys, osm, tiles
from fire_ops.sources.cems import Cems
from fire_ops.sources.coverage import Bounds
from fire_ops.sources.daily_netcdf import DailyFiles
from fire_ops.sources.fire_files import LocalFires
from fire_ops.sources.firms_api import FirmsApi
from fire_ops.sources.firms_keyless import FirmsKeyless
from fire_ops.sources.forecast import Forecast
from fire_ops.sources.forecast_files import LocalForecasts
from fire_ops.sources.live_fires import PRODUCT_OF, LiveFires
from fire_ops.sources.origin import Origin
from fire_ops.sources.web import Patience, replacing

if TYPE_CHECKING:
    from fire_ops.products.pipeline import Pipeline

WEATHER_MARGIN_DEG = 0.25
FOREIGN_GRID_MARGIN_DEG = 2.0
"""For what is interpolated to the grid of local weather files, which may be coarse."""
GROUND_MARGIN_DEG = 0.2
"""A fire just outside the region can be the start of one inside, or threaten a line."""

Data = TypeVar("Data", covariant=True)


class Source(Protocol[Data]):
    def fetch(self, days: Sequence[date]) -> None:
        """Download what the days need. Nothing else uses the network."""

    def origins(self, days: Sequence[date]) -> dict[date, Origin]:
        """Tell which of the days are on disk, whole."""

    def read(self, days: Sequence[date]) -> Data: ...


class Sources:
    def __init__(self, pipeline: "Pipeline") -> None:
        self.pipeline, self.region = pipeline, pipeline.region
        self.folder = home.home() / "downloads"

    @cached_property
    def weather(self) -> Source[xr.Dataset]:
        offset_h, bounds = self.region.utc_offset_hours, self.bounds(WEATHER_MARGIN_DEG)
        match settings := self.region.weather:
            case Era5Service():
                return era5.Era5(
                    url=settings.url, key=keys.copernicus_key(), utc_offset_h=offset_h, **self._live(bounds)
                )
            case Era5Files():
                folder = self.folder / self.region.name
                return era5.Era5Files(
                    paths=settings.paths(), folder=folder, bounds=bounds, utc_offset_h=offset_h
                )
            case _:
                return DailyFiles(settings, self.bounds(0))

    @cached_property
    def forecast(self) -> Source[xr.Dataset] | None:
        match settings := self.region.forecast:
            case EcmwfService():
                offset_h = self.region.utc_offset_hours
                return Forecast(urls=settings.urls, utc_offset_h=offset_h, **self._live(self._around_weather))
            case ForecastFiles():
                return LocalForecasts(
                    settings, self.bounds(0), self.pipeline.issue_day or self.region.today()
                )
            case _:
                return None

    @cached_property
    def cems(self) -> Cems:
        assert self.region.cems
        return Cems(url=self.region.cems.url, key=keys.copernicus_key(), **self._live(self._around_weather))

    @cached_property
    def fires(self) -> LocalFires | LiveFires:
        region, bounds = self.region, self.bounds(GROUND_MARGIN_DEG)
        if not isinstance(settings := region.fires, FirmsService):
            return LocalFires(settings, bounds, region.labels.satellites, region.utc_offset_hours)
        key = keys.firms_key()
        client = partial(FirmsApi, key=key) if key else partial(FirmsKeyless, countries=settings.countries)
        shared = {"url": settings.url, "utc_offset_h": region.utc_offset_hours, **self._live(bounds)}
        products = sorted({PRODUCT_OF[satellite] for satellite in region.labels.satellites})
        return LiveFires([client(product=product, **shared) for product in products], settings)

    def latest_fires(self, issue_day: date) -> pd.DataFrame | None:
        """Return the detections since the start of the day before, or None if they are unknown."""
        fires = self.fires.latest(issue_day)
        if fires is None or "time_utc" not in fires:
            return fires
        return fires[fires["time_utc"] <= datetime.now(UTC).replace(tzinfo=None)]

    def require_steady_satellites(self, days: Sequence[date]) -> None:
        if self.region.fires.source != "records":
            require_steady_satellites(self.pipeline.detections.read(days), self.region.labels.satellites)

    def fetch_static(self, layer: str) -> Path:
        """Download a static layer unless it is there, and link it to where the region file points."""
        urls, bounds, patience = self.region.downloads, self.bounds(GROUND_MARGIN_DEG), self.patience
        match layer:
            case "elevation":
                kept = tiles.fetch_elevation(bounds, self.folder, urls.elevation_url, patience)
            case "land_cover":
                kept = tiles.fetch_land_cover(bounds, self.folder, urls.land_cover_url, patience)
            case _:
                outline, name = (
                    self.pipeline.region_grid.outline.iloc[0],
                    "power_lines" if layer == "lines" else layer,
                )
                kept = osm.fetch_osm(name, outline, self.folder, urls.osm_url, patience)
        with replacing(path := download_path(self.region.name, layer)) as draft:
            os.link(kept, draft)
        return path

    @property
    def patience(self) -> Patience:
        limits = self.region.downloads
        deadline_s = limits.nightly_deadline_s if self.pipeline.issue_day else limits.backfill_deadline_s
        return Patience(deadline_s, limits.timeout_s, limits.tries, limits.pause_s)

    def issue_time(self) -> datetime:
        """Return the present, or for a past night the time of its run, so that it sees no later forecast."""
        day, region = self.pipeline.issue_day, self.region
        past = day and day < region.today()
        return (
            datetime.combine(day, region.nightly_time, region.timezone).astimezone(UTC)
            if day and past
            else datetime.now(UTC)
        )

    def bounds(self, margin_deg: float) -> Bounds:
        west, south, east, north = self.pipeline.grid.bounds_lon_lat
        return west - margin_deg, south - margin_deg, east + margin_deg, north + margin_deg

    @property
    def _around_weather(self) -> Bounds:
        return self.bounds(
            WEATHER_MARGIN_DEG if self.region.weather.source == "era5" else FOREIGN_GRID_MARGIN_DEG
        )

    def _live(self, bounds: Bounds) -> dict[str, Any]:
        return {"folder": self.folder, "bounds": bounds, "patience": self.patience, "clock": self.issue_time}
