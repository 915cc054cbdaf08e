"""The marks by which every table of spans shows those that a burning fire threatens."""

import json
from datetime import date, datetime, time
from typing import NamedTuple, Self

import pandas as pd

from fire_ops.config import Region
from fire_ops.products.catalog import Pipeline
from fire_ops.products.outlook import Outlook
from fire_ops.products.places import Places
from fire_ops.products.threats import Burning, burning_at
from fire_ops.schema.days import utc_now

AS_ISSUED = "data.json"
"""The suffix of the copy of `latest.json` that stays with each bulletin."""
COLUMNS = {"incident_id": "str", "reach_chance": "float64", "fire_distance_m": "float64"}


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
        return cls(burning.at, burning.is_known and not burning.fault, _by_id(rows))

    def on(self, spans: pd.DataFrame) -> pd.DataFrame:
        """Return spans with `threatened` and the `COLUMNS`."""
        found = self.spans.reindex(spans["span_id"]).set_axis(spans.index)
        threatened = found["incident_id"].notna().astype("boolean")
        return spans.assign(threatened=threatened.where(threatened | self.is_complete), **found)


def marks_for(source: Pipeline, day: date) -> Marks:
    """Return the threats that an outlook's bulletin gave, or else those at the end of a day or, before that, now."""
    if not isinstance(source, Outlook):
        return _replayed(source, end_of(day, source.region))
    night = Pipeline(source.region, source.issue_day)
    return _as_issued(night, source.issue_day) or _replayed(night, source.region.night_of(source.issue_day))


def end_of(day: date, region: Region) -> datetime:
    """Return the last minute of a local day, or the present if that is yet to come."""
    return min(datetime.combine(day, time(23, 59), region.timezone), utc_now())


def _replayed(pipeline: Pipeline, at: datetime) -> Marks:
    """Marks name no town, so the towns are not read for each day."""
    return Marks.of(burning_at(pipeline, at, replay=True, places=Places(pipeline.grid)))


def _as_issued(pipeline: Pipeline, issue_day: date) -> Marks | None:
    path = pipeline.store.path("bulletin", issue_day, AS_ISSUED)
    if not (content := pipeline.store.fetch([path]).get(path)):
        return None
    document = json.loads(content)
    rows = pd.DataFrame(
        [span for span in document["spans"] if span["threatened"]], columns=["span_id", *COLUMNS]
    )
    fires = document["fires"]
    return Marks(datetime.fromisoformat(fires["checked_at"]), fires["is_complete"], _by_id(rows))


def _by_id(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(rows).drop_duplicates("span_id").set_index("span_id")[list(COLUMNS)].astype(COLUMNS)
