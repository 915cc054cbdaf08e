"""What the duty officer's tests share."""

from contextlib import contextmanager

import geopandas as gpd
import numpy as np
import shapely
from pyproj import CRS, Geod

from fire_ops.features.grid import Grid
from fire_ops.lines.spans import cut_into_spans
from fire_ops_tests.browser import open_page

EARTH = Geod(ellps="WGS84")
NAMES = [
    "<script>document.title='taken'</script><img src=x onerror=\"document.title='taken'\">",
    "=cmd|' /C calc'!A0",
    "雅江–康定 500kV",
    "{line} {{ 7 * 7 }} </script>",
]
GRID = Grid(CRS("+proj=laea +lat_0=40 +lon_0=0 +datum=WGS84"), 5000, 0, 10_000, np.ones((2, 3), bool))
"""Cells 0 1 2 above 3 4 5, with the south-west corner at the projection's origin."""


def spans_of(*shapes, max_span_m=1000, towers=(), crs=GRID.crs):
    """Cut lines called a, b, c... from shapes or from lists of points."""
    geometry = [
        shape if isinstance(shape, shapely.Geometry) else shapely.LineString(shape) for shape in shapes
    ]
    columns = {"line_id": list("abcdefgh"[: len(shapes)]), "name": None, "voltage_kv": 220.0}
    return cut_into_spans(
        gpd.GeoDataFrame(columns, geometry=geometry, crs=crs).assign(towers=[towers] * len(shapes)),
        max_span_m,
    )


def drawn(page):
    page.wait_for_selector("body[aria-busy=false]")
    return page


@contextmanager
def opened(path, now=None, **options):
    """Yield a bulletin in a browser that is offline. It must raise no error and ask for nothing."""
    with open_page(offline=True, **options) as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
        if now:
            page.clock.install(time=now)
        page.goto(f"file://{path}")
        yield drawn(page)
        assert not faults


def one_in(text):
    """Read a chance back from the page's words."""
    return 1 / float(text.split("1 in ")[1].split()[0].rstrip(".,").replace(",", ""))
