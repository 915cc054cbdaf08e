"""From the weather's grid and the static layers to one table of features for the region's cells."""

from collections.abc import Mapping
from datetime import date
from functools import cached_property

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.spatial import KDTree

from fire_ops.errors import FireOpsError
from fire_ops.features.grid import Grid

Columns = Mapping[str, np.ndarray]

REACH_IN_STEPS = 1.5
"""How far a cell on the coast may lie from the nearest weather point with data."""
MAX_SHARE_WITHOUT_WEATHER = 0.02


class Regridder:
    """Carries fields from the weather's grid to cells, by bilinear weights that are computed once."""

    def __init__(self, grid: Grid, has_weather: xr.DataArray) -> None:
        self._weights = _bilinear_weights(*grid.centres_lon_lat, has_weather)
        self.unreached = np.diff(self._weights.indptr) == 0

    @cached_property
    def _nearest(self) -> np.ndarray:
        return self._weights.argmax(axis=1)

    def __call__(self, fields: Columns, cells: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """Return columns for some cells or all. A cell is NaN if any of its weather points is."""
        chosen = slice(None) if cells is None else cells
        weights = self._weights if cells is None else self._weights[cells]
        points = np.array(list(map(np.ravel, fields.values())), np.float32).reshape(-1, weights.shape[1])
        values = np.ascontiguousarray((weights @ points.T).T)
        columns = dict(zip(fields, values, strict=True))
        if "wind_from_deg" in columns:  # the mean of 350° and 10° is not 180°
            columns["wind_from_deg"][:] = fields["wind_from_deg"].ravel()[self._nearest[chosen]]
        values[:, self.unreached[chosen]] = np.nan
        return columns


class CellFeatures:
    """Turns a day's fields on the weather's grid into features of the region's cells."""

    def __init__(self, grid: Grid, static: xr.Dataset, has_weather: xr.DataArray) -> None:
        self.static = {str(name): static[name].values[grid.inside] for name in static if name != "crs"}
        self.regrid = Regridder(grid, has_weather)
        land = np.isfinite(self.static["elevation_m"] + self.static["fuel_share"])
        if (share := self.regrid.unreached[land].mean()) > MAX_SHARE_WITHOUT_WEATHER:
            raise FireOpsError(
                f"The weather leaves {share:.0%} of the region without data: use weather that covers "
                f"longitude and latitude {np.round(grid.bounds_lon_lat, 2).tolist()}."
            )

    def on_day(self, day: date, fields: Columns, cells: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """Return float32 columns for some cells or all: the static ones and the fields."""
        static = {name: values if cells is None else values[cells] for name, values in self.static.items()}
        day_of_year = np.full_like(static["elevation_m"], day.timetuple().tm_yday)
        return {**self.regrid(fields, cells), "day_of_year": day_of_year, **static}


def _bilinear_weights(
    longitude: np.ndarray, latitude: np.ndarray, has_data: xr.DataArray
) -> sparse.csr_array:
    """Weigh the four points around each place, leaving out those without data, such as the sea."""
    valid = has_data.transpose("latitude", "longitude").values
    place = np.column_stack(
        [_position(latitude, has_data["latitude"].values), _position(longitude, has_data["longitude"].values)]
    )
    corners = np.floor(place).astype(int)[:, None] + np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
    weights = np.prod(1 - np.abs(place[:, None] - corners), axis=2)
    on_grid = ((corners >= 0) & (corners < valid.shape)).all(axis=2)
    points = np.ravel_multi_index((corners[..., 0], corners[..., 1]), valid.shape, mode="clip")
    weights *= on_grid & valid.ravel()[points]

    stranded = np.flatnonzero(weights.sum(axis=1) == 0)
    steps, nearest = KDTree(np.argwhere(valid)).query(place[stranded], distance_upper_bound=REACH_IN_STEPS)
    reached = np.isfinite(steps)
    points[stranded[reached], 0], weights[stranded[reached], 0] = np.flatnonzero(valid)[nearest[reached]], 1

    rows, corner = np.nonzero(weights)
    shares = (weights[rows, corner] / weights.sum(axis=1)[rows]).astype(np.float32)
    return sparse.csr_array((shares, (rows, points[rows, corner])), shape=(len(place), valid.size))


def _position(values: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """Return fractional indices along an axis, continued beyond its ends."""
    index = np.clip(np.searchsorted(axis, values) - 1, 0, len(axis) - 2)
    return index + (values - axis[index]) / (axis[index + 1] - axis[index])
