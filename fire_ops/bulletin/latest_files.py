"""Where the latest files lie, and how a quiet round of the watch marks them as checked. It imports nothing slow."""

import os
import posixpath
import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock
from pydantic_core import from_json, to_json, to_jsonable_python

from fire_ops import home
from fire_ops.errors import FireOpsError
from fire_ops.store import Store

JSON, GEOPACKAGE, SCHEMA = "latest.json", "latest.gpkg", "latest.schema.json"
FIRST_LIST, END = b',"warnings":[', b"]}"
PIECE_BYTES = 2**20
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
    json, geopackage = path_of(store, JSON), path_of(store, GEOPACKAGE)
    with turn(store), suppress(_UnfitError):
        if store.exists(json) and store.exists(geopackage):
            # They may hold hundreds of megabytes, so they are copied in pieces. The JSON is replaced last.
            with store.rewriting(json) as of_json, store.rewriting(geopackage) as of_geopackage:
                _copy_json(*of_json, times)
                _copy_geopackage(*of_geopackage, times)
            return True
    return False


class _UnfitError(FireOpsError):
    """A file is not a whole one of a real round."""


def _copy_json(old: BinaryIO, draft: Path, times: dict[str, Any]) -> None:
    head, _, lists = old.read(PIECE_BYTES).partition(FIRST_LIST)
    try:
        document = from_json(head + b"}")
        is_of_a_round = document["fires"]["checked_by"] == "watch" and not document["is_replay"]
    except (KeyError, TypeError, ValueError):
        raise _UnfitError from None
    if not is_of_a_round:
        raise _UnfitError
    document["fires"] |= times
    with draft.open("w+b") as new:
        new.write(to_json(document)[:-1] + FIRST_LIST + lists)
        shutil.copyfileobj(old, new, PIECE_BYTES)
        new.seek(-len(END), os.SEEK_END)
        if new.read() != END:
            raise _UnfitError


def _copy_geopackage(old: BinaryIO, draft: Path, times: dict[str, Any]) -> None:
    with draft.open("wb") as new:
        shutil.copyfileobj(old, new, PIECE_BYTES)
    try:
        with closing(sqlite3.connect(draft, isolation_level=None)) as layers:
            layers.execute(
                f"UPDATE {ISSUE} SET fires_checked_at = :checked_at, fires_known_until = :known_until", times
            )
    except sqlite3.Error:
        raise _UnfitError from None
