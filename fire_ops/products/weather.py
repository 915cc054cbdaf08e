"""Daily weather, on its own grid."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import numpy as np
import xarray as xr

from fire_ops.config.sources import WeatherFiles
from fire_ops.errors import FireOpsError
from fire_ops.features import lost_days
from fire_ops.features.signs import same_grid
from fire_ops.products.base import Contents, Daily, Fetched, Recipe
from fire_ops.products.doubts import (
    BRIDGED,
    LOST,
    NORMALS,
    Doubts,
    Verdicts,
    as_provenance,
    is_bridged,
    without_disbelieved,
)
from fire_ops.products.files import stamp
from fire_ops.products.layers import RegionGrid
from fire_ops.products.memory import remembered
from fire_ops.schema.days import DAY, between, by_year, describe, stretches
from fire_ops.schema.variables import AXES, VARIABLES
from fire_ops.sources.opening import open_cems, open_forecast, open_weather
from fire_ops.sources.origin import Origin, Source
from fire_ops.store import formats

LONGEST_GAP = 30 * DAY


class Fields(Daily):
    """Days of variables on a grid of latitudes and longitudes."""

    def fields(self, day: date) -> dict[str, np.ndarray]:
        """Return a published day's variables and axes as they are stored."""
        return formats.arrays_from_netcdf(self.store.read(self.name, day, "nc"))

    def fields_of(self, days: Sequence[date]) -> Iterator[tuple[date, dict[str, np.ndarray]]]:
        """Like `fields` for each day, with far less waiting on an object store."""
        return zip(
            days, map(formats.arrays_from_netcdf, self.store.read_days(self.name, days, "nc")), strict=True
        )

    def read(self, days: Sequence[date]) -> xr.Dataset:
        """Stack published days of fields on the weather's grid. A variable is NaN on the days that lack it."""
        fields, *others = self.as_given(days)
        if others:
            raise FireOpsError(
                f"The weather of {days[0]} and of {others[0].indexes['time'].date[0]} lie on different grids: "
                f"give all days one grid, and run `fire-ops backfill {days[0]} {days[-1]}`."
            )
        return fields

    def as_given(self, days: Sequence[date]) -> Iterator[xr.Dataset]:
        """Stack each run of published days that share a grid, whether they can be believed or not."""
        by_grid = groupby(self.fields_of(days), lambda pair: [pair[1][axis].tobytes() for axis in AXES[1:]])
        first = 0
        for _, run in by_grid:
            stacks: dict[str, np.ndarray] = {}
            for index, (_, arrays) in enumerate(run):
                for name in (name for name in arrays if name not in AXES):
                    if name not in stacks:
                        stacks[name] = np.full(
                            (len(days) - first, *arrays[name].shape[1:]), np.nan, np.float32
                        )
                    stacks[name][index] = arrays[name][0]
            times = np.array(days[first : (first := first + index + 1)], dtype="datetime64[s]")
            axes = {"time": times, **{axis: arrays[axis] for axis in AXES[1:]}}
            yield xr.Dataset({name: (AXES, values[: len(times)]) for name, values in stacks.items()}, axes)


