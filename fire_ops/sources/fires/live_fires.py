"""Detections by a label's satellites, from as many FIRMS products as that takes."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from functools import partial
from typing import Self

import pandas as pd

from fire_ops.config.base import Period
from fire_ops.config.sources import FirmsService
from fire_ops.errors import FireOpsError
from fire_ops.schema.days import DAY
from fire_ops.sources import keys
from fire_ops.sources.fires.active_fires import (
    NO_FIRES,
    ActiveFires,
    Recency,
    active_fires,
    detected_until,
)
from fire_ops.sources.fires.firms_api import FirmsApi
from fire_ops.sources.fires.firms_days import PRODUCT_OF, PRODUCTS, BehindError, FirmsDays
from fire_ops.sources.fires.firms_keyless import FirmsKeyless
from fire_ops.sources.fires.heat_sources import MASK_PERIOD
from fire_ops.sources.origin import Origin
from fire_ops.sources.site import Site
from fire_ops.sources.web import RefusedError


class LiveFires:
    """A day is known only when every product has it whole."""

    def __init__(
        self, products: Sequence[FirmsDays], period: Period, others: Sequence[FirmsDays] = ()
    ) -> None:
        """`products` are the label's. The `others` only add active fires."""
        self.products, self.period, self.others = products, period, others
        self.first_day = max(
            period.first_day or date.min, *(PRODUCTS[each.product].first_day for each in products)
        )

    @classmethod
    def of(cls, settings: FirmsService, site: Site) -> Self:
        """Use the API if there is a key, and else the keyless files."""
        key, region = keys.firms_key(), site.region
        client = partial(FirmsApi, key=key) if key else partial(FirmsKeyless, countries=settings.countries)
        shared = {
            "url": settings.url,
            "satellites": region.labels.satellites,
            "utc_offset_h": region.utc_offset_hours,
            **site.live(site.ground_bounds),
        }
        products = sorted({PRODUCT_OF[satellite] for satellite in region.labels.satellites})
        others = [client(product=name, **shared) for name in PRODUCTS if name not in products]
        return cls([client(product=name, **shared) for name in products], settings, others)

    @property
    def scope(self) -> str:
        return " ".join(product.scope for product in self.products)

    def not_downloaded(self, days: Sequence[date]) -> set[date]:
        return {day for product in self.products for day in product.not_downloaded(self._in_period(days))}

    def fetch(self, days: Sequence[date]) -> None:
        for product in self.products:
            product.fetch(self._in_period(days))

    def origins(self, days: Sequence[date]) -> dict[date, Origin]:
        each = [product.origins(self._in_period(days)) for product in self.products]
        whole = {
            day: [origins[day] for origins in each] for day in days if all(day in origins for origins in each)
        }
        return {
            day: Origin(
                ", ".join(part.source for part in parts),
                "final" if all(part.status == "final" for part in parts) else "preliminary",
                "".join(part.revision for part in parts),
            )
            for day, parts in whole.items()
        }

    def read(self, days: Sequence[date]) -> pd.DataFrame:
        return pd.concat([product.read(days) for product in self.products], ignore_index=True)

    def fetch_latest(self, issue_day: date) -> None:
        """Download every satellite's newest fires. One that fails does not hold up the others."""

        def failure_of(product: FirmsDays) -> FireOpsError | None:
            try:
                product.fetch_latest(issue_day - DAY)
            except FireOpsError as error:
                has_ended = isinstance(error, BehindError) or (
                    isinstance(error, RefusedError) and error.status == 404
                )
                return error if product in self.products or not has_ended else None
            return None

        is_complete = len(self.origins([issue_day - DAY, issue_day])) == 2
        wanted = self.others if is_complete else [*self.products, *self.others]
        with ThreadPoolExecutor(len(PRODUCTS)) as side_by_side:
            failures = list(filter(None, side_by_side.map(failure_of, wanted)))
        if failures:
            raise failures[0]

    def active(self, at: datetime, today: date, since: date | None = None) -> ActiveFires:
        """Return what is on disk of the fires from `since`, or else yesterday, up to `at`."""
        utc_offset_h, since = self.products[0].utc_offset_h, since or today - DAY
        tables, feeds = [], []
        for product in (*self.products, *self.others):
            try:
                tables += product.seen(since + DAY - MASK_PERIOD, today)
                if product in self.products:
                    feeds.append(product.recency(today - DAY, at))
            except Exception:  # whatever is wrong with one product, another may hold a fire on a line
                logging.getLogger(__name__).exception("%s cannot be read", product.name)
                feeds.append(Recency(None, f"the downloads of {product.name} are damaged"))
        if not tables:
            return active_fires(NO_FIRES, feeds, at)
        rows = pd.concat(tables)
        rows["date"] = (rows["time_utc"] + pd.Timedelta(hours=utc_offset_h)).dt.normalize()
        return active_fires(detected_until(rows, at, since), feeds, at)

    def _in_period(self, days: Sequence[date]) -> list[date]:
        return [day for day in days if self.first_day <= day <= (self.period.last_day or day)]
