"""Active fires from local files, which nobody may have kept up to date."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pandas as pd

from fire_ops.readers.grids.local_day import midnight_utc
from fire_ops.schema.days import DAY, between
from fire_ops.sources.fires.active_fires import (
    NO_FIRES,
    ActiveFires,
    Recency,
    active_fires,
    detected_until,
    fresh_or_stale,
    local_day,
    naive_utc,
)
from fire_ops.sources.fires.deliveries import AGENCY, passes_of
from fire_ops.sources.fires.fire_files import LocalFires
from fire_ops.sources.fires.firms_days import PRODUCT_OF

LATELY = timedelta(days=14)
"""A file or satellite that delivered within this time is expected to go on."""


def active_in_files(
    source: LocalFires,
    at: datetime,
    today: date,
    published: pd.DataFrame | None,
    is_replay: bool,
    since: date | None = None,
) -> ActiveFires:
    """Return the fires from `since`, or else yesterday, up to `at`.

    `published` holds the store's fires of the last days, which tell what the files have lost.
    """
    since = since or today - DAY
    tables = [each.fires for each in source.deliveries]
    fires = pd.concat(tables, ignore_index=True) if tables else NO_FIRES
    feeds = [*_damage(source, today, published), *_feeds(source, at, today)]
    if published is not None:
        own = fires.drop(columns="local_time", errors="ignore") if tables else published[:0]
        recent = own[own["date"] >= published["date"].min()]
        fires = pd.concat(
            [fires if tables else own, source.dropped_fires(recent, published)], ignore_index=True
        )
    if "time_utc" in fires:
        fires = detected_until(fires, at, since)
    else:
        fires = _recorded_until(
            fires, naive_utc(at) + timedelta(hours=source.utc_offset_hours), since, is_replay
        )
    return active_fires(fires, feeds, at)


def _recorded_until(
    records: pd.DataFrame, local_time: datetime, since: date, is_replay: bool
) -> pd.DataFrame:
    """A record without a time of day has happened if it is on file now, but a replay cannot tell."""
    latest = records["date"] + (DAY if is_replay else 0 * DAY)
    time = records["local_time"].fillna(latest) if "local_time" in records else latest
    recent = records[(records["date"] >= pd.Timestamp(since)) & (time <= local_time)]
    return recent[NO_FIRES.columns].drop_duplicates()


def _damage(source: LocalFires, today: date, published: pd.DataFrame | None) -> Iterator[Recency]:
    for path in source.faults:
        fault = f"{path.name} cannot be read" if path.exists() else f"no file matches {path.name}"
        yield Recency(None, fault)
    named = {path.name for path in source.faults}
    cut = [Path(name).name for name in source.spans.cut_since(today - LATELY)]
    for name in sorted(set(cut) - named):
        yield Recency(None, f"{name} has been deleted, emptied or cut short")
    if published is not None and source.deliveries and not (cut or named):
        had, has = (rows.groupby("satellite")["time"].max() for rows in (passes_of(published), source.passes))
        if not (has.reindex(had.index) >= had).all():
            yield Recency(None, "the files have lost the newest fires that they held")


def _feeds(source: LocalFires, at: datetime, today: date) -> Iterator[Recency]:
    """Judge the label's instruments, and any other that has delivered lately."""
    if not source.deliveries:
        return
    passes, product_of = source.passes, PRODUCT_OF | {AGENCY: "fire"}
    lately = passes["date"].between(pd.Timestamp(today - LATELY), pd.Timestamp(today))
    expected = passes["satellite"][lately | passes["satellite"].isin(source.satellites)]
    if not (products := {product_of[name] for name in (expected if len(expected) else passes["satellite"])}):
        yield Recency(None, "the files are empty")
    for product in sorted(products):
        satellites = [name for name, own in product_of.items() if own == product]
        yield _recency(source, product.replace("_", " "), satellites, at, today)


def _recency(source: LocalFires, name: str, satellites: list[str], at: datetime, today: date) -> Recency:
    def start_of(day: date) -> datetime:
        return midnight_utc(day, source.utc_offset_hours).to_pydatetime().replace(tzinfo=UTC)

    settings, delivered = source.settings, source.delivered(satellites)
    first = min(settings.first_day or date.max, delivered[0])
    if first > today:
        return Recency(None, f"the {name} data begins on {first}")
    written = max(each.written for each in source.deliveries_of(satellites))
    until, event = max(written, start_of(delivered[-1])), f"the {name} data was last written"
    if settings.last_day and (end := start_of(max(settings.last_day, delivered[-1]) + DAY)) < until:
        until, event = end, f"the {name} data ended with fires.last_day"
    # Today is not over, so only the days up to yesterday count as silent.
    last = min(today - DAY, local_day(until, source.utc_offset_hours))
    if today not in delivered and last in source.unbelievable(between(first, last), delivered):
        if newest := max((day for day in delivered if day < last), default=None):
            return Recency(
                start_of(newest + DAY), f"the {name} data has nothing after {newest}, which is unlike it"
            )
        return Recency(None, f"the {name} data begins on {delivered[0]}")
    return fresh_or_stale(until, at, event)
