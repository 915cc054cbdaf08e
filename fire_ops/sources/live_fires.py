"""Detections by a label's satellites, from as many FIRMS products as that takes."""

from collections.abc import Sequence
from datetime import date

import pandas as pd

from fire_ops.config.base import Period
from fire_ops.days import DAY
from fire_ops.sources.firms_days import PRODUCTS, FirmsDays
from fire_ops.sources.origin import Origin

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
