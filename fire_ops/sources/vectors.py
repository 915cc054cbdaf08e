"""Users' vector layers, and their transmission lines as drawn lines or as lists of towers."""

import hashlib
import logging
import math
import re
from collections.abc import Sequence
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import Geod

from fire_ops.errors import FireOpsError
from fire_ops.sources.coordinates import WGS84
from fire_ops.sources.numerals import ascii_forms, parse_number
from fire_ops.sources.points import FeatureTable, read_points
from fire_ops.sources.roles import COORDINATES, Roles
from fire_ops.sources.table_files import is_table
from fire_ops.sources.tables import Table
from fire_ops.sources.vector_files import read_features
from fire_ops.table_format import DEFAULT_FORMAT, TableFormat, option

log = logging.getLogger(__name__)

GEOD = Geod(ellps="WGS84")
MAX_SPAN_M = 2_500  # only a few river and fjord crossings are longer
MAX_VOLTAGE_KV = 1_200  # no line runs higher, so a larger number is in volts
NAME_HEADERS = ["name", "nombre", "nome", "nom", "名称"]
# In KML, a line's towers are the placemarks of one folder.
TOWER_ALIASES = {"line": ["line_id", "folder"], "tower": NAME_HEADERS}
LINE_COLUMNS = ["line_id", "name", "voltage_kv", "towers", "geometry"]
_VOLTAGE = re.compile(r"(\d+(?:[., ]\d{3}(?!\d))*(?:[.,]\d\d?(?!\d))?) ?(kv|千伏|v|伏)?")


def read_vector(path: Path, format: TableFormat = DEFAULT_FORMAT) -> gpd.GeoDataFrame:
    """Any vector file in its own CRS, or a table of points in WGS84."""
    path = Path(path)
    if is_table(path):
        table = read_points(path, format)
        places = table.accept(table.coordinates() | table.others())
        points = gpd.points_from_xy(places.pop("longitude"), places.pop("latitude"))
        return gpd.GeoDataFrame(places, geometry=points, crs=WGS84)
    features = read_features(path, format)
    table = Table(path, [], pd.DataFrame(index=features.index), Roles(format))
    table.reject(features.count_coordinates() == 0, "no geometry")
    return gpd.GeoDataFrame(table.accept(dict(features.items())), crs=features.crs)


def read_lines(path: Path, format: TableFormat = DEFAULT_FORMAT) -> gpd.GeoDataFrame:
    """Lines in WGS84 with `line_id`, `name`, `voltage_kv` and `towers`: each vertex's label, or none if drawn."""
    return read_network([path], format)


def read_network(paths: Sequence[Path], format: TableFormat = DEFAULT_FORMAT) -> gpd.GeoDataFrame:
    """The lines of several files, with ids that are unique among them all, whatever the files' order."""
    files = [_read_line_file(Path(path), format).assign(file=str(path)) for path in paths]
    lines = pd.concat(files, ignore_index=True)
    listed = lines[lines["towers"].map(bool)]
    for _, parts in listed.groupby(_line_keys(listed["name"])):
        if len(parts) > 1:
            raise FireOpsError(
                f"Line {parts['name'].iloc[0]!r} has towers in {' and '.join(parts['file'])}: put them in one "
                "file, or give each line a name of its own"
            )
    return lines.assign(line_id=_stable_ids(lines))[LINE_COLUMNS]


def _read_line_file(path: Path, format: TableFormat) -> gpd.GeoDataFrame:
    tower_roles = (["line", "tower"], ["voltage"], TOWER_ALIASES)
    if is_table(path):
        lines = _join_towers(read_points(path, format, *tower_roles))
    else:
        features = read_features(path, format, prefer="LineString")
        features.geometry = features.geometry.map(_line_parts, na_action="ignore")
        is_point = features.geom_type.isin(["Point", "MultiPoint"])
        if is_point.any() and not _is_line(features.geometry).any():
            lines = _join_towers(FeatureTable(path, features, Roles(format, *tower_roles)))
        else:
            if is_point.any():
                log.warning("%s: left out %d points beside the lines", path, is_point.sum())
            roles = Roles(format, (), ["id", "line", "voltage"], {"line": NAME_HEADERS})
            lines = _drawn_lines(FeatureTable(path, features[~is_point], roles))
    if lines.empty:
        raise FireOpsError(f"{path} holds no lines: export it again, or choose {option('layer', 'NAME')}")
    return gpd.GeoDataFrame(lines[LINE_COLUMNS].astype({"line_id": "str", "name": "str"}), crs=WGS84)


def parse_voltage_kv(text: str) -> float:
    """The highest voltage in text such as `220000;400000`, `500kV`, `±800 kV` or `66,000 V`, or NaN."""
    voltages_kv = []
    for digits, unit in _VOLTAGE.findall(ascii_forms(text).lower()):
        size = parse_number(digits, "comma" if "." in digits else "point")  # 220.000 is volts too
        in_volts = unit in ("v", "伏") or size > MAX_VOLTAGE_KV
        voltages_kv.append(size / 1000 if in_volts else size)
    return max((kv for kv in voltages_kv if 0 < kv <= MAX_VOLTAGE_KV), default=math.nan)


