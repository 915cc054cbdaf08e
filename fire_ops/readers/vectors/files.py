"""Vector files: their layers, in or out of an archive, and their coordinate systems."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError, FeatureError

from fire_ops.errors import FireOpsError
from fire_ops.readers import limits
from fire_ops.readers.containers import Member, unpacked
from fire_ops.readers.coordinates import CRS_FIX, parse_crs, require_plausible
from fire_ops.readers.datums import DATUM_HEADER, in_china, named_datum, noted_datum, shifted_datum, unshift
from fire_ops.readers.numerals import plain
from fire_ops.readers.roles import Roles
from fire_ops.readers.vectors.kml import FOLDERS, KML_SUFFIXES, NOTES, read_placemarks
from fire_ops.readers.vectors.osm import OSM_SUFFIXES, POWER_LINES
from fire_ops.readers.vectors.swapped_axes import Bounds, swap_back
from fire_ops.readers.vectors.wkt import holds_wkt, read_wkt_table
from fire_ops.schema.table_format import DEFAULT_FORMAT, TableFormat, option

log = logging.getLogger(__name__)

GDAL_SUFFIXES = {".shp", ".gpkg", ".gdbtable", ".geojson", ".json", ".gml", ".fgb", ".tab", ".mif", ".gpx"}
VECTOR_SUFFIXES = GDAL_SUFFIXES | OSM_SUFFIXES | KML_SUFFIXES
# What GBK and UTF-8 become in a shapefile that claims to be Western. No Western word looks so.
_GARBLED = re.compile("[\x80-\xff]{4}|[ÂÃ][\x80-\xbf]")


@dataclass(frozen=True)
class Layer:
    """A layer that GDAL reads."""

    source: Member
    name: str
    geometry_type: str

    @cached_property
    def info(self) -> dict[str, Any]:
        return pyogrio.read_info(self.source.file, self.name)

    @property
    def fields(self) -> list[str]:
        return list(self.info["fields"])

    def may_hold(self, geometry_type: str) -> bool:
        return geometry_type in self.geometry_type or self.geometry_type == "Unknown"

    def read(
        self, format: TableFormat, *, with_text: bool = True, bounds_lon_lat: Bounds | None = None
    ) -> gpd.GeoDataFrame:
        """The features, indexed from 1 and with a CRS. Swapped axes are mended where the bounds prove them."""
        path = self.source.name
        with _explained(self.source):
            features = self._features(format, with_text).reset_index(drop=True)
        features.index += 1
        if format.crs:
            features = features.set_crs(parse_crs(format.crs, path), allow_override=True)
        if features.crs is None or features.crs.name.startswith("Undefined"):
            raise FireOpsError(f"{path} does not say what its CRS is (a shapefile needs its .prj): {CRS_FIX}")
        if format.unsigned and features.crs.is_geographic:
            flip = [side in format.unsigned for side in ("west", "south")]
            features.geometry = features.geometry.transform(lambda xy: np.where(flip, -np.abs(xy), xy))
        if bounds_lon_lat:
            features.geometry = swap_back(features.geometry, bounds_lon_lat, path)
        if len(vertices := shapely.get_coordinates(features.geometry.array)):
            x, y = np.median(vertices, axis=0)
            require_plausible(x, y, features.crs, path)
        if features.crs.is_geographic:
            features = _unshifted(features, format, self, in_china(vertices))
        return features.drop(columns=NOTES, errors="ignore")

    def _features(self, format: TableFormat, with_text: bool) -> gpd.GeoDataFrame:
        if self.source.file.suffix.lower() != ".shp" or format.encoding:
            return self._read_gdal(format.encoding)
        if not with_text:
            return self._read_gdal("ISO-8859-1")  # takes any bytes
        if not self.fields:
            log.warning("%s: has no names or other attributes; is its .dbf missing?", self.source.name)
        # This is what pyogrio assumes of a shapefile that names no encoding, and it garbles any other.
        features = self._read_gdal("utf-8" if self.info["encoding"] == "ISO-8859-1" else None)
        texts = features.select_dtypes("string")
        if _GARBLED.search(" ".join([*features.columns, *texts.stack().dropna().unique()])):
            raise UnicodeError
        return features

    def _read_gdal(self, encoding: str | None, **options: Any) -> gpd.GeoDataFrame:
        def read(**options: Any) -> gpd.GeoDataFrame:
            return pyogrio.read_dataframe(self.source.file, encoding=encoding, **options)

        options |= {"layer": self.name, "force_2d": True, "on_invalid": "ignore"}
        options["datetime_as_string"] = True  # keeps each value's time zone
        try:
            return read(**options)
        except ValueError as error:
            info = pyogrio.read_info(self.source.file, self.name, encoding)
            is_date = info["dtypes"] == "datetime64[D]"
            if isinstance(error, UnicodeError) or not is_date.any():
                raise
        # GDAL takes a date such as 0000-11-30, but Python does not. As text, it rejects a row only if used.
        casts = ", ".join(f'CAST("{name}" AS CHARACTER(10)) AS "{name}"' for name in info["fields"][is_date])
        dates = read(sql=f'SELECT {casts} FROM "{self.name}"', sql_dialect="OGRSQL", read_geometry=False)
        return read(columns=info["fields"][~is_date], **options).join(dates)[[*info["fields"], "geometry"]]


class OsmLines(Layer):
    """The power lines among the roads, rivers and other ways of an OpenStreetMap extract."""

    def _features(self, format: TableFormat, with_text: bool) -> gpd.GeoDataFrame:
        return self._read_gdal(None, where=POWER_LINES, columns=["osm_id", "name", "other_tags"])


class WktTable(Layer):
    """A CSV file with its geometry in a column of well-known text."""

    @property
    def fields(self) -> list[str]:
        return list(self._features(DEFAULT_FORMAT, with_text=True))

    def _features(self, format: TableFormat, with_text: bool) -> gpd.GeoDataFrame:
        return read_wkt_table(self.source, format.encoding)


@dataclass(frozen=True)
class Placemarks(Layer):
    """All the KML in a file. Its folders are not layers, since they need no choice by the user."""

    documents: Sequence[Member]

    @property
    def fields(self) -> list[str]:
        return [FOLDERS]

    def _features(self, format: TableFormat, with_text: bool) -> gpd.GeoDataFrame:
        marks = read_placemarks(self.source.name, self.documents, format.encoding)
        if (chosen := marks[FOLDERS].map(lambda folders: format.layer in folders)).any():
            return marks[chosen]
        if format.layer not in (None, self.name):
            raise _choice(self.source.name, list(marks["folder"].unique()))
        return marks


def read_features(
    path: Path, format: TableFormat, prefer: str | None = None, *, with_text: bool = True
) -> gpd.GeoDataFrame:
    """The features of the layers that `choose` gives, indexed from 1 and with a CRS.

    Without `with_text`, a shapefile's text is not checked, and may be garbled.
    """
    with open_layers(path) as layers:
        parts = [layer.read(format, with_text=with_text) for layer in choose(layers, path, format, prefer)]
    parts = [part for part in parts if len(part)] or parts[:1]
    spellings = {name.casefold(): name for part in parts for name in part}
    if len(parts) > 1:
        parts = [
            part.to_crs(parts[0].crs).rename(columns=lambda n: spellings[n.casefold()]) for part in parts
        ]
    features = pd.concat(parts, ignore_index=True).drop(columns=FOLDERS, errors="ignore")
    features.index += 1
    return features


@contextmanager
def open_layers(path: Path) -> Iterator[list[Layer]]:
    """The layers of a file, or of all the vector files in an archive. They last for the block."""
    with unpacked(path, limits.MAX_VECTOR_MB) as members:
        layers: list[Layer] = []
        if documents := [member for member in members if member.file.suffix.lower() in KML_SUFFIXES]:
            layers.append(Placemarks(Member(path, path), path.stem, "Unknown", documents))
        for source in _gdal_sources(members, path):
            layers += _gdal_layers(source, is_alone=source.name == path)
        if not layers:
            names = [member.name.name for member in members[:10] if member.name != path]
            raise FireOpsError(
                f"{path} holds no vector file, only {names}: unpack it, and name the file that is meant"
                if names
                else f"{path} holds no geometry: if it is a table, save it as CSV or XLSX"
            )
        yield layers


def choose(layers: list[Layer], path: Path, format: TableFormat, prefer: str | None) -> list[Layer]:
    """The layer that the user names, or the only one of the preferred geometry type, or an archive's like ones."""
    if format.layer:
        chosen = [layer for layer in layers if layer.name == format.layer]
        chosen = chosen or [layer for layer in layers if isinstance(layer, Placemarks)]
    else:
        chosen = [layer for layer in layers if prefer and layer.may_hold(prefer)] or layers
    ways = [
        layer
        for layer in chosen
        if layer.name == "lines" and layer.source.file.suffix.lower() in OSM_SUFFIXES
    ]
    if ways and prefer == "LineString":
        return [OsmLines(layer.source, layer.name, layer.geometry_type) for layer in ways]
    if not chosen or (len(chosen) > 1 and not _belong_together(chosen, path)):
        raise _choice(path, [layer.name for layer in layers])
    if len(layers) > 1:
        log.info("%s: reading the layers %s", path, [layer.name for layer in chosen])
    return chosen


