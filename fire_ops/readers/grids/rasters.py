"""Elevation and land cover from any raster that GDAL reads, in any CRS, whole or in tiles."""

import math
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from pyproj import Transformer
from rasterio import windows
from rasterio.crs import CRS
from rasterio.enums import Resampling
from rasterio.errors import CRSError, RasterioError
from rasterio.transform import array_bounds
from rasterio.vrt import WarpedVRT
from rasterio.warp import transform_bounds

from fire_ops.config.sources import LandCoverFiles, RasterFiles
from fire_ops.errors import FireOpsError
from fire_ops.readers.grids import voids
from fire_ops.readers.grids.cover_codes import require_own_legend, to_cover, without_fill
from fire_ops.readers.units import converted

Window = tuple[CRS, Affine, tuple[int, int]]
"""The CRS, transform and shape of the pixels wanted."""

SUFFIXES = (".tif", ".tiff", ".vrt", ".img", ".jp2", ".hgt", ".bil", ".flt", ".dem", ".adf", ".dt1", ".dt2")
METRES = ("m", "metre", "meter", "metres", "meters")
MARGIN_PIXELS = 3
"""Of either grid: further than resampling reaches."""


def read_elevation_m(source: RasterFiles, window: Window) -> np.ndarray:
    """Return heights in metres, whatever units the raster states, and NaN where there is no data."""
    elevation_m = _mosaic((_heights_m(source, path, window) for path in source.paths()), window)
    if (impossible := elevation_m[elevation_m > voids.HIGHEST_M]).size:
        raise FireOpsError(
            f"{source.files[0]} holds an elevation of {impossible[0]:g}: it must be in metres or state its units, "
            "and declare its nodata."
        )
    return elevation_m


def read_cover(source: LandCoverFiles, window: Window) -> np.ndarray:
    """Return positions in `COVERS`, and NaN where there is no data."""
    codes = _mosaic((_codes(source, path, window) for path in source.paths()), window)
    require_own_legend(source, codes)
    return to_cover(source, codes)


