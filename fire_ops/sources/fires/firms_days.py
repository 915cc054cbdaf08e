"""FIRMS detections on disk, with a record of which days are complete: no rows alone proves nothing."""

import itertools
import logging
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fire_ops.disk import replacing
from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import Bounds, area_name
from fire_ops.readers.grids.local_day import midnight_utc
from fire_ops.readers.tables.firms import read_detections
from fire_ops.schema.days import DAY, between, describe, utc_now
from fire_ops.sources.fires.active_fires import Recency, fresh_or_stale
from fire_ops.sources.fires.deliveries import inside
from fire_ops.sources.fires.firms_outages import fetch_outages, listed_outages
from fire_ops.sources.fires.heat_sources import MASK_MONTHS, mark_heat_sources, persistent_sites
from fire_ops.sources.fires.silences import suspect_days
from fire_ops.sources.origin import Origin, digest, require_days
from fire_ops.sources.web import DEFAULT_LIMITS, RequestLimits, Service, load_notes, save_notes

log = logging.getLogger(__name__)
LATENCY = timedelta(hours=3)  # from an overpass to its detections, as a rule
LATE_ARRIVALS = timedelta(days=3)  # for which a near-real-time day is fetched again
UNKEPT_FOR = timedelta(days=6)  # through which the watch may go on without a night
_NO_SITES = pd.DataFrame(columns=["longitude", "latitude"])


class Product(NamedTuple):
    """When a FIRMS product begins, and where its keyless files lie."""

    first_day: date
    yearly_name: str | None
    recent_path: str


PRODUCTS = {
    "MODIS": Product(date(2000, 11, 1), "modis", "modis-c6.1/csv/MODIS_C6_1"),
    "VIIRS_SNPP": Product(date(2012, 1, 20), "viirs-snpp", "suomi-npp-viirs-c2/csv/SUOMI_VIIRS_C2"),
    "VIIRS_NOAA20": Product(date(2018, 4, 1), "viirs-jpss1", "noaa-20-viirs-c2/csv/J1_VIIRS_C2"),
    "VIIRS_NOAA21": Product(date(2023, 3, 1), None, "noaa-21-viirs-c2/csv/J2_VIIRS_C2"),
}

PRODUCT_OF = {
    "Terra": "MODIS",
    "Aqua": "MODIS",
    "Suomi-NPP": "VIIRS_SNPP",
    "NOAA-20": "VIIRS_NOAA20",
    "NOAA-21": "VIIRS_NOAA21",
}


class BehindError(FireOpsError):
    """The service has no recent days of a product, as when its satellite has ended."""


