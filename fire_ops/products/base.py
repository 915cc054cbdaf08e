"""The one path by which anything is brought up to date, in a nightly run as in a backfill.

A product states a *recipe*: all that a day would be made from. The day is current while the store holds that
recipe's fingerprint. Recipes name upstream *content*, so a change travels only as far as it alters values.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple, cast

from filelock import FileLock

from fire_ops import home
from fire_ops.errors import FireOpsError
from fire_ops.products.context import Context
from fire_ops.schema.classes import Level
from fire_ops.schema.days import DAY, between, by_year, describe, stretches
from fire_ops.sources.origin import LiveArchive, Origin, Source
from fire_ops.store import Provenance, Record, fingerprint

LONGEST_DELAY = 10 * DAY
LONGEST_HOLE = 27 * DAY
"""Less than a month's file."""
REVISION_HORIZON = 730 * DAY
"""Final ERA5 takes three months, science-quality FIRMS five, and its yearly files over a year."""
PROVENANCE_VERSION = 1
"""Of the names and meanings in a file. It is part of every recipe, so raising it makes every day stale."""

Contents = dict[str, bytes]
"""A day's files, by suffix."""


class Recipe(NamedTuple):
    """All that a day or a layer would be made from, and what its files will say of that."""

    inputs: Any
    provenance: Provenance


class Product(ABC):
    """Something that is published. The catalog names it, and hands it its inputs as attributes of their names."""

    method = 1
    """Raise this when the code comes to give other values, so that stored ones are made again."""

    def __init__(self, name: str, context: Context, **inputs: "Product") -> None:
        self.name, self.context, self.region, self.store = name, context, context.region, context.store
        self._inputs = inputs
        vars(self).update(inputs)

    @abstractmethod
    def days_needed(self, source: str, days: Collection[date]) -> set[date]:
        """Return the days of a daily input from which some of its own are made."""

    @abstractmethod
    def is_current(self, days: Sequence[date]) -> bool:
        """Tell whether it is published, intact and up to date, so that a run would have nothing to do for it.

        A product of a source first fetches what a run would.
        """

    def recipe(self, inputs: Any, **provenance: str | int) -> Recipe:
        about: Provenance = {"region": self.region.name, "format_version": PROVENANCE_VERSION}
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

    def days_needed(self, source: str, days: Collection[date]) -> set[date]:
        return set()

    @abstractmethod
    def inputs(self) -> Any:
        """Return all that the layer would be made from."""

    @property
    def record(self) -> Record | None:
        return self.store.records(self.name, [None]).get(None)

    def has_changed_inputs(self) -> bool:
        """Tell whether its files or settings are known to differ from those that it was made from, by any method."""
        with suppress(FireOpsError):
            recipe, record = self.recipe(self.inputs()), self.record
            alike = {fingerprint(method, *recipe) for method in range(1, self.method + 1)}
            return record is not None and record.recipe not in alike
        return False

    def is_stale(self) -> bool:
        """Tell whether the layer would now be made from something else, or could not be made at all."""
        with suppress(FireOpsError):
            return not self.record or self.record.recipe != self._fingerprint(self.recipe(self.inputs()))
        return True

    @abstractmethod
    def make(self, provenance: Provenance) -> Contents: ...

    def is_current(self, days: Sequence[date] = ()) -> bool:
        return self._stands(self.recipe(self.inputs()))

    def _stands(self, recipe: Recipe) -> bool:
        if not (record := self.record) or record.recipe != self._fingerprint(recipe):
            return False
        return self.store.intact(self.name, None, record)

    def update(self, force: bool = False) -> bool:
        """Publish the layer unless it is current, and tell whether it was made."""
        with self._lock("all"):
            recipe = self.recipe(self.inputs())
            if not force and self._stands(recipe):
                return False
            contents = self.make(recipe.provenance)
            self.store.publish(self.name, None, contents, self._fingerprint(recipe), recipe.provenance)
            for name in [
                name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)
            ]:
                delattr(self, name)  # what was read of the old one
            return True

    def digest(self) -> str:
        if record := self.record:
            return record.digest
        raise FireOpsError(
            f"{self.name} is not published yet: materialize it, or run `fire-ops backfill FROM TO`."
        )

    def read(self, suffix: str) -> bytes:
        self.digest()
        return self.store.read(self.name, None, suffix)


