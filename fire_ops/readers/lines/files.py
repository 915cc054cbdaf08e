"""The lines of one file: those that are drawn, and those that its towers give."""

import logging
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from fire_ops.errors import FireOpsError
from fire_ops.readers.coordinates import WGS84
from fire_ops.readers.lines.assets import read_assets
from fire_ops.readers.lines.tower_folders import names_by_folder, names_by_sheet
from fire_ops.readers.lines.tower_order import METRES_PER_DEGREE
from fire_ops.readers.lines.towers import (
    GEOD,
    LINE_COLUMNS,
    MAX_SPAN_M,
    NAME_HEADERS,
    TOWER_ALIASES,
    TOWER_DETAILS,
    is_numbered,
    join_towers,
    line_keys,
    read_towers,
)
from fire_ops.readers.lines.voltages import read_voltages_kv
from fire_ops.readers.roles import COORDINATES, MissingColumnsError, Roles
from fire_ops.readers.tables.columns import read_tables
from fire_ops.readers.tables.files import contents
from fire_ops.readers.tables.points import FeatureTable
from fire_ops.readers.vectors.files import Layer, choose, open_layers
from fire_ops.readers.vectors.kml import FOLDERS
from fire_ops.readers.vectors.osm import without_other_ways
from fire_ops.readers.vectors.swapped_axes import Bounds, swap_back
from fire_ops.schema.table_format import TableFormat

log = logging.getLogger(__name__)

ON_LINE_M = 30
ON_NAMESAKE_M = 250  # a route that is drawn by hand misses its own towers
DRAWN_ROLES = ["id", "line", "voltage"]
POINTS = ["Point", "MultiPoint"]
LINES = ["LineString", "MultiLineString"]

Points = list[tuple[Layer, gpd.GeoDataFrame]]


def read_line_parts(path: Path, format: TableFormat, bounds_lon_lat: Bounds | None) -> list[pd.DataFrame]:
    """The drawn lines of each layer, then the lines of the towers that are not drawn too."""
    kinds = contents(path)
    drawn, points = ([], []) if kinds == {"table"} else _read_layers(path, format, bounds_lon_lat)
    lists: list[pd.DataFrame] = []
    if kinds == {"table"} or ("table" in kinds and not format.layer):
        try:
            lists = _read_tower_tables(path, format, bounds_lon_lat)
        except MissingColumnsError as refusal:
            if "vector" not in kinds:
                raise
            if Roles(format, COORDINATES).satisfied_by(refusal.header):  # or else it is a page of notes
                log.warning("%s (that table is left out)", refusal)
    if any(map(len, drawn)):
        return [*drawn, *_lines_beside(pd.concat(drawn), lists, points, path, format)]
    if not (lists := lists + [_towers(*layer_points, format) for layer_points in points]):
        return []
    lines = join_towers(lists, path)
    if bounds_lon_lat and not points:
        lines.geometry = swap_back(lines.geometry, bounds_lon_lat, path)
    if any(FOLDERS in features for _, features in points):
        is_route = lines["towers"].map(is_numbered).astype(bool) | _has_short_spans(lines)
        if names := lines["name"][~is_route].tolist():
            log.warning(
                "%s: left out %s, whose points are unnumbered and too far apart for towers", path, names
            )
        return [lines[is_route]]
    return [lines]


def _read_tower_tables(path: Path, format: TableFormat, bounds_lon_lat: Bounds | None) -> list[pd.DataFrame]:
    roles = Roles(format, ["tower", *COORDINATES], TOWER_DETAILS, TOWER_ALIASES)
    tables = read_tables(path, roles, every_sheet=True)
    names = names_by_sheet([(table.path, table.sheet) for table in tables])
    return [read_towers(table, name, bounds_lon_lat) for table, name in zip(tables, names, strict=True)]


def _read_layers(
    path: Path, format: TableFormat, bounds_lon_lat: Bounds | None
) -> tuple[list[pd.DataFrame], Points]:
    drawn, points = [], []
    with open_layers(path) as layers:
        chosen = choose(layers, path, format, "LineString")
        for layer in chosen + [
            layer for layer in layers if layer not in chosen and _has_towers(layer, format)
        ]:
            features = without_other_ways(layer.read(format, bounds_lon_lat=bounds_lon_lat))
            features.geometry = features.geometry.map(_line_parts, na_action="ignore")
            is_point, is_line = features.geom_type.isin(POINTS), features.geom_type.isin(LINES)
            is_area = features.geom_type.isin(["Polygon", "MultiPolygon"]) & (is_point | is_line).any()
            if is_area.any():
                log.warning("%s: left out %d areas beside the lines", layer.source.name, is_area.sum())
            if is_point.any():
                points.append((layer, _subset(features, is_point if is_line.any() else ~is_area, format)))
            if is_line.any() or not is_point.any():
                drawn.append(_drawn_lines(layer, _subset(features, ~is_point & ~is_area, format), format))
    return drawn, points


def _has_towers(layer: Layer, format: TableFormat) -> bool:
    return (
        not format.layer and layer.may_hold("Point") and Roles(format, ["tower"]).satisfied_by(layer.fields)
    )


