"""What is worth an alert, and its words."""

import json
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from datetime import date
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd

from fire_ops.bulletin import phrases, summary
from fire_ops.bulletin.faults import faults_of
from fire_ops.bulletin.messages import Message
from fire_ops.bulletin.situation import Situation
from fire_ops.config import Region
from fire_ops.lines.fires import SAME_FIRE_M
from fire_ops.lines.ranking import WATCHED, in_state
from fire_ops.lines.spans import EARTH
from fire_ops.schema.classes import UNKNOWN

REMEMBERED_DAYS = 2
"""A fire may hide under cloud for a night. After a longer silence, it could be another."""
SAME_PLACE_M = 10_000
LISTED, NAMED = 8, 30
"""Items in full, and lines by name after them: a chat message holds little more."""

Told = Mapping[str, Set[str]]
"""By topic, the keys of the events that a reader knows of."""


class Alert(NamedTuple):
    """One night's message on one topic."""

    topic: str
    news: list[Message]
    """The gravest first. Nothing is sent without news."""
    ongoing: Set[str]
    """The events that have not ended. One that ends may be news again."""
    further_lines: Sequence[Message | str] = ()
    """Those of the items that are not listed in full."""

    def title(self, region: Region) -> str:
        return Message(f"alert.{self.topic}", region=phrases.region_name(region)).text(
            region.bulletin.language
        )

    def body(self, region: Region) -> str:
        lines = self.news[:LISTED]
        if unlisted := len(self.news[LISTED:]):
            key = "alert.more_on" if self.further_lines else "alert.more"
            lines.append(Message(key, n=unlisted, names=list(self.further_lines)))
        if region.simulated:  # some services drop the title
            lines.insert(0, Message("alarm.simulated"))
        if url := region.alerts.bulletin_url:
            lines.append(Message("alert.link", url=url))
        return "\n".join(line.text(region.bulletin.language) for line in lines)


class Sighting(NamedTuple):
    """How a fire stood to a line on a day of issue."""

    line_id: str
    longitude: float
    latitude: float
    day: date
    severity: int

    @property
    def key(self) -> str:
        return json.dumps(self, default=str)

    def covers(self, other: "Sighting") -> bool:
        """Tell whether a reader who knows this one learns nothing from the other."""
        return (
            self.line_id == other.line_id
            and self.severity >= other.severity
            and EARTH.inv(self.longitude, self.latitude, other.longitude, other.latitude)[2] <= SAME_FIRE_M
        )


def once(topic: str, events: Mapping[str, list[Message]], told: Told) -> Alert:
    """Make an alert of those events that the reader was not told of."""
    news = [line for key, lines in events.items() if key not in told.get(topic, ()) for line in lines]
    return Alert(topic, news, events.keys())


def alerts_of(situation: Situation, told: Told) -> list[Alert]:
    """A topic of which nothing is known is left out, so that its events neither end nor start again."""
    found, spans = [], situation.spans
    if spans is not None and (threats := situation.threats) is not None:
        found.append(_fires(situation, threats, spans, told.get("fire", set())))
    if spans is not None and situation.today.has_model and not situation.is_stale:
        found += [_spans(situation, spans, state, told.get(state, set())) for state in WATCHED]
    return [*found, _faults(situation, told)]


def _faults(situation: Situation, told: Told) -> Alert:
    """A fault is news whenever its words change, and a grave one on every night that it lasts."""
    events = {
        f"{situation.issue_day if fault.grave else ''} {fault.message.text('en')}": [fault.message]
        for fault in sorted(faults_of(situation), key=lambda fault: not fault.grave)
    }
    return once("faults", events, told)


