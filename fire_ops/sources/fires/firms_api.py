"""Detections from the FIRMS area API, which needs a free key."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from pathlib import Path

import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import widened
from fire_ops.schema.days import DAY, stretches, utc_now
from fire_ops.sources.fires.deliveries import NEARBY_DEG, inside
from fire_ops.sources.fires.firms_days import PRODUCT_OF, FirmsDays
from fire_ops.sources.origin import digest
from fire_ops.sources.web import Service, UnavailableError, load_notes, save_notes

MOST_DAYS = 5  # in one request
KEY_PAGE = "https://firms.modaps.eosdis.nasa.gov/api/map_key"
INVALID_KEY, SPENT_QUOTA = "Invalid MAP_KEY", "transaction limit"
KEY_TRUSTED_FOR = timedelta(hours=1)
"""FIRMS may call a key invalid when only its quota is spent, which returns within ten minutes."""

Availability = dict[str, tuple[date, date]]
"""The first and last day of each of the API's sources."""


@dataclass(frozen=True, kw_only=True)
class FirmsApi(FirmsDays):
    """Detections from the FIRMS area API, which needs a key."""

    key: str = field(repr=False)

    def fetch(self, days: Iterable[date]) -> None:
        """Downloads the missing days, and better data for any near-real-time day on disk."""
        for_science, for_real_time = self._to_download(days)
        if not (for_science or self._unexplained()):
            return
        service = Service("FIRMS", self.limits, self._secret)
        with self._explained(), service.alone_in(self._folder):
            available = self._availability(service)
            self._fetch(service, available, for_science, for_real_time)
            self._fetch_outages(service)
            # A long silence is a quiet spell if the satellite saw fires further off.
            silent = self._unexplained()
            self._fetch(service, available, silent, silent, wide=True)

    def sample(self) -> str:
        """Read a day in each quality, from far enough around to hold fires. A fault names what is not as assumed."""
        service, found = Service("FIRMS", self.limits, self._secret), []
        with self._explained():
            available, yesterday = self._availability(service), self.clock().date() - DAY
            for source in (f"{self.product}_NRT", f"{self.product}_SP"):
                if source not in available:
                    raise FireOpsError(f"FIRMS does not list {source}, only {', '.join(available)}")
                day = min(available[source][1], yesterday)
                if source.endswith("NRT") and day < yesterday:
                    raise self._behind(yesterday)
                rows = self._download_area(service, source, day, 1, wide=True)
                assumptions = {
                    f"of the UTC day {day}": rows.time_utc.dt.date == day,
                    "in the area": inside(rows, widened(self.bounds, NEARBY_DEG + 1)),
                    "of its own satellites": rows["satellite"].map(PRODUCT_OF) == self.product,
                    "with a type": rows["type"].notna() | source.endswith("NRT"),
                }
                if broken := [what for what, holds in assumptions.items() if not holds.all()]:
                    raise FireOpsError(
                        f"FIRMS {source} should give only detections {broken[0]}, but gives others"
                    )
                found.append(f"{len(rows):,} of {source} on {day}")
        return " and ".join(found)

    @property
    def _secret(self) -> str:
        if not self.key.isalnum():
            raise FireOpsError(f"FIRMS needs a key of letters and digits: get one at {KEY_PAGE}")
        return self.key

    def _download_since(self, service: Service, utc_day: date) -> tuple[pd.DataFrame, date]:
        source = f"{self.product}_NRT"
        with self._explained():
            first, last = self._availability(service).get(source, (date.max, date.min))
            if not first <= utc_day <= last:
                raise self._behind(utc_day)
            return self._download_area(
                service, source, utc_day, min((last - utc_day).days + 1, MOST_DAYS)
            ), last

    def _download_area(
        self, service: Service, source: str, first: date, count: int, wide: bool = False
    ) -> pd.DataFrame:
        area = ",".join(f"{edge:.4f}" for edge in widened(self.bounds, wide * NEARBY_DEG))
        return self._download(service, f"api/area/csv/{self.key}/{source}/{area}/{count}/{first}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except FireOpsError as error:
            if SPENT_QUOTA in str(error) or (INVALID_KEY in str(error) and self._was_just_accepted()):
                raise UnavailableError("The FIRMS key's quota is used up: run again in ten minutes") from None
            if INVALID_KEY in str(error):
                raise FireOpsError(
                    f"FIRMS rejected the key, or its quota is used up: see {KEY_PAGE}"
                ) from None
            raise

    def _has_header(self, start: bytes, column: bytes) -> bool:
        """Neither a wrong key nor a spent quota mends within the tries, so they end the call at once."""
        for refusal in (INVALID_KEY, SPENT_QUOTA):
            if refusal.encode() in start:
                raise FireOpsError(refusal)
        return super()._has_header(start, column)

    def _was_just_accepted(self) -> bool:
        accepted = load_notes(self._acceptance).get(digest(self.key.encode()))
        return bool(accepted) and utc_now() - datetime.fromisoformat(str(accepted)) < KEY_TRUSTED_FOR

    @property
    def _acceptance(self) -> Path:
        return self.folder / "firms_key_accepted.json"

    def _fetch(
        self,
        service: Service,
        available: Availability,
        for_science: set[date],
        for_real_time: set[date],
        wide: bool = False,
    ) -> None:
        science, real_time = f"{self.product}_SP", f"{self.product}_NRT"
        if not available.keys() & {science, real_time}:
            raise FireOpsError(f"FIRMS does not list {self.product}: choose from {', '.join(available)}")

        def within(source: str, days: set[date], unfinished_days: int) -> set[date]:
            first, last = available.get(source, (date.max, date.max))
            return {day for day in days if first <= day <= last - unfinished_days * DAY}

        science_days = within(science, for_science, 0)
        # The newest near-real-time day is still filling, or is where an outage began.
        real_time_days = within(real_time, for_real_time - science_days, 1)
        for source, wanted in ((real_time, real_time_days), (science, science_days)):
            for span in _spans(wanted):
                rows = self._download_area(service, source, span[0], len(span), wide)
                self._keep(rows, span, science_quality=source == science, wide=wide)

    def _availability(self, service: Service) -> Availability:
        url = self._address(f"api/data_availability/csv/{self.key}/ALL")
        with tempfile.TemporaryDirectory() as folder:
            path = service.download(url, Path(folder, "a.csv"), lambda s: self._has_header(s, b"data_id"))
            table = pd.read_csv(path, parse_dates=["min_date", "max_date"]).dropna()
        save_notes(self._acceptance, {digest(self.key.encode()): utc_now().isoformat()})
        return {row.data_id: (row.min_date.date(), row.max_date.date()) for row in table.itertuples()}


def _spans(days: set[date]) -> list[list[date]]:
    """Consecutive days that fit one request, the most recent first."""
    return [run[at : at + MOST_DAYS] for run in stretches(days) for at in range(0, len(run), MOST_DAYS)][::-1]