class Daily(Product):
    """A product with files for each day."""

    def first_day_needed(self, source: str, day: date) -> date:
        """Return where a day's look-back in one of its inputs begins."""
        return day

    def days_needed(self, source: str, days: Collection[date]) -> set[date]:
        return {
            day for run in stretches(days) for day in between(self.first_day_needed(source, run[0]), run[-1])
        }

    def ready(self, days: Sequence[date]) -> list[date]:
        """Return those of the days that its inputs have come to. Maps end before the first day without weather."""
        return list(takewhile(self.store.records("weather", days).__contains__, days))

    def owed(self, days: Sequence[date]) -> list[date]:
        """Return the days that a backfill owes: all but the last few before today, if weather is yet to come."""
        ready, recent = self.ready(days), self.region.today() - LONGEST_DELAY
        newest = max(ready, default=date.min)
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

    def is_current(self, days: Sequence[date]) -> bool:
        return not any(map(self.outdated, by_year(days)))

    def stale(self, days: Sequence[date]) -> list[date]:
        """Return the published days that would now be made from something else. Unlike `outdated`, it reads no file."""
        recipes, records = self.recipes(days), self.records(days)
        return [
            day for day in records if not (day in recipes and self._is_made_by(records[day], recipes[day]))
        ]

    def classes(self, day: date) -> tuple[Any, dict[int, Level]] | None:
        """Return each cell's class on a published day, and the classes, if the product has a map of them."""
        return None

    def update(self, days: Sequence[date], force: bool = False) -> list[date]:
        """Publish those days that are not current, a year at a time, and return them."""
        recipes, made = self.recipes(days), list[date]()
        for year in by_year(days):
            with self._lock(year[0].year):
                wanted = {day: recipes[day] for day in year if day in recipes}
                self._withdraw_uncovered(list(self.records(set(year) - wanted.keys())))
                if outdated := wanted if force else self._outdated(wanted):
                    self.store.publish_days(
                        self.name,
                        (
                            (day, contents, self._fingerprint(outdated[day]), outdated[day].provenance)
                            for day, contents in self.make(outdated)
                        ),
                    )
                    made += outdated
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
        """Refuse days that are missing, damaged or stale, or that are made from features or maps that are."""
        self.require(days)
        for source in self._inputs.values():
            if isinstance(source, Daily) and not isinstance(source, Fetched):
                source.require_current(days)
        if outdated := self.outdated(days):
            raise FireOpsError(f"{self.name} is out of date for {describe(outdated)}: {_backfill(outdated)}.")

    def _withdraw_uncovered(self, days: Sequence[date]) -> None:
        """Ask the source again first: another run may have fetched and published these days meanwhile."""
        for day in set(days) - self.recipes(days).keys() if days else ():
            self.store.withdraw(self.name, day)

    def _is_made_by(self, record: Record, recipe: Recipe) -> bool:
        return record.recipe == self._fingerprint(recipe)

    def _outdated(self, recipes: dict[date, Recipe]) -> dict[date, Recipe]:
        alike = {
            day: record
            for day, record in self.records(recipes).items()
            if self._is_made_by(record, recipes[day])
        }
        current = alike.keys() - self.store.damaged(self.name, alike)
        return {day: recipe for day, recipe in recipes.items() if day not in current}


