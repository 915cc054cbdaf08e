"""Daily gridded weather from local NetCDF files, found by CF names or by a mapping in the region file."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.io import netcdf_file

from fire_ops.config.sources import WeatherFiles
from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import Bounds
from fire_ops.readers.grids.ecmwf_files import CLASSIC
from fire_ops.readers.grids.weather_values import DAILY_TOTALS, canonical_values, without_contradictions
from fire_ops.schema.days import between, by_year
from fire_ops.schema.variables import VARIABLES, Variable
from fire_ops.sources.origin import Origin
from fire_ops.store import checksum

AXES = {
    "time": ("time", "valid_time", "date", "day"),
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon"),
}
OTHER_STANDARD_NAMES = {
    "rain_mm": ("precipitation_amount", "precipitation_flux", "lwe_precipitation_rate"),
}
ZONE = re.compile(r"\d[T ]+\d[\d:.]* *(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)? *$")
"""The end of CF's units of time, as in `days since 2021-01-01 00:00:00 +01:00`."""
MARGIN_STEPS = 2
MAX_POINTS = 20_000


class DailyFiles:
    """Files that may split the weather by time, by variable, or both. Their days are the region's local days."""

    def __init__(
        self, settings: WeatherFiles, bounds_lon_lat: Bounds | None, utc_offset_h: float = 0
    ) -> None:
        self.settings, self.bounds, self.utc_offset_h = settings, bounds_lon_lat, utc_offset_h
        self._origins: dict[int, dict[date, Origin]] = {}
        self._offered = defaultdict[str, set[date]](set)
        """The days for which the files have values of each variable, even impossible ones."""

    def fetch(self, days: Sequence[date]) -> None:
        """Local files need no fetching."""

    def origins(self, days: Sequence[date]) -> dict[date, Origin]:
        """Return the days on file. A revision follows the day's own values, so appending a day changes no other."""
        for year in {day.year for day in days} - self._origins.keys():
            self._origins[year] = self._origins_in(year)
        return {day: self._origins[day.year][day] for day in days if day in self._origins[day.year]}

    def read(self, days: Sequence[date]) -> xr.Dataset:
        years = [self._year(group[0].year).sel(time=pd.DatetimeIndex(group)) for group in by_year(days)]
        return xr.concat(years, "time", join="exact")

    def revisions(self) -> set[str]:
        """Return those of all days on file. They do not depend on the days' dates."""
        years = set().union(*self._years_in.values())
        days = [day for year in years for day in between(date(year, 1, 1), date(year, 12, 31))]
        return {origin.revision for origin in self.origins(days).values()}

    def years_of(self, path: Path) -> Iterator[xr.Dataset]:
        """Yield what one file holds, whether or not its days are complete."""
        return (self._canonical(path, year) for year in sorted(self._years_in[path]))

    def variables_in(self, path: Path) -> list[str]:
        """Return the variables that one file has under a name that needs no mapping."""
        with _open(path, self.utc_offset_h) as dataset:
            return [name for name, variable in VARIABLES.items() if _find(dataset, name, variable, path)]

    def period_of(self, path: Path) -> tuple[date, date]:
        """Return the first and last day of one file that reaches the region, without reading its values."""
        with _open(path, self.utc_offset_h) as dataset:
            days = _crop(dataset, self.bounds, path).indexes["time"]
        return days.min().date(), days.max().date()

    @cached_property
    def _years_in(self) -> dict[Path, set[int]]:
        years, names = {}, set[str]()
        for path in self.settings.paths():
            with _open(path, self.utc_offset_h) as dataset:
                years[path] = set(dataset.indexes["time"].year)
                names.update(map(str, dataset))
        for name, named in self.settings.variables.items():
            if named.name not in names:
                raise FireOpsError(
                    f"weather.variables.{name}: no file has {named.name}. They have {', '.join(sorted(names))}."
                )
        return years

    def _origins_in(self, year: int) -> dict[date, Origin]:
        if not any(year in years for years in self._years_in.values()):
            return {}
        weather = self._year(year)
        arrays = {str(name): weather[name].values for name in sorted(map(str, weather))}
        axes = weather["latitude"].values.tobytes() + weather["longitude"].values.tobytes()
        origins = {}
        for index, day in enumerate(weather.indexes["time"].date):
            fields = {
                name: values[index] for name, values in arrays.items() if not np.isnan(values[index]).all()
            }
            if all(day in self._offered[name] for name, variable in VARIABLES.items() if variable.required):
                content = b"".join(name.encode() + values.tobytes() for name, values in fields.items())
                origins[day] = Origin("local files", "final", checksum(axes + content))
        return origins

    def _year(self, year: int) -> xr.Dataset:
        paths = [path for path, years in self._years_in.items() if year in years]
        names = ", ".join(path.name for path in paths[:4])
        parts = [self._canonical(path, year) for path in paths]
        try:
            parts = list(xr.align(*parts, join="exact", exclude=["time"], copy=False))
            weather = xr.merge(parts, join="outer", compat="no_conflicts")
        except ValueError:
            raise FireOpsError(
                f"{names} differ in grid, or in the values of one day: keep one version."
            ) from None
        if lacking := [
            name for name, variable in VARIABLES.items() if variable.required and name not in weather
        ]:
            raise FireOpsError(
                f"{names}: found no {', '.join(lacking)} for {year}. Name the file's variable in the region file, "
                f'as in weather.variables.{lacking[0]} = "NAME".'
            )
        return without_contradictions(weather, names)

    def _canonical(self, path: Path, year: int) -> xr.Dataset:
        with _open(path, self.utc_offset_h) as dataset:
            window = _crop(dataset.sel(time=dataset["time"].dt.year == year), self.bounds, path)
            variables = {}
            for name, variable in VARIABLES.items():
                named = self.settings.variables.get(name)
                found = named.name if named else _find(window, name, variable, path)
                if found and found in window:
                    field = window[found]
                    units = (named and named.units) or field.attrs.get("units")
                    given, days = _on_axes(field, path), window.indexes["time"]
                    self._offered[name].update(days[~np.isnan(given).all(axis=(1, 2))].date)
                    values = canonical_values(given, units, name, f"{path}: {found}", days)
                    variables[name] = (tuple(AXES), values, {"units": variable.units})
            return xr.Dataset(variables, {axis: window[axis].values for axis in AXES})


