"""Maps as cloud-optimised GeoTIFF. The same content always gives the same bytes.

GDAL takes longer to describe a small map than to compress it. So it writes each kind of map once, and a day only
puts its own tiles behind that header.
"""

import io
import struct
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import deflate
import numpy as np
import rasterio.shutil
from rasterio.io import MemoryFile
from tifffile import TiffFile, TiffPage

from fire_ops.errors import FireOpsError
from fire_ops.features.grid import Grid
from fire_ops.schema.classes import Level
from fire_ops.store import Provenance

OUTSIDE = 255
"""The nodata value of class rasters: not Unknown, but no part of the region."""
CLASSES, VALUES = (np.uint8, OUTSIDE), (np.float32, np.nan)
"""The type and the nodata value of each kind of map."""
LEVEL = 1
OPTIONS = {"compress": "deflate", "level": LEVEL, "blocksize": 256, "overview_resampling": "nearest"}
NUMBER = struct.Struct("<I")
"""A tile's offset or length. No grid is large enough for BigTIFF."""


class _Header(NamedTuple):
    """All that comes before the first tile."""

    content: bytes
    slots: list[tuple[int, int]]
    """Where it holds each tile's offset and length, in the order in which the tiles follow."""


def write(
    grid: Grid,
    values: np.ndarray,
    description: str,
    provenance: Provenance,
    levels: Mapping[int, Level] | None = None,
) -> bytes:
    """Write a map of cell values: classes with their colours if `levels` is given."""
    kind, nodata = CLASSES if levels else VALUES
    header = _header(grid, description, tuple(provenance.items()), tuple((levels or {}).items()))
    numbered = np.concatenate([np.array([nodata], kind), values.astype(kind)])
    file = bytearray(header.content)
    for numbers, (offset_at, length_at) in zip(_tiles(grid), header.slots, strict=True):
        tile = deflate.zlib_compress(numbered.take(numbers), LEVEL)
        NUMBER.pack_into(file, offset_at, len(file) + NUMBER.size)
        NUMBER.pack_into(file, length_at, len(tile))
        # GDAL's leader and trailer, which save it a request.
        file += NUMBER.pack(len(tile)) + tile + tile[-4:]
    return bytes(file)


def read(grid: Grid, content: bytes) -> np.ndarray:
    """Return the values of the region's cells in a stored map."""
    # GDAL would look up the projection, and hold up all other threads meanwhile.
    page = TiffFile(io.BytesIO(content)).pages.first
    (size_m, *_), (*_, west_m, north_m, _) = map(
        page.tags.valueof, ("ModelPixelScaleTag", "ModelTiepointTag")
    )
    if (page.shape, size_m, west_m, north_m) != (
        grid.inside.shape,
        grid.cell_size_m,
        grid.west_m,
        grid.north_m,
    ):
        raise FireOpsError(
            "A stored map lies on an earlier grid: backfill its day. An outlook keeps its grid."
        )
    return page.asarray(maxworkers=1)[grid.inside]


@lru_cache(2)
def _tiles(grid: Grid) -> list[np.ndarray]:
    """Return which cell each pixel of each tile shows, in the overviews too. Cells count from 1, and 0 is none."""
    numbers = grid.paint(np.arange(1, grid.size + 1, dtype=np.int32), 0)
    content = _by_gdal(grid, numbers, 0, "", {}, {})
    return [
        np.frombuffer(deflate.zlib_decompress(content[start : start + length], page.tilewidth**2 * 4), "<i4")
        for page in _pages(content)
        for start, length in zip(page.dataoffsets, page.databytecounts, strict=True)
    ]


@lru_cache(16)
def _header(grid: Grid, description: str, provenance: tuple, levels: tuple) -> _Header:
    kind, nodata = CLASSES if levels else VALUES
    blank = np.zeros(grid.inside.shape, kind)
    pages = _pages(content := _by_gdal(grid, blank, nodata, description, dict(provenance), dict(levels)))
    slots = [
        (page.tags["TileOffsets"].valueoffset + step, page.tags["TileByteCounts"].valueoffset + step)
        for page in pages
        for step in range(0, NUMBER.size * len(page.dataoffsets), NUMBER.size)
    ]
    return _Header(content[: pages[0].dataoffsets[0] - NUMBER.size], slots)


def _pages(content: bytes) -> list[TiffPage]:
    """Return a file's images in the order of their tiles: the smallest overview first, and the map itself last."""
    return [page.aspage() for page in TiffFile(io.BytesIO(content)).pages][::-1]


def _by_gdal(
    grid: Grid,
    image: np.ndarray,
    nodata: float,
    description: str,
    provenance: Provenance,
    levels: Mapping[int, Level],
) -> bytes:
    profile = {"height": image.shape[0], "width": image.shape[1], "count": 1, "dtype": image.dtype}
    place = {"crs": grid.gdal_crs, "transform": grid.transform, "nodata": nodata}
    with rasterio.open("image", "w+", driver="MEM", **profile, **place) as raster, MemoryFile() as memory:
        raster.write(image, 1)
        raster.set_band_description(1, description)
        raster.update_tags(**provenance)
        if levels:
            raster.write_colormap(
                1, {code: (*bytes.fromhex(v.colour[1:]), 255) for code, v in levels.items()}
            )
            raster.update_tags(1, **{f"class_{code}": level.name for code, level in levels.items()})
        rasterio.shutil.copy(raster, memory.name, driver="COG", **OPTIONS)
        return memory.read()
