"""What the watch's commands print and its jobs log."""

from collections.abc import Iterable, Iterator
from datetime import datetime

import pandas as pd

from fire_ops.bulletin import fire_phrases
from fire_ops.bulletin.live import SHOWN_FIRES
from fire_ops.bulletin.messages import Message, say
from fire_ops.bulletin.positions import coordinates
from fire_ops.bulletin.topics import Alert
from fire_ops.config import Region
from fire_ops.products.threats import Burning, listed_within_m
from fire_ops.watch.rounds import Outcome


def clock(time: datetime) -> str:
    """Write a time with its zone."""
    return f"{time:%Y-%m-%d %H:%M %Z}"


def summary(outcome: Outcome) -> str:
    """Say in one line what a round found."""
    if not (burning := outcome.burning):
        return f"{clock(outcome.at)}: nothing new."
    found = f"{clock(outcome.at)}: fires: {len(burning.incidents)}, lines threatened: "
    unknown = " These may not be all." if any(fault.grave for fault in outcome.faults) else ""
    return f"{found}{burning.threats['line_id'].nunique()}.{unknown}"


def whole(outcome: Outcome) -> Iterator[str]:
    """Yield all that a round found and did."""
    yield summary(outcome)
    if burning := outcome.burning:
        shown = burning.foremost(SHOWN_FIRES)
        yield from incidents(shown, shown.incidents)
        if more := burning.incidents["is_named"].sum() - len(shown.incidents):
            yield f"And {more} more."
        if burning.region.fires.source == "records":
            yield Message("card.unrecorded").text(burning.region.bulletin.language)
    yield from ending(outcome)


def incidents(burning: Burning, chosen: pd.DataFrame) -> Iterator[str]:
    """Yield each incident with its lines below it."""
    language = burning.region.bulletin.language
    for _, incident in chosen.iterrows():
        yield f"{say(fire_phrases.incident(incident), language)} [{incident['incident']}]"
        for _, line in burning.lines_of(incident["incident"]).iterrows():
            yield f"  {'!' if line['threatened'] else ' '} {say(fire_phrases.threat(line), language)}"
    if burning.model and len(chosen):
        yield say(fire_phrases.model_note(burning), language)


def exposed_spans(spans: pd.DataFrame, burning: Burning) -> Iterator[str]:
    """Yield a table of the threatened spans, the nearest first."""
    if not (threatened := spans[spans["threatened"]]).empty:
        table = {
            "span": threatened["span_id"],
            "distance_km": (threatened["distance_m"] / 1000).round(1),
            "chance": [say(fire_phrases.chance(span), "en") for _, span in threatened.iterrows()],
            "position": [coordinates(span) for _, span in threatened.iterrows()],
        }
        yield f"Exposed spans:\n{pd.DataFrame(table).to_string(index=False)}"
    elif burning.threat_fault:
        yield f"The exposed spans are unknown. {burning.threat_fault}"
    elif not burning.region.lines:
        yield "This region has no lines."
    elif spans.empty:
        yield f"No line is known within {listed_within_m(burning.region) / 1000:g} km."
    else:
        yield "No span is near or likely enough to raise an alert, which does not make any safe."


def replayed(region: Region, alerts: Iterable[tuple[datetime, Alert]]) -> Iterator[str]:
    """Yield each alert under its time, and then their number."""
    count = 0
    for count, (at, alert) in enumerate(alerts, 1):  # noqa: B007
        yield f"{clock(at)}  {alert.title(region)}\n{alert.body(region)}\n"
    yield f"Alerts that would have been sent: {count}"


def ending(outcome: Outcome) -> Iterator[str]:
    """Yield a round's warnings, its alerts and its page. Alerts that still wait are then an error."""
    yield from (f"Warning: {fault.message.text('en')}" for fault in outcome.faults)
    yield f"Alerts sent: {outcome.alerts_sent}" + (
        "" if outcome.alerts_sent else f" ({outcome.why_no_alert})"
    )
    yield f"Page: {outcome.page}"
    if outcome.undelivered:
        raise outcome.undelivered