@contextmanager
def _open(path: Path, utc_offset_h: float) -> Iterator[xr.Dataset]:
    """Open a file with its axes under their canonical names, and its times at midnight."""
    try:
        with path.open("rb") as file:
            if (
                file.read(4) in CLASSIC
            ):  # the NetCDF library would read the missing end of a cut file as zeros
                netcdf_file(path).close()
        dataset = xr.open_dataset(path, engine="netcdf4", decode_timedelta=False, cache=False)
    except (OSError, ValueError, IndexError) as error:
        raise FireOpsError(f"Cannot read {path} as NetCDF ({error}): replace the file.") from None
    with dataset:
        names = {}
        for axis, spellings in AXES.items():
            matches = [
                name
                for name in dataset.indexes
                if str(name).lower() in spellings or dataset[name].attrs.get("standard_name") == axis
            ]
            if not matches:
                raise FireOpsError(
                    f"{path} has no {axis} axis: weather must lie on time, latitude and longitude."
                )
            names[matches[0]] = axis
        renamed = dataset.rename(names)
        if not isinstance(renamed.indexes["time"], pd.DatetimeIndex):
            raise FireOpsError(
                f"{path}: its times are not dates of the standard calendar. Give them CF units."
            )
        if (days := _local_days(renamed, utc_offset_h)).has_duplicates:
            raise FireOpsError(f"{path} has several values a day: reduce it to the region's local days.")
        yield renamed.assign_coords(time=days.as_unit("s"))


