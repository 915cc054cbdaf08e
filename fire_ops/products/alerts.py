"""Send each alert once to each address, and ping the heartbeat.

The addresses are secrets. They come from the environment, and no message, log or file names them.
"""

import json
import logging
import os
from collections.abc import Callable, Sequence
from datetime import date, datetime

import requests
from pydantic import TypeAdapter, ValidationError

from fire_ops import home
from fire_ops.config import Region
from fire_ops.errors import FireOpsError, OutageError
from fire_ops.products import bulletin
from fire_ops.products.pipeline import Pipeline
from fire_ops.reports.alerts import Alert, Told, alerts_of, once
from fire_ops.reports.messages import Message
from fire_ops.reports.situation import Situation, overdue_at
from fire_ops.store import Store, fingerprint

ALERT_URLS, HEARTBEAT_URL = "FIRE_OPS_ALERT_URLS", "FIRE_OPS_HEARTBEAT_URL"
TIMEOUT_S = 20

log = logging.getLogger(__name__)

# Both libraries quote addresses in their logs. Unlike disabling, a filter outlasts MLflow's log setup.
logging.getLogger("apprise").addFilter(lambda _: False)
logging.getLogger("urllib3").setLevel(logging.ERROR)


def announce(pipeline: Pipeline, situation: Situation) -> int:
    """Send the night's news, and return the number of messages."""
    return _send(pipeline, lambda told: alerts_of(situation, told))


def announce_failure(region: Region, issue_day: date, cause: str) -> int:
    if issue_day != region.today():
        return 0
    events = {str(issue_day): [Message("alert.failed", day=issue_day, cause=cause)]}
    try:
        return _send(Pipeline(region), lambda told: [once("failure", events, told)])
    except OutageError:  # the memory of what was told is in the store, whose failure may be the very news
        alert = once("failure", events, {})
        return announce_directly(region.name, alert.title(region), alert.body(region))


def announce_directly(region_name: str, title: str, body: str) -> int:
    """Send without the memory of what was told."""
    return sum(_deliver(url, title, body) for url in _setting(ALERT_URLS, region_name).split())


def announce_if_overdue(pipeline: Pipeline, now: datetime) -> int:
    """Tell once that bulletins have stopped. A region whose days have ended expects none."""
    region, issued = pipeline.region, pipeline.store.days(bulletin.NAME)
    if (
        not issued
        or issued[-1] >= (region.dates.last_day or date.max)
        or now < overdue_at(region, issued[-1])
    ):
        return 0
    events = {str(issued[-1]): [Message("alert.stopped", day=issued[-1])]}
    return _send(pipeline, lambda told: [once("overdue", events, told)])


def ping_heartbeat(region: Region) -> None:
    if url := _setting(HEARTBEAT_URL, region.name):
        try:
            requests.get(url, timeout=TIMEOUT_S).raise_for_status()
        except requests.RequestException as error:
            raise FireOpsError(
                f"The heartbeat failed ({type(error).__name__}): check {HEARTBEAT_URL} and the network."
            ) from None


def _setting(variable: str, region_name: str) -> str:
    """Regions that share an environment can each have their own addresses."""
    return os.environ.get(f"{variable}_{region_name.upper()}") or os.environ.get(variable, "")


def _send(pipeline: Pipeline, compose: Callable[[Told], Sequence[Alert]]) -> int:
    """Each address has its own memory, so that one that was down catches up and the others hear nothing twice."""
    region, store, sent, failed = pipeline.region, pipeline.store, 0, set()
    for number, url in enumerate(_setting(ALERT_URLS, region.name).split(), 1):
        path = store.path("alerts", None, f"{fingerprint(url)}.json")
        with home.lock(region.name, "alerts"):
            told = _recall(store, path)
            for alert in compose(told):
                if alert.news and not _deliver(url, alert.title(region), alert.body(region)):
                    failed.add(number)
                    told[alert.topic] = told.get(alert.topic, set()) & set(alert.ongoing)
                else:
                    sent += bool(alert.news)
                    told[alert.topic] = set(alert.ongoing)
                store.write(path, json.dumps(told, default=sorted).encode())
    if failed:
        raise FireOpsError(
            f"Alerts did not reach address {', '.join(map(str, sorted(failed)))} of {ALERT_URLS}: check it "
            "and the network. The next run sends them again."
        )
    return sent


def _recall(store: Store, path: str) -> dict[str, set[str]]:
    """A damaged memory counts as none: to hear a thing twice is better than never."""
    try:
        return TypeAdapter(dict[str, set[str]]).validate_json(store.fetch([path]).get(path, b"{}"))
    except ValidationError:
        log.warning("%s is damaged, so all that still holds is sent again", path)
        return {}


def _deliver(url: str, title: str, body: str) -> bool:
    import apprise  # it loads a hundred services

    sender = apprise.Apprise()
    # Declared as text, names are escaped for the services that read HTML or Markdown.
    return bool(
        sender.add(url)
        and sender.notify(body, title, apprise.NotifyType.WARNING, body_format=apprise.NotifyFormat.TEXT)
    )
