"""The alert of the patrol list. The list is there every day, so news is a place that is new at its top."""

from collections.abc import Set
from contextlib import suppress
from datetime import date

import pandas as pd

from fire_ops.bulletin import phrases
from fire_ops.bulletin.messages import Message
from fire_ops.bulletin.patrol_places import Place
from fire_ops.bulletin.patrols import patrols_of
from fire_ops.bulletin.positions import coordinates
from fire_ops.bulletin.situation import Situation

LEADING_PLACES, REMEMBERED_DAYS = 10, 14
"""The places at the edge of the budget come and go with small changes of the weather."""
KNOWN_SHARE = 0.25
"""Of a place's length. A reader who was told of less does not know that place."""


def patrol_news(situation: Situation, told: Set[str]) -> tuple[list[Message], set[str], list[Place]]:
    """Return an item for each new place, the keys of what the reader then knows, and those places.

    A key is the last day on which a span was listed, and its id. A threatened place has its fire's alert.
    """
    today = situation.issue_day
    last_listed = {
        span_id: day
        for day, span_id in (_read(key, today) for key in told)
        if (today - day).days <= REMEMBERED_DAYS
    }
    news, places = list[Message](), list[Place]()
    for patrols in patrols_of(situation)[: situation.region.alerts.days_ahead + 1]:
        leading = [place for place in patrols.places if place.threat is None][:LEADING_PLACES]
        for place in patrols.places:
            known = [span_id in last_listed for span_id in place.span_ids]
            is_new = place.rows["length_m"][known].sum() / 1000 < KNOWN_SHARE * place.length_km
            if is_new and place not in leading:
                continue
            if is_new:
                news.append(_item(patrols.day, place, situation.assets))
                places.append(place)
            last_listed |= dict.fromkeys(place.span_ids, patrols.day)
    return news, {f"{day} {span_id}" for span_id, day in last_listed.items()}, places


def _read(key: str, today: date) -> tuple[date, str]:
    """A span id without a day is one that the reader knows of from another alert."""
    day, _, span_id = key.partition(" ")
    with suppress(ValueError):
        return date.fromisoformat(day), span_id
    return today, key


def _item(day: date, place: Place, assets: pd.DataFrame) -> Message:
    item = Message(
        "patrol.news",
        day=day,
        rank=place.rank,
        where=place.where(),
        coordinates=coordinates(place.pin),
        extent=place.extent(),
        why=place.why()[0],
    )
    if hours := place.when():
        item = Message("patrol.with_hours", item=item, hours=hours)
    if brief := phrases.in_brief(assets.loc[place.spans[0]]):
        item = Message("span.assets", item=item, assets=brief)
    return item
