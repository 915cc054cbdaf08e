"""A night: catch up, issue the outlook and the bulletin, and alert. No fault of an input stops it."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import date
from typing import NamedTuple

from fire_ops.bulletin import alerts, archive, latest, live
from fire_ops.bulletin.faults import Fault, faults_of
from fire_ops.bulletin.gathering import gather
from fire_ops.bulletin.situation import NO_MAPS
from fire_ops.config import Region
from fire_ops.errors import going_on
from fire_ops.products import plan
from fire_ops.products.base import REVISION_HORIZON, Daily, Fetched, Layer
from fire_ops.products.catalog import Pipeline, products_of
from fire_ops.products.checks import Finding, checks_of
from fire_ops.products.outlook import Outlook
from fire_ops.products.periods import nightly_days
from fire_ops.schema.days import between, describe

log = logging.getLogger(__name__)


class Issued(NamedTuple):
    """The night's bulletin."""

    path: str
    valid_day: date
    faults: list[Fault]
    alerts_sent: int
    failure: str | None
    """Why the night fails, although it issued what it could."""


class Night:
    """Call its methods in their order. Each goes on after a fault, which it keeps in `notices` for the bulletin."""

    def __init__(self, region: Region, issue_day: date, replay: bool) -> None:
        plan.days_of(region, issue_day, issue_day)
        self.region, self.issue_day, self.replay = region, issue_day, replay
        self.pipeline, self.days = Pipeline(region, issue_day), nightly_days(region, issue_day)
        self.entries, self.notices = products_of(region), dict[str, list[str]]()
        self.products = list(filter(self._may_be_made, self.entries))
        if not self.has_champion:  # the first backfill may still be in a queue, so only what is at hand
            at_hand = (
                "region_grid",
                "weather",
                "detections",
                *([] if region.downloads.layers else ["line_spans"]),
            )
            self.products = [name for name in self.products if name in at_hand]

    @property
    def has_champion(self) -> bool:
        return "fire_risk" in self.products

    def catch_up(self) -> Iterator[plan.Update]:
        """Bring the last days up to date, as far as there is weather. The look-back is left to backfills."""
        if self.replay and not self.region.weather.is_live:
            self._require_weather_on_file()
        for name in self.products:
            product = getattr(self.pipeline, name)
            if isinstance(product, Fetched):
                with self._part(name):
                    product.fetch(
                        sorted({*self.days, *product.not_final(self._mapped_days(), self.issue_day)})
                    )
                with self._part(name):
                    product.fetch_stand_ins(self.days)
            made: list[date] | bool = []
            with self._part(name):
                made = product.update() if isinstance(product, Layer) else self._update_days(product)
            yield plan.Update(name, [] if isinstance(product, Layer) else self.days, made)

    def check(self) -> Iterator[tuple[str, str, Finding]]:
        """Yield the product, the name and the finding of each check that had something to compare."""
        for check in checks_of(self.region):
            finding = None
            with self._part(check.name):
                finding = check.product in self.products and check.examine(self.pipeline, self.days)
            if finding:
                self.notices.setdefault(check.name, []).extend([finding.fault] if finding.fault else [])
                yield check.product, check.name, finding

    def issue_outlook(self) -> Outlook:
        """Publish the forecast, and all that can be made of it. If today's would now differ, as a new edition."""
        foreseen = [name for name in self.products if Outlook.holds(name)]
        outlook = Outlook(self.region, self.issue_day, replay=self.replay)
        with self._part("forecast_weather"):
            outlook.weather.fetch(outlook.days)
        with self._part("forecast_weather"):
            if outlook.superseded(["weather", *foreseen]):
                outlook = Outlook(self.region, self.issue_day, anew=True)
            outlook.issue_weather()
        for name in foreseen:
            with self._part("outlook" if not self.entries[name].optional else name):
                outlook.issue(getattr(outlook, name))
        return outlook

    def issue_bulletin(self) -> Issued:
        """Write the page and, unless this is a replay, send the alerts and the heartbeat."""
        situation, sent = gather(self.pipeline, self.issue_day, self.replay, self.notices), 0
        document = None
        with self._part("bulletin"):
            document = latest.of(situation)
        try:
            path = archive.issue(self.pipeline.store, situation)
        finally:  # a fire at a line is news even if the page cannot be written
            with self._part("bulletin"):
                sent = 0 if self.replay else alerts.announce(self.pipeline, situation, document)
        if document:
            with self._part("bulletin"):
                latest.issue(self.pipeline.store, situation, document)
        if not self.replay:
            with self._part("bulletin"), live.turn(self.region):
                live.issue(self.pipeline.store, situation.burning)
        faults = faults_of(situation)
        essential = [*(name for name, entry in self.entries.items() if not entry.optional), NO_MAPS]
        failure = next((cause for name in essential for cause in situation.notices.get(name, [])), None)
        # If alerts fail, so does the heartbeat, which is then the only way left to reach anyone.
        if not (
            self.replay or failure or self.notices.get("bulletin") or any(fault.grave for fault in faults)
        ):
            with self._part("bulletin"):
                alerts.ping_heartbeat(self.region)
        return Issued(path, situation.today.day, faults, sent, failure)

    def revise(self) -> Iterator[plan.Update]:
        """Refresh the days whose sources have better data by now, and all that is made from them."""
        with self._part("revisions"):
            pipeline = Pipeline(self.region)
            if self.has_champion and (days := plan.revised_days(pipeline, self.issue_day)):
                log.info("Revising %s", describe(days))
                yield from plan.backfill(pipeline, dict.fromkeys(self.products, days), patient=False)

    def _may_be_made(self, name: str) -> bool:
        """If the registry cannot tell, the product is tried, and its own notice says why it failed."""
        with going_on(lambda _: None):
            return bool(plan.makeable(self.pipeline, [name]))
        return True

    def _part(self, name: str) -> AbstractContextManager[None]:
        return going_on(self.notices.setdefault(name, []).append)

    def _require_weather_on_file(self) -> None:
        """Tonight takes the newest weather there is, but a day that was asked for must have its own."""
        self.pipeline.region_grid.update()
        weather = self.pipeline.weather
        newest = (
            max(weather.origins(self.days), default=self.issue_day)
            if self.region.forecast
            else self.issue_day
        )
        weather.recipes([day for day in self.days if day <= newest])

    def _update_days(self, product: Daily) -> list[date]:
        days = product.ready(self.days)
        if product is self.pipeline.weather and (missing := set(self.days) - {*days, self.issue_day}):
            self.notices[product.name].append(f"There is no complete weather for {describe(missing)}.")
        return product.update(days) if days else []

    def _mapped_days(self) -> list[date]:
        return list(
            self.pipeline.feature_grid.records(between(self.issue_day - REVISION_HORIZON, self.issue_day))
        )
