"""The equal-area grid on which risk is mapped."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import geopandas as gpd
import numpy as np
import rasterio.crs
import rasterio.features
import xarray as xr
from affine import Affine
from pyproj import CRS, Proj, Transformer
from pyproj.exceptions import CRSError

from fire_ops.errors import FireOpsError

MAX_PIXELS = 4_000_000
MAX_AREA_ERROR = 0.01


@dataclass(frozen=True, eq=False)
class Grid:
    """Square pixels, north up. Those that touch the region are its *cells*, numbered row by row."""

    crs: CRS
    cell_size_m: float
    west_m: float
    north_m: float
    inside: np.ndarray

    @classmethod
    def covering(cls, outline: gpd.GeoSeries, cell_size_m: float, crs: str | None = None) -> Self:
        """Lay a grid over an outline, by default in a Lambert azimuthal projection about its middle."""
        projection = _equal_area(outline, crs)
        projected = outline.to_crs(projection)
        west, south, east, north = projected.total_bounds / cell_size_m
        shape = math.ceil(north) - math.floor(south), math.ceil(east) - math.floor(west)
        if shape[0] * shape[1] > MAX_PIXELS:
            raise FireOpsError(
                f"The grid would have {shape[0] * shape[1]:,} pixels, over the limit of {MAX_PIXELS:,}: "
                "raise grid.cell_size_m or split the region."
            )
        west_m, north_m = math.floor(west) * cell_size_m, math.ceil(north) * cell_size_m
        transform = Affine(cell_size_m, 0, west_m, 0, -cell_size_m, north_m)
        inside = rasterio.features.geometry_mask(projected, shape, transform, all_touched=True, invert=True)
        return cls(projection, cell_size_m, west_m, north_m, inside)

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        west_m, cell_size_m, _, north_m, _, _ = map(float, dataset["crs"].attrs["GeoTransform"].split())
        crs = CRS.from_wkt(dataset["crs"].attrs["crs_wkt"])
        return cls(crs, cell_size_m, west_m, north_m, dataset["inside"].values.astype(bool))

    def to_dataset(self) -> xr.Dataset:
        return self.dataset({"inside": np.ones(self.size, np.int8)})

    def dataset(self, layers: dict[str, np.ndarray]) -> xr.Dataset:
        """Turn cell values, or days of them, into maps with a CF grid mapping."""
        variables = {}
        for name, values in layers.items():
            image = self.paint(values, np.nan if values.dtype.kind == "f" else 0)
            variables[name] = xr.Variable(("time", "y", "x")[-image.ndim :], image, {"grid_mapping": "crs"})
        mapping = {**self.crs.to_cf(), "GeoTransform": " ".join(map(str, self.transform.to_gdal()))}
        variables["crs"] = xr.Variable((), np.int32(0), mapping)
        axes = {
            name: (name, values, {"standard_name": f"projection_{name}_coordinate", "units": "m"})
            for name, values in (("y", self.y), ("x", self.x))
        }
        return xr.Dataset(variables, axes)

    @cached_property
    def size(self) -> int:
        return int(self.inside.sum())

    @property
    def transform(self) -> Affine:
        return Affine(self.cell_size_m, 0, self.west_m, 0, -self.cell_size_m, self.north_m)

    @cached_property
    def gdal_crs(self) -> rasterio.crs.CRS:
        return rasterio.crs.CRS.from_wkt(self.crs.to_wkt())

    @property
    def x(self) -> np.ndarray:
        return self.west_m + (np.arange(self.inside.shape[1]) + 0.5) * self.cell_size_m

    @property
    def y(self) -> np.ndarray:
        return self.north_m - (np.arange(self.inside.shape[0]) + 0.5) * self.cell_size_m

    @cached_property
    def centres_m(self) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = np.nonzero(self.inside)
        return self.x[columns], self.y[rows]

    @cached_property
    def centres_lon_lat(self) -> tuple[np.ndarray, np.ndarray]:
        return Transformer.from_crs(self.crs, 4326, always_xy=True).transform(*self.centres_m)

    @property
    def bounds_lon_lat(self) -> tuple[float, float, float, float]:
        """West, south, east and north of the cell centres."""
        longitude, latitude = self.centres_lon_lat
        return float(longitude.min()), float(latitude.min()), float(longitude.max()), float(latitude.max())

    @cached_property
    def _from_lon_lat(self) -> Transformer:
        return Transformer.from_crs(4326, self.crs, always_xy=True)

    def project(self, longitude: np.ndarray, latitude: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x_m, y_m = self._from_lon_lat.transform(np.asarray(longitude).tolist(), np.asarray(latitude).tolist())
        return np.array(x_m), np.array(y_m)

    @cached_property
    def _numbers(self) -> np.ndarray:
        return np.pad(self.paint(np.arange(self.size), -1), 1, constant_values=-1)

    def cell_at(self, x_m: np.ndarray, y_m: np.ndarray) -> np.ndarray:
        """Return the cell under each point, or -1 outside the region."""
        rows, columns = self.inside.shape
        row = np.clip(np.nan_to_num((self.north_m - y_m) / self.cell_size_m, nan=-1), -1, rows)
        column = np.clip(np.nan_to_num((x_m - self.west_m) / self.cell_size_m, nan=-1), -1, columns)
        return self._numbers[np.floor(row).astype(int) + 1, np.floor(column).astype(int) + 1]

    def paint(self, values: np.ndarray, outside: float) -> np.ndarray:
        """Spread cell values, along the last axis, over the rectangle of pixels."""
        image = np.full((*values.shape[:-1], *self.inside.shape), outside, values.dtype)
        image[..., self.inside] = values
        return image


def _equal_area(outline: gpd.GeoSeries, crs: str | None) -> CRS:
    west, south, east, north = outline.to_crs(4326).total_bounds
    if east - west > 180 or round(max(-west, east), 6) > 180:
        raise FireOpsError("The region spans over 180° of longitude or crosses the date line: split it.")
    middle = f"+lat_0={round((south + north) / 2)} +lon_0={round((west + east) / 2)}"
    try:
        projection = CRS.from_user_input(crs or f"+proj=laea {middle} +datum=WGS84 +units=m")
    except CRSError:
        raise FireOpsError(f"grid.crs: {crs} is no known CRS. Give a code such as EPSG:3035.") from None
    if projection.axis_info[0].unit_name == "metre":
        corners = Proj(projection).get_factors([west, west, east, east], [south, north, south, north])
        if np.allclose(corners.areal_scale, 1, atol=MAX_AREA_ERROR):
            return projection
    raise FireOpsError(
        f"grid.crs: {crs} is not equal-area in metres here. Leave the key out to get one that is."
    )
