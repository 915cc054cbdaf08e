"""Detected or recorded fires, and the fire events that label the model.

A day that its source does not cover is not published, so it can never be read as a day without fires.
"""

import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from functools import cached_property
from itertools import chain, groupby

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fire_ops.occurrence.events import credible, events_on
from fire_ops.products.base import REVISION_HORIZON, Contents, Daily, Fetched, Recipe
from fire_ops.products.files import file_inputs
from fire_ops.products.layers import RegionGrid
from fire_ops.readers.grids.rasters import cover_at
from fire_ops.schema.days import DAY, between, stretches
from fire_ops.schema.legends import COVERS
from fire_ops.sources.fires.active_files import active_in_files
from fire_ops.sources.fires.active_fires import ActiveFires
from fire_ops.sources.fires.deliveries import LATELY, passes_of
from fire_ops.sources.fires.fire_files import LocalFires
from fire_ops.sources.fires.live_fires import LiveFires
from fire_ops.sources.opening import open_fires
from fire_ops.sources.origin import Origin
from fire_ops.store import formats


class Points(Daily):
    """A table of points for each day, as GeoParquet."""

    def ready(self, days: Sequence[date]) -> list[date]:
        return list(days)

    def read(self, days: Sequence[date]) -> pd.DataFrame:
        files = self.store.read_days(self.name, days, "parquet")
        tables = [pq.ParquetFile(io.BytesIO(content)).read() for content in files]
        return pa.concat_tables(tables, promote_options="default").drop_columns("geometry").to_pandas()

    @staticmethod
    def _files(points: pd.DataFrame, recipes: dict[date, Recipe]) -> Iterator[tuple[date, Contents]]:
        geometry = gpd.points_from_xy(points["longitude"], points["latitude"])
        write = formats.geoparquet_of_rows(gpd.GeoDataFrame(points, geometry=geometry, crs=4326))
        rows = points.groupby("date").indices
        for day, recipe in recipes.items():
            yield day, {"parquet": write(rows.get(pd.Timestamp(day), []), recipe.provenance)}