def _voltages_kv(table: Table) -> pd.Series:
    """A line with an unreadable voltage is still a line to assess."""
    texts = table.text("voltage")
    voltages_kv = texts.map(parse_voltage_kv, na_action="ignore").astype(float)
    if len(unread := texts[texts.notna() & voltages_kv.isna()].unique()):
        log.warning("%s: left the voltage unknown where it is %s", table.path, list(unread[:10]))
    return voltages_kv


def _is_line(geometry: gpd.GeoSeries) -> pd.Series:
    return geometry.geom_type.isin(["LineString", "MultiLineString"])


def _line_parts(geometry: shapely.Geometry) -> shapely.Geometry:
    """The lines of a mixed collection, such as a KML line with its label point."""
    if geometry.geom_type != "GeometryCollection":
        return geometry
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return shapely.MultiLineString([part for part in parts if part.geom_type == "LineString"])


def _drawn_lines(table: FeatureTable) -> pd.DataFrame:
    table.reject(~_is_line(table.geometry), "the geometry is not a line")
    length = pd.Series(shapely.length(table.geometry.array), table.geometry.index)
    table.reject(~length.between(0, np.inf, inclusive="neither"), "the line has no length")
    return table.accept(
        {
            "line_id": table.text("id"),
            "name": table.text("line"),
            "voltage_kv": _voltages_kv(table),
            "towers": table.geometry.index.to_series().map(lambda _: ()),
            "geometry": table.geometry,
        }
    )


def _stable_ids(lines: pd.DataFrame) -> pd.Series:
    """The given ids, completed from the geometry where they are missing or shared."""
    given = lines["line_id"]
    routes = pd.Series([_route_digest(line) for line in lines["geometry"]], lines.index, dtype="str")
    ids = given.where(~given.duplicated(keep=False), given + "-" + routes).fillna(routes)
    # Circuits on one route are numbered by what tells them apart, never by their rows.
    repeat = lines.assign(line_id=ids).sort_values(["name", "voltage_kv"]).groupby("line_id").cumcount()
    return ids.where(repeat == 0, ids + "-" + (repeat + 1).astype("str"))


def _route_digest(line: shapely.Geometry) -> str:
    """The same in either direction, and after the rounding that a change of format brings."""
    microdegrees = np.rint(shapely.get_coordinates(line) * 1e6).astype("<i8")
    return hashlib.sha256(np.unique(microdegrees, axis=0).tobytes()).hexdigest()[:10]


def _line_keys(names: pd.Series) -> pd.Series:
    """Case and spacing slip when a line's name is typed on every row."""
    return names.str.normalize("NFKC").str.casefold().str.replace(r"\s+", "", regex=True)


def _join_towers(table: Table) -> pd.DataFrame:
    names = table.text("line")
    keys = _line_keys(names)
    columns = {"key": keys, "name": names, "tower": table.text("tower"), "voltage_kv": _voltages_kv(table)}
    table.reject(keys.notna() & ~keys.duplicated(keep=False), "has no other tower", "line")
    towers = table.accept(columns | table.coordinates())
    towers["order"] = [_natural_order(tower) for tower in towers["tower"]]
    towers = towers.drop_duplicates(["key", "order", *COORDINATES]).sort_values(["key", "order"])
    if len(twice := towers[towers.duplicated(["key", "order"])]):
        raise FireOpsError(
            f"{table.path}: line {twice['name'].iloc[0]!r} has tower {twice['tower'].iloc[0]!r} in two "
            "places: renumber one, or give each branch a line name of its own"
        )
    lines = [_tower_line(line, table.path) for _, line in towers.groupby("key")]
    return pd.DataFrame(filter(None, lines), columns=LINE_COLUMNS)


def _natural_order(tower: str) -> str:
    """A sort key that puts `N2` before `N10`, and `12`, `12+1` and `12A` before `13`."""
    label = re.sub(r"[#\s号]", "", ascii_forms(tower).casefold())
    return re.sub(r"\d+", lambda number: number[0].zfill(20), label)


def _tower_line(towers: pd.DataFrame, path: Path) -> tuple | None:
    name, labels = towers["name"].mode().iloc[0], tuple(towers["tower"])
    positions = towers[list(COORDINATES)].to_numpy()
    spans_m = np.array(GEOD.line_lengths(*positions.T))
    if not spans_m.any():
        log.warning("%s: left out line %r, whose usable towers are all in one place", path, name)
        return None
    if len(long := np.flatnonzero(spans_m > MAX_SPAN_M)):
        spans = ", ".join(f"{labels[i]!r} to {labels[i + 1]!r} ({spans_m[i] / 1000:.1f} km)" for i in long)
        log.warning("%s: line %r has implausibly long spans; check those towers: %s", path, name, spans)
    return name, name, towers["voltage_kv"].max(), labels, shapely.LineString(positions)
