"""The Copernicus DEM, WorldCover and Geofabrik. Tiles are far coarser than the real ones."""

import functools
import re
import struct
import zlib

import numpy as np
import rasterio
import shapely
from rasterio.transform import from_origin

from fire_ops_tests.standins.server import NOT_FOUND, Reply, Server

DEM = re.compile(r"/dem/(Copernicus_DSM_COG_30_([NS]\d\d)_00_([EW]\d{3})_00_DEM)/\1\.tif")
COVER = re.compile(r"/cover/v200/2021/map/(ESA_WorldCover_10m_2021_v200)_([NS]\d\d)([EW]\d{3})_Map\.tif")
PIXELS_PER_DEGREE = 120


class Static(Server):
    """`files` are served in place of synthetic ones, and `sea` holds the corners that have no tile."""

    def __init__(self, world):
        super().__init__()
        self.world, self.files, self.sea = world, {}, set()
        self.dem_url, self.cover_url = f"{self.url}/dem", f"{self.url}/cover"
        self.osm_url = f"{self.url}/index-v1.json"
        self._tile = functools.cache(self._draw)

    def answer(self, method, path, headers, body):
        if path in self.files:
            return Reply(self.files[path])
        if match := DEM.fullmatch(path) or COVER.fullmatch(path):
            south, west = (int(name[1:]) * (-1 if name[0] in "SW" else 1) for name in match.groups()[1:])
            return NOT_FOUND if (west, south) in self.sea else Reply(self._tile(match.re is DEM, west, south))
        if path == "/index-v1.json":
            shapes = {"continent": (None, 20), "province": ("continent", 1)}
            features = [
                {
                    "type": "Feature",
                    "properties": {
                        "id": name,
                        "parent": parent,
                        "urls": {"pbf": f"{self.url}/{name}.osm.pbf"},
                    },
                    "geometry": shapely.box(*self.world.bounds).buffer(margin_deg).__geo_interface__,
                }
                for name, (parent, margin_deg) in shapes.items()
            ]
            return Reply({"type": "FeatureCollection", "features": features})
        return Reply(self._extract()) if path == "/province.osm.pbf" else NOT_FOUND

    def _draw(self, is_dem, west, south):
        size_deg = 1 if is_dem else 3
        offsets = (np.arange(size_deg * PIXELS_PER_DEGREE) + 0.5) / PIXELS_PER_DEGREE
        points = west + offsets, south + size_deg - offsets[:, None]
        values = (
            self.world.elevation_m(*points).astype("float32") if is_dem else self.world.land_cover(*points)
        )
        transform = from_origin(west, south + size_deg, 1 / PIXELS_PER_DEGREE, 1 / PIXELS_PER_DEGREE)
        with rasterio.MemoryFile() as file:
            with file.open("COG", *values.shape, 1, "EPSG:4326", transform, values.dtype) as tile:
                tile.write(values, 1)
            return file.read()

    def _extract(self):
        """Three villages, two roads, a footpath and two power lines."""
        at = self.world.at
        places = [({"place": "village", "name": f"Village {n}"}, at(0.2 * n, 0.25 * n)) for n in (1, 2, 3)]
        ways = [
            ({"highway": "primary"}, [at(0, 0.2), at(0.5, 0.3), at(1, 0.2)]),
            ({"highway": "tertiary"}, [at(0.5, 0.3), at(0.6, 1)]),
            ({"highway": "path"}, [at(0.1, 0.9), at(0.2, 0.9)]),
            ({"power": "line", "name": "South", "voltage": "500000"}, [at(0.1, 0.1), at(0.9, 0.3)]),
            ({"power": "line", "name": "North", "voltage": "220000"}, [at(0.1, 0.8), at(0.9, 0.7)]),
        ]
        return _pbf(places, ways)


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _signed(number):
    return 2 * number if number >= 0 else -2 * number - 1


def _field(number, value):
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _pbf(places, ways):
    """The few protobuf messages of OpenStreetMap's PBF format that points and lines need."""
    strings = ["", *sorted({word for tags, _ in places + ways for pair in tags.items() for word in pair})]

    def tagged(tags):
        keys, values = (b"".join(_varint(strings.index(w)) for w in words) for words in (tags, tags.values()))
        return _field(2, keys) + _field(3, values) if tags else b""

    nodes, lines = list(places), b""
    for number, (tags, points) in enumerate(ways, 1):
        steps = [len(nodes) + 1] + [1] * (len(points) - 1)
        nodes += [({}, point) for point in points]
        lines += _field(3, _field(1, number) + tagged(tags) + _field(8, bytes(map(_signed, steps))))
    points = b"".join(
        _field(
            1,
            _field(1, _signed(number))
            + tagged(tags)
            + _field(8, _signed(round(y * 1e7)))
            + _field(9, _signed(round(x * 1e7))),
        )
        for number, (tags, (x, y)) in enumerate(nodes, 1)
    )
    table = _field(1, b"".join(_field(1, word.encode()) for word in strings))
    blocks = {
        b"OSMHeader": _field(4, b"OsmSchema-V0.6"),
        b"OSMData": table + _field(2, points) + _field(2, lines),
    }
    content = b""
    for kind, block in blocks.items():
        blob = _field(2, len(block)) + _field(3, zlib.compress(block))
        header = _field(1, kind) + _field(3, len(blob))
        content += struct.pack(">I", len(header)) + header + blob
    return content
