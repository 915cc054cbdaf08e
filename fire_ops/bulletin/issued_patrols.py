"""The patrol lists that a bulletin gave, whatever has since become of the fires, the models or the budget."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd

from fire_ops.bulletin import latest_schema
from fire_ops.bulletin.messages import Message
from fire_ops.bulletin.patrol_places import Place
from fire_ops.bulletin.patrols import hours_at, located_rows
from fire_ops.bulletin.situation import DayRisk
from fire_ops.errors import FireOpsError
from fire_ops.lines.hours import Hours
from fire_ops.schema.classes import DANGER, Level


@dataclass(frozen=True, eq=False)
class IssuedPlace(Place):
    """A place with the reasons that its bulletin gave."""

    reasons: list[str]

    @property
    def danger(self) -> Level:
        """An export's rows are a model's, even if the bulletin had none."""
        return DANGER[self.danger_class]

    def why(self) -> list[Message]:
        return [Message("format.verbatim", text=text) for text in self.reasons]


class IssuedPatrols(NamedTuple):
    """One day's places, with the bulletin's words on them."""

    day: date
    places: list[Place]
    words: latest_schema.Day

    def summary(self) -> Message:
        return Message("format.verbatim", text=self.words.summary)

    def notes(self) -> list[Message]:
        return [Message("format.verbatim", text=text) for text in self.words.notes]


def issued_patrols(bulletin: latest_schema.Latest, risk: DayRisk, spans: gpd.GeoDataFrame) -> IssuedPatrols:
    """Return a day's list from a bulletin's `latest.json`. `spans` are as a `Lister` takes them."""
    words = next((each for each in bulletin.days if each.date == risk.day and each.ranked_by), None)
    if not (words and words.ranked_by):
        raise FireOpsError(f"That bulletin has no patrol list for {risk.day}: leave out --issued.")
    span_ids, places = pd.Index(spans["span_id"]), list[Place]()
    incidents = {each.incident_id: each for each in bulletin.incidents}
    for place in (each for each in bulletin.places if each.date == risk.day):
        if ((positions := span_ids.get_indexer(place.span_ids)) < 0).any():
            raise FireOpsError(
                f"Spans on the list of {risk.day} have since left the line files: take the files beside that "
                "bulletin, or leave out --issued."
            )
        rows, threat, fire = located_rows(risk, spans, positions), None, None
        if place.incident_id:
            chance = np.nan if place.reach_chance is None else place.reach_chance
            threat = pd.Series({"incident": place.incident_id, "reach_chance": chance})
            incident = incidents[place.incident_id]
            fire = pd.Series(dict(incident) | {"last_seen": pd.Timestamp(incident.last_seen)})
        hours = hours_at(risk, rows) or _rounded_hours(place)
        places.append(IssuedPlace(place.rank, words.ranked_by, rows, threat, fire, [], hours, place.why))
    return IssuedPatrols(risk.day, places, words)


def _rounded_hours(place: latest_schema.Place) -> Hours | None:
    """For when the forecast's steps have been discarded."""
    if not (place.hours_start and place.hours_end):
        return None
    assert place.gust_max_ms is not None
    assert place.humidity_min_pct is not None
    start, end = (time.replace(tzinfo=None) for time in (place.hours_start, place.hours_end))
    return Hours(start, end, place.gust_max_ms, place.humidity_min_pct)
