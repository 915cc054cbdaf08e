"""The reference years' km-days, among which a day's line risk is ranked."""

import io
import logging
from collections.abc import Collection
from datetime import date
from functools import cached_property
from typing import Any

import pandas as pd

from fire_ops.errors import cause_of
from fire_ops.features.cells import CellFeatures
from fire_ops.line_fires import ignition, size
from fire_ops.line_fires.network import Network
from fire_ops.occurrence.sampling import with_features
from fire_ops.products.base import Contents, Layer
from fire_ops.products.features import WeatherNormals
from fire_ops.products.files import file_inputs
from fire_ops.products.layers import RegionGrid, StaticLayers
from fire_ops.products.line_fire_inputs import LineFireInputs
from fire_ops.products.periods import look_back, normals_days
from fire_ops.products.weather import Weather
from fire_ops.schema.days import between, by_year
from fire_ops.store import Provenance

log = logging.getLogger(__name__)

TERMS = sorted({*ignition.OWN.weather, *size.OWN.weather})


class LineRiskReference(Layer):
    """Samples of the reference years with their weather: one over all cells, and one over the network.

    They belong to no model, so the class breaks of any pair of champions follow from them in an instant.
    """

    region_grid: RegionGrid
    static_layers: StaticLayers
    weather: Weather
    weather_normals: WeatherNormals

    def days_needed(self, source: str, days: Collection[date]) -> set[date]:
        """Features are computed on the way, since the reference years need not have any."""
        return set(normals_days(self.region.dates))

    def inputs(self) -> Any:
        layers = self.region_grid.digest(), self.weather_normals.digest()  # which change with the weather
        return TERMS, layers, self.region.dates.reference_years, file_inputs(self.region.line_network)

    def make(self, provenance: Provenance) -> Contents:
        table = self._draw()
        table.attrs = dict(provenance)
        return {"parquet": table.to_parquet(index=False)}

    def km_days(self, on_network: bool) -> pd.DataFrame:
        """Return `date`, `cell`, `exposure` and the features, over the network or else over all cells."""
        if on_network and not self._table["on_network"].any():
            log.warning("The line classes' breaks come from cell-days, since no network could be sampled")
            on_network = False
        table = self._table[self._table["on_network"] == on_network]
        static = self._cells.static
        return table.assign(**{name: values[table["cell"]] for name, values in static.items()})

    @cached_property
    def _table(self) -> pd.DataFrame:
        """Samples that are stale or missing are drawn in memory. Only a night goes on with stale ones, if it must."""
        if self.is_stale():
            try:
                return self._draw()
            except Exception as error:
                if not (self.context.issue_day and self.record):
                    raise
                log.warning("%s is out of date, and has to serve: %s", self.name, cause_of(error))
        return pd.read_parquet(io.BytesIO(self.read("parquet")))

    @cached_property
    def _cells(self) -> CellFeatures:
        has_weather = self.weather_normals.dataset["annual_rain_mm"].notnull()
        return CellFeatures(self.region_grid.grid, self.static_layers.dataset, has_weather)

    def _draw(self) -> pd.DataFrame:
        grid, days = self.region_grid.grid, between(*self.region.dates.reference_period)
        parts = [Network.even(grid).km_days(days).assign(on_network=False)]
        if self.region.line_network:
            network = Network(grid, LineFireInputs(self.region, grid).places)
            parts.append(network.km_days(days).assign(on_network=True))
        rows = pd.concat(parts, ignore_index=True)
        years = [
            self._with_weather(rows[rows["date"].dt.year == year[0].year], year) for year in by_year(days)
        ]
        return pd.concat(years, ignore_index=True)

    def _with_weather(self, rows: pd.DataFrame, year: list[date]) -> pd.DataFrame:
        from fire_ops.features.daily import daily_features  # xclim takes seconds to import

        weather = self.weather.read(look_back(self.region.dates, year), self.weather.verdicts.in_reference())
        features, regrid = daily_features(weather, self.weather_normals.dataset, year), self._cells.regrid
        fields = {name: features[name].values for name in TERMS if name in features}
        return with_features(
            rows,
            lambda day, cells: regrid(
                {name: own[(day - year[0]).days] for name, own in fields.items()}, cells
            ),
        )
