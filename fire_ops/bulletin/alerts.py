"""Send the alerts to each address, and ping the heartbeat. The addresses are secrets from the environment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime

import requests

from fire_ops import home
from fire_ops.bulletin import archive
from fire_ops.bulletin.latest_schema import Latest
from fire_ops.bulletin.messages import Message
from fire_ops.bulletin.news import alerts_of
from fire_ops.bulletin.outbox import Compose, Outbox, deliver
from fire_ops.bulletin.situation import Situation, overdue_at
from fire_ops.bulletin.topics import duty_day, once
from fire_ops.config import Region
from fire_ops.errors import FireOpsError, cause_of
from fire_ops.products.catalog import Pipeline
from fire_ops.products.context import store_url
from fire_ops.store import Store

ALERT_URLS, HEARTBEAT_URL = "FIRE_OPS_ALERT_URLS", "FIRE_OPS_HEARTBEAT_URL"
TIMEOUT_S = 20


def announce(pipeline: Pipeline, situation: Situation, document: Latest | None = None) -> int:
    """Send the night's news, and return the number of messages. `document` gives webhooks their figures."""
    return _send(pipeline.region, pipeline.store, lambda told: alerts_of(situation, told), document)


def announce_failure(region: Region, issue_day: date, cause: str) -> int:
    """Tell once that a real night failed, even if it is the store or the home that did."""
    events = {str(issue_day): [Message("alert.failed", day=issue_day, cause=cause)]}
    return _send(region, _store_if_any(region), lambda told: [once("failure", events, told)])


@contextmanager
def failure_of_watch_told(region: Region) -> Iterator[None]:
    """Tell once a day that a round failed. If it is the store that failed, the home remembers having told."""
    try:
        yield
    except Exception as error:
        day, memory = duty_day(region, datetime.now(UTC)), None
        events = {str(day): [Message("watch.failed", cause=cause_of(error))]}
        with suppress(Exception):
            memory = Store(str(home.folder("cache", region.name)))
        send(region, memory, lambda told: [once("watch_failed", events, told)])
        raise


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


def send(
    region: Region, store: Store | None, compose: Compose, document: Latest | None = None
) -> tuple[int, FireOpsError | None]:
    """Return the number of messages that went, and the error to raise if any wait.

    Each address has its own outbox, so that one that was down catches up and the others hear nothing twice.
    """
    results = [
        Outbox(region, store, url).send(compose, document) for url in setting(ALERT_URLS, region.name).split()
    ]
    failed = ", ".join(str(number) for number, (_, waiting) in enumerate(results, 1) if waiting)
    error = FireOpsError(
        f"Alerts did not reach address {failed} of {ALERT_URLS}: check it and the network. "
        "They are kept, and sent once it answers."
    )
    return sum(sent for sent, _ in results), error if failed else None


def _send(region: Region, store: Store | None, compose: Compose, document: Latest | None = None) -> int:
    sent, undelivered = send(region, store, compose, document)
    if undelivered:
        raise undelivered
    return sent


def _store_if_any(region: Region) -> Store | None:
    with suppress(Exception):
        return Store(store_url(region))
    return None
