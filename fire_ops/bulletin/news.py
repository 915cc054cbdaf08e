"""What is worth an alert after a night, and its words."""

from collections.abc import Iterator, Set
from datetime import date
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd

from fire_ops.bulletin import phrases, summary
from fire_ops.bulletin.faults import faults_of
from fire_ops.bulletin.fire_news import fire_alerts
from fire_ops.bulletin.messages import Message
from fire_ops.bulletin.patrol_news import patrol_news
from fire_ops.bulletin.situation import Situation
from fire_ops.bulletin.topics import DAILY_TOPICS, LISTED, NAMED, Alert, Told, line_names, once
from fire_ops.lines.ranking import in_state
from fire_ops.schema.classes import UNKNOWN

SAME_PLACE_M = 10_000


def alerts_of(situation: Situation, told: Told) -> list[Alert]:
    """A topic of which nothing is known is left out, so that its events neither end nor start again."""
    found, spans = fire_alerts(situation.burning, told), situation.spans
    if spans is not None and situation.today.has_model and not situation.is_stale:
        found += [_high_spans(situation, spans, told.get("high", set())), _patrols(situation, told)]
    return [*found, *_faults(situation, told)]


def _patrols(situation: Situation, told: Told) -> Alert:
    """A reader who has had no patrol list yet may know its spans as being at class I."""
    news, ongoing, places = patrol_news(situation, told.get("patrol", told.get("extreme", set())))
    further = [place.where() for place in places[LISTED : LISTED + NAMED]]
    return Alert("patrol", news, ongoing, further, {place.id for place in places})


def _faults(situation: Situation, told: Told) -> list[Alert]:
    """A fault is news whenever its words change, and a grave one on every night that it lasts."""
    day, faults = str(situation.issue_day), sorted(faults_of(situation), key=lambda fault: not fault.grave)
    daily = {
        fault.cause: DAILY_TOPICS[fault.cause]
        for fault in faults
        if fault.grave and fault.cause in DAILY_TOPICS
    }
    by_key = {
        f"{day if fault.grave else ''} {fault.message.text('en')}": fault
        for fault in faults
        if not (fault.cause in daily and day in told.get(daily[fault.cause], ()))
    }
    alert = once("faults", {key: [fault.message] for key, fault in by_key.items()}, told)
    causes = {fault.cause for key, fault in by_key.items() if key not in told.get("faults", ())}
    return [alert._replace(about=causes), *(Alert(topic, [], {day}) for topic in daily.values())]


def _high_spans(situation: Situation, spans: gpd.GeoDataFrame, told: Set[str]) -> Alert:
    """Give an item for each day and place with spans newly at High, the worst first."""
    places, ongoing, unknown = list[_Place](), set[str](), set[str]()
    for risk in situation.days[: situation.region.alerts.days_ahead + 1]:
        assert risk.spans is not None
        # A flagged span whose score is unknown could be the worst.
        score = np.nan_to_num(risk.score("high"), nan=np.inf)
        flagged = spans.assign(score=score)[in_state(risk.spans, "high")]
        length_km = flagged.groupby("line_id")["length_m"].sum() / 1000
        new = flagged[~flagged["span_id"].isin({*told, *ongoing})]
        worst = new.sort_values("score", ascending=False, kind="stable").drop_duplicates("line_id")
        places += [_Place(risk.day, near, length_km[near["line_id"].iloc[0]]) for near in _by_place(worst)]
        ongoing.update(flagged["span_id"])
        unknown.update(spans["span_id"][risk.spans["line_class"] == UNKNOWN])
    places.sort(key=lambda place: -place.spans["score"].iloc[0])
    further = [span for place in places[LISTED:] for span in place.spans.index]
    further_lines = line_names(spans.loc[further].drop_duplicates("line_id"), NAMED)
    news = [place.item(situation.assets) for place in places]
    about = {span_id for place in places for span_id in place.spans["span_id"]}
    return Alert("high", news, ongoing | (unknown & set(told)), further_lines, about)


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
    names = line_names(spans[1:], summary.NAMED_LINES)
    return Message("alert.also", item=item, names=names) if names else item
