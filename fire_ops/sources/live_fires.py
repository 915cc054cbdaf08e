"""Detections by a label's satellites, from as many FIRMS products as that takes."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Self

import pandas as pd

from fire_ops.config.base import Period
from fire_ops.config.sources import FirmsService
from fire_ops.days import DAY
from fire_ops.sources import keys
from fire_ops.sources.firms_api import FirmsApi
from fire_ops.sources.firms_days import PRODUCTS, FirmsDays
from fire_ops.sources.firms_keyless import FirmsKeyless
from fire_ops.sources.origin import Origin
from fire_ops.sources.site import Site

PRODUCT_OF = {
    "Terra": "MODIS",
    "Aqua": "MODIS",
    "Suomi-NPP": "VIIRS_SNPP",
    "NOAA-20": "VIIRS_NOAA20",
    "NOAA-21": "VIIRS_NOAA21",
}


class LiveFires:
    """A day is known only when every product has it whole."""

    def __init__(self, products: Sequence[FirmsDays], period: Period) -> None:
        self.products, self.period = products, period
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
            "utc_offset_h": region.utc_offset_hours,
            **site.live(site.ground_bounds),
        }
        products = sorted({PRODUCT_OF[satellite] for satellite in region.labels.satellites})
        return cls([client(product=product, **shared) for product in products], settings)

    @property
    def scope(self) -> str:
        return " ".join(product.scope for product in self.products)

    def absent(self, days: Sequence[date]) -> set[date]:
        return {day for product in self.products for day in product.absent(self._in_period(days))}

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
        if len(self.origins([issue_day - DAY, issue_day])) < 2:
            for product in self.products:
                product.fetch_latest(issue_day - DAY)

    def latest(self, issue_day: date) -> pd.DataFrame | None:
        if len(self.origins(days := [issue_day - DAY, issue_day])) == 2:
            return self.read(days)
        parts = [product.latest(issue_day - DAY) for product in self.products]
        return None if any(part is None for part in parts) else pd.concat(parts, ignore_index=True)

    def _in_period(self, days: Sequence[date]) -> list[date]:
        return [day for day in days if self.first_day <= day <= (self.period.last_day or day)]
