"""The fires that may be burning at a time of issue, and how far their absence can be trusted."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

import pandas as pd

from fire_ops.sources.fires.heat_sources import MASK_PERIOD, threats

STALE_AFTER = timedelta(hours=24)
NO_FIRES = pd.DataFrame({"date": pd.to_datetime([]), "longitude": [], "latitude": []})


class ActiveFires(NamedTuple):
    """The fires that burn now, and how far the source can be trusted to have seen them."""

    fires: pd.DataFrame
    """All that any satellite or the agency saw in the days asked for, less known heat sources."""
    known_until: datetime | None
    """How recent the data is."""
    fault: str | None
    """Why there may be fires that are not listed, as one sentence."""


class Recency(NamedTuple):
    """What one feed of a source vouches for."""

    known_until: datetime | None
    fault: str | None = None


def fresh_or_stale(known_until: datetime, at: datetime, event: str) -> Recency:
    """`event` is what happened at that time, such as "MODIS was last downloaded"."""
    age = at - known_until
    hours = age // timedelta(hours=1)
    ago = f"{hours} hours" if hours < 72 else f"{age.days} days"
    return Recency(min(known_until, at), f"{event} {ago} ago" if age > STALE_AFTER else None)


def active_fires(fires: pd.DataFrame, feeds: Iterable[Recency], at: datetime) -> ActiveFires:
    """The whole is as recent as its oldest feed, and has the faults of all."""
    feeds = list(feeds)
    known_until = min((feed.known_until for feed in feeds if feed.known_until), default=None)
    faults = "; ".join(dict.fromkeys(feed.fault for feed in feeds if feed.fault))
    return ActiveFires(
        fires.reset_index(drop=True),
        known_until and known_until.astimezone(at.tzinfo),
        f"Fires may be missing: {faults}." if faults else None,
    )


def detected_until(detections: pd.DataFrame, at: datetime, since: date) -> pd.DataFrame:
    """Return the threats from the local day `since` up to `at`, each once. Earlier rows show the heat sources."""
    rows = best_detections(detections[detections["time_utc"] <= naive_utc(at)])
    rows = rows.drop_duplicates(["time_utc", "satellite", "longitude", "latitude", "confidence_pct"])
    start = pd.Timestamp(since)
    return threats(
        rows[rows["date"] >= start], rows[rows["date"].between(start - MASK_PERIOD, start, "left")]
    )


def best_detections(detections: pd.DataFrame) -> pd.DataFrame:
    """Let science-quality rows replace a satellite's near-real-time ones of that UTC day."""
    detections = detections.reset_index(drop=True)
    passes = [detections["satellite"], detections["time_utc"].dt.normalize()]
    return detections[
        detections["science_quality"] == detections["science_quality"].groupby(passes).transform("any")
    ]


def local_day(at: datetime, utc_offset_hours: float) -> date:
    """Return the local day of an instant."""
    return (at.astimezone(UTC) + timedelta(hours=utc_offset_hours)).date()


def naive_utc(at: datetime) -> datetime:
    """Return a time as detections state theirs."""
    return at.astimezone(UTC).replace(tzinfo=None)