class Detections(Points, Fetched):
    """The fires that the region's source gives for each day."""

    region_grid: RegionGrid
    table = "fires"

    @cached_property
    def source(self) -> LocalFires | LiveFires:
        return open_fires(self.region_grid.site)

    def not_final(self, mapped: Sequence[date], issue_day: date) -> list[date]:
        """Retained days come back too, since it takes a year of detections to tell industrial heat from fires."""
        if not self.region.fires.is_live:
            return []
        retained = self.retained(between(issue_day - REVISION_HORIZON, issue_day))
        return sorted({*super().not_final(mapped, issue_day), *retained})

    def fetch_stand_ins(self, days: Sequence[date]) -> None:
        self.source.fetch_latest(days[-1])

    def active(self, at: datetime, since: date | None = None, replay: bool = False) -> ActiveFires:
        """Return the fires from the start of the local day before up to `at`. A bad source is a fault, no error.

        An earlier `since` widens that, so that a missed night loses no fire. A `replay` sees nothing later.
        """
        source, day = self.source, at.astimezone(self.region.timezone).date()
        today = min(self.context.issue_day or day, day)  # a night may cross midnight
        since = min(since or today, today - DAY)
        if not isinstance(source, LocalFires):
            return source.active(at, today, since)
        published = self.published_from(source, between(today - LATELY, today))
        return active_in_files(source, at, today, published, replay or day < self.region.today(), since)

    def origins(self, days: Sequence[date]) -> dict[date, Origin]:
        origins = self.source.origins(days)
        if isinstance(files := self.source, LocalFires) and (revised := self._revised(origins)):
            return origins | files.origins_of(self._with_dropped(files, revised, revised), revised)
        return origins

    def make(self, recipes: dict[date, Recipe]) -> Iterator[tuple[date, Contents]]:
        days = list(recipes)
        if isinstance(files := self.source, LocalFires):
            return self._files(self._with_dropped(files, days, self._revised(files.origins(days))), recipes)
        return self._files(self.source.read(days), recipes)

    def published_from(self, files: LocalFires, days: Iterable[date]) -> pd.DataFrame | None:
        """Return the fires that files of this kind once gave for some days, or None if there are none."""
        records = {
            day: record
            for day, record in self.records(days).items()
            if record.provenance["source"] == files.name
        }
        sound = sorted(records.keys() - self.store.damaged(self.name, records))
        return fires if sound and len(fires := self.read(sound)) else None

    def _revised(self, origins: dict[date, Origin]) -> list[date]:
        """Return the published days that these origins would change."""
        return [
            day
            for day, record in self.records(origins).items()
            if record.recipe != self._fingerprint(self._recipe_of(origins[day]))
        ]

    def _with_dropped(self, files: LocalFires, days: Sequence[date], revised: Sequence[date]) -> pd.DataFrame:
        fires, published = files.read(days), self.published_from(files, revised)
        return fires if published is None else files.with_dropped(fires, published)

    def _dropped(self, days: Sequence[date]) -> set[date]:
        files, stated = self.source, self.region.fires
        assert isinstance(files, LocalFires)
        period = between(
            stated.first_day or self.region.dates.first_day, stated.last_day or self.region.last_day
        )
        gaps = stretches(set(period) - files.complete_days)
        records = self.records(set(days).intersection(chain(*gaps)))
        published = {day for day, record in records.items() if record.provenance["source"] == files.name}
        dropped = published & files.dropped_days
        for gap in gaps:
            if published.intersection(gap) - dropped and self._was_delivered(files, gap, gap[0] == period[0]):
                dropped |= published.intersection(gap)
        return dropped

    def _was_delivered(self, files: LocalFires, gap: Sequence[date], is_first: bool) -> bool:
        """Tell a loss from an outage: the label's fires were published in it, or the files rolled past quiet days."""
        is_quiet = True
        for _, month in groupby(reversed(gap), lambda day: day.month):
            if (fires := self.published_from(files, month)) is not None:
                if passes_of(fires)["satellite"].isin(files.satellites).any():
                    return True
                is_quiet = False
        return is_first and is_quiet


class FireEvents(Points):
    """The first point of each new fire."""

    region_grid: RegionGrid
    detections: Detections

    def first_day_needed(self, source: str, day: date) -> date:
        return max(self.region.dates.first_day, day - self.region.labels.merge_days * DAY)

    def look_back(self, days: Sequence[date]) -> list[date]:
        """Return the days of detections that the events of `days` need."""
        return between(self.first_day_needed(self.detections.name, min(days)), max(days))

    def recipes(self, days: Sequence[date]) -> dict[date, Recipe]:
        detections, labels = self.detections, self.region.labels
        records = detections.require(detections.available(self.look_back(days)))
        rule = labels.model_dump(exclude={"name"})
        ground = self.region_grid.digest(), file_inputs(self.region.static.land_cover)
        return {
            day: self.recipe(
                (rule, ground, [records[each].digest for each in self.look_back([day]) if each in records]),
                **records[day].provenance,
            )
            for day in days
            if day in records
        }

    def make(self, recipes: dict[date, Recipe]) -> Iterator[tuple[date, Contents]]:
        detections, labels, grid = self.detections, self.region.labels, self.region_grid.grid
        fires = detections.read(list(detections.records(self.look_back(list(recipes)))))
        if "satellite" in fires:
            fires = credible(fires, labels.satellites, labels.min_confidence_pct)
        longitude, latitude = fires["longitude"].to_numpy(), fires["latitude"].to_numpy()
        x_m, y_m = grid.project(longitude, latitude)
        cover = cover_at(self.region.static.land_cover, longitude, latitude)
        fires = fires.assign(x_m=x_m, y_m=y_m, cell=grid.cell_at(x_m, y_m))
        fires = fires[np.isin(cover, [COVERS.index(name) for name in labels.covers])]
        starts = [
            events_on(day, fires, labels.merge_days, labels.merge_distance_m)
            for day in fires["date"].unique()
        ]
        events = pd.concat([fires[:0], *starts])
        return self._files(events[events["cell"] >= 0], recipes)