def _fires(situation: Situation, threats: pd.DataFrame, spans: pd.DataFrame, told: Set[str]) -> Alert:
    """Give an item for each fire that is new to a line, or graver for it than the reader knows."""
    day = situation.issue_day
    known = [seen for seen in _sightings(told) if (day - seen.day).days <= REMEMBERED_DAYS]
    news: list[Message] = []
    ongoing, further = {seen.key for seen in known}, list[int]()
    for _, rows in threats.groupby("fire", sort=False):
        now = [
            Sighting(row.line_id, row.longitude, row.latitude, day, row.severity) for row in rows.itertuples()
        ]
        new = rows[[not any(old.covers(seen) for old in known) for seen in now]]
        if len(new):
            near = spans.iloc[new["span"]]
            news.append(_item(phrases.fire_near_line(new.iloc[0], near.iloc[0]), near, situation.assets))
        if new.empty or len(news) <= LISTED:  # a fire that the message has no room for stays news
            ongoing.update(seen.key for seen in now)
        else:
            further.extend(new["span"])
    return Alert("fire", news, ongoing, _names(spans.iloc[further].drop_duplicates("line_id"), NAMED))


def _sightings(keys: Set[str]) -> Iterator[Sighting]:
    for key in keys:
        with suppress(ValueError, TypeError):  # to forget a damaged one only repeats an alert
            line_id, longitude, latitude, day, severity = json.loads(key)
            yield Sighting(line_id, float(longitude), float(latitude), date.fromisoformat(day), int(severity))


def _spans(situation: Situation, spans: gpd.GeoDataFrame, state: str, told: Set[str]) -> Alert:
    """Give an item for each day and place with new spans, the worst first."""
    places, ongoing, unknown = list[_Place](), set[str](), set[str]()
    for risk in situation.days[: situation.region.alerts.days_ahead + 1]:
        assert risk.spans is not None
        # A flagged span whose score is unknown could be the worst.
        score = np.nan_to_num(risk.score(state), nan=np.inf)
        flagged = spans.assign(score=score)[in_state(risk.spans, state)]
        length_km = flagged.groupby("line_id")["length_m"].sum() / 1000
        new = flagged[~flagged["span_id"].isin({*told, *ongoing})]
        worst = new.sort_values("score", ascending=False, kind="stable").drop_duplicates("line_id")
        places += [_Place(risk.day, near, length_km[near["line_id"].iloc[0]]) for near in _by_place(worst)]
        ongoing.update(flagged["span_id"])
        unknown.update(spans["span_id"][risk.spans[WATCHED[state][0]] == UNKNOWN])
    places.sort(key=lambda place: -place.spans["score"].iloc[0])
    further = [span for place in places[LISTED:] for span in place.spans.index]
    further_lines = _names(spans.loc[further].drop_duplicates("line_id"), NAMED)
    news = [place.item(situation.assets) for place in places]
    return Alert(state, news, ongoing | (unknown & set(told)), further_lines)


class _Place(NamedTuple):
    day: date
    spans: gpd.GeoDataFrame
    """The worst new span of each line there, the worst first."""
    length_km: float
    """All of the first line's in the class on that day, as on the page."""

    def item(self, assets: pd.DataFrame) -> Message:
        span = self.spans.iloc[0]
        item = Message(
            "alert.line",
            line=phrases.line_name(span),
            km=phrases.kilometres(self.length_km),
            day=self.day,
            place=phrases.span_place(span),
        )
        return _item(item, self.spans, assets)


def _by_place(spans: gpd.GeoDataFrame) -> Iterator[gpd.GeoDataFrame]:
    """Yield the first span with all that lie around it, then the first of the rest, and so on."""
    while len(spans):
        around = spans.distance(spans.geometry.iloc[0]) <= SAME_PLACE_M
        yield spans[around]
        spans = spans[~around]


def _item(item: Message, spans: pd.DataFrame, assets: pd.DataFrame) -> Message:
    """Add the first span's assets, and the other lines: circuits share an item, to crowd out no other place."""
    if brief := phrases.in_brief(assets.loc[spans.index[0]]):
        item = Message("span.assets", item=item, assets=brief)
    names = _names(spans[1:], summary.NAMED_LINES)
    return Message("alert.also", item=item, names=names) if names else item


def _names(spans: pd.DataFrame, most: int) -> list[Message | str]:
    names = [phrases.line_name(span) for _, span in spans.head(most).iterrows()]
    if unnamed := len(spans) - len(names):
        names.append(Message("alert.other_lines", n=unnamed))
    return names
