"""Users' vector layers, and their transmission lines as drawn lines or as lists of towers."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from fire_ops.errors import FireOpsError
from fire_ops.readers.coordinates import WGS84
from fire_ops.readers.lines.files import read_line_parts
from fire_ops.readers.lines.towers import (
    LINE_COLUMNS,
    is_numbered,
    line_keys,
)
from fire_ops.readers.roles import Roles
from fire_ops.readers.tables.columns import Table
from fire_ops.readers.tables.files import is_table
from fire_ops.readers.tables.points import join_places, read_point_tables
from fire_ops.readers.vectors.files import read_features
from fire_ops.readers.vectors.swapped_axes import Bounds
from fire_ops.schema.table_format import DEFAULT_FORMAT, TableFormat, option

log = logging.getLogger(__name__)


def read_vector(
    path: Path, format: TableFormat = DEFAULT_FORMAT, *, with_text: bool = True
) -> gpd.GeoDataFrame:
    """Any vector file in its own CRS, or a table of points in WGS84."""
    path = Path(path)
    if is_table(path):
        parts = [
            table.accept(table.coordinates() | table.others()) for table in read_point_tables(path, format)
        ]
        places = join_places(parts, [])
        points = gpd.points_from_xy(places.pop("longitude"), places.pop("latitude"))
        return gpd.GeoDataFrame(places, geometry=points, crs=WGS84)
    features = read_features(path, format, with_text=with_text)
    table = Table(path, [], pd.DataFrame(index=features.index), Roles(format))
    table.reject(features.count_coordinates() == 0, "no geometry")
    return gpd.GeoDataFrame(table.accept(dict(features.items())), crs=features.crs)


def read_shapes(path: Path, format: TableFormat = DEFAULT_FORMAT) -> gpd.GeoSeries:
    """The geometry alone of `read_vector`, for which a shapefile's text may be in any encoding."""
    return read_vector(path, format, with_text=False).geometry


def holds_lines(features: gpd.GeoDataFrame) -> bool:
    """Whether a vector file's features are drawn lines, or a KML file's numbered and undated placemarks."""
    if (shapely.get_dimensions(shapely.get_parts(features.geometry.array)) == 1).any():
        return True
    has_names = {"folder", "Name"} <= set(features) and (features.geom_type == "Point").any()
    is_dated = Roles(DEFAULT_FORMAT, ["date"]).satisfied_by(list(features))
    return bool(has_names and not is_dated and is_numbered(features["Name"].fillna("").tolist()))


def read_lines(path: Path, format: TableFormat = DEFAULT_FORMAT) -> gpd.GeoDataFrame:
    """Lines in WGS84 with `line_id`, `name`, `voltage_kv` and `towers`: each vertex's label, or none if drawn."""
    return read_network([path], format).drop(columns="assets")


def read_network(
    paths: Sequence[Path], format: TableFormat = DEFAULT_FORMAT, bounds_lon_lat: Bounds | None = None
) -> gpd.GeoDataFrame:
    """The lines of several files, with ids that are unique among them all, whatever the files' order.

    `assets` holds one `Asset` for a drawn line, and else one for each tower.
    With the region's bounds, swapped axes are swapped back, and a file with no line there is reported.
    """
    parts = [part for path in paths for part in _read_line_file(Path(path), format, bounds_lon_lat)]
    lines = (
        pd.concat(parts, keys=range(len(parts)), names=["part"]).reset_index("part").reset_index(drop=True)
    )
    lines = lines.assign(route=pd.array([_route_digest(line) for line in lines["geometry"]], "str"))
    # A line may come twice, as from a KML that is both listed and linked. Within a layer, it is two circuits.
    first_part = lines.groupby(["line_id", "name", "voltage_kv", "route"], dropna=False)["part"].transform(
        "min"
    )
    lines = lines[lines["part"] == first_part].reset_index(drop=True)
    listed = lines[lines["towers"].map(bool)]
    keys = line_keys(listed["name"])
    for _, twice in listed[keys.duplicated(keep=False)].groupby(keys):
        raise FireOpsError(
            f"Line {twice['name'].iloc[0]!r} has towers in {' and '.join(twice['file'])}: put them in one "
            "file, or give each line a name of its own"
        )
    return lines.assign(line_id=_stable_ids(lines))[LINE_COLUMNS]


def _read_line_file(path: Path, format: TableFormat, bounds_lon_lat: Bounds | None) -> list[gpd.GeoDataFrame]:
    parts = [
        gpd.GeoDataFrame(part.astype({"line_id": "str", "name": "str"}).assign(file=str(path)), crs=WGS84)
        for part in read_line_parts(path, format, bounds_lon_lat)
        if len(part)
    ]
    if not parts:
        raise FireOpsError(f"{path} holds no lines: export it again, or choose {option('layer', 'NAME')}")
    if bounds_lon_lat and not any(part.intersects(shapely.box(*bounds_lon_lat)).any() for part in parts):
        log.warning("%s: none of its lines is in the region; check its coordinates and their system", path)
    return parts


def _stable_ids(lines: pd.DataFrame) -> pd.Series:
    """The given ids, completed from the geometry where they are missing or shared."""
    given, routes = lines["line_id"], lines["route"]
    ids = given.where(~given.duplicated(keep=False), given + "-" + routes).fillna(routes)
    # Circuits on one route are numbered by what tells them apart, never by their rows.
    repeat = lines.assign(line_id=ids).sort_values(["name", "voltage_kv"]).groupby("line_id").cumcount()
    return ids.where(repeat == 0, ids + "-" + (repeat + 1).astype("str"))


def _route_digest(line: shapely.Geometry) -> str:
    """The same in either direction, and after the rounding that a change of format brings."""
    microdegrees = np.rint(shapely.get_coordinates(line) * 1e6).astype("<i8")
    return hashlib.sha256(np.unique(microdegrees, axis=0).tobytes()).hexdigest()[:10]
