"""What is worth an alert, and its words."""

from collections.abc import Mapping, Set
from typing import NamedTuple

import pandas as pd

from fire_ops.classes import UNKNOWN
from fire_ops.config import Region
from fire_ops.lines.ranking import WATCHED, in_state
from fire_ops.reports import phrases, summary
from fire_ops.reports.messages import Message
from fire_ops.reports.situation import Situation

SAME_FIRE_ALONG_LINE_M = 10_000
"""A fire that creeps along a line stays one event."""
LISTED = 8

Told = Mapping[str, Set[str]]
"""By topic, the keys of the events that a reader knows of."""


class Alert(NamedTuple):
    topic: str
    news: list[Message]
    """The gravest first. Nothing is sent without news."""
    ongoing: Set[str]
    """The events that have not ended. One that ends may be news again."""

    def title(self, region: Region) -> str:
        return Message(f"alert.{self.topic}", region=phrases.region_name(region)).text(
            region.bulletin.language
        )

    def body(self, region: Region) -> str:
        lines = self.news[:LISTED]
        if unlisted := len(self.news[LISTED:]):
            lines.append(Message("alert.more", n=unlisted))
        if region.simulated:  # some services drop the title
            lines.insert(0, Message("alarm.simulated"))
        if url := region.alerts.bulletin_url:
            lines.append(Message("alert.link", url=url))
        return "\n".join(line.text(region.bulletin.language) for line in lines)


def once(topic: str, events: Mapping[str, list[Message]], told: Told) -> Alert:
    news = [line for key, lines in events.items() if key not in told.get(topic, ()) for line in lines]
    return Alert(topic, news, events.keys())


def alerts_of(situation: Situation, told: Told) -> list[Alert]:
    """A topic of which nothing is known is left out, so that its events neither end nor start again."""
    found, spans = [], situation.spans
    if spans is not None and situation.near_lines is not None:
        near = situation.near_lines
        near = near[near["distance_m"] <= situation.region.alerts.fire_distance_m]
        found.append(_fires(near, spans, told.get("fire", set())))
    if spans is not None and situation.today.has_model and not situation.is_stale:
        found += [_spans(situation, spans, state, told.get(state, set())) for state in WATCHED]
    return [*found, once("faults", summary.faults(situation), told)]


def _fires(near: pd.DataFrame, spans: pd.DataFrame, told: Set[str]) -> Alert:
    news, ongoing = [], set()
    for _, fire in near.iterrows():
        span = spans.iloc[fire["span"]]
        if span["span_id"] not in told:
            news.append(phrases.fire_near_line(fire, span))
        line = spans[spans["line_id"] == span["line_id"]]
        ongoing.update(line["span_id"][(line["start_m"] - span["start_m"]).abs() <= SAME_FIRE_ALONG_LINE_M])
    return Alert("fire", news, ongoing)


def _spans(situation: Situation, spans: pd.DataFrame, state: str, told: Set[str]) -> Alert:
    flagged, unknown = [], set()
    for risk in situation.days[: situation.region.alerts.days_ahead + 1]:
        assert risk.spans is not None
        chance = risk.spans["corridor_probability"]
        flagged.append(spans.assign(day=risk.day, chance=chance)[in_state(risk.spans, state)])
        unknown.update(spans["span_id"][risk.spans[WATCHED[state][0]] == UNKNOWN])
    first = pd.concat(flagged).drop_duplicates("span_id")
    new = first[~first["span_id"].isin(told)].sort_values(["day", "chance"], ascending=[True, False])
    length_km = new.groupby("line_id")["length_m"].sum() / 1000
    news = [
        Message(
            "alert.line",
            line=phrases.line_name(span),
            km=phrases.kilometres(length_km[span["line_id"]]),
            day=span["day"],
            place=phrases.span_place(span),
        )
        for _, span in new.drop_duplicates("line_id").iterrows()
    ]
    return Alert(state, news, set(first["span_id"]) | (unknown & set(told)))
