"""The outlook: the ordinary products, run on a forecast and kept apart by day of issue."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from itertools import count, pairwise

import numpy as np

from fire_ops.config import Region
from fire_ops.days import DAY, between, describe, stretches
from fire_ops.errors import FireOpsError
from fire_ops.features.cells import Regridder
from fire_ops.products.base import Daily
from fire_ops.products.features import look_back
from fire_ops.products.pipeline import Pipeline, store_url
from fire_ops.products.weather import Weather
from fire_ops.sources.origin import Origin
from fire_ops.store import Store

LONGEST_HOLE = 10 * DAY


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
    def fetch(self, days: Sequence[date]) -> None:
        if forecast := self.pipeline.sources.forecast:
            forecast.fetch(days)

    def origins(self, days: Sequence[date]) -> dict[date, Origin]:
        forecast = self.pipeline.sources.forecast
        return forecast.origins(days) if forecast else {}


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
        self.weather = ForecastWeather(self)
        ahead = region.forecast.days_ahead if region.forecast else -1
        self.days = between(issue_day, issue_day + ahead * DAY)

    def issued(self, product: Daily) -> list[date]:
        """Return the valid days for which a product was issued."""
        return sorted(product.records(self.days))

    def superseded(self, products: Sequence[str]) -> bool:
        """Tell whether today's outlook would now come out otherwise, as after a correction or a rollback.

        A past day's stands, since a new one would be made with hindsight.
        """
        if self.replay or self.issue_day != self.region.today():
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
        if lacking := self.days[len(reached) :]:
            raise FireOpsError(f"There is no forecast for {describe(lacking)}.")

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
        days, every_day = ahead or history[-1:], np.array(between(history[0], history[-1]), "datetime64[s]")
        fwi = fire_weather(weather.read(history).reindex(time=every_day), days)["fwi"]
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
