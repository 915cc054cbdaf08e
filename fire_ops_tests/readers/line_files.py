"""Line files as their makers write them."""

import io
import zipfile

import geopandas as gpd
from shapely import LineString

from fire_ops.readers.lines.towers import GEOD

SPAN_KM = 0.409


def route(count=5, north=0.0):
    return [(round(102.2 + 0.004 * i, 6), round(27.9 + north + 0.001 * i, 6)) for i in range(count)]


def drawn(name, north=0.0, **fields):
    columns = {"name": name, **fields}
    return gpd.GeoDataFrame([columns], geometry=[LineString(route(north=north))], crs=4326)


def spans_by_name(lines):
    """Each line's length in spans of `route`, which is one less than its towers unless it zigzags."""
    spans = [round(GEOD.geometry_length(line) / 1000 / SPAN_KM, 1) for line in lines.geometry]
    assert lines["name"].is_unique
    return dict(zip(lines["name"], spans, strict=True))


def packed(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def zipped(path, members):
    path.write_bytes(packed(members))
    return path


def as_members(folder, name, features, **options):
    """The files of a layer, for `zipped`."""
    (path := folder / "members" / name).parent.mkdir(parents=True, exist_ok=True)
    features.to_file(path, **options)
    parts = path.iterdir() if path.is_dir() else path.parent.glob(f"{path.stem}.*")
    return {part.relative_to(folder / "members").as_posix(): part.read_bytes() for part in parts}
