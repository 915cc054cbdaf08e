"""The marks by which every table of spans shows those that a burning fire threatens."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date, datetime
from typing import Any, NamedTuple, Self

import pandas as pd

from fire_ops.config import Region
from fire_ops.errors import FireOpsError
from fire_ops.products.catalog import Pipeline
from fire_ops.products.places import Places
from fire_ops.products.sightings import Sightings, sightings_at
from fire_ops.products.threats import Burning, burning_at
from fire_ops.schema.days import utc_now
from fire_ops.sources.fires.active_fires import naive_utc
from fire_ops.spread.incidents import ACTIVE_FOR

AS_ISSUED = "data.json"
"""The suffix of the copy of `latest.json` that stays with each bulletin."""
COLUMNS = {"incident_id": "str", "reach_chance": "float64", "fire_distance_m": "float64"}


class _DamagedError(FireOpsError):
    """A bulletin's copy of `latest.json` cannot be read."""


class Marks(NamedTuple):
    """The threats at one time."""

    at: datetime
    is_complete: bool
    """If not, a span without a mark may be threatened too."""
    spans: pd.DataFrame
    """The `COLUMNS` of the threatened ones, by `span_id`."""

    @classmethod
    def of(cls, burning: Burning) -> Self:
        rows = burning.threatened_spans.rename(
            columns={"incident": "incident_id", "distance_m": "fire_distance_m"}
        )
        return cls(burning.at, not may_lack_threats(burning.region, burning), _by_id(rows))

    def on(self, spans: pd.DataFrame) -> pd.DataFrame:
        """Return spans with `threatened` and the `COLUMNS`."""
        found = self.spans.reindex(spans["span_id"]).set_axis(spans.index)
        threatened = found["incident_id"].notna().astype("boolean")
        return spans.assign(threatened=threatened.where(threatened | self.is_complete), **found)


def may_lack_threats(region: Region, fires: Burning | Sightings) -> bool:
    """Tell whether a line without a mark may be threatened too."""
    return bool(fires.fault) or not fires.is_known or lists_only_starts(region)


def lists_only_starts(region: Region) -> bool:
    """An agency's records say when a fire began, and nothing of where it burns weeks later."""
    return region.fires.source == "records"


def marks_by_day(source: Pipeline, days: Collection[date]) -> Iterator[Marks]:
    """Yield for each day the threats that the source's bulletin gave, or else those at the day's `fire_time`."""
    if source.issue_day and (document := as_issued(source.region, source.issue_day)):
        rows = [span for span in document["spans"] if span["threatened"]]
        yield from [Marks(_checked_at(document), document["fires"]["is_complete"], _by_id(rows))] * len(days)
        return
    from fire_ops.products.reach import Reach  # slow to import, and the watch needs only `Marks`

    pipeline = Pipeline(source.region) if source.issue_day else source
    reach, no_places = Reach(pipeline), Places(pipeline.grid)  # marks name no town
    for day in days:
        seen = sightings_at(pipeline, at := fire_time(source, day), replay=True)
        if (seen.fires["time_utc"] > naive_utc(at - ACTIVE_FOR)).any():
            yield Marks.of(
                burning_at(pipeline, at, replay=True, sightings=seen, places=no_places, reach=reach)
            )
        else:  # nothing to track or to score
            yield Marks(at, not may_lack_threats(source.region, seen), _by_id([]))


def fire_time(source: Pipeline, day: date) -> datetime:
    """Return when an export looks at the fires: as the source's bulletin or a past day's did, and for today, now."""
    region = source.region
    if not source.issue_day and day >= region.today():
        return utc_now()
    issue_day = source.issue_day or day
    with suppress(_DamagedError):  # it must not cost a year's export, which states this time
        if document := as_issued(region, issue_day):
            return _checked_at(document)
    return region.night_of(issue_day)


def as_issued(region: Region, issue_day: date) -> dict[str, Any] | None:
    """Return the `latest.json` of a day's bulletin, if there was one."""
    store = Pipeline(region).store
    path = store.path("bulletin", issue_day, AS_ISSUED)
    if (content := store.fetch([path]).get(path)) is None:
        return None
    try:
        _checked_at(document := json.loads(content))
    except (KeyError, TypeError, ValueError):
        raise _DamagedError(
            f"{path} is damaged, so the fires and patrols of that bulletin are lost: restore it, or leave out --issued."
        ) from None
    return document


def _checked_at(document: dict[str, Any]) -> datetime:
    return datetime.fromisoformat(document["fires"]["checked_at"])


def _by_id(rows: pd.DataFrame | list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["span_id", *COLUMNS])
    return table.drop_duplicates("span_id").set_index("span_id").astype(COLUMNS)