class Weather(Fields, Fetched):
    """The region's weather, with forecasts standing in for the days that it has not reached yet.

    A night bridges a day that neither has, so that the maps go on. Its own weather replaces it on arrival.
    """

    region_grid: RegionGrid
    table = "weather"

    @cached_property
    def source(self) -> Source[xr.Dataset]:
        return open_weather(self.region_grid.site)

    @cached_property
    def forecast(self) -> Source[xr.Dataset] | None:
        return open_forecast(self.region_grid.site)

    @property
    def verdicts(self) -> Verdicts:
        return Verdicts(self)

    def doubts(self, days: Sequence[date]) -> Doubts:
        """Return those of the published days whose weather is in doubt, and why."""
        found: Doubts = {}
        for year in by_year(days):
            doubts = self.verdicts.seen_from(year[0].year)
            found |= {day: doubts[day] for day in year if day in doubts}
        return found

    def read(self, days: Sequence[date], doubts: Doubts | None = None) -> xr.Dataset:
        """Stack published days, with holes for those that cannot be believed, or that `doubts` says so of."""
        doubts = self.verdicts.seen_from(max(days).year) if doubts is None else doubts
        return without_disbelieved(super().read(days), doubts)

    def days_of_one_file(self) -> list[date]:
        """Return the days that are published together, and so are judged together."""
        return []

    def fetch_stand_ins(self, days: Sequence[date]) -> None:
        if forecast := self.forecast:
            forecast.fetch(self.ahead(days))

    def ready(self, days: Sequence[date]) -> list[date]:
        return self.available(days)

    def origins(self, days: Sequence[date]) -> dict[date, Origin]:
        offered = self._offered(days)
        return offered | dict.fromkeys(self._lost(days, offered), BRIDGED)

    def _offered(self, days: Sequence[date]) -> dict[date, Origin]:
        origins, forecast = self._observed(days), self.forecast
        return origins | forecast.origins(self.ahead(days)) if forecast else origins

    def _lost(self, days: Sequence[date], offered: dict[date, Origin]) -> set[date]:
        """Return the days that are bridged, or that this night bridges. A backfill names a hole instead."""
        if not (lacking := set(days) - offered.keys()):
            return set()
        lost = {day for day, record in self.records(lacking).items() if is_bridged(record)}
        if issue_day := self.context.issue_day:
            reach = lost_days.LONGEST_HOLE
            records = self.records(between(min(lacking) - reach, max(lacking) + reach))
            observed = {day for day, record in records.items() if record.provenance["status"] != "forecast"}
            # A forecast stands in only until the source has gone past its day.
            known = {*offered, *observed, *self._offered(sorted(records.keys() - observed))}
            holes = lost_days.short_holes({day for day in known if day <= issue_day})
            lost |= lacking.intersection(day for hole in holes for day in hole)
        return lost

    def update(self, days: Sequence[date], force: bool = False) -> list[date]:
        """A bridge is made from the published days around it, so those come first."""
        origins = self.origins(days) if self.context.issue_day else {}
        lost = [day for day in days if origins.get(day) == BRIDGED]
        made = super().update(sorted(set(days).difference(lost)), force)
        return sorted(made + super().update(lost, force)) if lost else made

    def _recipe_of(self, origin: Origin) -> Recipe:
        inputs, about = super()._recipe_of(origin)
        return Recipe(inputs, about | as_provenance(LOST if origin == BRIDGED else None))

    def _observed(self, days: Sequence[date]) -> dict[date, Origin]:
        if not isinstance(files := self.region.weather, WeatherFiles):
            return self.source.origins(days)
        inputs = (
            self.method,
            files.model_dump(),
            self.region.utc_offset_hours,
            self.region_grid.grid.bounds_lon_lat,
            [*map(stamp, files.paths())],
        )
        # A backfill asks for every year of its look-back, and reading the files is slow.
        known: dict[date, Origin] = {}
        for year in sorted({day.year for day in days}):
            find = partial(self.source.origins, between(date(year, 1, 1), date(year, 12, 31)))
            known |= remembered(self.region, f"{self.name}/{year}", inputs, dict[date, Origin], find)
        return {day: known[day] for day in days if day in known}

    def ahead(self, days: Sequence[date]) -> list[date]:
        """Return the days after the source's newest. A hole before that is a fault, and no forecast hides it."""
        window = between(min(days), max(days) + LONGEST_GAP) if days else []
        newest = max({*self._observed(window), *self.retained(window)}, default=date.min)
        return [day for day in days if day > newest]

    def recipes(self, days: Sequence[date]) -> dict[date, Recipe]:
        recipes = super().recipes(days)
        missing = set(days) - recipes.keys()
        if missing and (missing := missing - self.retained(sorted(missing))):
            raise FireOpsError(
                f"There is no complete weather for {describe(missing)}: {self.region.weather.remedy}."
            )
        return recipes

    def make(self, recipes: dict[date, Recipe]) -> Iterator[tuple[date, Contents]]:
        lost = {day for day, recipe in recipes.items() if recipe.provenance["source"] == BRIDGED.source}
        unobserved = [day for day, recipe in recipes.items() if recipe.provenance["status"] == "forecast"]
        if observed := [day for day in recipes if day not in unobserved]:
            yield from files_by_day(self.source.read(observed), recipes)
        if (ahead := [day for day in unobserved if day not in lost]) and self.forecast:
            yield from files_by_day(self._like_the_record(self.forecast.read(ahead)), recipes)
        for hole in stretches(lost):
            around = self.records(lost_days.days_around(hole))
            *older, newest = self.as_given([day for day, record in around.items() if not is_bridged(record)])
            on_one_grid = [*(on_grid_of(newest, run) for run in older), newest]
            yield from files_by_day(
                lost_days.bridge(xr.concat(on_one_grid, "time", data_vars="all"), hole), recipes
            )

    def _like_the_record(self, forecast: xr.Dataset) -> xr.Dataset:
        """Give a forecast the grid and the variables of the weather that the models were trained on."""
        # The normals are made from the observed days, so they are no input that could be handed in.
        if not self.store.records(NORMALS, [None]):
            return forecast
        normals = formats.from_netcdf(self.store.read(NORMALS, None, "nc"))
        return on_grid_of(
            normals, forecast[[name for name in normals.attrs["weather"].split() if name in forecast]]
        )


