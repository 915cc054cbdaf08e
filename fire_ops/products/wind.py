"""How windy each place gets, from the reference years."""

from collections.abc import Collection
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from fire_ops.lines.wind import PERCENTILES, wind_percentile, wind_quantiles
from fire_ops.products.base import Contents, Layer
from fire_ops.products.periods import normals_days
from fire_ops.products.weather import AXES, Weather
from fire_ops.schema.days import between, by_year
from fire_ops.store import Provenance, formats


class WindClimate(Layer):
    """The quantiles of each weather point's daily peak wind."""

    weather: Weather

    @property
    def days(self) -> list[date]:
        return between(*self.region.dates.reference_period)

    def days_needed(self, source: str, days: Collection[date]) -> set[date]:
        return set(normals_days(self.region.dates))  # which tell the days that cannot be believed

    def inputs(self) -> Any:
        records, false = (
            self.weather.require(self.days),
            self.weather.verdicts.in_reference(),
        )
        return [record.digest for day, record in records.items() if day not in false]

    def make(self, provenance: Provenance) -> Contents:
        false = self.weather.verdicts.in_reference()
        years = [self.weather.read(days, false)["wind_max_ms"] for days in by_year(self.days)]
        quantiles = wind_quantiles(np.concatenate(years))
        dataset = xr.Dataset(
            {"wind_max_ms": (("percentile", *AXES[1:]), quantiles, {"units": "m s-1"})},
            {"percentile": PERCENTILES, **{axis: years[0][axis] for axis in AXES[1:]}},
        )
        return {"nc": formats.to_netcdf(dataset, provenance)}

    def percentile(self, wind_max_ms: np.ndarray) -> np.ndarray:
        """Rank a day's wind on the weather's own grid."""
        return wind_percentile(wind_max_ms, self._quantiles)

    @cached_property
    def _quantiles(self) -> np.ndarray:
        return formats.arrays_from_netcdf(self.read("nc"))["wind_max_ms"]
