"""Daily weather, on its own grid."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property

import numpy as np
import xarray as xr

from fire_ops import formats
from fire_ops.days import describe
from fire_ops.errors import FireOpsError
from fire_ops.products.base import Contents, Daily, Recipe
from fire_ops.sources.daily_netcdf import DailyFiles
from fire_ops.variables import VARIABLES

AXES = ("time", "latitude", "longitude")


class Weather(Daily):
    name = "weather"

    @cached_property
    def source(self) -> DailyFiles:
        return DailyFiles(self.region.weather, self.pipeline.grid.bounds_lon_lat)

    def recipes(self, days: Sequence[date]) -> dict[date, Recipe]:
        origins = self.source.origins(days)
        if missing := set(days) - origins.keys():
            raise FireOpsError(
                f"There is no complete weather for {describe(missing)} in {self.region.weather.files[0]}: "
                "add those days to the files."
            )
        return {day: self.recipe(o.revision, source=o.source, status=o.status) for day, o in origins.items()}

    def make(self, recipes: dict[date, Recipe]) -> Iterator[tuple[date, Contents]]:
        return files_by_day(self.source.read(list(recipes)), recipes)

    def read(self, days: Sequence[date]) -> xr.Dataset:
        return read_days(self, days)


def files_by_day(fields: xr.Dataset, recipes: dict[date, Recipe]) -> Iterator[tuple[date, Contents]]:
    """Write each day of fields on the weather's grid, with the variables that the day has."""
    axes = {
        name: xr.Variable(name, fields[name].values, {"standard_name": name, "units": units})
        for name, units in (("latitude", "degrees_north"), ("longitude", "degrees_east"))
    }
    arrays = {name: fields[name].transpose(*AXES).values for name in sorted(map(str, fields))}
    for index, day in enumerate(fields.indexes["time"].date):
        variables = {
            name: xr.Variable(AXES, values[index : index + 1], {"units": units_of(name)})
            for name, values in arrays.items()
            if not np.isnan(values[index]).all()
        }
        dataset = xr.Dataset(variables, {"time": formats.on_day(day), **axes})
        yield day, {"nc": formats.to_netcdf(dataset, recipes[day].provenance)}


def read_days(product: Daily, days: Sequence[date]) -> xr.Dataset:
    """Stack published days of fields on the weather's grid. A variable is NaN on the days that lack it."""
    stacks: dict[str, np.ndarray] = {}
    axes: dict[str, np.ndarray] = {}
    for index, day in enumerate(days):
        arrays = formats.arrays_from_netcdf(product.store.read(product.name, day, "nc"))
        own_axes = {name: arrays.pop(name) for name in AXES}
        axes = axes or own_axes
        if not all(np.array_equal(own_axes[name], axes[name]) for name in AXES[1:]):
            raise FireOpsError(
                f"The weather of {days[0]} and of {day} lie on different grids: give all days one grid, and "
                f"run `fire-ops backfill {days[0]} {days[-1]}`."
            )
        for name, values in arrays.items():
            if name not in stacks:
                stacks[name] = np.full((len(days), *values.shape[1:]), np.nan, np.float32)
            stacks[name][index] = values[0]
    times = np.array(days, dtype="datetime64[s]")
    return xr.Dataset({name: (AXES, values) for name, values in stacks.items()}, {**axes, "time": times})


def units_of(name: str) -> str:
    """Return the units that a feature's name ends in."""
    if name in VARIABLES:
        return VARIABLES[name].units
    by_ending = {"mm": "mm", "hpa": "hPa", "m": "m", "deg": "degree", "ms": "m s-1"}
    return by_ending.get(name.rpartition("_")[2], "1")
