"""Send the alerts to each address, and ping the heartbeat. The addresses are secrets from the environment."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime

import requests

from fire_ops.bulletin import archive
from fire_ops.bulletin.messages import Message
from fire_ops.bulletin.news import alerts_of
from fire_ops.bulletin.outbox import Outbox, deliver
from fire_ops.bulletin.situation import Situation, overdue_at
from fire_ops.bulletin.topics import Alert, Told, once
from fire_ops.config import Region
from fire_ops.errors import FireOpsError
from fire_ops.products.catalog import Pipeline
from fire_ops.products.context import store_url
from fire_ops.store import Store

ALERT_URLS, HEARTBEAT_URL = "FIRE_OPS_ALERT_URLS", "FIRE_OPS_HEARTBEAT_URL"
TIMEOUT_S = 20


def announce(pipeline: Pipeline, situation: Situation) -> int:
    """Send the night's news, and return the number of messages."""
    return _send(pipeline.region, pipeline.store, lambda told: alerts_of(situation, told))


def announce_failure(region: Region, issue_day: date, cause: str) -> int:
    """Tell once that a real night failed, even if it is the store or the home that did."""
    events, store = {str(issue_day): [Message("alert.failed", day=issue_day, cause=cause)]}, None
    with suppress(Exception):
        store = Store(store_url(region))
    return _send(region, store, lambda told: [once("failure", events, told)])


def announce_unreadable(region_name: str, fault: str) -> int:
    """Tell that a region's file does not load, which leaves no memory of what was told."""
    title = f"{region_name}: no night will run"
    return sum(deliver(url, title, fault) for url in setting(ALERT_URLS, region_name).split())


def announce_if_overdue(pipeline: Pipeline, now: datetime) -> int:
    """Tell on each day that bulletins have stopped, and send what waits. A region that has ended expects none."""
    region, newest, events = pipeline.region, archive.latest_day(pipeline.store), {}
    if newest and newest < (region.dates.last_day or date.max) and now >= (due := overdue_at(region, newest)):
        events = {f"{newest} {(now - due).days}": [Message("alert.stopped", day=newest)]}
    return _send(region, pipeline.store, lambda told: [once("overdue", events, told)] if events else [])


def ping_heartbeat(region: Region) -> None:
    """Tell the monitor that tonight's bulletin can be relied on."""
    if url := setting(HEARTBEAT_URL, region.name):
        try:
            requests.get(url, timeout=TIMEOUT_S).raise_for_status()
        except requests.RequestException as error:
            raise FireOpsError(
                f"The heartbeat failed ({type(error).__name__}): check {HEARTBEAT_URL} and the network."
            ) from None


def setting(variable: str, region_name: str) -> str:
    """Return a region's own addresses, or else those of all regions that share the environment."""
    return os.environ.get(f"{variable}_{region_name.upper()}") or os.environ.get(variable, "")


def _send(region: Region, store: Store | None, compose: Callable[[Told], Sequence[Alert]]) -> int:
    """Each address has its own outbox, so that one that was down catches up and the others hear nothing twice."""
    results = [Outbox(region, store, url).send(compose) for url in setting(ALERT_URLS, region.name).split()]
    if failed := [str(number) for number, (_, waiting) in enumerate(results, 1) if waiting]:
        raise FireOpsError(
            f"Alerts did not reach address {', '.join(failed)} of {ALERT_URLS}: check it and the network. "
            "They are kept, and sent once it answers."
        )
    return sum(sent for sent, _ in results)
