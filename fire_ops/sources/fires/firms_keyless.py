"""Detections from FIRMS's keyless files: whole years by country, and the world's last seven days."""

import logging
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import requests
from pyarrow import csv

from fire_ops.disk import replacing
from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import Bounds
from fire_ops.readers.tables.firms import read_detections
from fire_ops.schema.days import DAY, between
from fire_ops.sources.fires.deliveries import inside
from fire_ops.sources.fires.firms_days import PRODUCTS, FirmsDays
from fire_ops.sources.web import PassingError, RefusedError, Service

log = logging.getLogger(__name__)
RECENT = 7 * DAY
VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
YEARLY_WITHIN_YEARS = 2  # a year older than this has long been published


@dataclass(frozen=True, kw_only=True)
class FirmsKeyless(FirmsDays):
    """Between the last yearly file and the first nightly fetch there are days that only the API has."""

    countries: Sequence[str]  # all that the region touches, as FIRMS spells them

    def fetch(self, days: Iterable[date]) -> None:
        """Downloads the missing days, and better data for any near-real-time day on disk."""
        days = list(days)
        today = self.clock().date()
        service = Service("FIRMS", self.limits)
        with service.alone_in(self._folder):
            if recent := {day for day in self._to_download(days)[1] if day >= today - RECENT}:
                self._fetch_recent(service, recent)
            years = {day.year for day in self._to_download(days)[0] | self._unexplained()}
            for year in sorted(years - {today.year}, reverse=True):
                self._fetch_year(service, year, is_expected=year < today.year - YEARLY_WITHIN_YEARS)
            if years:
                self._fetch_outages(service)

    def _download_since(self, service: Service, utc_day: date) -> tuple[pd.DataFrame, date]:
        if not ((rows := self._download_week(service)).time_utc.dt.date == utc_day).any():
            raise self._behind(utc_day)
        return rows, rows.time_utc.max().date()

    def _download_week(self, service: Service) -> pd.DataFrame:
        """Return the region's rows of the world's week, and one of each day. An unchanged file is not sent again."""
        url = self._address(f"data/active_fire/{PRODUCTS[self.product].recent_path}_Global_7d.csv")
        kept = self._folder / "latest" / "week.parquet"
        rows = pd.DataFrame()
        with suppress(OSError, ValueError):
            rows = pd.read_parquet(kept)

        def attempt() -> requests.Response:
            reply = service.session.get(url, headers=rows.attrs)
            reply.raise_for_status()
            is_unchanged = rows.attrs and reply.status_code == requests.codes.not_modified
            if not (is_unchanged or self._has_header(start := reply.content[:200], b"latitude")):
                raise PassingError(f"a page in place of data: {start.decode('ascii', 'ignore')}")
            return reply

        if (reply := service.call(attempt)).status_code == requests.codes.not_modified:
            return rows
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "firms.csv")).write_bytes(_thinned(reply.content, self.bounds))
            rows = read_detections(path)
        rows.attrs = {ask: reply.headers[told] for told, ask in VALIDATORS.items() if told in reply.headers}
        with replacing(kept) as draft:
            rows.to_parquet(draft, index=False)
        return rows

    def _fetch_recent(self, service: Service, wanted: set[date]) -> None:
        rows = self._download_week(service)
        # The world burns every day, so a day without rows is an outage. The file's ends, and those of
        # an outage, are parts of days.
        seen = set(rows.time_utc.dt.date)
        self._keep(
            rows, {day for day in wanted if {day - DAY, day, day + DAY} <= seen}, science_quality=False
        )

    def _fetch_year(self, service: Service, year: int, is_expected: bool) -> None:
        first_day, name, _ = PRODUCTS[self.product]
        if name is None or not self.countries:
            log.warning("%s has no yearly file for %d: name the countries, or use a key", self.name, year)
            return
        tables = []
        for country in self.countries:
            path = f"data/country/{name}/{year}/{name}_{year}_{country.replace(' ', '_')}.csv"
            try:
                rows = self._download(service, path)
            except RefusedError as refusal:
                if refusal.status != 404:
                    raise
                if is_expected:
                    raise FireOpsError(f"FIRMS has no {path}: check the country's spelling") from None
                log.warning("FIRMS has not published %s yet; with a key, the API has those days", path)
                return
            # A country's year is large, and one row a day shows that the satellite worked.
            tables.append(rows[inside(rows, self.bounds) | ~rows.time_utc.dt.date.duplicated()])
        days = between(max(first_day, date(year, 1, 1)), date(year, 12, 31))
        self._keep(pd.concat(tables), days, science_quality=True, countries=list(self.countries))

    def _downloaded(self) -> dict[str, dict]:
        """A year that was read without one of today's countries is not complete."""
        downloaded = super()._downloaded()
        return {
            day: note
            for day, note in downloaded.items()
            if {*self.countries} <= {*note.get("countries", self.countries)}
        }


def _thinned(content: bytes, bounds: Bounds) -> bytes:
    """Keep the lines in the bounds, the first of each day and the last, since a full reading takes seconds."""
    options = csv.ConvertOptions(
        include_columns=["longitude", "latitude", "acq_date"],
        column_types={"longitude": "float64", "latitude": "float64"},
    )
    try:
        rows = csv.read_csv(pa.BufferReader(content), convert_options=options).to_pandas(date_as_object=False)
    except pa.ArrowException:  # the full reader says what is wrong
        return content
    header, *lines = filter(None, content.splitlines())
    kept = inside(rows, bounds) | ~rows["acq_date"].duplicated() | (rows.index == len(rows) - 1)
    return b"\n".join([header, *(lines[row] for row in np.flatnonzero(kept)), b""])
