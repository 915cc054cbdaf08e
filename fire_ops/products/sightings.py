"""All that satellites, an agency and people on the ground have lately seen burning, as one table."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

import pandas as pd

from fire_ops.errors import going_on
from fire_ops.lines.fires import believed
from fire_ops.products.catalog import Pipeline
from fire_ops.products.reported_fires import ReportedFires
from fire_ops.sources.fires.active_fires import naive_utc
from fire_ops.spread.incidents import LOOK_BACK

COLUMNS = {
    "longitude": float,
    "latitude": float,
    "time_utc": "datetime64[us]",
    "has_time": bool,
    "satellite": "str",
    "frp_mw": float,
    "report": "Int64",
    "note": "str",
}
NOON = timedelta(hours=12)


class Sightings(NamedTuple):
    """What was seen in the days up to a time."""

    fires: pd.DataFrame
    """The `COLUMNS`. An agency's record has only a day, and counts as seen at noon."""
    unsure: pd.DataFrame
    """The detections that are too unsure to count as fires."""
    is_known: bool
    """Whether the source could be asked at all."""
    known_until: datetime | None
    fault: str | None
    """Why there may be fires beyond those that satellites always miss."""
    ended_reports: frozenset[int] = frozenset()


def sightings_at(pipeline: Pipeline, at: datetime, replay: bool) -> Sightings:
    """Return what is on disk. A fault of the source or of the reports does not hide the other's fires."""
    region, faults = pipeline.region, list[str]()
    fires = unsure = _table(pd.DataFrame())
    is_known, known_until, ended = False, None, frozenset[int]()
    with going_on(faults.append):
        since: date = (at - LOOK_BACK).astimezone(region.timezone).date()
        active = pipeline.detections.active(at, since, replay=replay)
        if "time_utc" in (rows := active.fires):
            counts = believed(rows, pipeline.grid, region.bulletin.min_fire_confidence_pct)
            fires, unsure = (_table(part.assign(has_time=True)) for part in (rows[counts], rows[~counts]))
        else:
            noon_utc = rows["date"] + NOON - timedelta(hours=region.utc_offset_hours)
            fires = _table(rows.assign(time_utc=noon_utc, has_time=False))
        is_known, known_until = True, active.known_until
        faults += [active.fault] if active.fault else []
    with going_on(faults.append):
        kept = ReportedFires(pipeline.context).read()
        ended = frozenset(each.number for each in kept if each.ends <= at)
        reports = [
            each.model_dump() | {"time_utc": naive_utc(each.seen), "report": each.number, "has_time": True}
            for each in kept
            if each.is_open(at)
        ]
        fires = pd.concat([fires, _table(pd.DataFrame(reports))], ignore_index=True)
    return Sightings(fires, unsure, is_known, known_until, " ".join(faults) or None, ended)


def _table(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.reindex(columns=list(COLUMNS)).astype(COLUMNS)
