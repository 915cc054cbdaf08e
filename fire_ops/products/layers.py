"""The grid and its static layers."""

import logging
from functools import cached_property
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
import xarray as xr
from affine import Affine

from fire_ops import home
from fire_ops.config.base import TableFiles
from fire_ops.config.sources import RasterFiles
from fire_ops.errors import FireOpsError
from fire_ops.features import static
from fire_ops.features.grid import Grid
from fire_ops.products.base import Contents, Layer
from fire_ops.products.files import file_inputs
from fire_ops.readers.grids import rasters
from fire_ops.readers.lines.network import read_shapes
from fire_ops.readers.tables.records import require_inside
from fire_ops.sources.site import Site
from fire_ops.store import Provenance, formats

MAX_SHARE_WITHOUT_DATA = 0.02
"""A coarse coastline leaves a few cells at sea. More than this is a raster for another area."""


class RegionGrid(Layer):
    """The region's cells and its outline."""

    def inputs(self) -> Any:
        return file_inputs(self.region.boundary), self.region.bounding_box, self.region.grid.model_dump()

    def make(self, provenance: Provenance) -> Contents:
        outline = self._read_outline()
        grid = Grid.covering(outline.geometry, self.region.grid.cell_size_m, self.region.grid.crs)
        return {
            "nc": formats.to_netcdf(grid.to_dataset(), provenance),
            "parquet": formats.to_geoparquet(outline, provenance),
        }

    @cached_property
    def grid(self) -> Grid:
        return Grid.from_dataset(formats.from_netcdf(self.read("nc")))

    @cached_property
    def outline(self) -> gpd.GeoSeries:
        return formats.from_geoparquet(self.read("parquet")).geometry

    @property
    def site(self) -> Site:
        """What a source is told of the region and the run."""
        return Site(self.region, self.grid.bounds_lon_lat, home.home() / "downloads", self.context.issue_day)

    def _read_outline(self) -> gpd.GeoDataFrame:
        if boundary := self.region.boundary:
            shapes = _read_shapes(boundary).make_valid().explode().explode()
            if (areas := shapes[shapes.geom_type == "Polygon"]).empty:
                raise FireOpsError(f"{boundary.files[0]} holds no polygon: boundary must outline an area.")
            beyond = areas.bounds["minx"].to_numpy() >= 180  # in longitudes that count from 0 to 360
            shape = shapely.union_all(np.where(beyond, areas.translate(-360), areas))
        else:
            shape = shapely.box(*self.region.bounding_box or ())
        # Long edges bend in the grid's projection.
        return gpd.GeoDataFrame(geometry=[shapely.segmentize(shape, 0.1)], crs=4326)


class StaticLayers(Layer):
    """What each cell is like on every day."""

    region_grid: RegionGrid
    method = 2

    def inputs(self) -> Any:
        return self.region_grid.digest(), {key: file_inputs(files) for key, files in self.region.static}

    def make(self, provenance: Provenance) -> Contents:
        grid, files = self.region_grid.grid, self.region.static
        layers = static.terrain(
            grid, rasters.read_elevation_m(files.elevation, _finer(grid, static.TERRAIN_SAMPLES))
        )
        self._require_coverage(files.elevation, layers["elevation_m"])
        layers |= static.land_cover(
            grid, rasters.read_cover(files.land_cover, _finer(grid, static.COVER_SAMPLES))
        )
        self._require_coverage(files.land_cover, layers["fuel_share"])
        for name, places in (("road", files.roads), ("settlement", files.settlements)):
            if places:
                shapes = _read_shapes(places)
                require_near(shapes, grid, places)
                layers[f"{name}_distance_m"] = static.distance_m(grid, shapes)
        dataset = grid.dataset({name: values.astype(np.float32) for name, values in layers.items()})
        return {"nc": formats.to_netcdf(dataset, provenance)}

    @cached_property
    def dataset(self) -> xr.Dataset:
        return formats.from_netcdf(self.read("nc"))

    def _require_coverage(self, files: RasterFiles, values: np.ndarray) -> None:
        grid, lacking = self.region_grid.grid, np.isnan(values)
        # A box may hold sea, of which a raster rightly says nothing. A boundary holds land.
        at_sea = rasters.footprint(files, *grid.centres_lon_lat) if self.region.bounding_box else False
        if (lacking & ~np.asarray(at_sea)).mean() > MAX_SHARE_WITHOUT_DATA or lacking.all():
            raise FireOpsError(
                f"{files.files[0]} leaves {lacking.mean():.0%} of the region without data: use a raster that "
                f"covers longitude and latitude {np.round(grid.bounds_lon_lat, 2).tolist()}, and check its CRS."
            )
        if lacking.any():
            logging.getLogger(__name__).warning(
                "%s has no data in %d of %d cells. Their risk is Unknown.",
                files.files[0].name,
                lacking.sum(),
                grid.size,
            )


def require_near(shapes: gpd.GeoSeries, grid: Grid, files: TableFiles) -> None:
    """Refuse shapes of which none lies in the region. A file for a larger area is fine."""
    if not shapes.to_crs(4326).intersects(shapely.box(*grid.bounds_lon_lat)).any():
        longitude, latitude = shapely.get_coordinates(shapes.to_crs(4326).values).T
        require_inside(
            pd.DataFrame({"longitude": longitude, "latitude": latitude}), grid.bounds_lon_lat, files.files[0]
        )


def _read_shapes(files: TableFiles) -> gpd.GeoSeries:
    return pd.concat([read_shapes(path, files).to_crs(4326) for path in files.paths()], ignore_index=True)


def _finer(grid: Grid, samples: int) -> rasters.Window:
    rows, columns = grid.inside.shape
    return grid.gdal_crs, grid.transform @ Affine.scale(1 / samples), (rows * samples, columns * samples)
