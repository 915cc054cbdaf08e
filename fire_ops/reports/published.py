"""A region's risk, lines and incidents as xarray and GeoPandas objects, with the values of `fire-ops export`."""

from collections.abc import Iterable
from datetime import date, datetime, time

import geopandas as gpd
import pandas as pd
import xarray as xr

from fire_ops.config import Region
from fire_ops.errors import FireOpsError
from fire_ops.products.catalog import Pipeline
from fire_ops.products.threats import Burning, burning_at
from fire_ops.reports import exports
from fire_ops.reports.export_assets import named_apart
from fire_ops.schema.days import utc_now

Day = date | str
"""A local day, such as `"2021-08-14"`."""


class Published:
    """What a region has published. Each call reads the store anew, and refuses days that are missing or stale."""

    def __init__(self, region: Region) -> None:
        self.region = region

    def risk(self, first: Day, last: Day | None = None, issued: Day | None = None) -> xr.Dataset:
        """Return `probability` and `danger_class` on (time, y, x). `issued` takes the days from that day's bulletin."""
        return _along_time(exports.risk_maps(*self._chosen(first, last, issued)))

    def lightning(self, first: Day, last: Day | None = None, issued: Day | None = None) -> xr.Dataset:
        """Return `mci`, `lift` and `side` on (time, y, x)."""
        return _along_time(exports.lightning_maps(*self._chosen(first, last, issued)))

    def lines(self, first: Day, last: Day | None = None, issued: Day | None = None) -> gpd.GeoDataFrame:
        """Return a row for each span and day, in WGS84."""
        days = exports.span_days(*self._chosen(first, last, issued))
        return pd.concat([day.features for day in days], ignore_index=True)

    def spans(self) -> gpd.GeoDataFrame:
        """Return the network with the user's own columns, and no risk."""
        lines = Pipeline(self.region).line_spans
        lines.settings  # noqa: B018 - refuses a region without lines
        return lines.spans.join(named_apart(lines.assets, lines.spans))

    def incidents(self, at: datetime | Day | None = None) -> gpd.GeoDataFrame:
        """Return the fires that burn now, or burned at a time or at the end of a day, each with its footprint.

        `attrs["warning"]` says why there may be more, or is None.
        """
        burning = self._burning(at)
        return _with_warning(burning.incidents.rename(columns={"merged": "merged_ids"}), burning)

    def threats(self, at: datetime | Day | None = None) -> gpd.GeoDataFrame:
        """Return the spans that those fires threaten, the gravest first."""
        burning = self._burning(at)
        return _with_warning(
            burning.threatened_spans.drop(columns=["span", "is_main", "threatened"]), burning
        )

    def _chosen(self, first: Day, last: Day | None, issued: Day | None) -> tuple[Pipeline, list[date]]:
        return exports.chosen(self.region, _day(first), _day(last or first), _day(issued) if issued else None)

    def _burning(self, at: datetime | Day | None) -> Burning:
        """A time without an offset is the region's."""
        if at is None or len(str(at)) <= len("2021-08-14"):
            instant = utc_now()
            if at:
                instant = min(datetime.combine(_day(at), time(23, 59), self.region.timezone), instant)
        else:
            instant = _time(at).replace(tzinfo=_time(at).tzinfo or self.region.timezone)
        burning = burning_at(Pipeline(self.region), instant, replay=True)
        if not burning.is_known:
            raise FireOpsError(f"The fires at {instant:%Y-%m-%d %H:%M %Z} are unknown. {burning.fault}")
        return burning


def _time(value: datetime | Day) -> datetime:
    try:
        return datetime.fromisoformat(str(value))
    except ValueError:
        raise FireOpsError(
            f"{value} is not a day or a time: write it as 2021-08-14 or 2021-08-14T15:00."
        ) from None


def _day(value: Day) -> date:
    return _time(value).date()


def _along_time(days: Iterable[xr.Dataset]) -> xr.Dataset:
    maps = xr.concat(
        list(days), "time", data_vars="minimal", coords="minimal", compat="override", join="exact"
    )
    return xr.decode_cf(maps, decode_coords="all")


def _with_warning(rows: gpd.GeoDataFrame, burning: Burning) -> gpd.GeoDataFrame:
    rows = rows.to_crs(4326).rename(columns={"incident": "incident_id"}).reset_index(drop=True)
    rows.attrs = {"at": burning.at, "known_until": burning.known_until, "warning": burning.fault}
    return rows
