"""Fires from local FIRMS files or an agency's records, and the days for which they are complete."""

import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path

import pandas as pd

from fire_ops.config.sources import FireFiles
from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import Bounds
from fire_ops.schema.days import DAY, between, describe
from fire_ops.sources.fires.active_fires import best_detections, local_day
from fire_ops.sources.fires.deliveries import AGENCY, Delivery, inside, passes_of, read_delivery
from fire_ops.sources.fires.feeds import last_written, newest
from fire_ops.sources.fires.file_spans import FileSpans, name_of
from fire_ops.sources.fires.heat_sources import MASK_MONTHS, mark_heat_sources, persistent_sites
from fire_ops.sources.fires.silences import suspect_days
from fire_ops.sources.origin import Origin
from fire_ops.store import checksum

YEAR = timedelta(days=365)


class LocalFires:
    """Rows of `date`, `longitude` and `latitude` around the region, with FIRMS's columns where they apply."""

    def __init__(
        self,
        settings: FireFiles,
        bounds_lon_lat: Bounds,
        satellites: Sequence[str],
        utc_offset_hours: float,
        folder: Path,
    ) -> None:
        """`satellites` are the label's, and `folder` is for notes."""
        self.settings, self.bounds, self.utc_offset_hours = settings, bounds_lon_lat, utc_offset_hours
        self.folder, is_agency = folder, settings.source == "records"
        self.name = "agency records" if is_agency else "FIRMS files"
        self.satellites = [AGENCY] if is_agency else satellites

    def fetch(self, days: Sequence[date]) -> None:
        """Local files need no fetching, but their spans are noted."""
        self.spans.save()

    def fetch_latest(self, issue_day: date) -> None:
        """Local files need no fetching."""

    def origins(self, days: Sequence[date]) -> dict[date, Origin]:
        """Return the days that the files cover. Of any other day, nothing is known."""
        return self.origins_of(self._fires, [day for day in days if day in self.complete_days])

    def origins_of(self, fires: pd.DataFrame, days: Sequence[date]) -> dict[date, Origin]:
        """Return the origins that days have if these are their fires."""
        hashes, rows = (
            pd.util.hash_pandas_object(fires, index=False).to_numpy(),
            fires.groupby("date").indices,
        )
        rough_days = set(fires["date"][~passes_of(fires)["science_quality"]].dt.date)
        return {
            day: Origin(
                self.name,
                "preliminary" if day in rough_days else "final",
                checksum(hashes[rows.get(pd.Timestamp(day), [])].tobytes()),
            )
            for day in days
        }

    def read(self, days: Sequence[date]) -> pd.DataFrame:
        return self._fires[self._fires["date"].isin(pd.DatetimeIndex(days))]

    def with_dropped(self, fires: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
        """Return some days' fires, with those of their published ones that the files have dropped."""
        if (dropped := self.dropped_fires(fires, published)).empty:
            return fires
        # A fire that the files still hold keeps its published type: they may have dropped its history too.
        both = pd.concat([dropped, fires]).drop_duplicates(fires.columns.difference(["type"]))
        return _in_order(best_detections(both) if "satellite" in both else both)

    def dropped_fires(self, fires: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
        """Return the published fires that the files have merely stopped covering, as when they roll or are cut.

        A file corrects or removes a fire only between its first and last day, either of which may be a part.
        """
        published = published[inside(published, self.bounds)].reset_index(drop=True)
        old, new = passes_of(published), passes_of(fires)
        day, overruled = old["time"].dt.normalize(), pd.Series(False, old.index)
        outranked = overruled.copy()
        for delivery in (each for each in self.deliveries if each.last >= day.min()):
            for science_quality, passes in delivery.passes.groupby("science_quality"):
                first, last = passes["time"].dt.normalize().agg(["min", "max"])
                satellites = passes["satellite"].unique()
                within = day.between(first, last, "neither") & old["satellite"].isin(satellites)
                overruled |= within & (old["science_quality"] == science_quality)
                outranked |= within & (old["science_quality"] < science_quality)
        for span in self.spans.dropped():  # another file of those days may be of another area
            overruled &= ~day.between(*map(pd.Timestamp, span))
        key = ["satellite", "time"]
        now = old[key].join(new.value_counts(key), on=key)["count"].fillna(0)
        thinned = now < old.groupby(key)["date"].transform("size")
        return published.loc[thinned & ~overruled & ~outranked, fires.columns].astype(fires.dtypes)

    @cached_property
    def complete_days(self) -> set[date]:
        """The stated period, or else the files' own, less silences so long that something must be missing."""
        settings, _ = self.settings, self._fires
        if not (seen := self.delivered(self.satellites)):
            raise FireOpsError(
                f"The FIRMS files hold nothing from {' or '.join(self.satellites)}: set labels.satellites to "
                f"some of {', '.join(self.passes['satellite'].unique())}."
            )
        # A file cannot vouch for the days after it was last written.
        files = self.deliveries_of(self.satellites)
        written = local_day(last_written(newest(files), files), self.utc_offset_hours)
        period = between(
            settings.first_day or seen[0], min(settings.last_day or seen[-1], max(written, seen[-1]))
        )
        if silent := self.unbelievable(period, seen):
            logging.getLogger(__name__).warning(
                "%s: no fire at all in %s, unlike other times. Those days count as unknown, unless they are published.",
                settings.files[0].name,
                describe(silent),
            )
        return set(period) - silent - self.dropped_days

    @cached_property
    def dropped_days(self) -> set[date]:
        """The days that a file once spanned, and that none with the label's satellites spans any more."""
        names = {name_of(each.path) for each in self.deliveries_of(self.satellites)}
        held = [span for name, span in self.spans.now.items() if name in names]
        # A file's days are UTC, so a local day can begin before them or end after them.
        spanned = {*chain(*(between(*span) for span in held)), *self.delivered(self.satellites)}
        return {day for span in self.spans.dropped() for day in between(*span)} - spanned

    def unbelievable(self, period: Sequence[date], delivered: Sequence[date]) -> set[date]:
        """Return the days of a period that lie in too long a silence."""
        if not period:
            return set()
        # The files' habits show outside the period too.
        ends = min(period[0], delivered[0]), max(period[-1], delivered[-1])
        believed = set(between(*ends))
        for before, after in pairwise([ends[0] - DAY, *delivered, ends[1] + DAY]):
            if after - before > timedelta(days=self.settings.longest_silence_days + 1):
                believed -= set(between(before + DAY, after - DAY))
        return set(period) - (believed - suspect_days(believed, delivered))

    def delivered(self, satellites: Collection[str]) -> list[date]:
        """Return the days on which these saw anything, anywhere. Other satellites say nothing of them."""
        return sorted(set(self.passes["date"][self.passes["satellite"].isin(satellites)].dt.date))

    def deliveries_of(self, satellites: Collection[str]) -> list[Delivery]:
        """Return the files that hold these satellites, or may when there is something to see."""
        return [
            each
            for each in self.deliveries
            if each.passes.empty or each.passes["satellite"].isin(satellites).any()
        ]

    @property
    def deliveries(self) -> list[Delivery]:
        """The files, as far as they can be read."""
        return self._files[0]

    @property
    def faults(self) -> dict[Path, Exception]:
        """What is wrong with the files or patterns that cannot be read whole."""
        return self._files[1]

    @cached_property
    def passes(self) -> pd.DataFrame:
        return pd.concat(each.passes for each in self.deliveries)

    @cached_property
    def spans(self) -> FileSpans:
        paths = [*(each.path for each in self.deliveries), *filter(Path.exists, self.faults)]
        patterns = checksum(" ".join(map(name_of, self.settings.files)).encode())  # others begin anew
        return FileSpans(self.folder / f"fire_files_{patterns}.json", paths, self.deliveries)

    @cached_property
    def _files(self) -> tuple[list[Delivery], dict[Path, Exception]]:
        paths, deliveries, faults = set[Path](), [], dict[Path, Exception]()
        for pattern in self.settings.files:
            try:
                paths.update(self.settings.model_copy(update={"files": (pattern,)}).paths())
            except FireOpsError as error:
                faults[pattern] = error
        for path in sorted(paths):
            arguments = path, self.settings, self.bounds, self.utc_offset_hours
            try:
                deliveries.append(read_delivery(*arguments))
            except Exception as error:  # whatever is wrong with one file, another may hold a fire on a line
                faults[path] = error
                with suppress(Exception):
                    deliveries.append(read_delivery(*arguments, strict=False))
        return deliveries, faults

    @cached_property
    def _fires(self) -> pd.DataFrame:
        """A day is published whole or not at all, so this takes every file."""
        for error in self.faults.values():
            raise error
        fires = pd.concat(each.fires for each in self.deliveries).drop(columns="local_time", errors="ignore")
        days = self.passes["date"]
        if days.empty or (fires.empty and days.max() - days.min() > YEAR):
            raise FireOpsError(f"{self.settings.files[0]} holds no fire in the region: check fires.files.")
        return _in_order(_typed(best_detections(fires)) if "satellite" in fires and len(fires) else fires)


def _typed(detections: pd.DataFrame) -> pd.DataFrame:
    month = detections["time_utc"].dt.year * 12 + detections["time_utc"].dt.month
    return pd.concat(
        mark_heat_sources(rows, persistent_sites(detections[month.between(number - MASK_MONTHS, number - 1)]))
        if rows["type"].hasnans
        else rows
        for number, rows in detections.groupby(month)
    )


def _in_order(fires: pd.DataFrame) -> pd.DataFrame:
    """The same fires give the same table, however the files order or repeat them."""
    return fires.drop_duplicates().sort_values(list(fires.columns), ignore_index=True)
