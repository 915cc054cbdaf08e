"""Deliver each alert once to one address, however long that is down.

The address is a secret, and no message, log or file names it.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from datetime import date, timedelta
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from fire_ops import home
from fire_ops.bulletin import webhooks
from fire_ops.bulletin.latest_schema import Latest
from fire_ops.bulletin.messages import Message
from fire_ops.bulletin.topics import Alert, Told
from fire_ops.config import Region
from fire_ops.store import Store, fingerprint

Compose = Callable[[Told], Sequence[Alert]]
"""Gives the alerts for a reader who knows so much."""

INHERITED = timedelta(days=7)

log = logging.getLogger(__name__)

# Both libraries quote addresses in their logs. Unlike disabling, a filter outlasts MLflow's log setup.
logging.getLogger("apprise").addFilter(lambda _: False)
logging.getLogger("urllib3").setLevel(logging.ERROR)


class Letter(NamedTuple):
    """An alert in words, and the day on which it was due."""

    title: str
    body: str
    day: date
    data: str = ""
    """Its figures as JSON, for webhooks."""


TOLD, LETTERS = TypeAdapter(dict[str, set[str]]), TypeAdapter(list[Letter])


class Outbox:
    """What an address has been told, and what waits for it. Without a working store, it still delivers."""

    def __init__(self, region: Region, store: Store | None, url: str) -> None:
        self.region, self.store, self.url = region, store, url

    def send(self, compose: Compose, document: Latest | None) -> tuple[int, int]:
        """Deliver what waits and then what is new, and return how many went and how many wait."""
        region, today = self.region, self.region.today()
        with ExitStack() as turn:
            with suppress(Exception):  # a full or read-only home may be the very news
                turn.enter_context(home.lock(region.name, "alerts"))
            told, waiting = self._recall(self._path("json"), TOLD), self._waiting(self._path("unsent.json"))
            inherited = [] if told else self._left_waiting(today)
            alerts = compose(told := told or {"inherited": set()})
            news = [self._letter(each, today, document) for each in alerts if each.news]
            letters = {each[:3]: each for each in (*inherited, *waiting, *news)}.values()
            unsent = [letter for letter in letters if not self._deliver(letter, today)]
            known = told | {each.topic: set(each.ongoing) for each in alerts}
            # In this order, a crash can only repeat an alert.
            if (unsent == waiting or self._remember("unsent.json", LETTERS, unsent)) and (
                known != told or inherited
            ):
                self._remember("json", TOLD, known)
        return len(letters) - len(unsent), len(unsent)

    def _letter(self, alert: Alert, today: date, document: Latest | None) -> Letter:
        data = webhooks.data(self.region, alert.topic, alert.about, document)
        return Letter(alert.title(self.region), alert.body(self.region), today, data)

    def _waiting(self, path: str) -> list[Letter]:
        return self._recall(path, LETTERS) or []

    def _left_waiting(self, today: date) -> list[Letter]:
        """Return what other addresses have lately missed. A new address may be one of them, with its token mended."""
        with suppress(Exception):
            paths = (
                self.store.matching(self.store.path("alerts", None, "*.unsent.json")) if self.store else []
            )
            return [each for path in paths for each in self._waiting(path) if today - each.day <= INHERITED]
        return []

    def _deliver(self, letter: Letter, today: date) -> bool:
        late = Message("alert.late", day=letter.day).text(self.region.bulletin.language)
        body = f"{late}\n{letter.body}" if letter.day < today else letter.body
        return deliver(self.url, letter.title, body, letter.data)

    def _recall(self, path: str, form: TypeAdapter) -> Any:
        """A memory that is damaged or out of reach counts as none: to hear a thing twice is better than never."""
        try:
            return (
                self.store and (content := self.store.fetch([path]).get(path)) and form.validate_json(content)
            )
        except Exception as error:
            log.warning(
                "The memory of alerts cannot be read (%s), so all that holds is sent", type(error).__name__
            )
            return None

    def _remember(self, suffix: str, form: TypeAdapter, content: Any) -> bool:
        try:
            if self.store and content:
                self.store.write(self._path(suffix), form.dump_json(content))
            elif self.store:
                self.store.remove(self._path(suffix))
        except Exception as error:
            log.warning(
                "The memory of alerts cannot be written (%s), so they may repeat", type(error).__name__
            )
            return False
        return True

    def _path(self, suffix: str) -> str:
        return self.store.path("alerts", None, f"{fingerprint(self.url)}.{suffix}") if self.store else ""


def deliver(url: str, title: str, body: str, data: str = "") -> bool:
    """Send one message, and tell whether the address took it."""
    import apprise  # it loads a hundred services

    sender = apprise.Apprise()
    if not sender.add(url):
        return False
    webhooks.attach(sender, data)
    # Declared as text, names are escaped for the services that read HTML or Markdown.
    return bool(sender.notify(body, title, apprise.NotifyType.WARNING, body_format=apprise.NotifyFormat.TEXT))
