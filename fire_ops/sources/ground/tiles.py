"""Elevation and land cover from the keyless tiled archives, as one local GeoTIFF each."""

import functools
import itertools
import math
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from rasterio.transform import from_origin
from rasterio.windows import Window, from_bounds

from fire_ops.credentials import without_credentials
from fire_ops.disk import replacing
from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import Bounds, area_name, snapped
from fire_ops.sources.web import DEFAULT_LIMITS, PassingError, RequestLimits, Service

PIXELS_PER_DEGREE = 1200  # about 90 m


class NoTileError(FireOpsError):
    """An archive has nothing of an area, as of the open sea."""


class TileSet(NamedTuple):
    """A global raster that is served as tiles of whole degrees."""

    name: str
    tile_deg: int
    path: Callable[[str, str], str]  # from the south-west corner, such as N19 and W099
    dtype: str
    nodata: int


def _dem_path(south: str, west: str) -> str:
    name = f"Copernicus_DSM_COG_30_{south}_00_{west}_00_DEM"
    return f"{name}/{name}.tif"


def _worldcover_path(south: str, west: str) -> str:
    return f"v200/2021/map/ESA_WorldCover_10m_2021_v200_{south}{west}_Map.tif"


DEM = TileSet("copernicus-dem", 1, _dem_path, "int16", -32768)
WORLDCOVER = TileSet("worldcover", 3, _worldcover_path, "uint8", 0)


def fetch_elevation(bounds: Bounds, folder: Path, url: str, limits: RequestLimits = DEFAULT_LIMITS) -> Path:
    """The Copernicus DEM, in whole metres."""
    return _mosaic(DEM, snapped(bounds), folder, url, limits)


def fetch_land_cover(bounds: Bounds, folder: Path, url: str, limits: RequestLimits = DEFAULT_LIMITS) -> Path:
    """ESA WorldCover 2021, sampled from its overviews: a 5 km cell still has some 3,000 pixels."""
    return _mosaic(WORLDCOVER, snapped(bounds), folder, url, limits)


def _mosaic(tiles: TileSet, bounds: Bounds, folder: Path, url: str, limits: RequestLimits) -> Path:
    """Holds one tile's window in memory at a time. The open sea has no tiles, and stays nodata."""
    target = folder / f"{tiles.name}_{area_name(bounds)}.tif"
    if target.exists():
        return target
    service = Service(tiles.name, limits)
    west, south, east, north = bounds
    height, width = _shape(bounds)
    transform = from_origin(west, north, 1 / PIXELS_PER_DEGREE, 1 / PIXELS_PER_DEGREE)
    profile = {"crs": "EPSG:4326", "dtype": tiles.dtype, "nodata": tiles.nodata, "compress": "deflate"}
    size = tiles.tile_deg
    corners = itertools.product(
        range(math.floor(south / size) * size, math.ceil(north), size),
        range(math.floor(west / size) * size, math.ceil(east), size),
    )
    with (
        replacing(target) as draft,
        rasterio.open(
            draft, "w", "GTiff", width, height, 1, transform=transform, tiled=True, **profile
        ) as out,
    ):
        found = 0
        for y, x in corners:
            path = tiles.path(f"{'SN'[y >= 0]}{abs(y):02d}", f"{'WE'[x >= 0]}{abs(x):03d}")
            part = (max(west, x), max(south, y), min(east, x + size), min(north, y + size))
            values = service.call(functools.partial(_read, service, f"{url.rstrip('/')}/{path}", part))
            if values is not None:
                window = Window(*map(round, from_bounds(*part, transform).flatten()))
                out.write(_stored(values, tiles), 1, window=window)
                found += 1
        if not found:
            raise NoTileError(
                f"{without_credentials(url)} has no tile within {bounds}: check the address and the region's bounds"
            )
    return target


def _stored(values: np.ma.MaskedArray, tiles: TileSet) -> np.ndarray:
    """NaN and huge fill values would be cast to sea level."""
    limits, filled = np.iinfo(tiles.dtype), values.filled(tiles.nodata).round()
    return np.where((filled >= limits.min) & (filled <= limits.max), filled, tiles.nodata).astype(tiles.dtype)


def _shape(bounds: Bounds) -> tuple[int, int]:
    west, south, east, north = bounds
    return round((north - south) * PIXELS_PER_DEGREE), round((east - west) * PIXELS_PER_DEGREE)


def _read(service: Service, url: str, bounds: Bounds) -> np.ma.MaskedArray | None:
    # GDAL does not tell a missing tile from a failing server, and only the first is sea.
    reply = service.session.head(url, allow_redirects=True)
    if reply.status_code == 404:
        return None
    reply.raise_for_status()
    try:
        with (
            rasterio.Env(
                GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR",
                GDAL_HTTP_TIMEOUT=math.ceil(min(service.limits.timeout_s, service.seconds_left())),
                # A tile takes many byte ranges, and one that fails must not restart the others.
                GDAL_HTTP_MAX_RETRY=service.limits.tries - 1,
                GDAL_HTTP_RETRY_DELAY=service.limits.pause_s,
            ),
            # A new address each time, because GDAL remembers a bad reply as long as the process lives.
            rasterio.open(f"{url}?try={uuid.uuid4().hex}", driver="GTiff") as tile,
        ):
            window = from_bounds(*bounds, tile.transform)
            return tile.read(1, window=window, out_shape=_shape(bounds), masked=True)
    except rasterio.RasterioIOError as error:
        raise PassingError(f"{without_credentials(url)} is cut or is no GeoTIFF") from error
