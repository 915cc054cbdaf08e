"""One local file of fires: what it holds, which days it spans, and what is wrong with it."""

import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fire_ops.config.sources import FireFiles
from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import Bounds, widened
from fire_ops.readers.tables.firms import read_detections
from fire_ops.readers.tables.records import read_fire_records, require_inside

AGENCY = "the agency"
"""Stands for the satellite of a record."""
NEARBY_DEG = 10
WORLD_WIDE_DEG = 180
MOST = 0.9
LATELY = timedelta(days=14)
"""A file or satellite that delivered within this time is expected to go on."""
TAIL = timedelta(days=75)
"""Long enough to reach back to the end of any file that is still expected to go on."""


class Delivery(NamedTuple):
    """One local file of fires, as it was read."""

    path: Path
    written: datetime
    fires: pd.DataFrame
    """Those around the region."""
    passes: pd.DataFrame
    """When it saw anything, anywhere: the distinct rows of `passes_of`."""
    tail: pd.DataFrame
    """The `time` and rough place of its newest fires, anywhere."""

    @property
    def last(self) -> pd.Timestamp:
        return self.tail["time"].max()


def read_delivery(
    path: Path, settings: FireFiles, bounds: Bounds, utc_offset_hours: float, strict: bool = True
) -> Delivery:
    """Read a file, with its axes put right. Unless `strict`, the sound rows of a damaged FIRMS file will do."""

    def read(format: FireFiles) -> pd.DataFrame:
        if settings.source == "records":
            records = read_fire_records(path, format, utc_offset_hours, timed=True)
            return records.filter(["date", "longitude", "latitude", "local_time"])
        rows = read_detections(path, format, strict=strict)
        return rows.assign(date=(rows["time_utc"] + pd.Timedelta(hours=utc_offset_hours)).dt.normalize())

    try:
        fires = read(settings)
    except FireOpsError:
        # The reader refuses latitudes beyond the poles, which is what swapped axes give in half the world.
        fires = None
        with suppress(FireOpsError):
            fires = read(_with_axes_swapped(settings))
        if fires is None:
            raise
    fires = _signed(_unswapped(fires, bounds, path), bounds, path)
    # Satellites may see nothing in the region for weeks, so only a file of another place is refused.
    elsewhere = not inside(fires, bounds, NEARBY_DEG).any() and _width_deg(fires) < WORLD_WIDE_DEG
    if elsewhere or settings.source == "records":
        require_inside(fires, bounds, path)
    written = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    passes = passes_of(fires)
    places = fires[["longitude", "latitude"]].round(2).assign(time=passes["time"])
    tail = places[places["time"] >= places["time"].max() - TAIL].drop_duplicates()
    return Delivery(path, written, fires[inside(fires, bounds)], passes.drop_duplicates(), tail)


def passes_of(fires: pd.DataFrame) -> pd.DataFrame:
    """Return each fire's local `date`, its `time` as its file counts days, `satellite` and `science_quality`."""
    return fires[["date"]].assign(
        time=fires.get("time_utc", fires["date"]),
        satellite=fires.get("satellite", AGENCY),
        science_quality=fires.get("science_quality", True),
    )


def inside(points: pd.DataFrame, bounds: Bounds, margin_deg: float = 0) -> pd.Series:
    """Tell which points lie within the bounds and a margin around them."""
    west, south, east, north = widened(bounds, margin_deg)
    return points["longitude"].between(west, east) & points["latitude"].between(south, north)


def _unswapped(fires: pd.DataFrame, bounds: Bounds, path: Path) -> pd.DataFrame:
    """Swap the axes of the whole file, or of the rows that were added to it, where only that makes sense."""
    swapped = fires.assign(longitude=fires["latitude"], latitude=fires["longitude"])
    far, brought_near = ~inside(fires, bounds, NEARBY_DEG), inside(swapped, bounds, NEARBY_DEG)
    if (far.all() and brought_near.any()) or (
        not inside(fires, bounds).any() and inside(swapped, bounds).mean() >= 0.5
    ):
        wrong = pd.Series(True, fires.index)
    elif brought_near[far].mean() >= MOST:
        wrong = far & brought_near
    else:
        return fires
    logging.getLogger(__name__).warning(
        "%s: %d rows have longitude and latitude swapped, and are read the right way round.",
        path,
        wrong.sum(),
    )
    return fires.assign(
        **{axis: fires[axis].mask(wrong, swapped[axis]) for axis in ("longitude", "latitude")}
    )


def _signed(fires: pd.DataFrame, bounds: Bounds, path: Path) -> pd.DataFrame:
    """Give back the minus signs that some rows have lost, where those lie far from the region and the other rows."""
    far = ~inside(fires, bounds, NEARBY_DEG)
    if far.all() or not far.any():
        return fires
    # A file of a large area runs on across the meridian or the equator, without such a gap.
    longitude, latitude = fires["longitude"][~far], fires["latitude"][~far]
    extent = longitude.min(), latitude.min(), longitude.max(), latitude.max()
    signed, wrong = fires, far & ~inside(fires, extent, NEARBY_DEG / 2)
    for axes in (["longitude"], ["latitude"], ["longitude", "latitude"]):
        mirrored = fires.assign(**{axis: -fires[axis].abs() for axis in axes})
        mended = wrong & ~inside(signed, bounds, NEARBY_DEG) & inside(mirrored, bounds, NEARBY_DEG)
        signed = signed.assign(**{axis: signed[axis].mask(mended, mirrored[axis]) for axis in axes})
    brought_near = inside(signed, bounds, NEARBY_DEG)[far]
    if brought_near.mean() < MOST:
        return fires
    logging.getLogger(__name__).warning(
        "%s: %d rows lack a minus sign, and are read with it.", path, brought_near.sum()
    )
    return signed


def _with_axes_swapped(settings: FireFiles) -> FireFiles:
    longitude, latitude = (settings.columns.get(axis, axis) for axis in ("longitude", "latitude"))
    return settings.model_copy(
        update={"columns": settings.columns | {"longitude": latitude, "latitude": longitude}}
    )


def _width_deg(points: pd.DataFrame) -> float:
    return points["longitude"].max() - points["longitude"].min()
