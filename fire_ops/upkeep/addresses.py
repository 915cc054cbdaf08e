"""The doctor's checks of addresses: those of static downloads, which it tries, and those of alerts, which it reads."""

from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import requests

from fire_ops.bulletin.alerts import ALERT_URLS, HEARTBEAT_URL, setting
from fire_ops.credentials import without_credentials
from fire_ops.errors import FireOpsError
from fire_ops.products.catalog import Pipeline
from fire_ops.sources.ground import tiles
from fire_ops.sources.web import Service

TILE_SETS = {"elevation": tiles.DEM, "land_cover": tiles.WORLDCOVER}
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def check_download(pipeline: Pipeline, layer: str) -> str:
    """Ask for a file that a download would need. `layer` is one of `TILE_SETS`, or "osm"."""
    url = getattr(pipeline.region.downloads, key := f"{layer}_url")
    service = Service(shown := without_credentials(url), pipeline.region_grid.site.limits)
    if layer in TILE_SETS:
        # The open sea has no tiles.
        starts = (service.first_bytes(f"{url.rstrip('/')}/{path}") for path in _tile_paths(pipeline, layer))
        wanted, found = "tiles of the region", next(filter(None, starts), b"").startswith(TIFF_STARTS)
    else:
        wanted, found = "an index of extracts", b"FeatureCollection" in (service.first_bytes(url) or b"")
    if not found:
        raise FireOpsError(f"{shown} does not deliver {wanted}: correct downloads.{key}.")
    return f"{shown} delivers {wanted}"


def count_alert_addresses(region_name: str) -> int:
    """Refuse an address that could never be sent to. Each is a secret, and so goes by its number."""
    import apprise  # it loads a hundred services

    urls = setting(ALERT_URLS, region_name).split()
    for number, url in enumerate(urls, 1):
        if not apprise.Apprise().add(url):
            raise FireOpsError(f"Address {number} of {ALERT_URLS} is none that Apprise knows: correct it.")
    return len(urls)


def has_heartbeat(region_name: str) -> bool:
    """Refuse an address that could never be pinged."""
    if url := setting(HEARTBEAT_URL, region_name):
        try:
            scheme = urlsplit(requests.Request("GET", url).prepare().url or "").scheme
        except ValueError:
            scheme = None
        if scheme not in ("http", "https"):
            raise FireOpsError(f"{HEARTBEAT_URL} is no web address: give one that begins with https://.")
    return bool(url)


def _tile_paths(pipeline: Pipeline, layer: str) -> list[str]:
    """Return the region's tiles, those with most cells first."""
    tile_set = TILE_SETS[layer]
    corners = np.column_stack(pipeline.grid.centres_lon_lat) // tile_set.tile_deg * tile_set.tile_deg
    return [
        tile_set.path(f"{'SN'[y >= 0]}{abs(y):02d}", f"{'WE'[x >= 0]}{abs(x):03d}")
        for x, y in pd.DataFrame(corners.astype(int)).value_counts().index.tolist()
    ]
