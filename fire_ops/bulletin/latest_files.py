"""Where the latest files lie, and how a quiet round of the watch marks them as checked. It imports nothing slow."""

import posixpath
import sqlite3
from contextlib import closing
from datetime import datetime

from filelock import FileLock
from pydantic_core import from_json, to_json, to_jsonable_python

from fire_ops import home
from fire_ops.store import Store

JSON, GEOPACKAGE, SCHEMA = "latest.json", "latest.gpkg", "latest.schema.json"
FIRST_LIST = b',"warnings":['
ISSUE = "issue"
"""The GeoPackage's table of one row, which says what it is and how old."""


def path_of(store: Store, name: str) -> str:
    """Return the path of one of the latest files, beside `latest.html`."""
    return f"{store.root}/bulletin/{name}"


def turn(store: Store) -> FileLock:
    """Return the lock under which the files are read and replaced, so that a night and a round take turns."""
    return home.lock(posixpath.basename(store.root), "latest")


def confirm(store: Store, checked_at: datetime, known_until: datetime | None) -> bool:
    """Mark the fires of the last round as still the newest, and tell whether the files held those.

    If they are gone, damaged or written by a night since, only a whole round makes them true.
    """
    times = to_jsonable_python({"checked_at": checked_at, "known_until": known_until})
    paths = path_of(store, JSON), path_of(store, GEOPACKAGE)
    with turn(store), closing(sqlite3.connect(":memory:", isolation_level=None)) as layers:
        found = store.fetch(paths)
        try:
            head, _, lists = found[paths[0]].partition(FIRST_LIST)  # which may hold a hundred megabytes
            document = from_json(head + b"}")
            if (
                document["fires"]["checked_by"] != "watch"
                or document["is_replay"]
                or not lists.endswith(b"]}")
            ):
                return False
            layers.deserialize(found[paths[1]])
            layers.execute(
                f"UPDATE {ISSUE} SET fires_checked_at = :checked_at, fires_known_until = :known_until", times
            )
        except (KeyError, TypeError, ValueError, MemoryError, sqlite3.Error):
            return False
        document["fires"] |= times
        store.write(paths[1], layers.serialize())
        store.write(paths[0], b"".join([to_json(document)[:-1], FIRST_LIST, lists]))
    return True
