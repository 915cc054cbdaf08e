"""Power lines among the features of OpenStreetMap."""

import geopandas as gpd
import pandas as pd

OSM_SUFFIXES = {".osm", ".pbf"}
POWER_LINES = """other_tags LIKE '%"power"=>"line"%' OR other_tags LIKE '%"power"=>"minor_line"%'"""


def without_other_ways(features: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The overhead power lines of a layer that comes from OpenStreetMap. Any other layer stays whole."""
    if "other_tags" in features:
        tags = features["other_tags"]
        features = features.assign(
            **{key: tag_of(tags, key) for key in ("power", "voltage") if key not in features}
        )
    elif not {"power", "highway"} <= set(features):
        return features
    return features[features["power"].isin(["line", "minor_line"])]


def tag_of(other_tags: pd.Series, key: str) -> pd.Series:
    """Return one key's values from the column in which GDAL gathers the rarer tags."""
    return other_tags.astype("str").str.extract(f'"{key}"=>"([^"]*)"')[0]
