"""The island, with lines in known places and a stand-in for FIRMS that sees only the fires that a test lights."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from fire_ops.config import load_region, region_path
from fire_ops.products.catalog import Pipeline
from fire_ops_tests.bulletin.cases import EARTH
from fire_ops_tests.standins import KEY
from fire_ops_tests.standins.firms import Firms
from fire_ops_tests.standins.world import World

HOUR = timedelta(hours=1)


@dataclass
class LitWorld(World):
    lit: list = field(default_factory=list)

    @property
    def utc(self):
        return pd.Timestamp(datetime.now(UTC)).tz_convert(None)

    def light(self, longitude, latitude):
        """Its detection has just arrived."""
        self.lit.append((longitude, latitude, self.utc.floor("min") - 3 * HOUR, 0))

    def fires(self, day):
        return [fire for fire in self.lit if fire[2].normalize() == day]


def place(east_km, north_km=0):
    """Return a longitude and a latitude, from the middle of the island."""
    middle = np.mean(Pipeline(load_region()).grid.centres_lon_lat, axis=1)
    longitude, latitude, _ = EARTH.fwd(*EARTH.fwd(*middle, 0, 1000 * north_km)[:2], 90, 1000 * east_km)
    return round(longitude, 5), round(latitude, 5)


def lay_lines(region):
    """Replace the network by two circuits that run north through the middle, 200 m apart."""
    shapes = [shapely.LineString([place(east_km, -10), place(east_km, 10)]) for east_km in (0, -0.2)]
    columns = {"id": ["small", "big"], "name": ["<b>Spur</b>", "Trunk"], "voltage_kv": [66, 400]}
    gpd.GeoDataFrame(columns, geometry=shapes, crs=4326).to_file(region.lines.paths()[0])
    Pipeline(region).line_spans.update()


def use_firms(monkeypatch, settings=""):
    """Give the region in use the stand-in as its fire source, and return that."""
    firms = Firms(LitWorld(), KEY)
    source = f'[downloads]\npause_s = 0.01\n{settings}\n[fires]\nsource = "firms"\nurl = "{firms.url}"\n\n'
    region_path().write_text(re.sub(r"\[fires\].*?\n\n", source, region_path().read_text(), flags=re.DOTALL))
    monkeypatch.setenv("FIRMS_MAP_KEY", KEY)
    return firms
