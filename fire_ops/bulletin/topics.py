"""An alert on one topic, and what its reader already knows."""

from collections.abc import Mapping, Sequence, Set
from datetime import date, datetime
from typing import NamedTuple

import pandas as pd

from fire_ops.bulletin import phrases
from fire_ops.bulletin.faults import NO_FIRES, NO_THREATS
from fire_ops.bulletin.messages import Message
from fire_ops.config import Region
from fire_ops.schema.days import DAY

LISTED, NAMED = 8, 30
"""Items in full, and lines by name after them: a chat message holds little more."""

DAILY_TOPICS = {NO_FIRES: "silence", NO_THREATS: "impaired"}
"""By cause, the faults that both the night and the watch tell of. Whichever is first on a day does."""

LIVE_TOPICS = ("fire", "large_fire", "report", "heard", *DAILY_TOPICS.values())
"""Their news is on the live page, and may be too late for the bulletin."""

Told = Mapping[str, Set[str]]
"""By topic, the keys of the events that a reader knows of."""


class Alert(NamedTuple):
    """One message on one topic."""

    topic: str
    news: list[Message]
    """The gravest first. Nothing is sent without news."""
    ongoing: Set[str]
    """The events that have not ended. One that ends may be news again."""
    further_lines: Sequence[Message | str] = ()
    """Those of the items that are not listed in full."""
    about: Set[str] = frozenset()
    """The ids of what is news in it, for webhooks."""
    unlisted: int = 0
    """Further items, which `news` leaves out."""

    def title(self, region: Region) -> str:
        return Message(f"alert.{self.topic}", region=phrases.region_name(region)).text(
            region.bulletin.language
        )

    def body(self, region: Region) -> str:
        lines = self.news[:LISTED]
        if unlisted := len(self.news[LISTED:]) + self.unlisted:
            key = "alert.more_on" if self.further_lines else "alert.more"
            lines.append(Message(key, n=unlisted, names=list(self.further_lines)))
        if region.simulated:  # some services drop the title
            lines.insert(0, Message("alarm.simulated"))
        if url := region.alerts.bulletin_url:
            is_live = self.topic in LIVE_TOPICS and url.endswith("/latest.html")
            url = url.removesuffix("latest.html") + "live.html" if is_live else url
            lines.append(Message("alert.live_link" if is_live else "alert.link", url=url))
        return "\n".join(line.text(region.bulletin.language) for line in lines)


def once(topic: str, events: Mapping[str, list[Message]], told: Told) -> Alert:
    """Make an alert of those events that the reader was not told of."""
    news = [line for key, lines in events.items() if key not in told.get(topic, ()) for line in lines]
    return Alert(topic, news, events.keys())


def duty_day(region: Region, at: datetime) -> date:
    """Return the day of the last night that was due, so that a daily reminder wakes nobody at midnight."""
    day = at.astimezone(region.timezone).date()
    return day if at >= region.night_of(day) else day - DAY


def line_names(spans: pd.DataFrame, most: int) -> list[Message | str]:
    """Name the lines of the first spans, and count the rest."""
    names = [phrases.line_name(span) for _, span in spans.head(most).iterrows()]
    if unnamed := len(spans) - len(names):
        names.append(Message("alert.other_lines", n=unnamed))
    return names
