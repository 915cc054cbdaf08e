"""Where things are, in words. Read when a report is made, so that no risk depends on it."""

from functools import cached_property
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from fire_ops.config import Region
from fire_ops.config.base import TableFiles
from fire_ops.config.services import download_path
from fire_ops.errors import FireOpsError
from fire_ops.features.grid import Grid
from fire_ops.lines.spans import EARTH
from fire_ops.readers.lines.network import read_vector
from fire_ops.readers.lines.towers import NAME_HEADERS

DIRECTIONS = pd.Series(["N", "NE", "E", "SE", "S", "SW", "W", "NW"])


class Places:
    """Named districts and towns in the grid's projection. The largest towns come first, if their file tells."""

    def __init__(
        self, grid: Grid, districts: TableFiles | None = None, towns: TableFiles | None = None
    ) -> None:
        areas, points = _named_shapes(districts, grid), _named_shapes(towns, grid)
        if districts and not (len(areas) and (areas.area > 0).all()):
            raise FireOpsError(
                f'{districts.files[0]} must hold named polygons: set columns = {{ name = "COLUMN" }} beside its '
                "`files` in the region file, or choose another file."
            )
        if "population" in points:
            points = points.sort_values(
                "population", key=lambda people: -pd.to_numeric(people, errors="coerce"), ignore_index=True
            )
        self.grid, self.towns = grid, points[["name"]].set_geometry(points.centroid)
        self.districts = areas[["name"]].set_geometry(areas.make_valid()).dissolve("name", as_index=False)

    @classmethod
    def of(cls, region: Region, grid: Grid) -> Self:
        """A new region's first night comes before its settlements are downloaded, and names no towns."""
        is_awaited = (
            "settlements" in region.downloads.layers
            and not download_path(region.name, "settlements").exists()
        )
        settlements = None if is_awaited else region.static.settlements
        return cls(grid, region.bulletin.districts, region.bulletin.places or settlements)

    @classmethod
    def around(cls, grid: Grid, districts: gpd.GeoDataFrame, towns: gpd.GeoDataFrame) -> Self:
        """Take the districts and towns that another instance has read."""
        places = cls(grid)
        places.districts, places.towns = districts, towns
        return places

    def district_of(self, points: np.ndarray) -> np.ndarray:
        """Return each point's row in `districts`, or -1. A cell's width is allowed for a coarse coastline."""
        shapes, rows = self.districts.geometry.to_numpy(), np.full(len(points), -1)
        district, point = shapely.STRtree(points).query(shapes, "intersects")
        rows[point] = district
        outside = np.flatnonzero(rows < 0)
        point, district = shapely.STRtree(shapes).query_nearest(points[outside], self.grid.cell_size_m)
        rows[outside[point]] = district
        return rows

    def locate(self, spans: gpd.GeoDataFrame) -> pd.DataFrame:
        """Describe the middle of each projected span."""
        return self.describe(spans.geometry.interpolate(0.5, normalized=True).to_numpy())

    def describe(self, points: np.ndarray) -> pd.DataFrame:
        """Return each projected point's coordinates and district, and how it lies from its nearest town.

        The town may be across a border, so it comes with its own district. Directions are from true north.
        """
        longitude, latitude = _degrees(gpd.GeoSeries(points, crs=self.grid.crs))
        town = np.full(len(points), -1)
        if len(self.towns):
            town = KDTree(self.towns.get_coordinates()).query(shapely.get_coordinates(points))[1]
        towns = self._town_facts.reindex(town).reset_index(drop=True)
        bearing_deg, _, distance_m = EARTH.inv(towns["longitude"], towns["latitude"], longitude, latitude)
        return pd.DataFrame(
            {
                "longitude": longitude.round(5),
                "latitude": latitude.round(5),
                "district": self._district_names(points),
                "nearest_town": towns["name"],
                "town_district": towns["district"],
                "town_km": np.round(np.divide(distance_m, 1000), 1),
                "town_direction": DIRECTIONS.reindex(np.round(np.divide(bearing_deg, 45)) % 8).array,
            }
        )

    @cached_property
    def _town_facts(self) -> pd.DataFrame:
        longitude, latitude = _degrees(self.towns.geometry)
        district = self._district_names(self.towns.geometry.to_numpy())
        return pd.DataFrame(
            {
                "name": self.towns["name"].array,
                "district": district,
                "longitude": longitude,
                "latitude": latitude,
            }
        )

    def _district_names(self, points: np.ndarray) -> pd.api.extensions.ExtensionArray:
        return self.districts["name"].reindex(self.district_of(points)).array


def _degrees(points: gpd.GeoSeries) -> np.ndarray:
    return points.to_crs(4326).get_coordinates().to_numpy().T


def _named_shapes(files: TableFiles | None, grid: Grid) -> gpd.GeoDataFrame:
    frames = [gpd.GeoDataFrame({"name": pd.array([], "str")}, geometry=[], crs=grid.crs)]
    if files:
        headers = [files.columns["name"].casefold()] if "name" in files.columns else NAME_HEADERS
        for path in files.paths():
            shapes = read_vector(path, files).to_crs(grid.crs).rename(columns=str.casefold)
            if header := next((header for header in headers if header in shapes), None):
                frames.append(shapes.assign(name=shapes[header].astype("str")).dropna(subset="name"))
    return pd.concat(frames, ignore_index=True)
