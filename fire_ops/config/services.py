"""The services of static layers, and the limits on every download."""

from pathlib import Path
from typing import Any

from pydantic import Field

from fire_ops import home
from fire_ops.config.base import Section

DOWNLOAD = "download"
STATIC_DOWNLOADS = {
    "elevation": "elevation.tif",
    "land_cover": "land_cover.tif",
    "roads": "roads.gpkg",
    "settlements": "settlements.gpkg",
    "lines": "lines.gpkg",
}


class Downloads(Section):
    """Where static layers come from, and how long to bear with any service."""

    layers: tuple[str, ...] = ()
    """Those that the region file gives as "download"."""
    elevation_url: str = "https://copernicus-dem-90m.s3.amazonaws.com"
    land_cover_url: str = "https://esa-worldcover.s3.eu-central-1.amazonaws.com"
    osm_url: str = "https://download.geofabrik.de/index-v1.json"
    nightly_deadline_s: float = Field(1800, gt=0)
    backfill_deadline_s: float = Field(48 * 3600, gt=0)
    cems_wait_s: float = Field(180, ge=0)
    """How long a backfill waits for a year of CEMS, before it leaves the job to a later run. With 0, no run asks."""
    queue_at_night: bool = True
    """Whether nights ask Copernicus for the newest days. Otherwise forecasts stand in until a backfill does."""
    timeout_s: float = Field(60, gt=0)
    tries: int = Field(5, ge=1)
    pause_s: float = Field(10, gt=0)


def download_path(region_name: str, layer: str) -> Path:
    """Return where a downloaded layer is kept."""
    return home.home() / "downloads" / region_name / STATIC_DOWNLOADS[layer]


def locate_downloads(document: dict[str, Any]) -> None:
    """Replace the word "download" by the file that a layer will be, so that it is read like any other."""
    layers = []
    for layer in STATIC_DOWNLOADS:
        section = document if layer == "lines" else document.get("static")
        if isinstance(section, dict) and (setting := section.get(layer)):
            setting = setting if isinstance(setting, dict) else {"files": setting}
            if setting.get("files") == DOWNLOAD:
                legend = {"legend": "worldcover"} if layer == "land_cover" else {}
                section[layer] = setting | legend | {"files": download_path(str(document.get("name")), layer)}
                layers.append(layer)
    if isinstance(downloads := document.setdefault("downloads", {}), dict):
        downloads["layers"] = layers
