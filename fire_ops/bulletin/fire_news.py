"""Which fires are news. The night and the watch both ask here, so neither repeats the other."""

import json
from collections import defaultdict
from collections.abc import Iterator, Set
from contextlib import suppress
from datetime import date
from functools import reduce
from typing import NamedTuple

import pandas as pd

from fire_ops.bulletin import fire_phrases, phrases
from fire_ops.bulletin.messages import Message
from fire_ops.bulletin.topics import LISTED, NAMED, Alert, Told, line_names
from fire_ops.lines.spans import EARTH
from fire_ops.lines.threats import AT_THE_LINE, LIKELY
from fire_ops.products.threats import Burning
from fire_ops.spread.incidents import SAME_FIRE_M

REMEMBERED_DAYS = 2
"""A fire may hide under cloud for a night. After a longer silence, it could be another."""
MOST_MESSAGES = 5
"""At one time. The last one counts the fires that are left, and names their lines."""
LINES_IN_FULL = 6
"""In one message, shared among its fires."""
ANYWHERE = ""
"""Stands for the line in what is remembered of a large fire."""


class Sighting(NamedTuple):
    """How a fire stood to a line on a local day."""

    line_id: str
    longitude: float
    latitude: float
    day: date
    severity: int
    incident: str

    @property
    def key(self) -> str:
        return json.dumps(self, default=str)

    def covers(self, other: "Sighting", merged: Set[str]) -> bool:
        """Tell whether a reader who knows this one learns nothing from another of the same line."""
        return self.severity >= other.severity and (
            self.incident in {other.incident, *merged}
            or EARTH.inv(self.longitude, self.latitude, other.longitude, other.latitude)[2] <= SAME_FIRE_M
        )


def fire_alerts(burning: Burning, told: Told) -> list[Alert]:
    """Return the alerts of threatened lines, of reports, and of large fires that threaten none."""
    reports = _Reports(burning, told.get("report", set()))
    memory = _Memory(burning, told.get("fire", set()), reports.forgotten)
    found = [*_threats(burning, memory, reports.newly_reported), reports.alert()]
    if burning.region.alerts.large_fires:
        found.append(_large_fires(burning, _Memory(burning, told.get("large_fire", set()))))
    return found


class _Memory:
    """What a reader has lately been told of fires."""

    def __init__(self, burning: Burning, keys: Set[str], forgotten: Set[str] = frozenset()) -> None:
        self.day, self.by_line = burning.at.astimezone(burning.region.timezone).date(), defaultdict(list)
        self.merged = dict(zip(burning.incidents["incident"], burning.incidents["merged"], strict=True))
        for seen in _sightings(keys):
            if (self.day - seen.day).days <= REMEMBERED_DAYS and seen.incident not in forgotten:
                self.by_line[seen.line_id].append(seen)
        self.keys = {seen.key for sightings in self.by_line.values() for seen in sightings}

    def lacks(self, seen: Sighting) -> bool:
        return not any(old.covers(seen, self.merged[seen.incident]) for old in self.by_line[seen.line_id])


class _Reports:
    """The reports that a reader knows to be open, each as its number and its incident, against those that are."""

    def __init__(self, burning: Burning, keys: Set[str]) -> None:
        rows, ended = burning.detections.dropna(subset="report"), set(map(str, burning.ended_reports))
        known = dict(key.partition(" ")[::2] for key in keys)
        now = dict(zip(map(str, rows["report"]), rows["incident"], strict=True))
        self.burning, self.ended = burning, sorted(known.keys() & ended, key=int)
        self.open = {
            f"{number} {incident}" for number, incident in (known | now).items() if number not in ended
        }
        self.newly_reported = {incident for number, incident in now.items() if number not in known}
        # A fire in the place of one that was declared out is a new one.
        self.forgotten = {known[number] for number in self.ended} - set(burning.incidents["incident"])

    def alert(self) -> Alert:
        """A report that threatens a line is told of with that line."""
        incidents = self.burning.incidents.query("threatened_lines == 0")
        new = incidents[incidents["incident"].isin(self.newly_reported)]
        news = [_with_nearest_line(self.burning, incident) for _, incident in new.iterrows()]
        news += [Message("alert.report_ended", n=number) for number in self.ended]
        return Alert("report", news, self.open, about=set(new["incident"]))


