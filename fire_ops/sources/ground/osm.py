"""Roads, settlements and power lines from Geofabrik's extracts of OpenStreetMap, as local GeoPackages."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin

import geopandas as gpd
import pandas as pd
import shapely
from pyogrio.errors import DataLayerError, DataSourceError, FeatureError

from fire_ops.disk import replacing
from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import area_name, snapped
from fire_ops.readers.vectors.osm import tag_of
from fire_ops.sources.origin import digest
from fire_ops.sources.web import DEFAULT_LIMITS, RequestLimits, Service

# A coarse outline strays over borders, and a neighbouring country can be gigabytes.
LEAST_SHARE = 0.002
PBF_MARK = b"OSMHeader"


class Layer(NamedTuple):
    """Which of OpenStreetMap's features make up one of our layers."""

    osm_layer: str
    where: str
    columns: list[str]


_ROADS = "'motorway', 'trunk', 'primary', 'secondary', 'tertiary', 'unclassified'"
LAYERS = {
    "roads": Layer("lines", f"highway IN ({_ROADS})", ["highway"]),
    "settlements": Layer("points", "place IN ('city', 'town', 'village', 'hamlet')", ["place"]),
    "power_lines": Layer("lines", """other_tags LIKE '%"power"=>"line"%'""", ["other_tags"]),
}


def fetch_osm(
    layer: str, boundary: shapely.Geometry, folder: Path, url: str, limits: RequestLimits = DEFAULT_LIMITS
) -> Path:
    """One of `LAYERS`, within the bounds of a boundary in degrees. The layers share their downloads."""
    bounds = snapped(boundary.bounds)
    target = folder / f"osm_{layer}_{area_name(bounds)}_{digest(boundary.wkb)}.gpkg"
    if target.exists():
        return target
    service = Service("Geofabrik", limits)
    downloads = folder / "geofabrik"
    with service.alone_in(downloads):
        urls = extracts_for(boundary, service, url, downloads)
        extracts = [_kept(service, pbf, downloads, PBF_MARK) for pbf in urls]
    features = read_layer(layer, extracts, bounds)
    if features.empty:
        raise FireOpsError(f"OpenStreetMap has no {layer} within {bounds}: give that layer as a file")
    with replacing(target) as draft:
        features.to_file(draft, layer=layer)
    return target


def extracts_for(boundary: shapely.Geometry, service: Service, index_url: str, folder: Path) -> list[str]:
    """The addresses of a boundary's extracts, by Geofabrik's index, which is kept in the folder."""
    path = _kept(service, index_url, folder, b"FeatureCollection")
    try:
        chosen = choose_extracts(gpd.GeoDataFrame.from_features(json.loads(path.read_bytes())), boundary)
    except (ValueError, KeyError) as error:
        path.unlink()
        raise FireOpsError(
            f"Geofabrik's index should give each extract an id, a parent, a shape and urls.pbf, but does not "
            f"({error}): check downloads.osm_url"
        ) from None
    return [urljoin(index_url, pbf) for pbf in chosen]


def choose_extracts(index: gpd.GeoDataFrame, boundary: shapely.Geometry) -> list[str]:
    """The addresses of the smallest extracts that cover the boundary's land."""
    leaves = index[~index["id"].isin(index["parent"])]
    shapes = shapely.make_valid(leaves.geometry.to_numpy())
    areas = shapely.area(shapes)
    uncovered, chosen = boundary, []
    for at in areas.argsort():
        if uncovered.intersection(shapes[at]).area <= LEAST_SHARE * boundary.area:
            continue
        smaller = shapely.union_all(shapes[(areas < areas[at]) & shapely.intersects(shapes, shapes[at])])
        # Bundles such as the Alps or the whole United States would add only sea.
        if smaller.intersection(shapes[at]).area < areas[at] / 2:
            uncovered = uncovered.difference(shapes[at])
            chosen.append(leaves["urls"].iloc[at]["pbf"])
    if not chosen:
        raise FireOpsError(f"Geofabrik has no extract within {boundary.bounds}: check the region's boundary")
    return chosen


def read_layer(layer: str, extracts: Sequence[Path], bounds: tuple[float, ...]) -> gpd.GeoDataFrame:
    """GDAL streams each extract, so only the matching features are in memory."""
    osm_layer, where, columns = LAYERS[layer]
    parts = []
    for path in extracts:
        try:
            parts.append(
                gpd.read_file(
                    path, bounds, columns=["osm_id", "name", *columns], layer=osm_layer, where=where
                )
            )
        except (DataSourceError, DataLayerError, FeatureError) as error:
            raise FireOpsError(f"{path} is damaged: delete it and run again") from error
    features = pd.concat(parts, ignore_index=True).drop_duplicates("osm_id")
    if "other_tags" in features:
        features["voltage"] = tag_of(features.pop("other_tags"), "voltage")
    return features


def _kept(service: Service, url: str, folder: Path, mark: bytes) -> Path:
    path = folder / f"{digest(url.encode())}_{url.rpartition('/')[2]}"
    return path if path.exists() else service.download(url, path, lambda start: mark in start)
