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
from fire_ops.sources.fires.deliveries import AGENCY, LATELY, Delivery, passes_of
from fire_ops.sources.fires.feeds import delivering, last_written, newest
from fire_ops.sources.fires.fire_files import LocalFires
from fire_ops.sources.fires.firms_days import PRODUCT_OF

SUMMER_TIME_H = 1


def active_in_files(
    source: LocalFires,
    at: datetime,
    today: date,
    published: pd.DataFrame | None,
    is_replay: bool,
    since: date | None = None,
) -> ActiveFires:
    """Return the fires from `since`, or else yesterday, up to `at`.

    Except in a replay, a fire that a wrong time zone would put after `at` counts too.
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
    until = at if is_replay else at + _clock_error(source)
    feeds += _misstamped(source, at, until)
    if "time_utc" in fires:
        fires = detected_until(fires, until, since)
    else:
        fires = _recorded_until(
            fires, naive_utc(until) + timedelta(hours=source.utc_offset_hours), since, is_replay
        )
    return active_fires(fires, feeds, at)


def _clock_error(source: LocalFires) -> timedelta:
    """Return how far ahead a fire is stamped if its file mistakes local time for UTC, or the reverse."""
    if source.settings.source == "records":
        return timedelta(hours=max(-source.utc_offset_hours, SUMMER_TIME_H))
    return timedelta(hours=max(source.utc_offset_hours + SUMMER_TIME_H, 0))


def _misstamped(source: LocalFires, at: datetime, until: datetime) -> Iterator[Recency]:
    """Name the files that were written before fires in them are said to have happened."""
    for file in source.deliveries:
        times = file.fires.get("time_utc")
        if "local_time" in file.fires:
            times = file.fires["local_time"] - timedelta(hours=source.utc_offset_hours)
        if (
            times is not None
            and times.between(naive_utc(max(at, file.written)), naive_utc(until), "right").any()
        ):
            yield Recency(
                None, f"{file.path.name} has times in the future, so its time zone is probably wrong"
            )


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
    names = (expected if len(expected) else passes["satellite"]).unique()
    if not (products := {product_of[name] for name in names}):
        yield Recency(None, "the files are empty")
    for product in sorted(products):
        satellites = [name for name, own in product_of.items() if own == product]
        yield (whole := _recency(source, product.replace("_", " "), satellites, at, today))
        if not whole.fault:
            yield from _each_file(source.deliveries_of(satellites), at, today)


def _each_file(files: list[Delivery], at: datetime, today: date) -> Iterator[Recency]:
    """One county's or satellite's fresh file says nothing of another's."""
    ends = {
        max(last_written(file, files), file.last.to_pydatetime().replace(tzinfo=UTC)): file
        for file in sorted(delivering(files, today), key=lambda file: file.last)
    }
    for until, file in ends.items():
        yield fresh_or_stale(until, at, f"{file.path.name} was last written")


def _recency(source: LocalFires, name: str, satellites: list[str], at: datetime, today: date) -> Recency:
    def start_of(day: date) -> datetime:
        return midnight_utc(day, source.utc_offset_hours).to_pydatetime().replace(tzinfo=UTC)

    settings, delivered = source.settings, source.delivered(satellites)
    first = min(settings.first_day or date.max, delivered[0])
    if first > today:
        return Recency(None, f"the {name} data begins on {first}")
    files = source.deliveries_of(satellites)
    written = last_written(newest(files), files)
    until, event = max(written, start_of(delivered[-1])), f"the {name} data was last written"
    if settings.last_day and (end := start_of(max(settings.last_day, delivered[-1]) + DAY)) < until:
        until, event = end, f"the {name} data ended with fires.last_day"
    # Today is not over, so only the days up to yesterday count as silent.
    last = min(today - DAY, local_day(until, source.utc_offset_hours))
    if today not in delivered and last in source.unbelievable(between(first, last), delivered):
        if before := max((day for day in delivered if day < last), default=None):
            return Recency(
                start_of(before + DAY), f"the {name} data has nothing after {before}, which is unlike it"
            )
        return Recency(None, f"the {name} data begins on {delivered[0]}")
    return fresh_or_stale(until, at, event)