def _belong_together(layers: list[Layer], path: Path) -> bool:
    """Whether an archive's layers are parts of one thing. Its roads must not pass for more power lines."""
    if any(layer.source.name == path and not isinstance(layer, Placemarks) for layer in layers):
        return False
    fields = [set(map(plain, layer.fields)) for layer in layers]
    if all(layer.may_hold("LineString") for layer in layers):
        has_voltage = Roles(DEFAULT_FORMAT, ["voltage"]).satisfied_by
        if all(isinstance(layer, Placemarks) or has_voltage(layer.fields) for layer in layers):
            return True
    if all(layer.may_hold("Point") for layer in layers):  # FIRMS's recent detections lack a column
        return set.union(*fields) in fields
    kinds = {layer.geometry_type.removeprefix("Multi").split()[0] for layer in layers}
    return len(kinds) == 1 and all(names == fields[0] for names in fields)


def _choice(path: Path, names: list[str]) -> FireOpsError:
    return FireOpsError(f"{path} has the layers {names}: choose one with {option('layer', 'NAME')}")


def _gdal_sources(members: list[Member], path: Path) -> list[Member]:
    sources = [
        # A FileGDB is a folder.
        Member(member.file.parent, member.name.parent) if suffix == ".gdbtable" else member
        for member in members
        if (suffix := member.file.suffix.lower()) not in KML_SUFFIXES
        and (suffix in VECTOR_SUFFIXES or member.name == path or holds_wkt(member.file))
    ]
    return list(dict.fromkeys(sources))


