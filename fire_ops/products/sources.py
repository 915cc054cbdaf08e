"""The sources that a region file asks for. To add a kind of source, add its case here."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

import pandas as pd
import xarray as xr

from fire_ops.sources.daily_netcdf import DailyFiles
from fire_ops.sources.fire_files import LocalFires
from fire_ops.sources.forecast_files import LocalForecasts
from fire_ops.sources.origin import Origin

if TYPE_CHECKING:
    from fire_ops.products.pipeline import Pipeline

FIRE_MARGIN_DEG = 0.2
"""A fire just outside the region can be the start of one inside, or threaten a line."""

Data = TypeVar("Data", covariant=True)


class Source(Protocol, Generic[Data]):
    def fetch(self, days: Sequence[date]) -> None:
        """Download what the days need. Nothing else uses the network."""

    def origins(self, days: Sequence[date]) -> dict[date, Origin]:
        """Tell which of the days are on disk, whole."""

    def read(self, days: Sequence[date]) -> Data: ...


class Sources:
    def __init__(self, pipeline: "Pipeline") -> None:
        self.pipeline, self.region = pipeline, pipeline.region

    @cached_property
    def weather(self) -> Source[xr.Dataset]:
        return DailyFiles(self.region.weather, self._bounds(0))

    @cached_property
    def forecast(self) -> Source[xr.Dataset] | None:
        if self.region.forecast is None:
            return None
        return LocalForecasts(
            self.region.forecast, self._bounds(0), self.pipeline.issue_day or self.region.today()
        )

    @cached_property
    def fires(self) -> Source[pd.DataFrame]:
        return LocalFires(self.region, self._bounds(FIRE_MARGIN_DEG))

    def _bounds(self, margin_deg: float) -> tuple[float, float, float, float]:
        west, south, east, north = self.pipeline.grid.bounds_lon_lat
        return west - margin_deg, south - margin_deg, east + margin_deg, north + margin_deg
