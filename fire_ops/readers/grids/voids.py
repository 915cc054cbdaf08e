"""Pixels that stand for no data although their raster does not declare it."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from rasterio.windows import Window, subdivide

SENTINELS = (-32768, -32767, -9999, -9998, -8888, -999, 9999, 32767, 65535)
DEEPEST_M, HIGHEST_M = -11_000, 8_900
BEYOND_ANY_UNIT = 30_000
"""Above Everest even in feet. Lesser heights that are impossible tell of wrong units instead."""
NEAR = 50
BLOCK_PIXELS = 2048


def sentinels_in(blocks: Iterator[np.ndarray]) -> list[int]:
    """Return the sentinels that are no true heights.

    The sea bed passes through -999 m and the Rockies through 9,999 ft, but there the values nearby are the more common.
    """
    exact, near = Counter[int](), Counter[int]()
    for block in blocks:
        suspects = np.trunc(block[(block <= -999 + NEAR) | (block >= 9999 - NEAR)].astype(float))
        for sentinel in SENTINELS:
            exact[sentinel] += int(np.count_nonzero(suspects == sentinel))
            near[sentinel] += int(np.count_nonzero(abs(suspects - sentinel) <= NEAR))
    return [sentinel for sentinel in SENTINELS if 2 * exact[sentinel] > near[sentinel]]


def is_void(raw: np.ndarray, sentinels: list[int], scale_m: float, offset_m: float) -> np.ndarray:
    """Tell which stored values of a raster of heights are none."""
    height_m = raw.astype(float) * scale_m + offset_m
    return np.isin(np.trunc(raw), sentinels) | (height_m < DEEPEST_M) | (height_m > BEYOND_ANY_UNIT)


@contextmanager
def declared(
    raster: rasterio.DatasetReader, band: int, part: Window, scale_m: float, offset_m: float
) -> Iterator[tuple[rasterio.DatasetReader, int]]:
    """Yield a raster of heights and its band, or if `part` has voids, a copy of it in which they are nodata.

    This must precede resampling, which would blend a void with its neighbours into heights that look possible.
    """

    def blocks() -> Iterator[tuple[Window, np.ma.MaskedArray]]:
        for block in subdivide(part, BLOCK_PIXELS, BLOCK_PIXELS):
            yield block, raster.read(band, window=block, masked=True)

    extremes = [(known.min(), known.max()) for _, raw in blocks() if (known := _known(raw)).size]
    ends = np.array(extremes, float).ravel()
    has_suspects = ((ends <= -999) | (ends >= 9999)).any()
    sentinels = sentinels_in(_known(raw) for _, raw in blocks()) if has_suspects else []
    if not sentinels and not is_void(ends, [], scale_m, offset_m).any():
        yield raster, band
        return
    place = {
        "crs": raster.crs,
        "transform": raster.transform @ Affine.translation(part.col_off, part.row_off),
    }
    form = {"dtype": "float32", "nodata": np.nan, "tiled": True, "compress": "zstd", "bigtiff": "if_safer"}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "declared.tif")
        with rasterio.open(path, "w", "GTiff", part.width, part.height, 1, **place, **form) as copy:
            for block, raw in blocks():
                void = np.ma.getmaskarray(raw) | is_void(raw.data, sentinels, scale_m, offset_m)
                to = Window(block.col_off - part.col_off, block.row_off - part.row_off, *raw.shape[::-1])
                copy.write(np.where(void, np.nan, raw.data).astype("float32"), 1, window=to)
        with rasterio.open(path) as copy:
            yield copy, 1


def _known(raw: np.ma.MaskedArray) -> np.ndarray:
    values = raw.compressed()
    return values[~np.isnan(values)]