def _gdal_layers(source: Member, is_alone: bool) -> list[Layer]:
    suffix = source.file.suffix.lower()
    if holds_wkt(source.file):
        return [WktTable(source, source.name.stem, "Unknown")]
    if suffix in (".json", ".geojson"):
        limits.require_whole_download(source.file, source.name)
    try:
        with _explained(source):
            listed = pyogrio.list_layers(source.file)
    except FireOpsError:
        if is_alone or suffix != ".json":
            raise
        log.warning("%s: left out, since it cannot be read as GeoJSON", source.name)
        return []
    return [Layer(source, name, geometry_type) for name, geometry_type in listed if geometry_type]


@contextmanager
def _explained(source: Member) -> Iterator[None]:
    try:
        yield
    except (DataSourceError, DataLayerError, FeatureError, shapely.errors.GEOSException) as error:
        reason = " ".join(str(error).split(";")[0].replace(str(source.file), source.file.name).split())
        suffix = source.file.suffix.lower()
        if suffix == ".shp" and ".shx" in reason:
            reason, fix = "its .shx is missing", "keep the .shp, .shx, .dbf and .prj together"
        elif suffix in VECTOR_SUFFIXES:
            fix = f"it is damaged or is not a {suffix} file, so save or download it again"
        else:
            fix = "give a GeoPackage, shapefile, GeoJSON or KML file, or a table named .csv or .xlsx"
        raise FireOpsError(f"{source.name} cannot be read as a vector file ({reason}): {fix}") from error
    except (UnicodeError, LookupError) as error:
        raise FireOpsError(
            f"{source.name} has text in another encoding: set {option('encoding', 'NAME')}, such as gbk for "
            "Chinese, cp1252 for Western text, or utf-8"
        ) from error


def _unshifted(
    features: gpd.GeoDataFrame, format: TableFormat, layer: Layer, heed_notes: bool
) -> gpd.GeoDataFrame:
    """Convert the features that the user, a field, or else a name or description marks as GCJ-02 or BD-09."""
    path = layer.source.name
    datums = pd.Series(format.crs, features.index, object)
    for name in features:
        if DATUM_HEADER.fullmatch(plain(name)):
            tags = features[name].astype("str")[datums.isna()].dropna()
            datums[tags.index] = tags.map({tag: named_datum(tag, None, path) for tag in tags.unique()})
    if heed_notes:
        notes = features.get(NOTES, pd.Series("", features.index))[datums.isna()]
        title = layer.name.replace("_", " ")
        datums[notes.index] = notes.map(
            {n: noted_datum([title, *n.splitlines()], path) for n in notes.unique()}
        )
    for tag in datums.dropna().unique():
        if datum := shifted_datum(tag):
            marked = features.geometry[datums == tag]
            features.loc[marked.index, "geometry"] = marked.transform(partial(unshift, datum=datum))
    return features
