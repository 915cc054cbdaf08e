"""The watch at past times. A replay asks no service, sends nothing, and changes nothing that was issued."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import pandas as pd

from fire_ops.bulletin import latest, live
from fire_ops.bulletin.faults import fire_faults
from fire_ops.bulletin.fire_news import fire_alerts
from fire_ops.bulletin.topics import DAILY_TOPICS, Alert
from fire_ops.config import Region
from fire_ops.products.places import Places
from fire_ops.products.sightings import sightings_at
from fire_ops.products.threats import burning_at
from fire_ops.sources.fires.firms_days import LATENCY
from fire_ops.spread.incidents import ACTIVE_FOR
from fire_ops.watch.rounds import Outcome, daily_alert, watching


def replay_round(region: Region, at: datetime) -> Outcome:
    """Assess all that had been detected by then, and write a page of it beside that day's bulletin."""
    pipeline, shown = watching(region, at), live.LastRound()
    burning = burning_at(pipeline, at, replay=True)
    faults = list(fire_faults(burning))
    shown.show(burning)
    page = live.write_page(pipeline.store, region, shown, at, burning.known_until, faults, replay=True)
    latest.refresh(pipeline, burning, faults, replay=True)  # which leaves a real one as it is
    return Outcome(at, burning, faults, 0, page, "a replay sends nothing")


def replay_alerts(region: Region, first: datetime, last: datetime) -> Iterator[tuple[datetime, Alert]]:
    """Yield the alerts of a watch that began at `first`, with detections as late as FIRMS delivers them."""
    from fire_ops.products.reach import Reach  # slow to import, and most rounds need no chance

    pipeline, told = watching(region, last), dict[str, set[str]]()
    places, every = Places.of(region, pipeline.grid), timedelta(minutes=region.watch.every_minutes)
    at, reach = first, Reach(pipeline)
    while at <= last:
        ahead = sightings_at(pipeline, min(at + ACTIVE_FOR, last), replay=True).fires["time_utc"]
        seen = sightings_at(pipeline, at - LATENCY, replay=True)
        burning = burning_at(pipeline, at, replay=True, sightings=seen, places=places, reach=reach)
        faults = [
            fault._replace(grave=True) for fault in fire_faults(burning)
        ]  # an archive that has ended, too
        of_faults = [daily_alert(cause, region, at, faults, told) for cause in DAILY_TOPICS]
        for alert in (*fire_alerts(burning, told), *of_faults):
            told[alert.topic] = set(alert.ongoing)
            if alert.news:
                yield at, alert
        arrivals = ahead.dt.tz_localize(UTC) + LATENCY
        wait = (pd.concat([arrivals[arrivals > at] - at, pd.Series([ACTIVE_FOR / 2])])).min()
        at += -(-wait.to_pytimedelta() // every) * every
