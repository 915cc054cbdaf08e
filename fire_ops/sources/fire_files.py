"""Fires from local FIRMS files or an agency's records, and the days for which they are complete."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from itertools import pairwise

import pandas as pd

from fire_ops.config.sources import FireFiles
from fire_ops.days import DAY, between
from fire_ops.errors import FireOpsError
from fire_ops.sources.coverage import Bounds
from fire_ops.sources.firms import read_detections
from fire_ops.sources.heat_sources import MASK_MONTHS, mark_heat_sources, persistent_sites
from fire_ops.sources.origin import Origin
from fire_ops.sources.records import read_fire_records, require_inside
from fire_ops.sources.silences import suspect_days
from fire_ops.store import checksum


class LocalFires:
    """Rows of `date`, `longitude` and `latitude` around the region, with FIRMS's columns where they apply."""

    def __init__(
        self, settings: FireFiles, bounds_lon_lat: Bounds, satellites: Sequence[str], utc_offset_hours: float
    ) -> None:
        self.settings, self.bounds = settings, bounds_lon_lat
        self.satellites, self.utc_offset_hours = satellites, utc_offset_hours

    def fetch(self, days: Sequence[date]) -> None:
        """Local files need no fetching."""

    def origins(self, days: Sequence[date]) -> dict[date, Origin]:
        """Return the days that the files cover. Of any other day, nothing is known."""
        fires = self._fires
        hashes, rows = (
            pd.util.hash_pandas_object(fires, index=False).to_numpy(),
            fires.groupby("date").indices,
        )
        rough_days = (
            set(fires["date"][~fires["science_quality"]].dt.date) if "science_quality" in fires else set()
        )
        name = "agency records" if self.settings.source == "records" else "FIRMS files"
        return {
            day: Origin(
                name,
                "preliminary" if day in rough_days else "final",
                checksum(hashes[rows.get(pd.Timestamp(day), [])].tobytes()),
            )
            for day in days
            if day in self._covered
        }

    def read(self, days: Sequence[date]) -> pd.DataFrame:
        return self._fires[self._fires["date"].isin(pd.DatetimeIndex(days))]

    def fetch_latest(self, issue_day: date) -> None:
        """Local files need no fetching."""

    def latest(self, issue_day: date) -> pd.DataFrame | None:
        return self.read([issue_day - DAY, issue_day]) if issue_day - DAY in self._covered else None

    @cached_property
    def _covered(self) -> set[date]:
        """The stated period, or else the records' own, less silences so long that a file must be missing."""
        settings, fires = self.settings, self._fires
        if "satellite" in fires:  # another satellite's files say nothing of what the label's saw
            fires = fires[fires["satellite"].isin(self.satellites)]
        if not (seen := sorted(set(fires["date"].dt.date))):
            raise FireOpsError(
                f"The FIRMS files hold nothing from {' or '.join(self.satellites)}: set labels.satellites to "
                f"some of {', '.join(self._fires['satellite'].unique())}."
            )
        # A file cannot vouch for the days after it was last written.
        written_s = max(path.stat().st_mtime for path in settings.paths()) + 3600 * self.utc_offset_hours
        written = datetime.fromtimestamp(written_s, UTC).date()
        first, last = (
            settings.first_day or seen[0],
            min(settings.last_day or seen[-1], max(written, seen[-1])),
        )
        covered = set(between(first, last))
        for before, after in pairwise(sorted({first - DAY, *seen, last + DAY})):
            if after - before > timedelta(days=settings.longest_silence_days + 1):
                covered -= set(between(before + DAY, after - DAY))
        return covered - suspect_days(covered, seen, settings.files[0].name)

    @cached_property
    def _fires(self) -> pd.DataFrame:
        tables = []
        for path in self.settings.paths():
            if self.settings.source == "records":
                table = read_fire_records(path, self.settings, self.utc_offset_hours)
                require_inside(table, self.bounds, path)
                tables.append(table[["date", "longitude", "latitude"]])
            else:
                table = read_detections(path, self.settings)
                local_time = table["time_utc"] + pd.Timedelta(hours=self.utc_offset_hours)
                tables.append(table.assign(date=local_time.dt.normalize()))
        fires = pd.concat(tables)
        west, south, east, north = self.bounds
        fires = fires[fires["longitude"].between(west, east) & fires["latitude"].between(south, north)]
        if fires.empty:
            raise FireOpsError(f"{self.settings.files[0]} holds no fire in the region: check fires.files.")
        if "satellite" in fires:
            fires = _best_detections(fires)
        # The same fires give the same table, however the files order or repeat them.
        return fires.drop_duplicates().sort_values(list(fires.columns), ignore_index=True)


def _best_detections(detections: pd.DataFrame) -> pd.DataFrame:
    """Let science-quality rows replace a satellite's near-real-time ones of that UTC day, and type the rest."""
    detections = detections.reset_index(drop=True)
    passes = [detections["satellite"], detections["time_utc"].dt.normalize()]
    best = detections[
        detections["science_quality"] == detections["science_quality"].groupby(passes).transform("any")
    ]
    month = best["time_utc"].dt.year * 12 + best["time_utc"].dt.month
    return pd.concat(
        mark_heat_sources(rows, persistent_sites(best[month.between(number - MASK_MONTHS, number - 1)]))
        if rows["type"].hasnans
        else rows
        for number, rows in best.groupby(month)
    )
