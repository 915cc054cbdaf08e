"""What the duty officer's tests share."""

import json
from contextlib import contextmanager
from itertools import combinations

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS, Geod

from fire_ops.bulletin import archive as bulletin
from fire_ops.bulletin.faults import faults_of
from fire_ops.bulletin.gathering import gather
from fire_ops.features.grid import Grid
from fire_ops.lines.spans import cut_into_spans
from fire_ops.products.catalog import Pipeline
from fire_ops_tests.browser import open_page
from fire_ops_tests.standins.server import Reply, Server

EARTH = Geod(ellps="WGS84")
NAMES = [
    "<script>document.title='taken'</script><img src=x onerror=\"document.title='taken'\">",
    "=cmd|' /C calc'!A0",
    "雅江–康定 500kV",
    "{line} {{ 7 * 7 }} </script>",
]
GRID = Grid(CRS("+proj=laea +lat_0=40 +lon_0=0 +datum=WGS84"), 5000, 0, 10_000, np.ones((2, 3), bool))
"""Cells 0 1 2 above 3 4 5, with the south-west corner at the projection's origin."""


READERS = {
    "gpkg": gpd.read_file,
    "geojson": gpd.read_file,
    "csv": pd.read_csv,
    "xlsx": lambda path: pd.read_excel(path, "Spans", engine="calamine"),
}
SECRET = "s3cret-token"


class Inbox(Server):
    def __init__(self):
        super().__init__()
        self.messages, self.address = [], f"{self.url.replace('http', 'json')}/{SECRET}"

    def answer(self, method, path, headers, body):
        if method == "POST":
            self.messages.append(json.loads(body))
        return Reply("ok")

    def take(self, words=""):
        """Return the texts whose titles have the words, and forget all."""
        texts = [message["message"] for message in self.messages if words in message["title"]]
        self.messages.clear()
        return texts


def issue(region, day, replay=False, **notices):
    """Write a day's bulletin from what is published, and return its path and its situation."""
    situation = gather(pipeline := Pipeline(region, day), day, replay, notices)
    return bulletin.issue(pipeline.store, situation), situation


def faults(situation):
    """Return the words of the warnings, by cause."""
    return {fault.cause: fault.message.text("en") for fault in faults_of(situation)}


def spans_of(*shapes, max_span_m=1000, towers=(), crs=GRID.crs):
    """Cut lines called a, b, c... from shapes or from lists of points."""
    geometry = [
        shape if isinstance(shape, shapely.Geometry) else shapely.LineString(shape) for shape in shapes
    ]
    columns = {"line_id": list("abcdefgh"[: len(shapes)]), "name": None, "voltage_kv": 220.0}
    return cut_into_spans(
        gpd.GeoDataFrame(columns, geometry=geometry, crs=crs).assign(
            towers=[towers] * len(shapes), assets=[towers or (None,)] * len(shapes)
        ),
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


def unfolded(page, *folds):
    """Open the folds of these ids, as a reader does."""
    for fold in folds:
        if page.get_attribute(f"#{fold}", "open") is None:
            page.click(f"#{fold} > summary")
    return drawn(page)


def cells(page, field):
    return drawn(page).locator(f"#lines .tabulator-cell[tabulator-field={field}]").all_inner_texts()


def line_names(page):
    return drawn(page).locator("#lines .tabulator-row button").all_inner_texts()


def badges_apart(page):
    """Return how many badges the map has. None may cover another."""
    boxes = [badge.bounding_box() for badge in page.locator("#map .badge").all()]
    for a, b in combinations(boxes, 2):
        assert max(abs(a["x"] - b["x"]), abs(a["y"] - b["y"])) >= 24
    return len(boxes)


def alarms(page):
    """Return the warnings, with their details unfolded."""
    page.evaluate("all('#warnings details').forEach(part => part.open = true)")
    return " ".join(page.locator(".banner:visible, #warnings").all_inner_texts())


def one_in(text):
    """Read a chance back from the page's words."""
    return 1 / float(text.split("1 in ")[1].split()[0].rstrip(".,").replace(",", ""))


def worst_per_km(spans):
    """Return the span with the highest chance along one kilometre, as `per_km`."""
    per_km = 1 - (1 - spans["corridor_probability"].astype(float)) ** (1000 / spans["length_m"])
    return spans.assign(per_km=per_km).loc[per_km.idxmax()]