def _line_parts(geometry: shapely.Geometry) -> shapely.Geometry:
    """The lines of a mixed collection, such as a KML line with its label point, or else its points."""
    if geometry.geom_type != "GeometryCollection":
        return geometry
    parts = shapely.get_parts(shapely.get_parts(geometry))
    if lines := [part for part in parts if part.geom_type == "LineString"]:
        return shapely.MultiLineString(lines)
    return shapely.MultiPoint([part for part in parts if part.geom_type == "Point"])


def _table(layer: Layer, features: gpd.GeoDataFrame, roles: Roles) -> FeatureTable:
    """One file may hold drawn lines and towers, and each kind takes only its own mapped columns."""
    foreign = {*DRAWN_ROLES, "tower", *TOWER_DETAILS} - {*roles.required, *roles.optional}
    columns = {role: name for role, name in roles.format.columns.items() if role not in foreign}
    roles = replace(roles, format=roles.format.model_copy(update={"columns": columns}))
    return FeatureTable(layer.source.name, features.drop(columns=FOLDERS, errors="ignore"), roles)


def _subset(features: gpd.GeoDataFrame, rows: pd.Series, format: TableFormat) -> gpd.GeoDataFrame:
    """Some rows, without the columns that only the others fill."""
    if rows.all():
        return features
    foreign = features.columns[features[rows].isna().all()].difference(["geometry", *format.columns.values()])
    return features[rows].drop(columns=foreign)


def _drawn_lines(layer: Layer, features: gpd.GeoDataFrame, format: TableFormat) -> pd.DataFrame:
    table = _table(layer, features, Roles(format, (), DRAWN_ROLES, {"line": NAME_HEADERS}))
    table.reject(~table.geometry.geom_type.isin(LINES), "the geometry is not a line")
    length = pd.Series(shapely.length(table.geometry.array), table.geometry.index)
    table.reject(~length.between(0, np.inf, inclusive="neither"), "the line has no length")
    table.reject(
        table.geometry.bounds[["miny", "maxy"]].abs().max(axis=1) > 90, "the latitude is out of range"
    )
    lines = {"line_id": table.text("id"), "name": table.text("line"), "voltage_kv": read_voltages_kv(table)}
    towers = table.geometry.index.to_series().map(lambda _: ())
    assets = read_assets(table).map(lambda asset: (asset,))
    return table.accept(lines | {"towers": towers, "assets": assets, "geometry": table.geometry})[
        LINE_COLUMNS
    ]


def _towers(layer: Layer, features: gpd.GeoDataFrame, format: TableFormat) -> pd.DataFrame:
    roles = Roles(format, ["tower"], TOWER_DETAILS, TOWER_ALIASES)
    if FOLDERS in features:
        lon_lat = features.geometry.to_crs(WGS84).bounds[["minx", "miny"]].fillna(0).to_numpy()
        labels = _table(layer, features, roles).text("tower")
        features = features.assign(folder=names_by_folder(features[FOLDERS], labels, lon_lat))
    (name,) = names_by_sheet([(layer.source.name, layer.name)])
    return read_towers(_table(layer, features, roles), name)


def _has_short_spans(lines: gpd.GeoDataFrame) -> np.ndarray:
    return np.array([np.median(GEOD.line_lengths(*line.xy)) for line in lines.geometry]) <= MAX_SPAN_M


def _lines_beside(
    drawn: pd.DataFrame, lists: list[pd.DataFrame], points: Points, path: Path, format: TableFormat
) -> list[pd.DataFrame]:
    """Points beside drawn lines are their towers, substations or labels, or the towers of a further line."""
    found: list[pd.DataFrame] = []
    points = [
        (layer, features)
        for layer, features in points
        if not (_has_towers(layer, format) and _all_on(features, drawn))  # such a layer says nothing more
    ]
    try:
        marked = [
            _towers(layer, features, format) for layer, features in points if not _all_on(features, drawn)
        ]
        if lists or marked:
            towers = (
                pd.concat(lists + marked).groupby("key").filter(lambda line: _is_undrawn_line(line, drawn))
            )
            lines = join_towers([towers], path)
            found.append(lines[_has_short_spans(lines)])
    except FireOpsError as error:
        log.warning("%s (the drawn lines are read all the same)", error)
    total = sum(map(len, lists)) + sum(len(features) for _, features in points)
    if left_out := total - sum(len(towers) for lines in found for towers in lines["towers"]):
        log.warning("%s: left out %d points beside the lines", path, left_out)
    return found


def _is_undrawn_line(towers: pd.DataFrame, drawn: pd.DataFrame) -> bool:
    points = shapely.points(towers[list(COORDINATES)].to_numpy())
    namesakes = drawn[line_keys(drawn["name"]) == towers["key"].iloc[0]]
    is_drawn = _near(points, drawn, ON_LINE_M) | _near(points, namesakes, ON_NAMESAKE_M)
    return is_numbered(towers["tower"].tolist()) and is_numbered(towers["tower"][~is_drawn].tolist())


def _all_on(points: gpd.GeoDataFrame, lines: pd.DataFrame) -> bool:
    return bool(_near(points.geometry.to_crs(WGS84).to_numpy(), lines, ON_LINE_M).all())


def _near(points: np.ndarray, lines: pd.DataFrame, distance_m: float) -> np.ndarray:
    tree = shapely.STRtree(lines["geometry"].to_numpy())
    return np.isin(np.arange(len(points)), tree.query(points, "dwithin", distance_m / METRES_PER_DEGREE)[0])
