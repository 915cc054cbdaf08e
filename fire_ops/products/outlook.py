"""The outlook: the ordinary products, run on a forecast and kept apart by day of issue."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from itertools import count, pairwise

import numpy as np
import xarray as xr

from fire_ops.config import Region
from fire_ops.config.sources import ForecastFiles
from fire_ops.errors import FireOpsError
from fire_ops.features.cells import Regridder
from fire_ops.features.forecast_units import against_earlier
from fire_ops.features.lost_days import LONGEST_HOLE
from fire_ops.features.plausibility import Doubt
from fire_ops.products.base import Daily, Recipe
from fire_ops.products.catalog import PRODUCTS, Pipeline
from fire_ops.products.context import store_url
from fire_ops.products.doubts import as_provenance, every_day, without_disbelieved
from fire_ops.products.periods import look_back
from fire_ops.products.weather import Weather, on_grid_of
from fire_ops.schema.days import DAY, between, describe, stretches
from fire_ops.schema.variables import AXES
from fire_ops.sources.origin import Origin, Source
from fire_ops.store import Store

RECORD_DAYS, OLDEST_LINK = 60, 3 * DAY
"""A forecast is compared with this many days before it, if the last sound one is this recent."""


def unbroken(days: Iterable[date]) -> list[date]:
    """Return the days since the last gap that is too long for the drought codes to be carried over."""
    ordered = sorted(days)
    start = max(
        (after for before, after in pairwise(ordered) if after - before > LONGEST_HOLE), default=date.min
    )
    return [day for day in ordered if day >= start]


def issue_days(store: Store, days: Sequence[date]) -> list[date]:
    """Return those days on which an outlook was issued."""
    years = {day.year for day in days}
    found = {path for year in years for path in store.listing(f"{store.root}/outlook/{year}")}
    return [day for day in days if f"{store.root}/outlook/{day.year}/{day}" in found]


class IssueStore(Store):
    """Shows the store as it is, except that the day of issue and later days lie in the outlook's own folder."""

    def __init__(self, url: str, issue_day: date, anew: bool, replay: bool) -> None:
        """Open the day's newest edition, or with `anew` the one after it: `DAY`, `DAY.2`, `DAY.3` and so on.

        A replay opens the first edition, or a folder of its own if none was issued.
        """
        super().__init__(url)
        self.issue_day = issue_day
        name = f"outlook/{issue_day.year}/{issue_day}"
        first = f"{self.root}/{name}"
        self.is_reenacted = replay and not self.exists(first)
        if replay:
            self.folder = f"{self.root}/replays/{name}" if self.is_reenacted else first
        else:
            edition = next(number for number in count(1) if not self.exists(f"{first}.{number + 1}")) + anew
            self.folder = first if edition == 1 else f"{first}.{edition}"

    def path(self, product: str, day: date | None, suffix: str) -> str:
        if day is None or day < self.issue_day:
            return super().path(product, day, suffix)
        return f"{self.folder}/{product}/{day}.{suffix}"


class ForecastWeather(Weather):
    """The weather of an outlook: the newest forecast on every day."""

    @property
    def days(self) -> list[date]:
        """The outlook's valid days."""
        assert self.context.issue_day
        ahead = self.region.forecast.days_ahead if self.region.forecast else -1
        return between(self.context.issue_day, self.context.issue_day + ahead * DAY)

    def fetch(self, days: Sequence[date]) -> None:
        if forecast := self.forecast:
            forecast.fetch(days)

    def origins(self, days: Sequence[date]) -> dict[date, Origin]:
        forecast = self.forecast
        return forecast.origins(days) if forecast else {}

    def days_of_one_file(self) -> list[date]:
        sources = {day: record.provenance["source"] for day, record in self.records(self.days).items()}
        return [day for day, source in sources.items() if source == sources[min(sources)]]

    def recipes(self, days: Sequence[date]) -> dict[date, Recipe]:
        """A doubt that rests on an earlier forecast is stored with the days, since that forecast is not."""
        recipes, forecast = super().recipes(days), self.forecast
        if forecast and isinstance(self.region.forecast, ForecastFiles):  # only files can state a wrong unit
            newest = _from_one_file(forecast, self.days)
            doubt = as_provenance(self._against_earlier(forecast.read(newest)) if newest else None)
            recipes |= {
                day: Recipe(inputs, about | doubt)
                for day, (inputs, about) in recipes.items()
                if day in newest
            }
        return recipes

    def _against_earlier(self, forecast: xr.Dataset) -> Doubt | None:
        issue_day, record = self.days[0], Pipeline(self.region).weather
        before = between(issue_day - RECORD_DAYS * DAY, issue_day - DAY)
        believed = sorted(record.records(before).keys() - record.doubts(before).keys())
        if not believed or issue_day - believed[-1] > OLDEST_LINK:
            return None
        earlier = Pipeline(self.region, believed[-1]).weather.forecast
        link = _from_one_file(earlier, between(believed[-1], self.days[-1])) if earlier else []
        if not earlier or not {believed[-1], issue_day} <= set(link):
            return None
        *_, past = record.as_given(believed)
        return against_earlier(on_grid_of(past, forecast), on_grid_of(past, earlier.read(link)), past)


