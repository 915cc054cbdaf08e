"""Do what the next night would, with its own code, and publish nothing."""

import uuid
from contextlib import suppress
from typing import TYPE_CHECKING

from fire_ops.config import Region
from fire_ops.errors import FireOpsError
from fire_ops.products.base import Layer
from fire_ops.products.catalog import PRODUCTS, Pipeline
from fire_ops.products.reach import Reach
from fire_ops.store import Store, checksum

if TYPE_CHECKING:
    from fire_ops.registry import Version


class Rehearsal(Pipeline):
    """Tonight's pipeline, whose layers follow the region file in memory. A model must fit them as they will be."""

    def __init__(self, region: Region) -> None:
        super().__init__(region, region.today())
        self._scratch = Store(f"memory://{uuid.uuid4().hex}/rehearsal")
        for layer in (self.region_grid, self.static_layers, self.line_spans):
            self._hold_in_memory(layer)

    def try_out(self, version: "Version") -> None:
        """Raise whatever a night would raise with this champion, by mapping the newest day that has features."""
        for layer in (self.region_grid, self.static_layers):
            with suppress(FireOpsError):  # a night then goes on with the published one
                layer.update()
        if version.kind == "reach":  # which makes no map
            Reach(self).load(version)
            return
        (entry,) = (entry for entry in PRODUCTS.values() if version.kind in entry.kinds)
        features = self.feature_grid
        newest = features.records(self.store.days(features.name)[-1:])
        # A damaged day is no fault of the model, and must not stand in the way of a rollback.
        days = sorted(newest.keys() - self.store.damaged(features.name, newest))
        product = getattr(self, entry.name)
        if version.kind in entry.built_in:
            product.try_out(version, days)
            return
        product.champion = version
        _ = product.model  # which refuses a region that it does not fit
        if days:
            list(product.make(product.recipes(days)))

    def _hold_in_memory(self, layer: Layer) -> None:
        """Start from the published layer, so that a current one is not made again."""
        layer.store = self._scratch
        for record in self.store.records(layer.name, [None]).values():
            paths = {self.store.path(layer.name, None, suffix): suffix for suffix in record.checksums}
            files = {paths[path]: content for path, content in self.store.fetch(paths).items()}
            if {suffix: checksum(content) for suffix, content in files.items()} == record.checksums:
                self._scratch.publish(layer.name, None, files, record.recipe, record.provenance)