def cover_at(source: LandCoverFiles, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
    """Return the cover under each point, from the raster's own pixels."""
    codes = np.full(len(longitude), np.nan)
    for path in source.paths():
        with open_raster(source, path) as (raster, crs):
            x, y, on_tile = _pixels(raster, crs, longitude, latitude)
            wanted = np.flatnonzero(on_tile & np.isnan(codes))
            samples = raster.sample(zip(x[wanted], y[wanted], strict=True), source.band or 1, masked=True)
            codes[wanted] = [np.ma.filled(sample.astype(float), np.nan)[0] for sample in samples]
            codes = without_fill(codes, source.legend)
    return to_cover(source, codes)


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


def _mosaic(tiles: Iterable[np.ndarray | float], window: Window) -> np.ndarray:
    mosaic = np.full(window[2], np.nan, np.float32)
    for tile in tiles:
        np.copyto(mosaic, tile, where=np.isnan(mosaic))
    return mosaic


def _heights_m(source: RasterFiles, path: Path, window: Window) -> np.ndarray | float:
    band = source.band or 1
    with open_raster(source, path) as (raster, crs):
        if not (part := _part_under(raster, crs, window)):
            return np.nan
        unit_m = _unit_m(raster, band)
        scale_m, offset_m = unit_m * raster.scales[band - 1], unit_m * raster.offsets[band - 1]
        with voids.declared(raster, band, part, scale_m, offset_m) as (sound, sound_band):
            heights = _warp(sound, crs, sound_band, window, Resampling.bilinear)
        return heights * np.float32(scale_m) + np.float32(offset_m)


def _codes(source: LandCoverFiles, path: Path, window: Window) -> np.ndarray | float:
    band = source.band or 1
    with open_raster(source, path) as (raster, crs):
        if not _part_under(raster, crs, window):
            return np.nan
        codes = _warp(raster, crs, band, window, Resampling.nearest)
        return without_fill(codes * raster.scales[band - 1] + raster.offsets[band - 1], source.legend)


def _unit_m(raster: rasterio.DatasetReader, band: int) -> float:
    """GDAL gives a band the unit of its vertical CRS. Text that is no length, such as "elevation", states none."""
    tags = {key.lower(): text for key, text in (raster.tags() | raster.tags(band)).items()}
    for units in (raster.units[band - 1], tags.get("units"), tags.get("unit"), tags.get("vertical_units")):
        if units:
            with suppress(ValueError):
                return 1.0 if units.lower() in METRES else converted(np.ones(1), units.lower(), "m").item()
    return 1.0


def _part_under(raster: rasterio.DatasetReader, own_crs: CRS, window: Window) -> windows.Window | None:
    """Return the raster's pixels from which the window is resampled, if any."""
    crs, transform, (height, width) = window
    widened = transform @ Affine.translation(-MARGIN_PIXELS, -MARGIN_PIXELS)
    west, south, east, north = transform_bounds(
        crs, own_crs, *array_bounds(height + 2 * MARGIN_PIXELS, width + 2 * MARGIN_PIXELS, widened)
    )
    counts_to_360 = own_crs.is_geographic and raster.bounds.right > 181
    if west > east or not np.isfinite([west, south, east, north]).all() or (counts_to_360 and west < 0):
        return windows.Window(0, 0, raster.width, raster.height)  # longitudes wrap, which GDAL sees to
    corners = np.array([~raster.transform @ (x, y) for x in (west, east) for y in (south, north)])
    left, top = (max(math.floor(edge) - MARGIN_PIXELS, 0) for edge in corners.min(0))
    right, bottom = np.minimum(np.ceil(corners.max(0)) + MARGIN_PIXELS, (raster.width, raster.height))
    return (
        windows.Window(left, top, int(right - left), int(bottom - top))
        if left < right and top < bottom
        else None
    )


def _warp(
    raster: rasterio.DatasetReader, own_crs: CRS, band: int, window: Window, resampling: Resampling
) -> np.ndarray:
    crs, transform, (height, width) = window
    target = {"crs": crs, "transform": transform, "height": height, "width": width, "resampling": resampling}
    with WarpedVRT(raster, src_crs=own_crs, dtype="float32", nodata=np.nan, **target) as warped:
        return warped.read(band)


def is_raster(name: str, start: bytes) -> bool:
    """Tell by a file's name and first bytes. An Esri ASCII grid shares its suffixes with tables."""
    return name.lower().endswith(SUFFIXES) or start.lstrip().lower().split()[:1] in ([b"ncols"], [b"nrows"])


def zipped_rasters(path: Path) -> list[str]:
    """Return the names of the rasters in a file, if it is a zip."""
    if path.suffix.lower() != ".zip":
        return []
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not Path(name).name.startswith("._")]
        grids = [name for name in names if name.lower().endswith(".asc")]
        return [
            name for name in names if is_raster(name, archive.open(name).read(16) if name in grids else b"")
        ]


@contextmanager
def open_raster(source: RasterFiles, path: Path) -> Iterator[tuple[rasterio.DatasetReader, CRS]]:
    """Open a raster with its CRS, or say why it cannot be read."""
    try:
        if len(members := zipped_rasters(path)) > 1:
            raise FireOpsError(
                f"{path} holds {', '.join(members[:4])}: unzip it, and name the ones that you need."
            )
        address = f"/vsizip/{{{path}}}/{members[0]}" if members else path
        # GDAL's cache would otherwise grow to a twentieth of the machine's memory.
        with rasterio.Env(GDAL_CACHEMAX=256 * 2**20), rasterio.open(address) as raster:
            if not raster.count:
                raise FireOpsError(
                    f"{path} holds {len(raster.subdatasets)} maps: keep one variable in the file."
                )
            if not (raster.count == 1 if source.band is None else source.band <= raster.count):
                raise FireOpsError(
                    f"{path} has {raster.count} bands: choose one with `band` in the region file."
                )
            if not (
                crs := CRS.from_user_input(source.crs) if source.crs else raster.crs or _implied_crs(raster)
            ):
                raise FireOpsError(
                    f"{path} has no CRS: state it with `crs` in the region file, or with --crs."
                )
            yield raster, crs
    except (RasterioError, CRSError, zipfile.BadZipFile) as error:
        raise FireOpsError(f"Cannot read {path} as a raster: {error.__cause__ or error}") from None


def _implied_crs(raster: rasterio.DatasetReader) -> CRS | None:
    """GEBCO's files name none. Its NetCDF has the units of degrees, and its ASCII grids have their range."""
    left, bottom, right, top = np.round(raster.bounds)
    on_globe = left >= -180 and right <= 360 and bottom >= -90 and top <= 90
    in_degrees = "degrees_north" in (raster.tags().get("lat#units"), raster.tags().get("latitude#units"))
    return CRS.from_epsg(4326) if in_degrees or (raster.driver == "AAIGrid" and on_globe) else None
