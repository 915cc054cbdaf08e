"""Elevation and land cover from any raster that GDAL reads, in any CRS, whole or in tiles."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from pyproj import Transformer
from rasterio.crs import CRS
from rasterio.enums import Resampling
from rasterio.errors import CRSError, RasterioError
from rasterio.vrt import WarpedVRT

from fire_ops.config.sources import LandCoverFiles, RasterFiles
from fire_ops.errors import FireOpsError
from fire_ops.legends import COVERS

Window = tuple[CRS, Affine, tuple[int, int]]
"""The CRS, transform and shape of the pixels wanted."""

ELEVATION_RANGE_M = (-11_000, 8_900)
FILL_CODES = (0, 48, 128, 250, 255, 999)
"""What land-cover products write for no data, often without declaring it."""


def read_elevation_m(source: RasterFiles, window: Window) -> np.ndarray:
    elevation_m = _warp(source, window, Resampling.bilinear)
    lowest, highest = ELEVATION_RANGE_M
    if (impossible := elevation_m[(elevation_m < lowest) | (elevation_m > highest)]).size:
        raise FireOpsError(
            f"{source.files[0]} holds an elevation of {impossible[0]:g}: it must be in metres, and declare its nodata."
        )
    return elevation_m


def read_cover(source: LandCoverFiles, window: Window) -> np.ndarray:
    """Return positions in `COVERS`, and NaN where there is no data."""
    return _to_cover(source, _warp(source, window, Resampling.nearest))


def cover_at(source: LandCoverFiles, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
    """Return the cover under each point, from the raster's own pixels."""
    codes = np.full(len(longitude), np.nan)
    for path in source.paths():
        with open_raster(source, path) as (raster, crs):
            x, y, on_tile = _pixels(raster, crs, longitude, latitude)
            wanted = np.flatnonzero(on_tile & np.isnan(codes))
            samples = raster.sample(zip(x[wanted], y[wanted], strict=True), source.band or 1, masked=True)
            codes[wanted] = [np.ma.filled(sample.astype(float), np.nan)[0] for sample in samples]
    return _to_cover(source, codes)


def footprint(source: RasterFiles, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
    """Tell which points lie on some tile, with data or without."""
    covered = np.zeros(len(longitude), bool)
    for path in source.paths():
        with open_raster(source, path) as (raster, crs):
            covered |= _pixels(raster, crs, longitude, latitude)[2]
    return covered


def _pixels(
    raster: rasterio.DatasetReader, crs: CRS, longitude: np.ndarray, latitude: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return points in the raster's coordinates, and whether they lie on it."""
    to_raster = Transformer.from_crs(4326, crs.to_wkt(), always_xy=True)
    x, y = map(np.array, to_raster.transform(longitude.tolist(), latitude.tolist()))
    left, bottom, right, top = raster.bounds
    return x, y, (x >= left) & (x < right) & (y > min(bottom, top)) & (y <= max(bottom, top))


def _to_cover(source: LandCoverFiles, codes: np.ndarray) -> np.ndarray:
    cover = np.full(codes.shape, np.nan, np.float32)
    for name, members in source.legend.items():
        cover[np.isin(codes, members)] = COVERS.index(name)
    if (strays := np.setdiff1d(codes[np.isnan(cover) & ~np.isnan(codes)], FILL_CODES)).size:
        raise FireOpsError(
            f"{source.files[0]} holds the codes {', '.join(f'{code:g}' for code in strays[:8])}, which "
            "static.land_cover.legend lacks: name the right legend, or list them in your own."
        )
    return cover


def _warp(source: RasterFiles, window: Window, resampling: Resampling) -> np.ndarray:
    crs, transform, (height, width) = window
    mosaic = np.full((height, width), np.nan, np.float32)
    target = {"crs": crs, "transform": transform, "height": height, "width": width, "resampling": resampling}
    band = source.band or 1
    for path in source.paths():
        with (
            open_raster(source, path) as (raster, own_crs),
            WarpedVRT(raster, src_crs=own_crs, dtype="float32", nodata=np.nan, **target) as warped,
        ):
            tile = warped.read(band) * np.float32(raster.scales[band - 1]) + np.float32(
                raster.offsets[band - 1]
            )
            np.copyto(mosaic, tile, where=np.isnan(mosaic))
    return mosaic


@contextmanager
def open_raster(source: RasterFiles, path: Path) -> Iterator[tuple[rasterio.DatasetReader, CRS]]:
    try:
        # GDAL's cache would otherwise grow to a twentieth of the machine's memory.
        with rasterio.Env(GDAL_CACHEMAX=256 * 2**20), rasterio.open(path) as raster:
            if not (raster.count == 1 if source.band is None else source.band <= raster.count):
                raise FireOpsError(
                    f"{path} has {raster.count} bands: choose one with `band` in the region file."
                )
            crs = CRS.from_user_input(source.crs) if source.crs else raster.crs
            # CF files such as GEBCO's imply WGS 84 by their units.
            if not crs and raster.tags().get("lat#units") == "degrees_north":
                crs = CRS.from_epsg(4326)
            if not crs:
                raise FireOpsError(f"{path} has no CRS: state it with `crs` in the region file.")
            yield raster, crs
    except (RasterioError, CRSError) as error:
        raise FireOpsError(f"Cannot read {path} as a raster: {error}") from None
