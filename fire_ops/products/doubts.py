"""Judge the published weather, and remember the verdicts by the digests of all that they rest on."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from typing import Any, Protocol

import numpy as np
import xarray as xr

from fire_ops import home
from fire_ops.disk import replacing
from fire_ops.features.plausibility import LEAST_REFERENCE_DAYS, Doubt, judge
from fire_ops.features.signs import climate, same_grid, signs
from fire_ops.products.context import Context
from fire_ops.products.memory import key_of, remembered
from fire_ops.products.periods import look_back, normals_days
from fire_ops.schema.days import between, by_year
from fire_ops.sources.origin import Origin
from fire_ops.store import Provenance, Record, formats

NORMALS = "weather_normals"
METHOD = 2
"""Raise this when a sign or a test changes, so that remembered verdicts are dropped."""
HARMLESS_SHARE = 0.005
"""So few false days do not move the normals, and leaving them out would outdate every map."""

Doubts = dict[date, Doubt]

BRIDGED = Origin("bridged", "forecast", "bridged")
"""That of a lost day. Like a forecast, it only stands in."""
LOST = Doubt(
    "No source has delivered it. Until one does, later days take it for dry, and more severe than the month before.",
    unknown=True,
)


def is_bridged(record: Record) -> bool:
    """Tell whether a published day of weather stands in for a lost one."""
    return record.provenance["source"] == BRIDGED.source


def as_provenance(doubt: Doubt | None) -> Provenance:
    """Return what a day's record says of a doubt."""
    return {"doubt": doubt.reason, "disbelieved": int(doubt.unknown)} if doubt else {}


def without_disbelieved(weather: xr.Dataset, doubts: Doubts) -> xr.Dataset:
    """Make holes of the days that cannot be believed. A bridged day keeps what later days take from it."""
    disbelieved = {day for day, doubt in doubts.items() if doubt.unknown and doubt != LOST}
    false = np.array([day in disbelieved for day in weather.indexes["time"].date])
    return weather.where(xr.DataArray(~false, dims="time")) if false.any() else weather


class Judged(Protocol):
    """The published weather, as far as judging it needs."""

    context: Context

    def records(self, days: Iterable[date]) -> dict[date, Record]: ...
    def as_given(self, days: Sequence[date]) -> Iterator[xr.Dataset]: ...
    def days_of_one_file(self) -> list[date]: ...


class Verdicts:
    """The doubts about a region's published weather."""

    def __init__(self, weather: Judged) -> None:
        self.weather, self.region, self.store = weather, weather.context.region, weather.context.store

    def seen_from(self, year: int) -> Doubts:
        """Return the doubts about a year's days and their look-back, which is all that they are compared with."""
        one_file = self.weather.days_of_one_file()
        records = self.weather.records(
            sorted({*look_back(self.region.dates, [date(year, 12, 31)]), *one_file})
        )
        normals = self.store.records(NORMALS, [None]).get(None)
        inputs = normals and normals.recipe, one_file, _digests(records)
        judged = self._remembered(year, inputs, lambda: self._judge(records, one_file, bool(normals)))
        for day, record in records.items():
            if "doubt" in (about := record.provenance) and not (day in judged and judged[day].unknown):
                judged[day] = Doubt(str(about["doubt"]), bool(about["disbelieved"]))
        return judged

    def in_reference(self) -> Doubts:
        """Return the days that the normals and the wind climate must leave out."""
        records = self._reference_records()

        def among_themselves() -> Doubts:
            reference = self._climate(records)
            return judge(reference, reference)

        doubts = self._remembered("reference", _digests(records), among_themselves)
        false = {day: doubt for day, doubt in doubts.items() if doubt.unknown and day in records}
        return false if len(false) > HARMLESS_SHARE * len(records) else {}

    def _judge(self, records: Mapping[date, Record], one_file: Sequence[date], has_normals: bool) -> Doubts:
        reference_records = self._reference_records() if has_normals else {}
        normal, doubts = self._climate(reference_records) if reference_records else None, Doubts()
        records = _without_bridges(records)
        for weather in self.weather.as_given(list(records)):
            if normal is not None and same_grid(normal, weather):
                reference = normal
            else:  # the days stand in for the normals, the observed ones if there are enough
                observed = [
                    records[day].provenance["status"] != "forecast" for day in weather.indexes["time"].date
                ]
                own = weather.isel(time=observed) if sum(observed) >= LEAST_REFERENCE_DAYS else weather
                reference = climate(partial(iter, [own]))
            doubts |= judge(signs(every_day(weather), reference["usual"]), reference, one_file)
        return {day: doubt for day, doubt in doubts.items() if day in records}

    def _reference_records(self) -> dict[date, Record]:
        return _without_bridges(self.weather.records(normals_days(self.region.dates)))

    def _climate(self, records: Mapping[date, Record]) -> xr.Dataset:
        key = key_of((METHOD, _digests(records)))
        path = home.folder("cache", self.region.name, "doubts") / "climate.nc"
        with suppress(OSError, ValueError, TypeError, KeyError, IndexError):  # absent, or damaged
            if (kept := formats.from_netcdf(path.read_bytes())).attrs["key"] == key:
                return kept

        def years() -> Iterator[xr.Dataset]:
            return (run for days in by_year(records) for run in self.weather.as_given(days))

        made = climate(years)
        with replacing(path) as draft:
            made.assign_attrs(key=key).to_netcdf(draft, engine="scipy")
        return made

    def _remembered(self, name: int | str, inputs: Any, make: Callable[[], Doubts]) -> Doubts:
        return remembered(self.region, f"doubts/{name}", (METHOD, inputs), Doubts, make)


def every_day(weather: xr.Dataset) -> xr.Dataset:
    """Add the days that are missing between the first and the last, as holes."""
    days = weather.indexes["time"].date
    return weather.reindex(time=np.array(between(days[0], days[-1]), "datetime64[s]"), copy=False)


def _without_bridges(records: Mapping[date, Record]) -> dict[date, Record]:
    """A bridge has values of its neighbours, which would then pass for repeats of it."""
    return {day: record for day, record in records.items() if not is_bridged(record)}


def _digests(records: Mapping[date, Record]) -> list[str]:
    return [record.digest for record in records.values()]
