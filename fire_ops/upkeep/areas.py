"""A new region's area: cut from a boundary file by a feature's name, and with the UTC offset of its place."""

import difflib
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import geopandas as gpd
import pandas as pd
import shapely
import tzfpy

from fire_ops.errors import FireOpsError
from fire_ops.readers.coordinates import WGS84
from fire_ops.readers.lines.network import read_vector
from fire_ops.readers.numerals import plain
from fire_ops.schema.days import utc_now

ALIKE_SHARE = 0.9
"""Two outlines that share this much of their area are of one place."""


class Cut(NamedTuple):
    """The features that go by a name in one column of one file."""

    path: Path
    column: str
    name: str
    """As the file spells it."""
    shapes: gpd.GeoSeries

    def __str__(self) -> str:
        features = "feature" if len(self.shapes) == 1 else "features"
        return f"{len(self.shapes)} {features} of {self.path.name} whose {self.column} is {self.name}"


def read_areas(path: Path) -> gpd.GeoDataFrame:
    """Return a file's polygons in degrees."""
    features = read_vector(path).to_crs(WGS84)
    features = features.set_geometry(features.make_valid())
    if (areas := features[shapely.area(features.geometry.array) > 0]).empty:
        raise FireOpsError(f"{path} holds no polygon: a boundary must outline an area.")
    return areas


def cut(paths: Sequence[Path], feature: str) -> Cut:
    """Find a `NAME` in any column of some files, or a `COLUMN=NAME`. Case, accents and spaces do not count."""
    column, _, name = feature.rpartition("=")
    cuts, names = list[Cut](), dict[str, str]()
    for path in paths:
        areas = read_areas(path)
        for header, values in pd.DataFrame(areas.drop(columns=areas.geometry.name)).items():
            if not column or plain(column) == plain(str(header)):
                texts = values.dropna().astype(str)
                names |= {plain(text): text for text in texts}
                if plain(name) and len(found := texts[texts.map(plain) == plain(name)]):
                    cuts.append(Cut(path, str(header), found.iloc[0], areas.geometry[found.index]))
    if not cuts:
        similar = [key for key in names if plain(name) in key][:5] or difflib.get_close_matches(
            plain(name), names
        )
        hint = f"did you mean {' or '.join(names[key] for key in similar)}?" if similar else ""
        raise FireOpsError(
            f"No feature of {', '.join(path.name for path in paths) or 'a boundary file'} is called {feature}: "
            f"{hint or '`fire-ops inspect FILE` lists them.'}"
        )
    first = cuts[0].shapes.union_all()
    if others := [each for each in cuts if not _are_alike(first, each.shapes.union_all())]:
        raise FireOpsError(
            f"{name} could be {cuts[0]}, or {others[0]}: choose with --boundary FILE --feature COLUMN=NAME."
        )
    return cuts[0]


def standard_offset(outline: shapely.Geometry) -> tuple[float, str]:
    """Return the hours by which standard time is ahead of UTC in the middle of an area, and the zone's name."""
    middle = outline.representative_point()
    zone = ZoneInfo(tzfpy.get_tz((middle.x + 180) % 360 - 180, middle.y) or "UTC")
    # Summer time is the later one, whichever half of the year it falls in.
    offsets = [datetime(utc_now().year, month, 15, tzinfo=zone).utcoffset() for month in (1, 7)]
    return min(offset.total_seconds() for offset in offsets if offset is not None) / 3600, zone.key


def _are_alike(one: shapely.Geometry, other: shapely.Geometry) -> bool:
    return bool(one.intersection(other).area >= ALIKE_SHARE * one.union(other).area)
