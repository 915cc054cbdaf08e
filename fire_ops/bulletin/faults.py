"""All that is wrong with a bulletin's data, for its warnings, its alerts and the heartbeat."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime
from textwrap import shorten
from typing import NamedTuple

from fire_ops.bulletin.messages import Message
from fire_ops.bulletin.phrases import extent
from fire_ops.bulletin.situation import NO_MAPS, Situation
from fire_ops.config import Region
from fire_ops.products.threats import Burning
from fire_ops.schema.days import DAY, describe

NO_FIRES, NO_THREATS = "no_fires", "no_threats"
NOTABLE_UNMAPPED_SHARE = 0.01
"""A coarse coastline always leaves a few cells unknown."""
SHOWN_LINE_WARNINGS, WARNING_CHARACTERS = 3, 300
GRAVE_NOTICES = (NO_MAPS, "newest_day_is_recent", "forecast_weather", "outlook", "line_risk", "line_spans")
"""Any other step's fault either costs only an extra, or shows as stale or unknown when it comes to matter."""


class Fault(NamedTuple):
    """One warning."""

    cause: str
    message: Message
    grave: bool = False
    """The risk or the fires may be worse than shown. That is told every night, and withholds the heartbeat."""


def faults_of(situation: Situation) -> list[Fault]:
    """Return the bulletin's warnings, in the order in which it shows them."""
    return [*_of_days(situation), *_of_weather(situation), *_of_lines(situation), *_of_sources(situation)]


def fire_faults(burning: Burning) -> Iterator[Fault]:
    """Yield why fires, or the lines that they threaten, may be missing."""
    yield from source_faults(burning.region, burning.at, burning.source_fault)
    if burning.threat_fault:
        yield Fault(NO_THREATS, Message("alarm.no_threats", text=burning.threat_fault), True)


def source_faults(region: Region, at: datetime, text: str | None) -> Iterator[Fault]:
    """Yield a fire source's own fault. An agency's archive that has ended was never going to show today's fires."""
    source, day = region.fires, at.astimezone(region.timezone).date()
    ended = source.source == "records" and (source.last_day or date.max) < day - DAY
    if text:
        yield Fault(NO_FIRES, Message("alarm.no_fires", text=text), not ended)


def _of_days(situation: Situation) -> Iterator[Fault]:
    today = situation.today
    if situation.is_stale:
        yield Fault("stale", Message("alarm.stale", day=today.day, issue_day=situation.issue_day), True)
    if not today.has_model:
        yield Fault("no_model", Message("alarm.no_model"))
    if today.provenance.get("spin_up"):
        yield Fault("spin_up", Message("alarm.spin_up"))
    if situation.missing_days and len(situation.days) == 1:
        yield Fault("no_outlook", Message("alarm.no_outlook"), True)
    if shares := {risk.day: share for risk in situation.days if (share := situation.lost_share(risk))}:
        yield Fault(
            "unknown", Message("alarm.unknown", share=_percent(max(shares.values())), days=[*shares]), True
        )
    if (share := situation.unmapped.mean()) >= NOTABLE_UNMAPPED_SHARE:
        yield Fault("unmapped", Message("alarm.unmapped", share=share))


def _of_weather(situation: Situation) -> Iterator[Fault]:
    """Of earlier days, only those that were set aside still matter, through the drought codes."""
    by_doubt = defaultdict[tuple[str, bool], list[date]](list)
    for day, doubt in sorted(situation.doubts.items()):
        if doubt.unknown or day >= situation.today.day:
            by_doubt[doubt.reason, doubt.unknown].append(day)
    for (reason, unknown), days in by_doubt.items():
        message = Message(
            "alarm.false_weather" if unknown else "alarm.odd_weather", days=describe(days), text=reason
        )
        goes_on = days[-1] >= min(situation.today.day, situation.newest_observed_day or date.max)
        yield Fault("weather_doubt", message, unknown and goes_on)
    if days := [day for day in situation.days_with_holes if day not in situation.doubts]:
        goes_on = days[-1] >= (situation.newest_observed_day or date.max)
        yield Fault("weather_holes", Message("alarm.weather_holes", days=describe(days)), goes_on)


def _of_lines(situation: Situation) -> Iterator[Fault]:
    if lost := {risk.day: spans for risk in situation.days if len(spans := situation.lost_spans(risk))}:
        most = max(lost.values(), key=lambda spans: spans["length_m"].sum())
        yield Fault("unknown_lines", Message("alarm.unknown_lines", days=[*lost], **extent(most)), True)
    if len(situation.vanished):
        yield Fault("vanished_lines", Message("alarm.vanished_lines", **extent(situation.vanished)), True)
    for text in situation.line_warnings[:SHOWN_LINE_WARNINGS]:
        text = shorten(text, WARNING_CHARACTERS, placeholder=" …")
        yield Fault("line_files", Message("alarm.line_file", text=text))
    if more := len(situation.line_warnings[SHOWN_LINE_WARNINGS:]):
        yield Fault("line_files", Message("alarm.more_line_faults", n=more))
    if situation.region.lines and not situation.today.has_assessed_spans:
        yield Fault("no_lines", Message("alarm.no_lines"), situation.today.has_model)


def _of_sources(situation: Situation) -> Iterator[Fault]:
    region, today = situation.region, situation.today
    yield from fire_faults(situation.burning)
    if region.lightning and today.has_model and "lift" not in today.cells:
        yield Fault("no_lightning", Message("alarm.no_lightning"))
    for product, texts in situation.notices.items():
        for text in dict.fromkeys(texts):
            yield Fault(
                product, Message("alarm.notice", product=product, text=text), product in GRAVE_NOTICES
            )


def _percent(share: float) -> float:
    """A few cells must not round to nothing."""
    return max(share, 0.01)