class CemsIndices(Fields, Fetched):
    """CEMS's own fire indices."""

    region_grid: RegionGrid
    table = "cems"

    @cached_property
    def source(self) -> Any:
        return open_cems(self.region_grid.site)

    def make(self, recipes: dict[date, Recipe]) -> Iterator[tuple[date, Contents]]:
        return files_by_day(self.source.read(list(recipes)), recipes)


def on_grid_of(other: xr.Dataset, fields: xr.Dataset) -> xr.Dataset:
    """Interpolate fields to the latitudes and longitudes of other fields."""
    if same_grid(other, fields):
        return fields
    axes = {axis: other[axis].values for axis in AXES[1:]}
    regridded = {
        name: field.interp(axes, "nearest" if name == "wind_from_deg" else "linear")
        for name, field in fields.items()
    }
    return xr.Dataset(regridded).astype(np.float32)


def files_by_day(
    fields: xr.Dataset, recipes: dict[date, Recipe], declare: Callable = formats.netcdf_like
) -> Iterator[tuple[date, Contents]]:
    """Write each day of fields on the weather's grid, with the variables that the day has.

    A day that has lost a required variable still names those, and all that is derived from them.
    """
    axes = {
        name: xr.Variable(name, fields[name].values, {"standard_name": name, "units": units})
        for name, units in (("latitude", "degrees_north"), ("longitude", "degrees_east"))
    }
    arrays = {name: fields[name].transpose(*AXES).values for name in sorted(map(str, fields))}
    missing = {name: np.isnan(values).all(axis=(1, 2)) for name, values in arrays.items()}
    required = [name for name in arrays if name in VARIABLES and VARIABLES[name].required]
    is_blank = np.any([missing[name] for name in required], axis=0)
    missing |= {
        name: missing[name] & ~is_blank for name in arrays if name in required or name not in VARIABLES
    }
    last_kind, places = None, {name: axis.values for name, axis in axes.items()}
    for index, day in enumerate(fields.indexes["time"].date):
        own = {name: values[index : index + 1] for name, values in arrays.items() if not missing[name][index]}
        time, provenance = formats.on_day(day), recipes[day].provenance
        if (kind := (list(own), provenance)) != last_kind:
            variables = {name: (AXES, values, {"units": units_of(name)}) for name, values in own.items()}
            write = declare(xr.Dataset(variables, {"time": time, **axes}), provenance)
            last_kind = kind
        yield day, {"nc": write({**own, **places, "time": time})}


def units_of(name: str) -> str:
    """Return the units that a feature's name ends in."""
    if name in VARIABLES:
        return VARIABLES[name].units
    by_ending = {"mm": "mm", "hpa": "hPa", "m": "m", "deg": "degree", "ms": "m s-1"}
    return by_ending.get(name.rpartition("_")[2], "1")
