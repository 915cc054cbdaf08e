"""A region's records of line fires and of fire sizes, and its network, on its grid."""

import logging
from collections.abc import Callable, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fire_ops.config import Region
from fire_ops.config.base import TableFiles
from fire_ops.config.line_fires import Records
from fire_ops.errors import FireOpsError
from fire_ops.features.grid import Grid
from fire_ops.line_fires.network import Network
from fire_ops.lines.spans import cut_into_spans
from fire_ops.readers import line_fires as tables
from fire_ops.readers.coordinates import WGS84
from fire_ops.readers.lines.network import holds_lines, read_network
from fire_ops.readers.roles import MissingColumnsError
from fire_ops.readers.tables.causes import cause_keys
from fire_ops.readers.tables.files import is_table
from fire_ops.readers.tables.points import join_places
from fire_ops.readers.tables.records import require_inside
from fire_ops.readers.vectors.files import read_features
from fire_ops.schema.days import between, describe, stretches
from fire_ops.sources.fires.silences import suspect_days

log = logging.getLogger(__name__)

PIECE_M = 500
LISTED_CIRCUITS = 5
LONG_SILENCE_DAYS, TELLING_FIRES = 90, 50
"""Line fires are rare and come in bursts, so a silence must last this long, or miss this many, to be a gap."""


class Recorded(NamedTuple):
    """Fires with `date` and `cell`, and the days on which the list holds every one."""

    fires: pd.DataFrame
    days: list[date]


