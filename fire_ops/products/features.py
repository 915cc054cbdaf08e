"""The weather's normals, and the daily feature grid."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from fire_ops.errors import FireOpsError
from fire_ops.features.cells import CellFeatures
from fire_ops.features.signs import same_grid
from fire_ops.occurrence.sampling import with_features
from fire_ops.products.base import Contents, Layer, Recipe
from fire_ops.products.doubts import as_provenance
from fire_ops.products.layers import RegionGrid, StaticLayers
from fire_ops.products.memory import remembered
from fire_ops.products.periods import first_settled_day, look_back, look_back_start, normals_days
from fire_ops.products.weather import AXES, CemsIndices, Fields, Weather, files_by_day, on_grid_of
from fire_ops.schema.days import between, by_year
from fire_ops.store import Provenance, Record, fingerprint, formats

if TYPE_CHECKING:
    from fire_ops.registry import Version

Facts = TypeVar("Facts")


class WeatherNormals(Layer):
    """What the weather is usually like at each of its points."""

    weather: Weather
    method = 2

    def days_needed(self, source: str, days: Collection[date]) -> set[date]:
        return set(normals_days(self.region.dates))

    def inputs(self) -> Any:
        records = self.weather.require(normals_days(self.region.dates))
        false = self.weather.verdicts.in_reference()
        return self.region.dates.reference_years, [r.digest for day, r in records.items() if day not in false]

    def make(self, provenance: Provenance) -> Contents:
        from fire_ops.features.daily import normals  # xclim takes seconds to import

        dates, weather = self.region.dates, self.weather
        false = weather.verdicts.in_reference()
        years = by_year(between(*dates.reference_period))
        dataset = normals((weather.read(look_back(dates, days), false), days) for days in years)
        return {"nc": formats.to_netcdf(dataset, provenance)}

    @cached_property
    def dataset(self) -> xr.Dataset:
        return formats.from_netcdf(self.read("nc"))


class FeatureGrid(Fields):
    """Each day's features, on the weather's grid."""

    region_grid: RegionGrid
    static_layers: StaticLayers
    weather: Weather
    cems_fire_indices: CemsIndices
    weather_normals: WeatherNormals
    method = 2

    def first_day_needed(self, source: str, day: date) -> date:
        return look_back_start(self.region.dates, day) if source == self.weather.name else day

    def recipes(self, days: Sequence[date]) -> dict[date, Recipe]:
        dates, recipes = self.region.dates, {}
        normals = self.weather_normals.digest()
        cems = {day: record.digest for day, record in self._cems(days).items()}
        for year in by_year(days):
            history, wanted = normals, set(year)
            records = self.weather.require(look_back(dates, year))
            doubts = self.weather.verdicts.seen_from(year[0].year)
            for day, weather in records.items():
                doubt = doubts.get(day)
                history = fingerprint(history, None if doubt and doubt.unknown else weather.digest)
                if day in wanted:
                    about = weather.provenance | as_provenance(doubt)
                    spin_up = day < first_settled_day(dates)
                    recipes[day] = self.recipe((history, cems.get(day)), **about, spin_up=int(spin_up))
        return recipes

    def make(self, recipes: dict[date, Recipe]) -> Iterator[tuple[date, Contents]]:
        days = list(recipes)
        weather = self.weather.read(look_back(self.region.dates, days))
        features = self.compute(weather, days)
        if with_cems := list(self._cems(days)):
            indices = on_grid_of(weather, self.cems_fire_indices.read(with_cems))
            features = features.assign(indices.reindex(time=features["time"]).data_vars)
        return files_by_day(features, recipes, formats.compressed_netcdf_like)

    def compute(self, weather: xr.Dataset, days: Sequence[date]) -> xr.Dataset:
        from fire_ops.features.daily import daily_features  # xclim takes seconds to import

        normals = self.weather_normals.dataset
        self._require_grid_of_normals({axis: weather[axis].values for axis in AXES[1:]}, days[0])
        _ = self.cell_features  # refuses weather that does not cover the region
        return daily_features(weather, normals, days)

    def fields(self, day: date, names: Collection[str] | None = None) -> dict[str, np.ndarray]:
        """Return a published day's variables and axes, or those of `names` that it has, which is quicker."""
        return formats.arrays_from_netcdf(self.store.read(self.name, day, "nc"), names)

    def fields_of(
        self, days: Sequence[date], names: Collection[str] | None = None
    ) -> Iterator[tuple[date, dict[str, np.ndarray]]]:
        for day, content in zip(days, self.store.read_days(self.name, days, "nc"), strict=True):
            yield day, formats.arrays_from_netcdf(content, names)

    def at_cells(
        self, day: date, cells: np.ndarray | None = None, names: Iterable[str] | None = None
    ) -> dict[str, np.ndarray]:
        """Return a published day's features, with the static ones, for some of the region's cells or all."""
        return self._on_cells(day, self.fields(day, None if names is None else [*AXES, *names]), cells)

    def at_rows(self, points: pd.DataFrame) -> pd.DataFrame:
        """Add the features of each row's `date` and `cell`, reading their days ahead."""
        ahead = self.fields_of(sorted(set(points["date"].dt.date)))
        return with_features(
            points,
            lambda day, cells: self._on_cells(day, next(own for each, own in ahead if each == day), cells),
        )

    def _on_cells(
        self, day: date, fields: dict[str, np.ndarray], cells: np.ndarray | None
    ) -> dict[str, np.ndarray]:
        self._require_grid_of_normals({axis: fields.pop(axis) for axis in AXES}, day)
        return self.cell_features.on_day(day, fields, cells)

    def facts_of(self, version: "Version", kind: type[Facts], load: Callable[[], Facts]) -> Facts:
        """Return what a model says of itself, from `load`, which also refuses one that does not fit the region.

        Days that are current need no more of their model, and its libraries take seconds to import.
        """
        layers = self.region_grid.digest(), self.static_layers.digest()
        inputs = version.checksum, layers, self.region.model_dump()
        return remembered(self.region, f"models/{version.kind}", inputs, kind, load)

    @cached_property
    def cell_features(self) -> CellFeatures:
        has_weather = self.weather_normals.dataset["annual_rain_mm"].notnull()
        return CellFeatures(self.region_grid.grid, self.static_layers.dataset, has_weather)

    def _cems(self, days: Sequence[date]) -> dict[date, Record]:
        return self.cems_fire_indices.records(days) if self.region.cems else {}

    def _require_grid_of_normals(self, axes: dict[str, np.ndarray], day: date) -> None:
        if not same_grid(axes, self.weather_normals.dataset.variables):
            raise FireOpsError(
                f"The weather of {day} and of the reference years lie on different grids: give all days one "
                f"grid, and run `fire-ops backfill {day} {day}`."
            )
