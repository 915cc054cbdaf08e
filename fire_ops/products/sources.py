"""The sources that a region file asks for, opened for one run."""

import os
from collections.abc import Sequence
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import xarray as xr

from fire_ops import home
from fire_ops.config.services import download_path
from fire_ops.occurrence.events import require_steady_satellites
from fire_ops.schema.days import between
from fire_ops.sources.fires.active_files import LATELY, active_in_files
from fire_ops.sources.fires.active_fires import ActiveFires
from fire_ops.sources.fires.fire_files import LocalFires
from fire_ops.sources.ground import osm, tiles
from fire_ops.sources.origin import LiveArchive, Source
from fire_ops.sources.site import Site
from fire_ops.sources.web import Patience, replacing

if TYPE_CHECKING:
    from fire_ops.products.catalog import Pipeline
    from fire_ops.sources.fires.live_fires import LiveFires
    from fire_ops.sources.weather.cems import Cems


class Sources:
    def __init__(self, pipeline: "Pipeline") -> None:
        self.pipeline, self.region = pipeline, pipeline.region

    @cached_property
    def weather(self) -> Source[xr.Dataset]:
        return self.region.weather.open(self._site)

    @cached_property
    def forecast(self) -> Source[xr.Dataset] | None:
        return self.region.forecast.open(self._site) if self.region.forecast else None

    @cached_property
    def cems(self) -> "Cems":
        assert self.region.cems
        return self.region.cems.open(self._site)

    @cached_property
    def fires(self) -> "LocalFires | LiveFires":
        return self.region.fires.open(self._site)

    @property
    def patience(self) -> Patience:
        return self._site.patience

    def archive(self, table: str) -> LiveArchive | None:
        """Return the source that a table of the region file names, unless it reads the user's own files."""
        settings = getattr(self.region, table)
        return getattr(self, table) if settings and settings.is_live else None

    def active_fires(self, at: datetime) -> ActiveFires:
        """Return the fires from the start of the local day before up to `at`. A bad source is a fault, no error."""
        source, day = self.fires, at.astimezone(self.region.timezone).date()
        today = min(self.pipeline.issue_day or day, day)  # a night may cross midnight
        if not isinstance(source, LocalFires):
            return source.active(at, today)
        published = self.pipeline.detections.published_from(source, between(today - LATELY, today))
        return active_in_files(source, at, today, published, is_replay=day < self.region.today())

    def require_steady_satellites(self, days: Sequence[date]) -> None:
        if self.region.fires.source != "records":
            require_steady_satellites(self.pipeline.detections.read(days), self.region.labels.satellites)

    def fetch_static(self, layer: str) -> Path:
        """Download a static layer unless it is there, and link it to where the region file points."""
        urls, site = self.region.downloads, self._site
        match layer:
            case "elevation":
                kept = tiles.fetch_elevation(
                    site.ground_bounds, site.folder, urls.elevation_url, site.patience
                )
            case "land_cover":
                kept = tiles.fetch_land_cover(
                    site.ground_bounds, site.folder, urls.land_cover_url, site.patience
                )
            case _:
                outline = self.pipeline.region_grid.outline.iloc[0]
                name = "power_lines" if layer == "lines" else layer
                kept = osm.fetch_osm(name, outline, site.folder, urls.osm_url, site.patience)
        with replacing(path := download_path(self.region.name, layer)) as draft:
            os.link(kept, draft)
        return path

    @property
    def _site(self) -> Site:
        bounds = self.pipeline.grid.bounds_lon_lat
        return Site(self.region, bounds, home.home() / "downloads", self.pipeline.issue_day)
