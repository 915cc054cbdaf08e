"""How windy each place gets, from the reference years."""

from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from fire_ops.lines.wind import PERCENTILES, wind_percentile, wind_quantiles
from fire_ops.products.base import Contents, Layer
from fire_ops.products.weather import AXES
from fire_ops.schema.days import between, by_year
from fire_ops.store import Provenance, formats


class WindClimate(Layer):
    name = "wind_climate"

    @property
    def days(self) -> list[date]:
        return between(*self.region.dates.reference_period)

    def inputs(self) -> Any:
        records, false = (
            self.pipeline.weather.require(self.days),
            self.pipeline.weather.verdicts.in_reference(),
        )
        return [record.digest for day, record in records.items() if day not in false]

    def make(self, provenance: Provenance) -> Contents:
        false = self.pipeline.weather.verdicts.in_reference()
        years = [self.pipeline.weather.read(days, false)["wind_max_ms"] for days in by_year(self.days)]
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
