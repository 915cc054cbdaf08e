"""An agency's fire records, from a table or a vector file of points."""

from pathlib import Path

import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.readers.coordinates import SWAP_FIX
from fire_ops.readers.tables.points import join_places, read_point_tables
from fire_ops.schema.table_format import DEFAULT_FORMAT, TableFormat, option


def read_fire_records(
    path: Path, format: TableFormat = DEFAULT_FORMAT, utc_offset_hours: float = 0.0, *, timed: bool = False
) -> pd.DataFrame:
    """`date` (local midnight), WGS84 `longitude` and `latitude`, any `cause`, then the rest as text.

    With `timed`, `local_time` is the local date and time, or NaT where a record gives no time of day.
    """
    parts = []
    for table in read_point_tables(path, format, required=["date"], optional=["time", "cause"]):
        times = table.times("date", utc_offset_hours)
        columns = {"date": times["date"], **table.coordinates()}
        if "cause" in table.columns:
            columns["cause"] = table.text("cause")
        columns |= table.others("time")
        parts.append(table.accept(columns | dict(times.items()) if timed else columns))
    return join_places(parts, ["date"])


def require_inside(
    points: pd.DataFrame, bounds_lon_lat: tuple[float, float, float, float], path: Path
) -> None:
    """Refuse points that all miss the (west, south, east, north) bounds, or mostly and for a likely cause."""
    west, south, east, north = bounds_lon_lat

    def inside(longitude: pd.Series, latitude: pd.Series) -> pd.Series:
        return longitude.between(west, east) & latitude.between(south, north)

    def mostly_inside(longitude: pd.Series, latitude: pd.Series) -> bool:
        return inside(longitude, latitude).mean() >= 0.5

    x, y = points["longitude"], points["latitude"]
    if points.empty or mostly_inside(x, y):
        return
    unsigned_west, unsigned_south = option("unsigned", "west"), option("unsigned", "south")
    explanations = [
        (y, x, f"longitude and latitude seem swapped: {SWAP_FIX}"),
        (-x.abs(), y, f"western longitudes seem to lack their minus sign: set {unsigned_west}"),
        (x, -y.abs(), f"southern latitudes seem to lack their minus sign: set {unsigned_south}"),
        (
            -x.abs(),
            -y.abs(),
            f"west and south seem to lack their minus signs: set {unsigned_west}, and south too",
        ),
        (-y.abs(), x, f"the axes seem swapped and west unsigned: {SWAP_FIX}; then set {unsigned_west}"),
    ]
    cause = next(
        (text for longitude, latitude, text in explanations if mostly_inside(longitude, latitude)), None
    )
    if not cause and inside(x, y).any():  # a file for a larger area
        return
    cause = cause or f"check the file, and {option('crs', 'CRS')}"
    raise FireOpsError(
        f"{path}: most points lie outside the region (around longitude {x.median():.2f}, latitude "
        f"{y.median():.2f}, not {west:.2f} to {east:.2f} and {south:.2f} to {north:.2f}): {cause}"
    )
