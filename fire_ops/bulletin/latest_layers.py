"""The document of `latest.json` as the layers of a GeoPackage, whose columns are the same on every day."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

import geopandas as gpd
import pandas as pd
import pyogrio
import shapely
from pydantic import BaseModel

from fire_ops.bulletin.latest_files import GEOPACKAGE, ISSUE
from fire_ops.bulletin.latest_schema import (
    Bulletin,
    Caution,
    Day,
    Fires,
    Incident,
    Latest,
    Place,
    Reason,
    Span,
    Threat,
)
from fire_ops.lines.risk import LEARNED

TYPES = {bool: "boolean", int: "Int64", float: "float64"}
"""All else is text, and so are days and times, which keep their offset that way."""
SINGLE_PRECISION = ("corridor_probability", *LEARNED, "wind_max_ms", "gust_max_ms", "fwi")
"""As they are stored, so that a round of the watch reads back the night's very figures."""
MAIN_FIELDS = {"schema_version", "region", "is_simulated", "is_replay", "language"}


def to_geopackage(document: Latest, spans: gpd.GeoDataFrame) -> bytes:
    """Write the document's lists, but with all `spans` of its first day."""
    held = document.model_dump(mode="json", exclude={"spans"})
    places, incidents = held["places"], held["incidents"]
    threats = [each | {"incident_id": fire["incident_id"]} for fire in incidents for each in fire["threats"]]
    reasons = [
        each | {"place_id": place["place_id"], "date": place["date"]}
        for place in places
        for each in place["reasons"]
    ]
    points = [{"type": "Point", "coordinates": (each["longitude"], each["latitude"])} for each in threats]
    types = _types(Span) | dict.fromkeys(SINGLE_PRECISION, "float32")
    layers = {
        "places": (_table(Place, places), [each["geometry"] for each in places], "MultiLineString"),
        "incidents": (_table(Incident, incidents), [each["geometry"] for each in incidents], "MultiPolygon"),
        "threats": (_table(Threat, threats, "incident_id"), points, "Point"),
    }
    tables = {
        "reasons": _table(Reason, reasons, "place_id", "date"),
        "warnings": _table(Caution, held["warnings"]),
        "days": _table(Day, held["days"]),
        ISSUE: pd.DataFrame([{name: value for name, value in held.items() if name in MAIN_FIELDS}])
        .join(_table(Bulletin, [held["bulletin"] or {}]))
        .join(_table(Fires, [held["fires"]]).add_prefix("fires_")),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, GEOPACKAGE)
        spans = spans[[*types, "geometry"]].astype(types)
        pyogrio.write_dataframe(spans, path, "spans", geometry_type="LineString", use_arrow=True)
        for name, (table, shapes, kind) in layers.items():
            layer = gpd.GeoDataFrame(
                table, geometry=[shapely.geometry.shape(each) for each in shapes], crs=4326
            )
            pyogrio.write_dataframe(layer, path, name, geometry_type=kind, promote_to_multi=kind != "Point")
        for name, table in tables.items():
            pyogrio.write_dataframe(table, path, name)
        return path.read_bytes()


def spans_in(geopackage: bytes) -> gpd.GeoDataFrame:
    """Read the spans back. GDAL warns of a GeoPackage that has no name."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, GEOPACKAGE)).write_bytes(geopackage)
        return pyogrio.read_dataframe(path, "spans", use_arrow=True)


def _table(model: type[BaseModel], rows: Sequence[dict[str, Any]], *keys: str) -> pd.DataFrame:
    """Return items as rows, after the `keys` of what they belong to."""
    types = dict.fromkeys(keys, "str") | _types(model)
    flat = [
        {name: "; ".join(value) if isinstance(value := row.get(name), list) else value for name in types}
        for row in rows
    ]
    return pd.DataFrame(flat, columns=list(types)).astype(types)


def _types(model: type[BaseModel]) -> dict[str, str]:
    """Return the column type of each field, the ids first. Shapes and lists of items are no columns."""
    return {
        name: _type(field.annotation)
        for name, field in sorted(model.model_fields.items(), key=lambda item: not item[0].endswith("_id"))
        if field.annotation == list[str] or get_origin(field.annotation) not in (list, dict)
    }


def _type(annotation: Any) -> str:
    """The first argument of an optional or an annotated type is the type itself."""
    return _type(parts[0]) if (parts := get_args(annotation)) else TYPES.get(annotation, "str")