@dataclass(frozen=True, kw_only=True)
class FirmsDays(ABC):
    """What the API and the keyless files share: UTC days on disk, read as local days."""

    folder: Path
    bounds: Bounds
    utc_offset_h: float
    product: str = "VIIRS_NOAA20"
    satellites: Collection[str] = ()
    """Those whose outages count, by default all of the product's."""
    url: str
    limits: RequestLimits = DEFAULT_LIMITS
    clock: Callable[[], datetime] = utc_now

    def __post_init__(self) -> None:
        if self.product not in PRODUCTS:
            raise FireOpsError(f"FIRMS has no product {self.product!r}: choose from {', '.join(PRODUCTS)}")

    @property
    def name(self) -> str:
        return f"FIRMS {self.product}"

    @property
    def scope(self) -> str:
        return f"{self._folder.name}{self.utc_offset_h:+g}"

    def not_downloaded(self, days: Iterable[date]) -> set[date]:
        noted = load_notes(self._folder / "days.json").keys()
        return {day for day in days if not noted >= set(map(str, self._utc_days([day])))}

    def origins(self, days: Iterable[date]) -> dict[date, Origin]:
        """Only the complete days. Science-quality ones are final, near-real-time ones preliminary."""
        downloaded = self._downloaded()
        for day in self._outages(downloaded):
            del downloaded[str(day)]
        masks: dict[pd.Period, str] = {}
        origins = {}
        for day in days:
            notes = [downloaded.get(str(utc_day)) for utc_day in self._utc_days([day])]
            if not all(notes):
                continue
            revision = f"{self.utc_offset_h}{[note['rows'] for note in notes if note]}"
            final = all(note and note["science_quality"] for note in notes)
            if not final:
                if (month := pd.Period(day, "M")) not in masks:
                    masks[month] = self._sites(month).to_csv()
                revision += masks[month]
            origins[day] = Origin(self.name, "final" if final else "preliminary", digest(revision.encode()))
        return origins

    def read(self, days: Iterable[date]) -> pd.DataFrame:
        """The columns of `read_detections`, with `type` filled in, and the local `date`."""
        days = sorted(days)
        require_days(self.name, days, self.origins(days), "fetch them, or wait for them")
        months = []
        for month, group in itertools.groupby(days, lambda day: pd.Period(day, "M")):
            local_days = list(group)
            utc_months = {pd.Period(day, "M") for day in self._utc_days(local_days)}
            rows = pd.concat(self._months(utc_months), ignore_index=True)
            rows["date"] = (rows.time_utc + pd.Timedelta(hours=self.utc_offset_h)).dt.normalize()
            rows = rows[rows["date"].dt.date.isin(local_days)]
            months.append(mark_heat_sources(rows, self._sites(month)) if rows["type"].hasnans else rows)
        return pd.concat(months, ignore_index=True)

    def fetch_latest(self, since: date) -> None:
        """Downloads all that has been seen since a local day began, although the last day is not complete."""
        service, start = Service("FIRMS", self.limits, self._secret), midnight_utc(since, self.utc_offset_h)
        rows, newest_day = self._download_since(service, start.date())
        rows = rows[inside(rows, self.bounds) & (rows.time_utc >= start)]
        rows.attrs = {"known_until": min(self.clock(), _start_of(newest_day + DAY)).isoformat()}
        with replacing(self._folder / "latest" / f"{since}.parquet") as draft:
            rows.to_parquet(draft, index=False)

    def seen(self, first: date, last: date) -> list[pd.DataFrame]:
        """Return all that is on disk of the months of some days, complete or not, with types as NASA gave them."""
        months = pd.period_range(first - DAY, last + DAY, freq="M")
        tables, newer_from = self._months(months), pd.Timestamp.max
        # Until a night has kept a day whole, it is only in the downloads of the watch.
        for since in between(last - UNKEPT_FOR, last)[::-1]:
            if (rows := self._latest(since)) is not None:
                tables.append(rows[rows.time_utc < newer_from])
                newer_from = midnight_utc(since, self.utc_offset_h)
        return tables

    def recency(self, since: date, at: datetime) -> Recency:
        """Tell how far the days from `since` are known."""
        downloaded, latest = self._downloaded(), self._latest(since)
        needed = between(midnight_utc(since, self.utc_offset_h).date(), at.astimezone(UTC).date())
        with_rows = set() if latest is None else set(latest.time_utc.dt.date)
        outages, newest = (
            self._outages(downloaded),
            max((day for day in downloaded if day <= str(needed[-1])), default=""),
        )
        listed = {day for day in self._listed() if not downloaded.get(str(day), {}).get("rows")}
        if out := (outages | listed).intersection(needed) - with_rows:
            return Recency(None, f"{self.name} had an outage on {describe(out)}")
        if newest and date.fromisoformat(newest) in outages and not with_rows:
            return Recency(None, f"{self.name} has delivered nothing since its outage of {newest}")
        if all(str(day) in downloaded for day in needed):
            return Recency(at)
        if latest is None or "known_until" not in latest.attrs:
            return Recency(None, f"{self.name} has not been downloaded since {since}")
        return fresh_or_stale(datetime.fromisoformat(latest.attrs["known_until"]), at, f"{self.name} ends")

    def check(self) -> None:
        """Raises unless the service has today's or yesterday's detections."""
        self._download_since(Service("FIRMS", self.limits, self._secret), self.clock().date() - DAY)

    @abstractmethod
    def fetch(self, days: Iterable[date]) -> None: ...

    @abstractmethod
    def _download_since(self, service: Service, utc_day: date) -> tuple[pd.DataFrame, date]:
        """Return the rows, and the newest UTC day that the service has begun."""

    def _latest(self, since: date) -> pd.DataFrame | None:
        path = self._folder / "latest" / f"{since}.parquet"
        return pd.read_parquet(path) if path.exists() else None

    def _outages(self, downloaded: dict[str, dict]) -> set[date]:
        """The UTC days without rows that NASA lists as missing, or that are silent elsewhere too."""
        empty = {date.fromisoformat(day) for day, note in downloaded.items() if not note["rows"]}
        if outages := (empty & self._listed()) | self._suspect(downloaded):
            log.warning("%s had an outage on %s. Those days count as unknown.", self.name, describe(outages))
        return outages

    def _suspect(self, downloaded: dict[str, dict]) -> set[date]:
        notes = {date.fromisoformat(day): note for day, note in downloaded.items()}
        return suspect_days(
            notes, {day for day, note in notes.items() if note["rows"] or note.get("elsewhere")}
        )

    def _unexplained(self) -> set[date]:
        """The suspect UTC days for which only the region has been looked at."""
        downloaded = self._downloaded()
        return {
            day
            for day in self._suspect(downloaded) - self._listed()
            if "elsewhere" not in downloaded[str(day)]
        }

    def _fetch_outages(self, service: Service) -> None:
        fetch_outages(service, self._address("api/missing_data/?action=fetch_data"), self._folder)

    def _listed(self) -> set[date]:
        listed = listed_outages(self._folder)
        return {
            day
            for name in self.satellites or listed
            if PRODUCT_OF[name] == self.product
            for day in listed.get(name, ())
        }

    @property
    def _secret(self) -> str:
        return ""

    def _behind(self, utc_day: date) -> BehindError:
        return BehindError(
            f"{self.name} has no near-real-time data since {utc_day}: see the service's status"
        )

    def _utc_days(self, days: Iterable[date]) -> list[date]:
        starts = [midnight_utc(day, self.utc_offset_h) for day in days]
        return sorted({(start + at).date() for start in starts for at in (0 * DAY, DAY - DAY.resolution)})

    def _to_download(self, days: Iterable[date]) -> tuple[set[date], set[date]]:
        """The UTC days to ask for as science quality, and as near-real-time data failing that."""
        downloaded = self._downloaded()
        last_ended = (self.clock().astimezone(UTC) - LATENCY).date() - DAY
        first_day = PRODUCTS[self.product].first_day
        missing = {
            d for d in self._utc_days(days) if str(d) not in downloaded and first_day <= d <= last_ended
        }
        early = {date.fromisoformat(d): note for d, note in downloaded.items() if not note["science_quality"]}
        unsettled = {d for d, note in early.items() if note["fetched"] <= str(d + LATE_ARRIVALS)}
        return missing | early.keys(), missing | unsettled

    def _download(self, service: Service, path: str) -> pd.DataFrame:
        with tempfile.TemporaryDirectory() as folder:
            target = Path(folder, "firms.csv")
            service.download(self._address(path), target, lambda start: self._has_header(start, b"latitude"))
            return read_detections(target)

    def _address(self, path: str) -> str:
        return f"{self.url.rstrip('/')}/{path}"

    def _has_header(self, start: bytes, column: bytes) -> bool:
        """FIRMS sends its errors with status 200 too."""
        return column in start.partition(b"\n")[0].split(b",")

    def _keep(
        self,
        rows: pd.DataFrame,
        days: Collection[date],
        science_quality: bool,
        wide: bool = True,
        **about: object,
    ) -> None:
        """Replaces these UTC days. The record follows the rows, so it never vouches for absent ones.

        Rows of a `wide` area tell a quiet region from an outage.
        """
        downloaded, delivered = self._downloaded(), set(rows.time_utc.dt.date)
        rows = rows[inside(rows, self.bounds)].assign(science_quality=science_quality).drop_duplicates()
        rows = rows.sort_values(["time_utc", "longitude", "latitude"])
        by_day = dict(list(rows.groupby(rows.time_utc.dt.date)))
        for month, group in itertools.groupby(sorted(days), lambda day: pd.Period(day, "M")):
            new = {day: by_day.get(day, rows[:0]) for day in group}
            kept = [old[~old.time_utc.dt.date.isin(new)] for old in self._months([month])]
            with replacing(self._folder / f"{month}.parquet") as draft:
                pd.concat([*kept, *new.values()]).sort_values("time_utc", kind="stable").to_parquet(
                    draft, index=False
                )
            for day, found in new.items():
                downloaded[str(day)] = {
                    "rows": digest(found.to_csv(index=False).encode()) if len(found) else "",
                    "science_quality": science_quality,
                    "fetched": str(self.clock().astimezone(UTC).date()),
                    **({"elsewhere": day in delivered} if wide else {}),
                    **about,
                }
        save_notes(self._folder / "days.json", downloaded)

    def _sites(self, month: pd.Period) -> pd.DataFrame:
        """The heat sources seen in the year before this month."""
        history = self._months(month - age for age in range(1, MASK_MONTHS + 1))
        return persistent_sites(pd.concat(history, ignore_index=True)) if history else _NO_SITES

    def _months(self, months: Iterable[pd.Period]) -> list[pd.DataFrame]:
        paths = (self._folder / f"{month}.parquet" for month in sorted(months))
        return [pd.read_parquet(path) for path in paths if path.exists()]

    def _downloaded(self) -> dict[str, dict]:
        return load_notes(self._folder / "days.json")

    @property
    def _folder(self) -> Path:
        return self.folder / f"firms_{self.product}_{area_name(self.bounds)}"


def _start_of(utc_day: date) -> datetime:
    return datetime(utc_day.year, utc_day.month, utc_day.day, tzinfo=UTC)