class LineFireInputs:
    """What the ignition and size models are trained on and tested against."""

    def __init__(self, region: Region, grid: Grid) -> None:
        self.region, self.grid = region, grid

    @cached_property
    def places(self) -> pd.DataFrame:
        """The network's `km` at each `x_m` and `y_m`, with `circuit` and `voltage_kv`."""
        files = self.region.line_network
        assert files
        parts = [self._kilometres(path, files) for path in files.paths()]
        return join_places(parts, ["circuit", "voltage_kv", "km"]).reset_index(drop=True)

    @cached_property
    def network(self) -> Network:
        """The network with its shutoffs. In a region without one, every cell counts alike."""
        settings = self.region.line_fires
        if not (settings and settings.network):
            return Network.even(self.grid)
        if not settings.shutoffs:
            return Network(self.grid, self.places)
        places = self.places.assign(circuit=cause_keys(self.places["circuit"]))
        network = Network(self.grid, places, self.shutoffs)
        if self.unmatched_circuits:
            log.warning("Shutoffs are left out, since the network lacks %s", self.unmatched_circuits)
        return network

    @cached_property
    def shutoffs(self) -> pd.DataFrame:
        """`hours` by `date` and `circuit`, which is the same whatever the case or punctuation of its `name`."""
        assert self.region.line_fires
        files, parts = self.region.line_fires.shutoffs, []
        assert files
        for path in files.paths():
            rows = tables.read_shutoffs(path, files, self.region.utc_offset_hours)
            rows = rows.assign(name=rows["circuit"], circuit=cause_keys(rows["circuit"]))
            parts.append(rows.assign(nth=rows.groupby(["date", "circuit", "hours"]).cumcount()))
        return pd.concat(parts).drop_duplicates(["date", "circuit", "hours", "nth"])  # files may overlap

    @cached_property
    def unmatched_circuits(self) -> str:
        """Such as `2 of their 9 circuits (A 1, B 7)`, or nothing if the network has all that the shutoffs name."""
        names = self.shutoffs.groupby("circuit")["name"].first()
        if (lacking := names[~names.index.isin(cause_keys(self.places["circuit"]))]).empty:
            return ""
        listed = ", ".join(lacking.iloc[:LISTED_CIRCUITS]) + ", …" * (len(lacking) > LISTED_CIRCUITS)
        return f"{len(lacking):,} of their {len(names):,} circuits ({listed})"

    @cached_property
    def ignitions(self) -> Recorded:
        """The fires that lines started, each at its nearest line if there is a network."""
        settings = self.region.line_fires
        assert settings
        fires, days = self._line_fires
        if not {"causes", "where"} & settings.model_fields_set:
            tables.require_one_cause(fires, settings.files[0])
        located = self.network.locate(fires) if settings.network else fires[fires["cell"] >= 0]
        if away := len(fires) - len(located):
            log.warning(
                "%d of %d line fires lie off the region or its network, and are left out", away, len(fires)
            )
        if gaps := self.ignition_gaps:
            log.warning("No line fire is on record for %s, so those days count as unknown", describe(gaps))
        return Recorded(located, sorted(set(days).difference(gaps)))

    @cached_property
    def ignition_gaps(self) -> list[date]:
        """The days of the records' period that lie in a silence too long to believe."""
        return _gaps(*self._line_fires)

    @cached_property
    def _line_fires(self) -> Recorded:
        assert self.region.line_fires
        return self._recorded(tables.read_line_fires, self.region.line_fires)

    @cached_property
    def sizes(self) -> Recorded:
        """The fires in the region, with `area_ha`."""
        assert self.region.fire_sizes
        fires, days = self._recorded(tables.read_fire_sizes, self.region.fire_sizes)
        return Recorded(fires[fires["cell"] >= 0], days)

    def _recorded(self, read: Callable[[Path, Any, float], pd.DataFrame], settings: Records) -> Recorded:
        """The period is the stated one, or else from the first record to the last. A fire in two files counts once."""
        parts = [
            self._on_grid(read(path, settings, self.region.utc_offset_hours), path)
            for path in settings.paths()
        ]
        if (fires := join_places(parts, ["date"])).empty:
            raise FireOpsError(
                f"No record of {settings.files[0]} counts: check `causes` and `where` in the region file."
            )
        first, last = (
            settings.first_day or fires["date"].min().date(),
            settings.last_day or fires["date"].max().date(),
        )
        return Recorded(on_days(fires, days := between(first, last)), days)

    def _kilometres(self, path: Path, files: TableFiles) -> pd.DataFrame:
        if is_table(path) or not holds_lines(read_features(path, files)):
            try:
                return self._on_grid(tables.read_kilometres(path, files), path)
            except MissingColumnsError as error:
                if not tables.lists_towers(error.header, files):
                    raise
        pieces = cut_into_spans(read_network([path], files, self.grid.bounds_lon_lat), PIECE_M)
        middles = pieces.geometry.to_crs(self.grid.crs).centroid
        about = {"circuit": pieces["name"].fillna(pieces["line_id"]), "voltage_kv": pieces["voltage_kv"]}
        degrees = middles.to_crs(WGS84)
        about |= {"longitude": degrees.x, "latitude": degrees.y}
        return pd.DataFrame({"x_m": middles.x, "y_m": middles.y, "km": pieces["length_m"] / 1000, **about})

    def _on_grid(self, points: pd.DataFrame, path: Path) -> pd.DataFrame:
        require_inside(points, self.grid.bounds_lon_lat, path)
        x_m, y_m = self.grid.project(points["longitude"], points["latitude"])
        return points.assign(x_m=x_m, y_m=y_m, cell=self.grid.cell_at(x_m, y_m))


def _gaps(fires: pd.DataFrame, days: Sequence[date]) -> list[date]:
    dates, calendar, gaps = fires["date"].dt, pd.DatetimeIndex(days), []
    for silence in stretches(suspect_days(days, set(dates.date))):
        season = pd.DatetimeIndex(silence).day_of_year
        days_in_other_years = calendar.day_of_year.isin(season).sum() - len(silence)
        missed = dates.day_of_year.isin(season).sum() / max(days_in_other_years, 1) * len(silence)
        if len(silence) >= LONG_SILENCE_DAYS or missed >= TELLING_FIRES:
            gaps += silence
    return gaps


def on_days(fires: pd.DataFrame, days: Sequence[date]) -> pd.DataFrame:
    """Return the fires of some days."""
    return fires[fires["date"].dt.date.isin(days)]
