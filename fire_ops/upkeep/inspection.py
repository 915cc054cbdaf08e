"""What the readers make of a file, for a person to check."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import shapely

from fire_ops.errors import FireOpsError
from fire_ops.readers.coordinates import WGS84
from fire_ops.readers.lines.network import holds_lines, read_lines, read_vector
from fire_ops.readers.lines.towers import GEOD, NAME_HEADERS, TOWER_ALIASES
from fire_ops.readers.numerals import plain
from fire_ops.readers.roles import COORDINATES, Roles
from fire_ops.readers.tables import firms
from fire_ops.readers.tables.causes import count_causes, has_cause
from fire_ops.readers.tables.files import contents, is_table, read_sheets
from fire_ops.readers.tables.records import read_fire_records
from fire_ops.readers.vectors.files import open_layers, read_features
from fire_ops.schema.table_format import TableFormat, option
from fire_ops.upkeep.gridded_inspection import describe_raster, describe_weather, gridded_kind

DEGREE_DECIMALS = 6  # about 0.1 m


def describe(
    path: Path, format: TableFormat, kind: str | None, utc_offset_hours: float, causes: Sequence[str] = ()
) -> tuple[str, pd.DataFrame]:
    """A summary of a file, and its rows. Each kind of input is one case here."""
    match kind or gridded_kind(path) or guess_kind(path, format):
        case "weather":
            return describe_weather(path, format)
        case "raster":
            return describe_raster(path, format)
        case "fires":
            return _describe_fires(read_fire_records(path, format, utc_offset_hours), causes, path)
        case "firms":
            return _describe_events("FIRMS detections", firms.read_detections(path, format), "time_utc")
        case "lines":
            lines = read_lines(path, format)
            length_km = (pd.Series(map(GEOD.geometry_length, lines.geometry), lines.index) / 1000).round(3)
            rows = lines.assign(length_km=length_km, vertices=lines.count_coordinates())
            rows = rows.assign(towers=lines["towers"].map(bool)).rename(columns={"towers": "from_towers"})
            summary = f"Lines: {len(lines):,}, {length_km.sum():,.1f} km{_extent(*lines.total_bounds)}"
            return summary, pd.DataFrame(rows.drop(columns="geometry"))
        case _:
            features = read_vector(path, format)
            shapes = features.geometry.to_crs(WGS84)
            summary = f"Features: {len(features):,} in {features.crs.name}"
            wkt = shapely.to_wkt(shapes.array, rounding_precision=DEGREE_DECIMALS)
            rows = pd.DataFrame(features.drop(columns="geometry")).assign(geometry=wkt)
            return summary + (_extent(*shapes.total_bounds) if len(shapes) else ""), rows


def guess_kind(path: Path, format: TableFormat) -> str:
    """Tell whether a table or vector file holds "firms", "fires" or "lines", or is any other "vector"."""
    kinds = {
        "firms": Roles(format, ["acq_date", "acq_time"], aliases=firms.MCD14ML_HEADERS),
        "lines": Roles(format, ["tower"]),
        "fires": Roles(format, ["date"]),
    }
    header = _table_header(path, format, [role for roles in kinds.values() for role in roles.required])
    if not (tabular := bool(header) or is_table(path)):
        with open_layers(path) as layers:
            drawn = any(layer.may_hold("LineString") for layer in layers)
        features = read_features(path, format, prefer="LineString" if drawn else "Point")
        if holds_lines(features) and "date" not in format.columns:
            return "lines"
        types = features.geometry.explode().explode().geom_type.dropna()
        # A fire may come as its point together with its perimeter.
        header = list(features.columns)
        located = Roles(format, ["date"] if (types == "Point").any() else ["date", *COORDINATES])
        if types.str.contains("Polygon").any() and not located.satisfied_by(header):
            return "vector"
    if {"line", "tower"} & format.columns.keys():
        return "lines"
    if "date" in format.columns:
        return "fires"
    for kind, roles in kinds.items():
        if roles.satisfied_by(header):
            return kind
    if {*map(plain, header)} & {*TOWER_ALIASES["tower"]} - {*NAME_HEADERS}:
        return "lines"
    # A table without names is more likely fires whose date column needs a mapping than a list of places.
    places = Roles(format, ["name"], aliases={"name": NAME_HEADERS})
    return "fires" if tabular and not places.satisfied_by(header) else "vector"


def _table_header(path: Path, format: TableFormat, telling: list[str]) -> list[str]:
    """The header of the likeliest table. Beside a vector file, only a table of places counts."""
    if "table" not in (kinds := contents(path)):
        return []
    roles = Roles(format, COORDINATES, telling, firms.MCD14ML_HEADERS)
    sheets = read_sheets(path, roles)
    best = max(sheets, key=lambda sheet: (sheet.is_named(format.layer), sheet.header.rating), default=None)
    header = best.header.names if best else []
    return header if kinds == {"table"} or roles.satisfied_by(header) else []


def _describe_fires(fires: pd.DataFrame, causes: Sequence[str], path: Path) -> tuple[str, pd.DataFrame]:
    """The fires of the given causes, or all, with the number of each cause that is kept or left out."""
    if "cause" not in fires:
        if causes:
            raise FireOpsError(f"{path}: found no cause column: set {option('columns.cause', 'NAME')}")
        return _describe_events("Fire records", fires, "date")
    kept = has_cause(fires["cause"], causes) | (not causes)
    summary, rows = _describe_events("Fire records", fires[kept], "date")
    if kept.any():
        summary += f"\nCauses: {count_causes(rows['cause'])}"
    if not kept.all():
        summary += f"\nLeft out for their cause: {(~kept).sum():,} ({count_causes(fires['cause'][~kept])})"
    return summary, rows


def _describe_events(title: str, events: pd.DataFrame, when: str) -> tuple[str, pd.DataFrame]:
    summary = f"{title}: {len(events):,}"
    if len(events):
        positions = events[list(COORDINATES)]
        summary += f", {events[when].min():%Y-%m-%d} to {events[when].max():%Y-%m-%d}"
        summary += _extent(*positions.min(), *positions.max())
    return summary, events.round(dict.fromkeys(COORDINATES, DEGREE_DECIMALS))


def _extent(west: float, south: float, east: float, north: float) -> str:
    return f", longitude {west:.2f} to {east:.2f}, latitude {south:.2f} to {north:.2f}"
