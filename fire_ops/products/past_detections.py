"""The detections that were known at many past times, and the times at which the source was silent."""

import logging
from datetime import UTC, date, timedelta

import pandas as pd

from fire_ops.errors import going_on
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import DAY, utc_now
from fire_ops.sources.fires.active_fires import naive_utc
from fire_ops.sources.fires.fire_files import LocalFires
from fire_ops.sources.fires.heat_sources import VEGETATION
from fire_ops.spread.incidents import ACTIVE_FOR, LOOK_BACK, located

NO_DETECTIONS = pd.DataFrame({"time_utc": pd.to_datetime([]), "longitude": [], "latitude": []})


def published(pipeline: Pipeline, days: list[date]) -> pd.DataFrame:
    """Return the `located` fires of some published days, less heat sources."""
    rows = pipeline.detections.read(days) if days else NO_DETECTIONS
    if "satellite" in rows and pipeline.region.fires.source != "records":
        rows = rows[rows["type"].fillna(VEGETATION) == VEGETATION]
    return located(_timed(pipeline, rows) if days else rows, pipeline.grid)


def known_at(pipeline: Pipeline, times_utc: pd.Series) -> list[tuple[pd.DataFrame, pd.Index]]:
    """Return `located` detections, each table with the times that it serves. Other times are unknown.

    A time needs every day on which its active fires may have been seen. Where only its own day or the one before
    is unpublished, as today is, the source itself is asked.
    """
    offset, detections = timedelta(hours=pipeline.region.utc_offset_hours), pipeline.detections
    times_utc = times_utc[times_utc <= naive_utc(utc_now())]
    days = (times_utc + offset).dt.normalize()
    wanted = {day - back * DAY for day in set(days.dt.date) for back in range(LOOK_BACK.days + 1)}
    records = detections.records(wanted)
    sound = sorted(records.keys() - pipeline.store.damaged(detections.name, records))
    covered = [(days - back * DAY).isin(pd.DatetimeIndex(sound)) for back in range(ACTIVE_FOR.days + 1)]
    is_whole = pd.concat(covered, axis=1).all(axis=1)
    found = [(published(pipeline, sound), times_utc.index[is_whole])]
    for _, own in times_utc[covered[-1] & ~is_whole].groupby(days):
        at = own.max().to_pydatetime().replace(tzinfo=UTC)
        with going_on(logging.getLogger(__name__).warning):
            active = detections.active(at, (own.min() + offset - LOOK_BACK).date(), replay=True)
            if not active.fault:
                found.append((located(_timed(pipeline, active.fires), pipeline.grid), own.index))
    return found


def _timed(pipeline: Pipeline, rows: pd.DataFrame) -> pd.DataFrame:
    """An agency's record counts from the time of day in its file, or else from the end of its day."""
    if pipeline.region.fires.source != "records":
        return rows if len(rows) else NO_DETECTIONS.assign(date=NO_DETECTIONS["time_utc"])
    source, keys = pipeline.detections.source, ["date", "longitude", "latitude"]
    assert isinstance(source, LocalFires)
    rows = pd.concat([*(each.fires for each in source.deliveries), rows[keys]]).merge(
        rows[keys].drop_duplicates()
    )
    rows = rows.reindex(columns=[*keys, "local_time"]).astype({"local_time": "datetime64[us]"})
    rows = rows.sort_values("local_time").drop_duplicates(keys)
    local = rows.pop("local_time").fillna(rows["date"] + DAY)
    return rows.assign(time_utc=local - timedelta(hours=pipeline.region.utc_offset_hours))
