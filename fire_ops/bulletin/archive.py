"""Keep the bulletins, with an index and a copy of the latest. What was issued is never lost."""

import json
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import count
from typing import Any

from fire_ops import home
from fire_ops.bulletin.index import index_entry, render_index
from fire_ops.bulletin.page import patrol_files, render
from fire_ops.bulletin.patrols import patrols_of
from fire_ops.bulletin.situation import Situation
from fire_ops.store import Store

NAME = "bulletin"
LINKED_PAGES = ("index.html", "live.html")
ONE_FOLDER_UP = '<!doctype html><meta http-equiv="refresh" content="0; url=../{0}"><a href="../{0}">{0}</a>'
"""A bulletin is the same file as `latest.html` and in its year's folder, where such a page passes its links on."""


def issue(store: Store, situation: Situation) -> str:
    """Write the day's page and its patrol files, and return the page's path or URL.

    A replay goes beside an issued page, as `DAY.replay.html`. A second issue keeps the first as `DAY.1.html`.
    """
    files = patrol_files(situation.region, patrols := patrols_of(situation))
    day, page, entry = situation.issue_day, render(situation, patrols, files).encode(), index_entry(situation)
    path, folder = store.path(NAME, day, "html"), posixpath.dirname(store.path(NAME, None, "html"))
    with home.lock(situation.region.name, NAME):  # or an earlier day's page could end up as the latest
        for name in LINKED_PAGES:
            store.write(f"{posixpath.dirname(path)}/{name}", ONE_FOLDER_UP.format(name).encode())
        if (earlier := store.fetch([path]).get(path)) and not _is_replay(store, day):
            if situation.is_replay:
                store.write(path := store.path(NAME, day, "replay.html"), page)
                return store.url + path.removeprefix(store.root)
            number = next(n for n in count(1) if not store.exists(store.path(NAME, day, f"{n}.html")))
            store.write(store.path(NAME, day, f"{number}.html"), earlier)
            entry["earlier_editions"] = number
        store.write(store.path(NAME, day, "json"), json.dumps(entry).encode())  # first: it tells a replay
        store.write(path, page)
        for suffix, content in files.items():
            store.write(store.path(NAME, day, f"patrols.{suffix}"), content)
        if day == latest_day(store):
            store.write(f"{folder}/latest.html", page)
            for suffix, content in files.items():
                store.write(f"{folder}/latest.patrols.{suffix}", content)
        index = render_index(situation.region, list(_entries(store, store.days(NAME)[::-1])))
        store.write(f"{folder}/index.html", index.encode())
    return store.url + path.removeprefix(store.root)


def latest_day(store: Store) -> date | None:
    """Return the day of the newest bulletin that was issued, or if none ever was, of the newest replay."""
    days = store.days(NAME)[::-1]
    return next((day for day in days if not _is_replay(store, day)), max(days, default=None))


def _is_replay(store: Store, day: date) -> bool:
    return any(entry.get("replay") for _, entry in _entries(store, [day]))


def _entries(store: Store, days: list[date]) -> Iterator[tuple[date, dict[str, Any]]]:
    paths = {store.path(NAME, day, "json"): day for day in days}
    for path, content in store.fetch(paths).items():
        with suppress(ValueError):  # an old day's damaged entry must not cost tonight's bulletin
            if isinstance(entry := json.loads(content), dict) and entry.keys() >= {"headline", "faults"}:
                yield paths[path], entry