def _sightings(keys: Set[str]) -> Iterator[Sighting]:
    for key in keys:
        with suppress(ValueError, TypeError):  # to forget a damaged one only repeats an alert
            line_id, longitude, latitude, day, severity, *incident = json.loads(key)
            if (
                not incident
            ):  # stored before there were incidents, with the grades near, downwind and at the line
                severity, incident = AT_THE_LINE if severity == 2 else LIKELY, [""]
            where = float(longitude), float(latitude)
            yield Sighting(str(line_id), *where, date.fromisoformat(day), int(severity), str(*incident))


def _threats(burning: Burning, memory: _Memory, newly_reported: Set[str]) -> list[Alert]:
    """Give an item for each fire that is newly reported, new to a line, or graver for it than the reader knows."""
    threats, incidents = burning.threats, burning.incidents.set_index("incident")
    columns = threats[["line_id", "fire_longitude", "fire_latitude", "severity", "incident"]]
    now = [
        Sighting(line_id, longitude, latitude, memory.day, severity, incident)
        for line_id, longitude, latitude, severity, incident in columns.itertuples(index=False)
    ]
    is_new = [seen.incident in newly_reported or memory.lacks(seen) for seen in now]
    threats = threats.assign(is_new=pd.array(is_new, bool))
    new = threats[threats["is_new"]]
    ids = list(new["incident"].unique())
    ongoing, alerts = memory.keys | {seen.key for seen in now}, list[Alert]()
    for start in range(0, len(ids) or 1, LISTED)[:MOST_MESSAGES]:
        listed = ids[start : start + LISTED]
        news = [
            _item(incidents.loc[each], threats[threats["incident"] == each], burning.assets, len(listed))
            for each in listed
        ]
        alerts.append(Alert("fire", news, ongoing, about=set(listed)))
    rest = ids[MOST_MESSAGES * LISTED :]
    further = line_names(new[new["incident"].isin(rest)].drop_duplicates("line_id"), NAMED)
    return [*alerts[:-1], alerts[-1]._replace(further_lines=further, unlisted=len(rest))]


def _item(incident: pd.Series, threats: pd.DataFrame, assets: pd.DataFrame, fires: int) -> Message:
    """Give a fire with all its circuits: the new or graver ones in full as far as there is room, the rest by name."""
    new, known, in_full = (
        threats[threats["is_new"]],
        threats[~threats["is_new"]],
        max(LINES_IN_FULL // fires, 1),
    )
    lines = [fire_phrases.incident(incident)]
    for _, line in new[:in_full].iterrows():
        item = Message("alert.threat", threat=fire_phrases.threat(line))
        brief = phrases.in_brief(assets.loc[line["span"]])
        lines.append(Message("span.assets", item=item, assets=brief) if brief else item)
    for key, rest in (("alert.also_threatened", new[in_full:]), ("alert.still_threatened", known)):
        lines += [Message(key, names=line_names(rest, NAMED // fires))] if len(rest) else []
    return reduce(lambda above, below: Message("alert.lines", above=above, below=below), lines)


def _with_nearest_line(burning: Burning, incident: pd.Series) -> Message:
    nearest = burning.lines_of(incident["incident"]).nsmallest(1, "distance_m")
    return _item(incident, nearest.assign(is_new=True), burning.assets, 1)


def _large_fires(burning: Burning, memory: _Memory) -> Alert:
    """One that threatens a line is told of with that line, and is no news when the threat has passed."""
    news, about, ongoing = list[Message](), set[str](), set(memory.keys)
    for _, incident in burning.incidents.query("is_large").iterrows():
        seen = Sighting(
            ANYWHERE, incident["longitude"], incident["latitude"], memory.day, 0, incident["incident"]
        )
        if memory.lacks(seen) and not incident["threatened_lines"]:
            news.append(_with_nearest_line(burning, incident))
            about.add(seen.incident)
        ongoing.add(seen.key)
    return Alert("large_fire", news, ongoing, about=about)
