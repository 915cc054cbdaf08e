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
from fire_ops.readers.lines.network import holds_lines, read_network
from fire_ops.readers.roles import MissingColumnsError
from fire_ops.readers.tables.causes import cause_keys
from fire_ops.readers.tables.files import is_table
from fire_ops.readers.tables.records import require_inside
from fire_ops.readers.vectors.files import read_features
from fire_ops.schema.days import between

log = logging.getLogger(__name__)

PIECE_M = 500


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
        return pd.concat([self._kilometres(path, files) for path in files.paths()], ignore_index=True)

    @cached_property
    def network(self) -> Network:
        """The network with its shutoffs. In a region without one, every cell counts alike."""
        settings = self.region.line_fires
        if not (settings and settings.network):
            return Network.even(self.grid)
        if not (files := settings.shutoffs):
            return Network(self.grid, self.places)
        offset_h = self.region.utc_offset_hours
        shutoffs = pd.concat(tables.read_shutoffs(path, files, offset_h) for path in files.paths())
        # Circuits are the same whatever their case or punctuation.
        places, shutoffs = (own.assign(circuit=cause_keys(own["circuit"])) for own in (self.places, shutoffs))
        return Network(self.grid, places, shutoffs)

    @cached_property
    def ignitions(self) -> Recorded:
        """The fires that lines started, each at its nearest line if there is a network."""
        settings = self.region.line_fires
        assert settings
        fires, days = self._recorded(tables.read_line_fires, settings)
        if not {"causes", "where"} & settings.model_fields_set:
            tables.require_one_cause(fires, settings.files[0])
        located = self.network.locate(fires) if settings.network else fires[fires["cell"] >= 0]
        if away := len(fires) - len(located):
            log.warning(
                "%d of %d line fires lie off the region or its network, and are left out", away, len(fires)
            )
        return Recorded(located, days)

    @cached_property
    def sizes(self) -> Recorded:
        """The fires in the region, with `area_ha`."""
        assert self.region.fire_sizes
        fires, days = self._recorded(tables.read_fire_sizes, self.region.fire_sizes)
        return Recorded(fires[fires["cell"] >= 0], days)

    def _recorded(self, read: Callable[[Path, Any, float], pd.DataFrame], settings: Records) -> Recorded:
        """The period is the stated one, or else from the first record to the last."""
        parts = [
            self._on_grid(read(path, settings, self.region.utc_offset_hours), path)
            for path in settings.paths()
        ]
        if (fires := pd.concat(parts, ignore_index=True)).empty:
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
        return pd.DataFrame({"x_m": middles.x, "y_m": middles.y, "km": pieces["length_m"] / 1000, **about})

    def _on_grid(self, points: pd.DataFrame, path: Path) -> pd.DataFrame:
        require_inside(points, self.grid.bounds_lon_lat, path)
        x_m, y_m = self.grid.project(points["longitude"], points["latitude"])
        return points.assign(x_m=x_m, y_m=y_m, cell=self.grid.cell_at(x_m, y_m))


def on_days(fires: pd.DataFrame, days: Sequence[date]) -> pd.DataFrame:
    """Return the fires of some days."""
    return fires[fires["date"].dt.date.isin(days)]