def _from_one_file(forecast: Source[xr.Dataset], days: Sequence[date]) -> list[date]:
    """Return those of the days that come from the same forecast as the first."""
    origins = forecast.origins(days)
    return [day for day, origin in origins.items() if origin.source == origins[min(origins)].source]


class Outlook(Pipeline):
    """The products as they were foreseen on one day. A day that is issued is never made again.

    A `replay` reads what was issued on that day as it stands. If nothing was, it makes an outlook that is kept
    apart from the real ones and follows its inputs.
    """

    issue_day: date
    store: IssueStore

    def __init__(self, region: Region, issue_day: date, anew: bool = False, replay: bool = False) -> None:
        super().__init__(region, issue_day, IssueStore(store_url(region), issue_day, anew, replay))
        self.replay = replay
        self.weather = weather = ForecastWeather("weather", self.context, region_grid=self.region_grid)
        self.days = weather.days

    @staticmethod
    def holds(name: str) -> bool:
        """Tell whether a product is made for forecast days: it is if it has days, and follows from the weather."""
        return PRODUCTS[name].daily and any(
            each.name == "weather" or Outlook.holds(each.name) for each in PRODUCTS[name].inputs
        )

    def issued(self, product: Daily) -> list[date]:
        """Return the valid days for which a product was issued."""
        return sorted(product.records(self.days))

    def superseded(self, products: Sequence[str]) -> bool:
        """Tell whether the outlook would now come out otherwise, as after a correction or a rollback.

        A replay's stands, since a new one would be made with hindsight.
        """
        if self.replay:
            return False
        for product in (getattr(self, name) for name in products):
            with suppress(FireOpsError):  # what cannot be made now is no better
                if (days := self.issued(product)) and product.outdated(days):
                    return True
        return False

    def issue_weather(self) -> None:
        """Publish the forecast as far as it reaches without a gap, and raise if that is not all the way."""
        offered = self.weather.origins(self.days) if self.store.is_reenacted or not self.replay else {}
        known = {*offered, *([] if self.store.is_reenacted else self.issued(self.weather))}
        reached = stretches(known)[0] if self.issue_day in known else []
        self._issue(self.weather, reached)
        if missing := self.days[len(reached) :]:
            raise FireOpsError(f"There is no forecast for {describe(missing)}.")

    def issue(self, product: Daily) -> None:
        self._issue(product, self.issued(self.weather))

    def fire_weather(self) -> dict[date, np.ndarray]:
        """Return each cell's Fire Weather Index, with no model and no normals, from the weather there is.

        The days are the outlook's, or else the newest published one. With under two years of weather, the
        drought code may be too low.
        """
        from fire_ops.features.daily import fire_weather  # xclim takes seconds to import

        ahead = self.issued(self.weather)
        weather = self.weather if ahead else Pipeline(self.region).weather
        published = weather.records(look_back(self.region.dates, [self.issue_day, *ahead]))
        if not published:
            raise FireOpsError(
                f"No weather is published up to {self.issue_day}: check the nightly run's log."
            )
        history = unbroken(published)
        days, doubts = ahead or history[-1:], weather.verdicts.seen_from(history[-1].year)
        # After a change of boundary, older days lie on another grid until they are backfilled.
        *older, newest = weather.as_given(history)
        axes = {axis: newest[axis] for axis in AXES[1:]}
        given = xr.concat([*(run.reindex(axes, "nearest") for run in older), newest], "time", data_vars="all")
        fwi = fire_weather(every_day(without_disbelieved(given, doubts)), days)["fwi"]
        regrid = Regridder(self.grid, fwi.notnull().any("time"))
        return {day: regrid({"fwi": field})["fwi"] for day, field in zip(days, fwi.values, strict=True)}

    def _issue(self, product: Daily, days: Sequence[date]) -> None:
        issued = set(self.issued(product))
        if self.store.is_reenacted:
            for day in issued.difference(days):
                self.store.withdraw(product.name, day)
            due = list(days)
        else:
            due = [] if self.replay else sorted(set(days) - issued)
        if due:
            product.update(due)
