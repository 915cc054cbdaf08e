"""Vector files through GDAL: archives, layers and coordinate systems."""

import logging
import zipfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from fire_ops.errors import FireOpsError
from fire_ops.sources import limits
from fire_ops.sources.coordinates import CRS_FIX, parse_crs, require_plausible
from fire_ops.table_format import TableFormat, option

log = logging.getLogger(__name__)

ARCHIVED_SUFFIXES = {".shp", ".gpkg", ".geojson", ".json", ".kml", ".gml", ".fgb", ".tab"}
# GDAL adds these to every placemark. The id is an XML anchor that exporters number by position.
KML_FIELDS = ["id", "altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon"]


class Layer(NamedTuple):
    source: str
    name: str
    geometry_type: str


def read_features(path: Path, format: TableFormat, prefer: str | None = None) -> gpd.GeoDataFrame:
    """The features of one layer, or of all the folders of a KML file, indexed from 1 and with a CRS.

    Among several layers, the only one with the preferred geometry type needs no choice by the user.
    """
    limits.require_file(path, limits.MAX_VECTOR_MB)
    try:
        parts = [_read_layer(layer, format) for layer in _choose(_layers(path), path, format, prefer)]
    except (DataSourceError, DataLayerError, shapely.errors.GEOSException) as error:
        reason = " ".join(str(error).split(";")[0].split())
        raise FireOpsError(
            f"{path} cannot be read as a vector file ({reason}): export it again as a GeoPackage"
        ) from error
    except (UnicodeError, LookupError) as error:
        raise FireOpsError(
            f"{path} has text in another encoding: set {option('encoding', 'NAME')}"
        ) from error
    features = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    features.index += 1
    if format.crs:
        features = features.set_crs(parse_crs(format.crs, path), allow_override=True)
    if features.crs is None or features.crs.name.startswith("Undefined"):
        raise FireOpsError(f"{path} does not say what its CRS is (a shapefile needs its .prj): {CRS_FIX}")
    if len(vertices := shapely.get_coordinates(features.geometry.array)):
        x, y = np.median(vertices, axis=0)
        require_plausible(x, y, features.crs, path)
    if format.unsigned and features.crs.is_geographic:
        flip = [side in format.unsigned for side in ("west", "south")]
        features.geometry = features.geometry.transform(lambda xy: np.where(flip, -np.abs(xy), xy))
    return features


def _layers(path: Path) -> list[Layer]:
    sources = [str(path)]
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            members = [PurePosixPath(name) for name in sorted(archive.namelist())]
        # GDAL looks only at an archive's top level. Names that start with a dot are macOS's metadata.
        sources = [
            f"/vsizip/{path.resolve()}/{member}"
            for member in members
            if member.suffix.lower() in ARCHIVED_SUFFIXES and not member.name.startswith(".")
        ] or sources
    return [
        Layer(source, name, geometry_type)
        for source in sources
        for name, geometry_type in pyogrio.list_layers(source)
        if geometry_type
    ]


def _choose(layers: list[Layer], path: Path, format: TableFormat, prefer: str | None) -> list[Layer]:
    if not layers:
        raise FireOpsError(f"{path} holds no geometry: export it again, or unpack it if it holds a table")
    chosen = [layer for layer in layers if format.layer in (None, layer.name)]
    if chosen and all(map(_is_kml, chosen)):
        return chosen
    if len(chosen) > 1 and prefer:
        chosen = [layer for layer in chosen if prefer in layer.geometry_type]
    if len(chosen) != 1:
        names = [layer.name for layer in layers]
        raise FireOpsError(f"{path} has the layers {names}: choose one with {option('layer', 'NAME')}")
    if len(layers) > 1:
        log.info("%s: reading the layer %r", path, chosen[0].name)
    return chosen


def _is_kml(layer: Layer) -> bool:
    return layer.source.lower().endswith((".kml", ".kmz"))


def _read_layer(layer: Layer, format: TableFormat) -> gpd.GeoDataFrame:
    features = pyogrio.read_dataframe(
        layer.source,
        layer=layer.name,
        encoding=format.encoding,
        force_2d=True,
        datetime_as_string=True,  # keeps each value's time zone
        on_invalid="ignore",
    )
    if _is_kml(layer):
        unused = [name for name in features if name != "geometry" and features[name].isna().all()]
        return features.drop(columns=KML_FIELDS + unused, errors="ignore").assign(folder=layer.name)
    return features
