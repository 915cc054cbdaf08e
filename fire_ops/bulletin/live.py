"""The live page: what burns now. Each round of the watch replaces it, and so does a night."""

import posixpath
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Self

from filelock import FileLock
from markupsafe import Markup
from pydantic import BaseModel, ValidationError

from fire_ops import home
from fire_ops.bulletin.faults import Fault, fire_faults
from fire_ops.bulletin.frame import fill
from fire_ops.config import Region
from fire_ops.products.threats import Burning, listed_within_m
from fire_ops.store import Store

NAME, FOLDER = "watch", "bulletin"
SHOWN_FIRES = 40
SLACK = timedelta(minutes=5)
"""For the round itself. The page is stale once two rounds in a row are missing."""


class LastRound(BaseModel):
    """What a round leaves for the next, which can then renew the page without assessing the same fires again."""

    recipe: str = ""
    """A fingerprint of all that was assessed."""
    fires_html: str = ""
    assessed_at: datetime | None = None
    heard_at: datetime | None = None
    """When the source last answered."""
    failure: str | None = None
    """Why it has not answered since."""

    @classmethod
    def read(cls, store: Store) -> Self:
        with suppress(KeyError, ValidationError):  # without it, the round is a whole one
            return cls.model_validate_json(store.fetch([path := store.path(NAME, None, "json")])[path])
        return cls()

    def write(self, store: Store) -> None:
        store.write(store.path(NAME, None, "json"), self.model_dump_json().encode())

    def show(self, burning: Burning) -> None:
        """Take over a new assessment."""
        self.recipe, self.assessed_at = "", burning.at
        self.fires_html = fill(
            "live_fires.html",
            burning.region,
            burning=(shown := burning.foremost(SHOWN_FIRES)),
            unshown=burning.incidents["is_named"].sum() - len(shown.incidents),
            unnamed=(~burning.incidents["is_named"]).sum(),
            within_km=listed_within_m(burning.region) / 1000,
        )


def turn(region: Region) -> FileLock:
    """Return the lock by which rounds and nights take turns at the live page."""
    return home.lock(region.name, NAME)


def write_page(
    store: Store,
    region: Region,
    shown: LastRound,
    at: datetime,
    known_until: datetime | None,
    faults: list[Fault],
    replay: bool = False,
) -> str:
    """Write the page, and return its path or URL. A replay's goes into its year's folder, by its time."""
    at = at.astimezone(region.timezone)
    page = fill(
        "live.html",
        region,
        fires=Markup(shown.fires_html),
        at=at,
        assessed_at=(shown.assessed_at or at).astimezone(region.timezone),
        known_until=known_until and known_until.astimezone(region.timezone),
        due=at + 2 * timedelta(minutes=region.watch.every_minutes) + SLACK,
        faults=faults,
        is_replay=replay,
    )
    path = f"{posixpath.dirname(store.path(FOLDER, None, 'html'))}/live.html"
    if replay:
        path = store.path(FOLDER, at.date(), f"{at:%H%M}.watch.html")
    store.write(path, page.encode())
    return store.url + path.removeprefix(store.root)


def issue(store: Store, burning: Burning) -> None:
    """Show a night's fires. The next round assesses them anew, with the weather that the night has brought."""
    shown = LastRound.read(store)
    shown.show(burning)
    shown.write(store)
    write_page(store, burning.region, shown, burning.at, burning.known_until, list(fire_faults(burning)))