def _local_days(dataset: xr.Dataset, utc_offset_h: float) -> pd.DatetimeIndex:
    """Return the day that each time names, in the zone that the file states. xarray has turned it into UTC."""
    time, times = dataset["time"], pd.DatetimeIndex(dataset.indexes["time"])
    if (bounds := time.attrs.get("bounds")) in dataset.variables:  # stamps may mark a day's end
        start, end = dataset[bounds].transpose(..., "time").values
        times = pd.DatetimeIndex(start + (end - start) / 2)
    if zone := ZONE.search(time.encoding.get("units", "")):
        times += pd.Timedelta(f"{zone['sign']}{zone['hours']}h{zone['minutes'] or 0}min")
    # The region's midnight, written in UTC. Noon is the usual stamp of a date, wherever it is midnight then.
    local = times + pd.Timedelta(hours=utc_offset_h)
    return (local if utc_offset_h != 12 and local.is_normalized else times).normalize()


def _crop(dataset: xr.Dataset, bounds: Bounds | None, path: Path) -> xr.Dataset:
    """Keep the points around the region, on ascending axes with longitudes in -180..180."""
    west, south, east, north = bounds or (-180, -90, 180, 90)
    for axis, low, high in (("longitude", west, east), ("latitude", south, north)):
        # Rounding makes one grid of files that store their axes in 32 and in 64 bits.
        values = np.round((dataset[axis].values.astype(float) + 180) % 360 - 180, 4)
        margin = MARGIN_STEPS * np.median(np.diff(np.sort(values))) if len(values) > 1 else 0
        near = np.flatnonzero((values >= low - margin) & (values <= high + margin))
        if len(near) < 2:
            raise FireOpsError(f"{path} does not cover the region: it needs {axis}s {low:.2f} to {high:.2f}.")
        dataset = dataset.assign_coords({axis: values}).isel({axis: near[np.argsort(values[near])]})
    if (points := dataset.sizes["latitude"] * dataset.sizes["longitude"]) > MAX_POINTS:
        raise FireOpsError(
            f"{path} has {points:,} points in the region, over the limit of {MAX_POINTS:,}: coarsen it."
        )
    return dataset


def _find(dataset: xr.Dataset, name: str, variable: Variable, path: Path) -> str | None:
    """Look for a variable under our name or CMIP's, then by CF standard name and cell method."""
    by_name = {str(key).lower(): str(key) for key in dataset}
    if found := by_name.get(name) or by_name.get(variable.short_name.lower()):
        return found
    spoken_for = {key.lower() for other, entry in VARIABLES.items() for key in (other, entry.short_name)}
    standard_names = {variable.standard_name, *OTHER_STANDARD_NAMES.get(name, ())} - {None}
    matches = []
    for key in (by_name[lower] for lower in by_name if lower not in spoken_for):
        attributes = dataset[key].attrs
        method = re.search(r"time: *(\w+)", attributes.get("cell_methods", ""))
        same_statistic = name in DAILY_TOTALS or (method[1] if method else "mean") == variable.statistic
        if attributes.get("standard_name") in standard_names and same_statistic:
            matches.append(key)
    if len(matches) > 1:
        raise FireOpsError(
            f"{path}: {' or '.join(matches)} could be {name}. Choose with weather.variables.{name}."
        )
    return matches[0] if matches else None


def _on_axes(field: xr.DataArray, path: Path) -> np.ndarray:
    field = field.squeeze([axis for axis, size in field.sizes.items() if size == 1 and axis not in AXES])
    if set(field.dims) != set(AXES):
        raise FireOpsError(
            f"{path}: {field.name} lies on {field.dims}, not on time, latitude and longitude alone."
        )
    try:
        return field.transpose(*AXES).values
    except RuntimeError as error:
        raise FireOpsError(f"Cannot read {field.name} in {path} ({error}): replace the file.") from None
