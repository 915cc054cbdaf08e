"""The one path by which anything is brought up to date, in a nightly run as in a backfill.

A product states a *recipe*: all that a day would be made from. The day is current while the store holds that
recipe's fingerprint. Recipes name upstream *content*, so a change travels only as far as it alters values.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import cache, cached_property
from hashlib import file_digest
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import rasterio
from filelock import FileLock

from fire_ops import home
from fire_ops.config.base import Files
from fire_ops.errors import FireOpsError
from fire_ops.readers.vectors.kml import linked_files
from fire_ops.schema.days import DAY, between, by_year, describe, stretches
from fire_ops.sources.origin import Origin, Source
from fire_ops.store import FORMAT_VERSION, Provenance, Record, fingerprint

if TYPE_CHECKING:
    from fire_ops.products.catalog import Pipeline

LONGEST_DELAY = 10 * DAY
LONGEST_HOLE = 27 * DAY
"""Less than a month's file."""
REVISION_HORIZON = 730 * DAY
"""Final ERA5 takes three months, science-quality FIRMS five, and its yearly files over a year."""

Contents = dict[str, bytes]
"""A day's files, by suffix."""


class Recipe(NamedTuple):
    inputs: Any
    provenance: Provenance


class Product(ABC):
    name: str
    method = 1
    """Raise this when the code comes to give other values, so that stored ones are made again."""

    def __init__(self, pipeline: "Pipeline") -> None:
        self.pipeline, self.region, self.store = pipeline, pipeline.region, pipeline.store

    def recipe(self, inputs: Any, **provenance: str | int) -> Recipe:
        about: Provenance = {"region": self.region.name, "format_version": FORMAT_VERSION}
        if self.region.simulated:
            about["simulated"] = "This is simulated data. It describes no real place."
        return Recipe(inputs, about | provenance)

    def _fingerprint(self, recipe: Recipe) -> str:
        return fingerprint(self.method, *recipe)

    def _lock(self, part: object) -> FileLock:
        """Make overlapping runs take turns, so that the second finds the work done."""
        return home.lock(self.region.name, f"{self.name}-{part}")


class Layer(Product):
    """A product without days."""

    @abstractmethod
    def inputs(self) -> Any: ...

    @abstractmethod
    def make(self, provenance: Provenance) -> Contents: ...

    def update(self, force: bool = False) -> bool:
        """Publish the layer unless it is current, and tell whether it was made."""
        with self._lock("all"):
            recipe, record = self.recipe(self.inputs()), self.store.records(self.name, [None]).get(None)
            alike = {None: record} if record and record.recipe == self._fingerprint(recipe) else {}
            if alike and not force and not self.store.damaged(self.name, alike):
                return False
            contents = self.make(recipe.provenance)
            self.store.publish(self.name, None, contents, self._fingerprint(recipe), recipe.provenance)
            return True

    def digest(self) -> str:
        if record := self.store.records(self.name, [None]).get(None):
            return record.digest
        raise FireOpsError(
            f"{self.name} is not published yet: materialize it, or run `fire-ops backfill FROM TO`."
        )

    def read(self, suffix: str) -> bytes:
        self.digest()
        return self.store.read(self.name, None, suffix)


class Daily(Product):
    """A product with files for each day."""

    built_on: tuple[str, ...] = ()
    """The products whose same day must be current for this one's to be."""

    def reached(self, days: Sequence[date]) -> list[date]:
        """Return the days that can be made before the first one without weather."""
        return list(takewhile(self.pipeline.weather.records(days).__contains__, days))

    def expected(self, days: Sequence[date]) -> list[date]:
        """Return the days that a backfill owes: all but the last few before today, if weather is yet to come."""
        reached, recent = self.reached(days), self.region.today() - LONGEST_DELAY
        newest = max(reached, default=date.min)
        return [day for day in days if day < recent or day <= newest]

    @abstractmethod
    def recipes(self, days: Sequence[date]) -> dict[date, Recipe]:
        """Return a recipe for each day that should be published, or raise if one has to wait."""

    @abstractmethod
    def make(self, recipes: dict[date, Recipe]) -> Iterator[tuple[date, Contents]]:
        """Make and validate some days of one year."""

    def outdated(self, days: Sequence[date]) -> list[date]:
        recipes = self.recipes(days)
        return sorted([*self._outdated(recipes), *self.records(set(days) - recipes.keys())])

    def update(self, days: Sequence[date], force: bool = False) -> list[date]:
        """Publish those days that are not current, a year at a time, and return them."""
        recipes, made = self.recipes(days), list[date]()
        for year in by_year(days):
            with self._lock(year[0].year):
                wanted = {day: recipes[day] for day in year if day in recipes}
                self._withdraw_disowned(list(self.records(set(year) - wanted.keys())))
                if due := wanted if force else self._outdated(wanted):
                    self.store.publish_days(
                        self.name,
                        (
                            (day, contents, self._fingerprint(due[day]), due[day].provenance)
                            for day, contents in self.make(due)
                        ),
                    )
                    made += due
        return made

    def records(self, days: Iterable[date]) -> dict[date, Record]:
        return self.store.records(self.name, days)

    def require(self, days: Sequence[date]) -> dict[date, Record]:
        """Return the records of days that must be published."""
        records = self.records(days)
        if missing := sorted(set(days) - records.keys()):
            raise FireOpsError(f"{self.name} is not published for {describe(missing)}: {_backfill(missing)}.")
        return records

    def require_current(self, days: Sequence[date]) -> None:
        self.require(days)
        for name in self.built_on:
            getattr(self.pipeline, name).require_current(days)
        if outdated := self.outdated(days):
            raise FireOpsError(f"{self.name} is out of date for {describe(outdated)}: {_backfill(outdated)}.")

    def _withdraw_disowned(self, days: Sequence[date]) -> None:
        """Ask the source again first: another run may have fetched and published these days meanwhile."""
        for day in set(days) - self.recipes(days).keys() if days else ():
            self.store.withdraw(self.name, day)

    def _outdated(self, recipes: dict[date, Recipe]) -> dict[date, Recipe]:
        alike = {
            day: record
            for day, record in self.records(recipes).items()
            if record.recipe == self._fingerprint(recipes[day])
        }
        current = alike.keys() - self.store.damaged(self.name, alike)
        return {day: recipe for day, recipe in recipes.items() if day not in current}


