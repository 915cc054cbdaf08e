"""A round of the fire watch: ask the source, assess what has changed, alert, and renew the live page."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pandas as pd

from fire_ops.bulletin import alerts, latest, latest_files, live
from fire_ops.bulletin.faults import NO_FIRES, NO_THREATS, Fault, fire_faults, source_faults
from fire_ops.bulletin.fire_news import fire_alerts
from fire_ops.bulletin.messages import Message
from fire_ops.bulletin.topics import DAILY_TOPICS, Alert, Told, duty_day, once
from fire_ops.config import Region
from fire_ops.errors import FireOpsError, going_on
from fire_ops.lines.threats import FRESH_H, RECENT_H
from fire_ops.products.catalog import Pipeline
from fire_ops.products.sightings import Sightings, sightings_at
from fire_ops.products.threats import Burning, burning_at
from fire_ops.sources.fires.active_fires import naive_utc
from fire_ops.spread.incidents import ACTIVE_FOR
from fire_ops.store import checksum, fingerprint

IMPATIENT = {"nightly_deadline_s": 300, "timeout_s": 15, "tries": 2, "pause_s": 2}
"""The most that a round bears with a service: the next round will ask again."""
BEHIND_AFTER = timedelta(hours=6)
"""Twice as long as detections take to arrive."""

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """What a round found and did."""

    at: datetime
    burning: Burning | None
    """None if nothing was new."""
    faults: list[Fault]
    alerts_sent: int
    page: str
    why_no_alert: str
    undelivered: FireOpsError | None = None
    """To raise once the outcome has been shown, if an address did not take its alerts."""


def watching(region: Region, at: datetime) -> Pipeline:
    """Return the pipeline of a round. Like a night's, it goes on with its copy of a champion if MLflow is down."""
    limits = {name: min(most, getattr(region.downloads, name)) for name, most in IMPATIENT.items()}
    region = region.model_copy(update={"downloads": region.downloads.model_copy(update=limits)})
    pipeline = Pipeline(region, at.astimezone(region.timezone).date())
    if not pipeline.region_grid.record:  # fires are watched from before the first backfill
        pipeline.region_grid.update()
    if region.lines and not (region.downloads.layers or pipeline.line_spans.record):
        with going_on(log.warning):
            pipeline.line_spans.update()
    return pipeline


def run_round(region: Region, poll: bool = True) -> Outcome:
    """Look at the fires now. With `poll` off, the source is not asked, and all is assessed anew."""
    with alerts.failure_of_watch_told(region):
        pipeline, failures = watching(region, datetime.now(UTC)), list[str]()
        if poll:
            with going_on(failures.append):
                pipeline.detections.source.fetch_latest(pipeline.issue_day or region.today())
        with live.turn(region):
            at, last = datetime.now(region.timezone), live.LastRound.read(pipeline.store)
            if not poll:
                last.recipe = ""
            elif failures:
                last.failure = failures[0]
            else:
                last.heard_at, last.failure = at, None
            return _tell(pipeline, at, last, poll)


def _tell(pipeline: Pipeline, at: datetime, last: live.LastRound, has_polled: bool) -> Outcome:
    """Bring the page and the readers up to date with what is on disk."""
    region, store, seen = pipeline.region, pipeline.store, sightings_at(pipeline, at, replay=False)
    faults, burning = list(_source_faults(region, at, seen, last)), None
    recipe, document = _recipe(pipeline, at, seen, faults), None
    if recipe != last.recipe or not latest_files.confirm(store, at, seen.known_until):
        fault = seen.fault or (faults[0].message.text("en") if faults else None)
        burning = burning_at(pipeline, at, sightings=seen._replace(fault=fault))
        faults += [fault for fault in fire_faults(burning) if fault.cause == NO_THREATS]

    def compose(told: Told) -> list[Alert]:
        found = (
            [*fire_alerts(burning, told), daily_alert(NO_THREATS, region, at, faults, told)]
            if burning
            else []
        )
        patience = timedelta(minutes=region.watch.silent_after_minutes)
        is_brief = last.failure and last.heard_at and at - last.heard_at < patience
        return found if is_brief or not has_polled else [*found, *_silence(region, at, seen, faults, told)]

    try:
        if burning:
            last.show(burning)
        page = live.write_page(store, region, last, at, seen.known_until, faults)
        document = latest.refresh(pipeline, burning, faults) if burning else None
    finally:  # a fire at a line is news even if the page cannot be written
        sent, undelivered = alerts.send(region, store, compose, document)
    if not (burning and burning.threat_fault):  # only now, so that a round that was cut short is done again
        last.recipe = recipe
    last.write(store)
    why_none = "nothing calls for one"
    if undelivered:
        why_none = "they are kept until the address answers"
    elif not alerts.setting(alerts.ALERT_URLS, region.name):
        why_none = f"{alerts.ALERT_URLS} names no address"
    elif not burning or len(burning.threats):
        why_none = "nothing is new or graver than what was told"
    return Outcome(at, burning, faults, sent, page, why_none, undelivered)


def _source_faults(region: Region, at: datetime, seen: Sightings, last: live.LastRound) -> Iterator[Fault]:
    if last.failure:
        heard_at = last.heard_at and last.heard_at.astimezone(region.timezone)
        key = "watch.unheard" if heard_at else "watch.never_heard"
        yield Fault(NO_FIRES, Message(key, time=heard_at, text=last.failure), True)
    elif region.fires.is_live and seen.known_until and at - seen.known_until > BEHIND_AFTER:
        yield Fault(NO_FIRES, Message("watch.behind", time=seen.known_until), True)
    yield from source_faults(region, at, seen.fault)


def _recipe(pipeline: Pipeline, at: datetime, seen: Sightings, faults: list[Fault]) -> str:
    """Fingerprint all that an assessment and its alerts follow from. The day stands for the weather."""
    region, oldest = pipeline.region, naive_utc(at - ACTIVE_FOR)
    rows = [table[table["time_utc"] > oldest] for table in (seen.fires, seen.unsure)]
    hashes = [pd.util.hash_pandas_object(table, index=False).sort_values().to_numpy() for table in rows]
    spans = region.lines and pipeline.line_spans.record
    return fingerprint(
        [checksum(each.tobytes()) for each in hashes],
        [fault.message.text("en") for fault in faults],
        [
            int((seen.fires["time_utc"] > naive_utc(at - timedelta(hours=h))).sum())
            for h in (RECENT_H, FRESH_H)
        ],
        at.date(),
        spans and spans.digest,
        region.model_dump(include={"title", "alerts", "bulletin", "watch"}),
        alerts.setting(alerts.ALERT_URLS, region.name),
    )


def _silence(region: Region, at: datetime, seen: Sightings, faults: list[Fault], told: Told) -> list[Alert]:
    """Tell once a day that the source is silent, and once that it is back."""
    silence = daily_alert(NO_FIRES, region, at, faults, told)
    if told.get(silence.topic) and not silence.ongoing and seen.known_until:
        return [silence, Alert("heard", [Message("watch.heard", time=seen.known_until)], set())]
    return [silence]


def daily_alert(cause: str, region: Region, at: datetime, faults: list[Fault], told: Told) -> Alert:
    """Tell of the grave faults of one cause, unless the night or a round has on that day."""
    messages = [fault.message for fault in faults if fault.cause == cause and fault.grave]
    events = {str(duty_day(region, at)): messages} if messages else {}
    return once(DAILY_TOPICS[cause], events, told)._replace(about={cause})
