"""The static layers that a region takes from open archives."""

import json
import os
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

from fire_ops.config.services import download_path
from fire_ops.disk import replacing
from fire_ops.products.base import Contents, Layer
from fire_ops.products.layers import RegionGrid
from fire_ops.sources.ground import osm, tiles
from fire_ops.store import Provenance


class StaticDownloads(Layer):
    """The files lie among the downloads, where the region file points. The store holds only their sizes."""

    region_grid: RegionGrid

    def inputs(self) -> Any:
        paths = {layer: download_path(self.region.name, layer) for layer in self.region.downloads.layers}
        return self.region_grid.digest(), {
            layer: path.exists() and path.stat().st_size for layer, path in paths.items()
        }

    def make(self, provenance: Provenance) -> Contents:
        return {"sizes.json": json.dumps(self.inputs()[1], sort_keys=True).encode()}

    def is_current(self, days: Sequence[date] = ()) -> bool:
        self._fetch_all()
        return super().is_current()

    def update(self, force: bool = False) -> bool:
        self._fetch_all()
        return super().update(force)

    def _fetch_all(self) -> None:
        for layer in self.region.downloads.layers:
            self.fetch(layer)

    def fetch(self, layer: str) -> Path:
        """Download a static layer unless it is there, and link it to where the region file points."""
        urls, site = self.region.downloads, self.region_grid.site
        match layer:
            case "elevation":
                kept = tiles.fetch_elevation(site.ground_bounds, site.folder, urls.elevation_url, site.limits)
            case "land_cover":
                kept = tiles.fetch_land_cover(
                    site.ground_bounds, site.folder, urls.land_cover_url, site.limits
                )
            case _:
                outline = self.region_grid.outline.iloc[0]
                name = "power_lines" if layer == "lines" else layer
                kept = osm.fetch_osm(name, outline, site.folder, urls.osm_url, site.limits)
        with replacing(path := download_path(self.region.name, layer)) as draft:
            os.link(kept, draft)
        return path