class Fetched(Daily):
    """Days as a source gives them. A day that it lacks is not published."""

    table: str
    """The region file's name for the source."""

    @property
    @abstractmethod
    def source(self) -> Source[Any]:
        """The source, opened once."""

    @property
    def _archive(self) -> LiveArchive | None:
        """The source, unless it reads the user's own files."""
        return cast(LiveArchive, self.source) if getattr(self.region, self.table).is_live else None

    def fetch(self, days: Sequence[date]) -> None:
        self.source.fetch(days)

    def retained(self, days: Sequence[date]) -> set[date]:
        """Return the published days that the source no longer holds. They stand until it has them again.

        Downloads are gone after a restore, and local files roll on, or are cut or deleted.
        """
        archive = self._archive
        return {
            day
            for day, record in self.records(
                archive.not_downloaded(days) if archive else self._dropped(days)
            ).items()
            if record.recipe.startswith(self._scope) and record.provenance["status"] != "forecast"
        }

    def _dropped(self, days: Sequence[date]) -> set[date]:
        """Return the days that local files do not reach. A short hole in them is damage, and not among these."""
        if not (missing := set(days) - self._observed(days).keys()):
            return set()
        around = between(min(missing) - LONGEST_HOLE, max(missing) + LONGEST_HOLE)
        gaps = stretches(set(around) - self._observed(around).keys())
        return missing.intersection(day for gap in gaps if len(gap) > LONGEST_HOLE.days for day in gap)

    def _observed(self, days: Sequence[date]) -> dict[date, Origin]:
        """Return the days that the source itself holds, without anything that stands in for it."""
        return self.source.origins(days)

    def available(self, days: Sequence[date]) -> list[date]:
        return sorted({*self.origins(days), *self.retained(days)})

    def is_current(self, days: Sequence[date]) -> bool:
        """Only a run waits for days that the source has yet to give, or to make final."""
        if [origin.status for origin in self.origins(days).values()] != ["final"] * len(days):
            return False
        self.fetch(days)
        return super().is_current(days)

    def outdated(self, days: Sequence[date]) -> list[date]:
        return super().outdated(sorted(set(days) - self.retained(days)))

    def stale(self, days: Sequence[date]) -> list[date]:
        return super().stale(sorted(set(days) - self.retained(days)))

    def update(self, days: Sequence[date], force: bool = False) -> list[date]:
        return super().update(sorted(set(days) - self.retained(days)), force)

    @cached_property
    def _scope(self) -> str:
        """Begins each fingerprint, so that days of another area or satellite are never taken for retained ones."""
        archive = self._archive
        return f"{archive.scope}/{self.method}/" if archive else ""

    def _fingerprint(self, recipe: Recipe) -> str:
        return self._scope + super()._fingerprint(recipe)

    def pending(self, days: Sequence[date]) -> set[date]:
        """Return the days that are not on disk yet, or not published as they are there."""
        on_disk = self.available(days)
        return {*set(days).difference(on_disk), *self.outdated(on_disk)}

    def not_final(self, mapped: Sequence[date], issue_day: date) -> list[date]:
        """Return those of the mapped days that still lack this source's final data, as after a long outage."""
        own = self.records(mapped)
        return [day for day in mapped if day not in own or own[day].provenance["status"] != "final"]

    def fetch_stand_ins(self, days: Sequence[date]) -> None:
        """In a nightly run, download what stands in for the newest days until their own data arrives."""

    def origins(self, days: Sequence[date]) -> dict[date, Origin]:
        return self.source.origins(days)

    def ready(self, days: Sequence[date]) -> list[date]:
        return list(days)

    def recipes(self, days: Sequence[date]) -> dict[date, Recipe]:
        return {day: self._recipe_of(origin) for day, origin in sorted(self.origins(days).items())}

    def _recipe_of(self, origin: Origin) -> Recipe:
        return self.recipe(origin.revision, source=origin.source, status=origin.status)


def _backfill(days: Sequence[date]) -> str:
    return f"backfill those days in Dagster, or run `fire-ops backfill {days[0]} {days[-1]}`"