class Fetched(Daily):
    """Days as a source gives them. A day that it lacks is not published."""

    table: str
    """The region file's name for the source."""

    @property
    def source(self) -> Source[Any]:
        return getattr(self.pipeline.sources, self.table)

    def fetch(self, days: Sequence[date]) -> None:
        self.source.fetch(days)

    def lost(self, days: Sequence[date]) -> set[date]:
        """Return the published days that the source no longer holds. They stand until it has them again.

        Downloads are gone after a restore, and local files roll on, or are cut or deleted.
        """
        archive = self.pipeline.sources.archive(self.table)
        return {
            day
            for day, record in self.records(archive.absent(days) if archive else self._dropped(days)).items()
            if record.recipe.startswith(self._scope) and record.provenance["status"] != "forecast"
        }

    def _dropped(self, days: Sequence[date]) -> set[date]:
        """Return the days that local files do not reach. A short hole in them is damage, and not among these."""
        if not (absent := set(days) - self._observed(days).keys()):
            return set()
        around = between(min(absent) - LONGEST_HOLE, max(absent) + LONGEST_HOLE)
        gaps = stretches(set(around) - self._observed(around).keys())
        return absent.intersection(day for gap in gaps if len(gap) > LONGEST_HOLE.days for day in gap)

    def _observed(self, days: Sequence[date]) -> dict[date, Origin]:
        """Return the days that the source itself holds, without anything that stands in for it."""
        return self.source.origins(days)

    def known(self, days: Sequence[date]) -> list[date]:
        return sorted({*self.origins(days), *self.lost(days)})

    def outdated(self, days: Sequence[date]) -> list[date]:
        return super().outdated(sorted(set(days) - self.lost(days)))

    def update(self, days: Sequence[date], force: bool = False) -> list[date]:
        return super().update(sorted(set(days) - self.lost(days)), force)

    @cached_property
    def _scope(self) -> str:
        """Begins each fingerprint, so that days of another area or satellite are never taken for lost ones."""
        archive = self.pipeline.sources.archive(self.table)
        return f"{archive.scope}/{self.method}/" if archive else ""

    def _fingerprint(self, recipe: Recipe) -> str:
        return self._scope + super()._fingerprint(recipe)

    def groundwork(self, days: Sequence[date]) -> list[date]:
        """Return the days of this source that the features or labels of `days` need."""
        return list(days)

    def due(self, days: Sequence[date]) -> set[date]:
        """Return the days that are not on disk yet, or not published as they are there."""
        on_disk = self.known(days)
        return {*set(days).difference(on_disk), *self.outdated(on_disk)}

    def arrears(self, issue_day: date) -> list[date]:
        """Return the mapped days that still lack this source's final data, as after a long outage."""
        mapped = self.pipeline.feature_grid.records(between(issue_day - REVISION_HORIZON, issue_day))
        own = self.records(mapped)
        return [day for day in mapped if day not in own or own[day].provenance["status"] != "final"]

    def bridge(self, days: Sequence[date]) -> None:
        """In a nightly run, download what stands in for the newest days until their own data arrives."""

    def origins(self, days: Sequence[date]) -> dict[date, Origin]:
        return self.source.origins(days)

    def reached(self, days: Sequence[date]) -> list[date]:
        return list(days)

    def recipes(self, days: Sequence[date]) -> dict[date, Recipe]:
        return {day: self._recipe_of(origin) for day, origin in sorted(self.origins(days).items())}

    def _recipe_of(self, origin: Origin) -> Recipe:
        return self.recipe(origin.revision, source=origin.source, status=origin.status)


def _backfill(days: Sequence[date]) -> str:
    return f"backfill those days in Dagster, or run `fire-ops backfill {days[0]} {days[-1]}`"


def file_inputs(files: Files | None) -> Any:
    """Describe files by their content and their options, but not by where they lie."""
    if files is None:
        return None
    # A shapefile, or a raster with a world file, is all the files of its name.
    paths = [part for path in files.paths() for part in parts_of(path)]
    return [_content_digest(*stamp(path)) for path in paths], files.model_dump(exclude={"files"})


def stamp(path: Path) -> tuple[Path, int, int, int]:
    """Return what changes whenever a file does."""
    status = path.stat()
    return path, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def parts_of(path: Path) -> list[Path]:
    """Return the files that an input is made of."""
    if path.is_dir():
        return sorted(part for part in path.rglob("*") if part.is_file())
    if path.suffix.lower() == ".vrt":
        with (
            suppress(rasterio.RasterioIOError),
            rasterio.open(path) as mosaic,
        ):  # the reader explains a bad one
            return [part for part in map(Path, mosaic.files) if part.exists()]
    sidecars = (path.with_suffix(suffix) for suffix in (".dbf", ".prj", ".cpg", ".tfw", ".hdr"))
    return [path, *filter(Path.exists, sidecars), *linked_files(path)]


@cache
def _content_digest(path: Path, *_stamp: int) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
